"""The folders of the kernel cache, which are named after the source code."""

import functools
import hashlib
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

import numba
from platformdirs import user_cache_path

# This file marks a folder as ours, since other programs may share NUMBA_CACHE_DIR.
LAST_USED = "stowline-last-used"
STALE_SECONDS = 30 * 24 * 3600
_STOWLINE = Path(__file__).parent.parent


@functools.cache
def cache_folder(package: Path) -> Path | None:
    """Return a folder named after all the code that `package`'s kernels can use, if it is writable.

    Numba's own check misses edits to a callee or a constant in another file.
    """
    compiler_settings = f"{numba.config.BOUNDSCHECK} {numba.config.OPT}"
    digest = hashlib.sha256(compiler_settings.encode())
    digest.update(_digest_of_sources(_STOWLINE))
    if not package.is_relative_to(_STOWLINE):
        digest.update(_digest_of_sources(_outermost_package(package)))
    root = Path(numba.config.CACHE_DIR or user_cache_path("stowline"))
    folder = root / f"{package.name}-{digest.hexdigest()[:16]}"
    try:
        if not folder.exists():
            folder.mkdir(parents=True, exist_ok=True)
            _remove_stale_folders(root)
    except OSError:
        return None
    with suppress(OSError):
        (folder / LAST_USED).touch()
    return folder if os.access(folder, os.W_OK) else None


def _remove_stale_folders(root: Path) -> None:
    for marker in root.glob(f"*/{LAST_USED}"):
        # Another process may be removing the same folder.
        with suppress(OSError):
            if time.time() - marker.stat().st_mtime > STALE_SECONDS:
                shutil.rmtree(marker.parent)


def _outermost_package(folder: Path) -> Path:
    """Return the top of the package that holds `folder`, or `folder` itself if none does."""
    top = folder
    for parent in folder.parents:
        if not _is_package(parent):
            break
        top = parent
    return top


def _is_package(folder: Path) -> bool:
    # `Path.is_file` would raise an error for a folder that may not be entered.
    return os.path.isfile(folder / "__init__.py")  # noqa: PTH113


@functools.cache
def _digest_of_sources(top: Path) -> bytes:
    """Return a hash of the Python files in a package, or of scripts and their packages."""
    whole_tree = _is_package(top)
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(top):
        # A script's folder may be a home directory, which is far too large to search.
        subfolders[:] = sorted(
            name
            for name in subfolders
            if name != "__pycache__" and (whole_tree or _is_package(Path(folder, name)))
        )
        for name in sorted(names):
            if name.endswith(".py"):
                # What cannot be read, such as an editor's lock file, cannot be imported either.
                with suppress(OSError):
                    code = Path(folder, name).read_bytes()
                    digest.update(os.fsencode(name) + b"\0" + code + b"\0")
    return digest.digest()
