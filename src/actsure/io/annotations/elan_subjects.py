"""Whose actions an ELAN tier holds."""

from collections.abc import Collection
from contextlib import suppress

from actsure.core.errors import ActsureError
from actsure.core.names import fold, tidy
from actsure.core.settings.groups import DataSettings
from actsure.io.tables.table import read_table


def tier_subject(tier: str, participant: str, with_regions: Collection[str]) -> str | None:
    """Its participant, or else what follows the @ in its name, as ELAN's users write it.

    A bare name may as well be a kind of action, such as posture, so it is a subject only if it has a region.
    """
    named = participant.strip() or tier.partition("@")[2] or (tier if fold(tier) in with_regions else "")
    return tidy(named) or None


def subjects_with_regions(settings: DataSettings) -> set[str]:
    """Their names, folded."""
    with suppress(ActsureError, OSError):  # whatever reads the regions reports it
        if settings.subjects:
            return {fold(row["subject"]) for row in read_table(settings.subjects, ["subject"]).rows}
    return set()
