"""What differs on Windows, tried by giving the modules that platform's name."""

import io
from types import SimpleNamespace

import pytest

from actsure import cli
from actsure.core import text


@pytest.mark.parametrize(
    ("platform", "expected"),
    [
        ("linux", r"""--model 'C:\lab\m' 'R&D' 'my videos\'"""),
        ("win32", r'''--model C:\lab\m "R&D" "my videos\\"'''),
    ],
)
def test_a_suggested_command_suits_the_shell(monkeypatch, platform, expected):
    monkeypatch.setattr(text, "sys", SimpleNamespace(platform=platform))
    assert text.shell_command("--model", r"C:\lab\m", "R&D", "my videos\\") == expected


def test_patterns_are_expanded_and_passwords_are_not(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("word", "expanded")
    for name in ("b.mp4", "a.mp4", "c1.avi", "c[1].avi"):
        (tmp_path / name).touch()
    address, got = "rtsp://me:pa$word%word%@127.0.0.1/a?b", []
    typed = ["actsure", "*.mp4", "c[1].avi", address]
    system = SimpleNamespace(platform="win32", argv=typed, stdout=None, modules={}, exit=got.append)
    monkeypatch.setattr(cli, "sys", system)
    monkeypatch.setattr(cli, "make_app", lambda _: lambda arguments, **_: got.append(arguments))
    cli.main()
    assert got == [["a.mp4", "b.mp4", "c[1].avi", address], 0]


def test_a_terminal_gets_no_escape_codes(monkeypatch):
    terminal = type("Terminal", (io.StringIO,), {"isatty": lambda _: True})()
    monkeypatch.setattr("sys.stderr", terminal)
    with pytest.raises(SystemExit):
        cli.main(["watch", "a", "b"])
    assert terminal.getvalue().startswith("error: watch takes one source")
