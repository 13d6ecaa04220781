"""The benchmarks use internal names, so a change must not leave them behind."""

import runpy
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"


@pytest.mark.parametrize("script", sorted(FOLDER.glob("*.py")), ids=lambda path: path.stem)
def test_a_benchmarks_imports_resolve(script, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    monkeypatch.setattr("sys.argv", [str(script), "--help"])
    names = runpy.run_path(str(script))
    assert names["__doc__"]  # which --help prints
