"""What an export needs installed: a few packages, and the running actsure as a wheel that asks for no others."""

import hashlib
import shutil
from importlib.metadata import PackageNotFoundError, distribution, metadata, version
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

from actsure.backbones.extractors.plain import BackboneExtractor
from actsure.core.files import scratch_in
from actsure.model.model import Model

REQUIREMENTS, WHEELS = "requirements.txt", "actsure-*+export.*-py3-none-any.whl"
_HEADER = "# Written by actsure export. Install it into a new virtual environment: pip install -r requirements.txt"
_ANSWERING = (
    *("av", "certifi", "charset-normalizer", "filelock", "h5py", "jinja2", "numpy", "platformdirs", "pydantic"),
    *("rich", "safetensors", "scipy", "threadpoolctl", "tqdm", "typer"),
)
_SERVING = ("fastapi", "prometheus-client", "uvicorn")


def write_requirements(model: Model, folder: Path) -> None:
    packages = [*_ANSWERING, *_SERVING]
    if extractors := model.reader.extractors:
        packages.append("onnxruntime")
    if any(isinstance(each, BackboneExtractor) for each in extractors):
        packages.append("pillow")
    if any(not isinstance(each, BackboneExtractor) for each in extractors):
        packages.append("opencv-python-headless")  # the largest of all, so only for flow
    # pip looks for these links beside the file. No index may hold a version with a +, so none can stand in for it.
    lines = [_HEADER, "--find-links .", f"actsure=={_write_wheel(folder, packages)}", *map(_pinned, sorted(packages))]
    (folder / REQUIREMENTS).write_text("\n".join(lines) + "\n", encoding="utf-8")


def is_own_requirements(file: Path) -> bool:
    return file.is_file() and file.read_bytes().startswith(_HEADER.encode())


def _pinned(package: str) -> str:
    try:
        return f"{package}=={version(package).partition('+')[0]}"
    except PackageNotFoundError:
        return package


def _write_wheel(folder: Path, packages: list[str]) -> str:
    """Gives its version, which follows the code, so that pip installs a later export's over an earlier one's."""
    about = metadata("actsure")
    with scratch_in(folder) as source:
        shutil.copytree(Path(__file__).parents[2], source / "actsure", ignore=shutil.ignore_patterns("__pycache__"))
        (source / "LICENSE").write_text(distribution("actsure").read_text("licenses/LICENSE") or "MIT", "utf-8")
        code = b"".join(path.read_bytes() for path in sorted(source.rglob("*")) if path.is_file())
        release = f"{about['Version'].partition('+')[0]}+export.h{hashlib.sha256(code).hexdigest()[:8]}"
        project = {
            "name": "actsure",
            "version": release,
            "license": "MIT",
            "requires-python": about["Requires-Python"],
            "dependencies": packages,
            "scripts": {"actsure": "actsure.cli:main"},
        }
        config = {"project": project, "tool": {"hatch": {"build": {"ignore-vcs": True}}}}
        next(WheelBuilder(str(source), config=config).build(directory=str(folder.absolute()), versions=["standard"]))
    return release
