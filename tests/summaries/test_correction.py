import numpy as np
import pytest
from scipy import stats

from actsure.analysis.summary.correction import clopper_pearson, corrected_share


def test_the_estimate_is_that_of_ppi_plus_plus():
    found, given = np.repeat([[0, 0], [0, 1], [1, 0], [1, 1]], [60, 10, 5, 25], axis=0).T
    weight = np.cov(given, found)[0, 1] / found.var(ddof=1)
    estimate, low, high = corrected_share(0.4, [[60, 10], [5, 25]])
    assert estimate == pytest.approx(given.mean() + weight * (0.4 - found.mean()))
    assert low < estimate < high


@pytest.mark.parametrize("hits", [0, 3, 40])
def test_a_label_that_was_never_found_gets_the_exact_interval_of_the_checks(hits):
    exact = stats.binomtest(hits, 40).proportion_ci()
    assert corrected_share(0, [[40 - hits, hits], [0, 0]]) == pytest.approx((hits / 40, exact.low, exact.high))


def test_the_interval_keeps_its_width_when_no_check_disagrees():
    assert corrected_share(0.5, [[50, 0], [0, 50]]) == pytest.approx(0.5 + np.array([0, -0.5, 0.5]) * (1 - 0.025**0.02))


@pytest.mark.parametrize("checks", [10, 100, 300])
@pytest.mark.parametrize("true", [0.002, 0.01, 0.05, 0.3])
@pytest.mark.parametrize(("recall", "precision"), [(0.1, 0.3), (0.7, 0.6), (0.99, 0.98)])
def test_coverage_holds_for_rare_actions_and_few_checks(checks, true, recall, precision):
    both = true * recall
    share = both / precision
    chances = [1 - share - (true - both), true - both, share - both, both]
    counts = np.random.default_rng(0).multinomial(checks, chances, 2000).reshape(-1, 2, 2)
    estimate, low, high = corrected_share(share, counts)
    assert ((low <= true) & (true <= high)).mean() >= 0.945
    assert ((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1)).all()
    if recall > 0.5 and true >= 0.05 and checks >= 100:
        alone = clopper_pearson(counts[:, :, 1].sum(axis=1), checks)
        assert (high - low).mean() < 0.95 * (alone[1] - alone[0]).mean()
