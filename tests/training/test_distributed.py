"""Two workers under torchrun, on loopback."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import numpy as np
import pytest
from torch.distributed import HashStore

from stowline.training import distributed, folder

# This is the command line with a checkpoint at every update, on a machine that has `CORES` cores.
# With `MORTAL` set, the second worker dies once.
WORKER = """
import os, sys
from stowline.cli.main import main
from stowline.training import learner, run

run.CHECKPOINT_SECONDS = 0
update = learner.Learner.update
os.sched_getaffinity = lambda _: range(int(os.environ["CORES"]))
if "UNCOUNTED" in os.environ:  # a launcher does not count a restart that another one caused
    os.environ["TORCHELASTIC_RESTART_COUNT"] = "0"

def mortal(self, progress, parallel_map):
    is_due = progress.updates == 2 and self.process_group.rank and not os.path.exists("died")
    if "MORTAL" in os.environ and is_due:
        open("died", "w").close()
        os._exit(9)
    return update(self, progress, parallel_map)

learner.Learner.update = mortal
sys.exit(main())
"""
TRAIN = "train tsp --steps 1000 --set ppo.envs=16 --set ppo.memory=128 --set evaluation.instances=4"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}


def torchrun(directory, options, out, **variables):
    """Start one launcher, whose workers train in `out`."""
    launcher = [sys.executable, "-m", "torch.distributed.run", "--local-addr=127.0.0.1"]
    command = [*launcher, *options.split(), "worker.py", *TRAIN.split(), "--out", out]
    return subprocess.Popen(command, cwd=directory, env=os.environ | LOOPBACK | variables)


def finish(*launchers):
    try:
        assert [launcher.wait(300) for launcher in launchers] == [0] * len(launchers)
    finally:
        for launcher in launchers:
            launcher.terminate()


def train_on_one_machine(directory, out, **variables):
    (directory / "worker.py").write_text(WORKER)
    options = "--nproc-per-node=2 --max-restarts=1 --rdzv-backend=c10d --rdzv-endpoint=127.0.0.1:0"
    finish(torchrun(directory, options, out, CORES="2", **variables))
    return folder.load(directory / out)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return train_on_one_machine(tmp_path_factory.mktemp("undisturbed"), "run")


def assert_same_end(checkpoint, expected):
    assert checkpoint.progress[:2] == expected.progress[:2] == (5, 1120)
    for name in ("weights", "worker1/weights"):
        np.testing.assert_array_equal(checkpoint.learner[name], expected.learner["weights"])


def test_workers_stay_equal_and_a_death_changes_nothing(undisturbed, tmp_path):
    checkpoint = train_on_one_machine(tmp_path, "run", MORTAL="1")
    assert_same_end(checkpoint, undisturbed)
    state = checkpoint.learner
    assert (state["env0/pool.points"] != state["worker1/env0/pool.points"]).any()
    assert {path.name for path in tmp_path.iterdir()} == {"worker.py", "run", "died"}


def test_machines_that_differ_in_cores_and_in_restarts_resume(undisturbed, tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    with socket.create_server(("127.0.0.1", 0)) as server:
        _, port = server.getsockname()
    options = f"--nnodes=2 --max-restarts=1 --master-addr=127.0.0.1 --master-port={port}"
    finish(
        torchrun(tmp_path, f"{options} --node-rank=0", "run", CORES="4", UNCOUNTED="1"),
        torchrun(tmp_path, f"{options} --node-rank=1", "run", CORES="1", MORTAL="1"),
    )
    assert (tmp_path / "died").exists()
    assert_same_end(folder.load(tmp_path / "run"), undisturbed)


def test_workers_agree_on_the_attempt_whatever_dead_ones_left_in_the_store():
    store = HashStore()
    store.set_timeout(timedelta(seconds=60))
    for attempt in (1, 2, 3):
        with ThreadPoolExecutor() as pool:
            others = [pool.submit(distributed._await_attempt, store, rank) for rank in (1, 2)]
            assert distributed._announce_attempt(store, 3) == attempt
            assert [other.result() for other in others] == [attempt, attempt]
        store.add("requests/2", 1)  # a worker asks, and dies before it is answered
