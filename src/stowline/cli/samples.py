"""The sample files that the docs use, and copying them out of the package."""

import os
from pathlib import Path

from stowline.io.files import write_atomic

PACKAGE = Path(__file__).parent.parent
# A wheel holds the repository's folder of examples under this name; see pyproject.toml.
IN_WHEEL = PACKAGE / "_examples"
IN_CHECKOUT = PACKAGE.parent.parent / "examples"


def copy_samples(folder: Path) -> tuple[list[Path], list[Path]]:
    """Copy each sample that `folder` lacks. Return the paths written, and those left alone."""
    source = IN_WHEEL if IN_WHEEL.is_dir() else IN_CHECKOUT
    written = []
    kept = []
    for sample in sorted(source.rglob("*")):
        # An installer compiles the samples that are written in Python.
        if sample.is_dir() or "__pycache__" in sample.parts:
            continue
        target = folder / sample.relative_to(source)
        if os.path.lexists(target):
            kept.append(target)
        else:
            write_atomic(target, sample.read_bytes())
            written.append(target)
    return written, kept
