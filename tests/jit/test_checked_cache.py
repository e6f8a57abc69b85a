"""The kernel cache heals itself, and no failure of it stops a run."""

import os
import subprocess
import sys

import pytest

from stowline.jit.folders import LAST_USED

KERNEL = """
from stowline.jit.decorators import kernel

@kernel
def twice(number):
    return 2 * number
"""
CALL = """
from compiled import twice
print(twice(2), twice(0.25), sum(twice.stats.cache_hits.values()))
"""
COMPILED = ["4", "0.5", "0"]
LOADED = ["4", "0.5", "2"]

# This limit lets an index be written, but no data file.
FULL_DISK = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))"
RENAMED_METHOD = """
from numba.core.caching import Cache
Cache.load_overload = Cache._load_overload
del Cache._load_overload
"""
MISSING_CLASS = "import numba.core.ccallback; del numba.core.caching.FunctionCache"


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def run(write, tmp_path, cache):
    write("compiled.py", KERNEL)
    env = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(prelude=""):
        command = [sys.executable, "-c", prelude + CALL]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return done.stdout.split()

    return run


def truncated(content):
    return content[: len(content) // 2]


def zeroed(content):
    third = len(content) // 3
    return content[:third] + bytes(third) + content[2 * third :]


def test_damaged_files_are_replaced(run, cache):
    assert run() == COMPILED
    for pattern in ("*.nbi", "*.nbc"):
        for damage in (truncated, zeroed):
            for path in cache.rglob(pattern):
                path.write_bytes(damage(path.read_bytes()))
            assert run() == COMPILED
            assert run() == LOADED


def test_the_file_of_another_signature_is_not_loaded(run, cache):
    run()
    first, second = cache.rglob("*.nbc")
    second.write_bytes(first.read_bytes())
    assert run() == ["4", "0.5", "1"]


@pytest.mark.skipif(os.name != "posix", reason="It needs a limit on the size of files.")
def test_a_write_that_fails_midway_costs_only_the_cache(run, cache):
    assert run(FULL_DISK) == COMPILED
    assert not [*cache.rglob("*.nbc"), *cache.rglob("*.tmp.*")]
    assert [run(), run()] == [COMPILED, LOADED]


@pytest.mark.parametrize("change", [RENAMED_METHOD, MISSING_CLASS], ids=["method", "class"])
def test_a_numba_without_the_private_members_uses_its_ordinary_cache(run, change):
    assert [run(change), run(change)] == [COMPILED, LOADED]


def test_only_our_own_stale_folders_are_removed(run, cache):
    for folder, name in (("stale", LAST_USED), ("recent", LAST_USED), ("foreign", "data")):
        (cache / folder).mkdir(parents=True)
        (cache / folder / name).touch()
        if folder != "recent":
            os.utime(cache / folder / name, (0, 0))
    run()
    assert not (cache / "stale").exists()
    assert (cache / "recent").exists() and (cache / "foreign").exists()
