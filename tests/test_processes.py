import subprocess
import sys

SCRIPT = """
import os

from stowline.core import processes

processes.SECONDS_TO_SAVE = 0

if __name__ == "__main__":
    pool = processes.process_pool(1, os.getpid)
    print(pool.submit(abs, -3).result(), flush=True)
    os._exit(0)
"""


def test_workers_end_when_their_parent_dies(tmp_path):
    script = tmp_path / "parent.py"
    script.write_text(SCRIPT)
    # The worker shares its parent's output, so this call returns only when both have ended.
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert done.stdout == "3\n"
