"""Two workers under torchrun, on loopback."""

import os
import subprocess
import sys

import numpy as np

from stowline.learning import folder

# The command line, but with a checkpoint at every update, and a worker that can be made to die.
WORKER = """
import os, sys
from stowline.interfaces.cli import main
from stowline.learning import crew, ppo, run

run.CHECKPOINT_SECONDS, update = 0, ppo.Learner.update

def mortal(self, progress, spread):
    if "dies" in sys.argv and progress.updates == 2 and self.crew.rank and not crew.restarts():
        open("died", "w").close()
        os._exit(9)
    return update(self, progress, spread)

ppo.Learner.update = mortal
sys.exit(main())
"""


def test_workers_stay_equal_and_a_death_changes_nothing(write, tmp_path):
    script = write("worker.py", WORKER)
    for out in ("lives", "dies"):
        launch = [
            "--nproc-per-node=2",
            "--max-restarts=1",
            "--rdzv-backend=c10d",
            "--rdzv-endpoint=127.0.0.1:0",
            "--local-addr=127.0.0.1",
        ]
        command = [
            "train",
            "tsp",
            "--out",
            out,
            "--steps",
            "1000",
            "--set",
            "ppo.envs=16",
            "--set",
            "ppo.memory=128",
        ]
        subprocess.run(
            [
                sys.executable,
                "-m",
                "torch.distributed.run",
                *launch,
                script,
                *command,
                "--set",
                "evaluation.instances=4",
            ],
            cwd=tmp_path,
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
            check=True,
            timeout=300,
        )
    lives, dies = folder.load(tmp_path / "lives"), folder.load(tmp_path / "dies")
    assert (tmp_path / "died").exists() and lives.progress[:2] == dies.progress[:2] == (5, 1120)
    for other in (
        lives.learner["worker1/weights"],
        dies.learner["weights"],
        dies.learner["worker1/weights"],
    ):
        np.testing.assert_array_equal(lives.learner["weights"], other)
    assert (lives.learner["env0/pool.points"] != lives.learner["worker1/env0/pool.points"]).any()
    assert {it.name for it in tmp_path.iterdir()} == {"worker.py", "lives", "dies", "died"}
