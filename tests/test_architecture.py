import ast
import os
import subprocess
import sys
from pathlib import Path

import pytest

import stowline
from stowline.io.files import write_atomic

ROOT = Path(stowline.__file__).parent
LEVELS = {
    "core": -2,
    "jit": -1,
    "io": 0,
    "policy": 1,
    "problems": 2,
    "learning": 3,
    "reporting": 3,
    "interfaces": 4,
    "service": 4,
    "study": 4,
}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", LEVELS)
def test_imports_run_downward_and_only_learning_has_torch(package):
    for path in (ROOT / package).rglob("*.py"):
        for top, *rest in (name.split(".") for name in imports(path)):
            assert top != "torch" or package == "learning", path
            passes_names_on = path == ROOT / "core" / "kernels.py"
            if top == "stowline" and rest[0] != package and not passes_names_on:
                assert LEVELS[rest[0]] < LEVELS[package] or LEVELS[package] == 4, path
                assert (
                    rest[0] != "problems"
                    or [path.name, *rest[1:2]]
                    == ["slots.py", "yard"]  # that route is the yard's own
                    or not (ROOT / "problems" / "".join(rest[1:2]) / "check.py").exists()
                ), path


def test_checkers_share_no_code_with_kernels():
    yard_parts = [ROOT / "problems" / "yard" / name for name in ("ground.py", "occupancy.py")]
    allowed = {"errors", "dates", "instance", "layout", "imo", "check", "ground", "occupancy"}
    for path in [*ROOT.glob("problems/*/check.py"), *yard_parts]:
        for name in imports(path):
            # The name ends in a module, or in something that was imported from one.
            assert not name.startswith("stowline") or allowed & set(name.split(".")[-2:]), path


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    write_atomic(tmp_path / "f", "old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(stowline.InputError, match="No space"):
        write_atomic(tmp_path / "f", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]


CALLEE = "from stowline.core.kernels import kernel\n@kernel\ndef number():\n    return {}\n"
CALLER = """
from callee import kernel, number
@kernel
def twice():
    return 2 * number()
print(twice(), sum(twice.stats.cache_hits.values()))
"""


def test_the_kernel_cache_is_used_notices_a_changed_callee_and_may_be_unwritable(write, tmp_path):
    def run(cache):
        env = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}
        return subprocess.check_output([sys.executable, caller], env=env, text=True).split()

    caller = write("caller.py", CALLER)
    write("callee.py", CALLEE.format(1))
    assert [run(tmp_path / "cache"), run(tmp_path / "cache")] == [["2", "0"], ["2", "1"]]
    write("callee.py", CALLEE.format(5))
    assert run(tmp_path / "cache") == run(caller / "not-a-folder") == ["10", "0"]
