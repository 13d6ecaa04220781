"""Filling a template, in which all of a user's text is escaped."""

import re
from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from actsure.core.bouts import clock
from actsure.core.errors import ActsureError
from actsure.core.outputs import OutputGuard, write_output
from actsure.core.remarks import remarks_so_far

_IMPORT = re.compile(r'^import [^;]+ from "\./([^"]+)";\n', re.MULTILINE)


def check_page(path: Path, guard: OutputGuard) -> None:
    """Refuse before the work, not after it."""
    if not is_page(path):
        raise ActsureError(f"{path}: a report is a web page. End its name in .html.")
    guard.check([path])


def is_page(path: Path) -> bool:
    return path.suffix.lower() in (".html", ".htm")


def render(template: str, values: dict[str, object], package: str = "actsure.report") -> bytes:
    """The templates of another package may build on these."""
    return _environment(package).get_template(template).render(values).encode(errors="backslashreplace")


def write_page(path: Path, template: str, **values: object) -> None:
    write_output(path, render(template, values | {"remarks": remarks_so_far()}))


def inlined_module(name: str) -> str:
    """A module of static/ after all that it imports, as one script. Their top-level names must differ."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        source = (Path(__file__).with_name("static") / name).read_text(encoding="utf-8")
        for imported in _IMPORT.findall(source):
            add(imported)
        sources.setdefault(name, _IMPORT.sub("", source))

    add(name)
    return "\n".join(sources.values())


@cache
def _environment(package: str) -> Environment:
    loader = ChoiceLoader([PackageLoader(package), PackageLoader("actsure.report")])
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "percent": lambda rate: "–" if rate is None else f"{rate:z.1%}",
        "kappa": lambda kappa: "–" if kappa is None else f"{kappa:z.2f}",
        "count": "{:,}".format,
        "clock": clock,
    }
    return environment
