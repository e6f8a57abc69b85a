"""Editing a constant that a kernel compiles in gives fresh kernels, wherever the constant is."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import stowline

KERNEL = """
from stowline.jit.decorators import kernel
from {constants} import NUMBER

@kernel
def number():
    return NUMBER
"""
CALL = "from {kernels} import number; print(number(), sum(number.stats.cache_hits.values()))"


def write_module(root, name, text):
    path = root.joinpath(*name.split(".")).with_suffix(".py")
    path.parent.mkdir(parents=True, exist_ok=True)
    for package in path.relative_to(root).parents[:-1]:
        (root / package / "__init__.py").touch()
    path.write_text(text)


@pytest.mark.parametrize(
    ("kernels", "constants"),
    [
        ("stowline.problems.maze.compiled", "stowline.io.constants"),
        ("mine.fast.compiled", "stowline.io.constants"),
        ("mine.fast.compiled", "mine.data.constants"),
        ("script", "mine.data.constants"),
    ],
)
def test_an_edited_constant_in_another_folder_gives_fresh_kernels(kernels, constants, tmp_path):
    root = tmp_path / "source"
    unused = shutil.ignore_patterns("__pycache__", "*.safetensors")
    shutil.copytree(Path(stowline.__file__).parent, root / "stowline", ignore=unused)
    env = os.environ | {
        "PYTHONPATH": str(root),
        "NUMBA_CACHE_DIR": str(tmp_path / "cache"),
        "PYTHONDONTWRITEBYTECODE": "1",
    }

    def number_and_cache_hits():
        command = [sys.executable, "-c", CALL.format(kernels=kernels)]
        return subprocess.check_output(command, env=env, text=True).split()

    write_module(root, kernels, KERNEL.format(constants=constants))
    write_module(root, constants, "NUMBER = 1")
    assert number_and_cache_hits() == ["1", "0"]
    assert number_and_cache_hits() == ["1", "1"]
    write_module(root, constants, "NUMBER = 2")
    assert number_and_cache_hits() == ["2", "0"]
