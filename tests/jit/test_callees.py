import os
import subprocess
import sys

CALLEE = "from stowline.jit.decorators import kernel\n@kernel\ndef number():\n    return {}\n"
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
