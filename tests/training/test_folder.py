"""A run's files when another program holds one open, and checkpoints of unequal workers."""

import os
from pathlib import Path

import numpy as np
import pytest
from toy import LampProblem

import stowline
from stowline import InputError, Policy
from stowline.training import folder, run


def train(out, **arguments):
    return stowline.train(LampProblem(), out=out, quiet=True, **arguments)


@pytest.fixture
def open_files(monkeypatch):
    """Return a set of names that cannot be replaced, like open files on Windows."""
    names = set()

    def replace(draft, target):
        if target.name in names:
            raise PermissionError(13, "Access is denied")
        os.replace(draft, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "replace", replace)
    monkeypatch.setattr(run, "CHECKPOINT_SECONDS", 0)
    return names


@pytest.mark.parametrize("name", ["metrics.csv", "config.toml"])
def test_an_open_file_gives_one_warning_and_resuming_writes_it(tmp_path, open_files, caplog, name):
    open_files.add(name)
    train(tmp_path, steps=1024)
    assert folder.load(tmp_path).progress.steps == 1024
    assert Policy.load(tmp_path).parts["constructor"].record.curve["steps"][-1] == 1024
    assert caplog.text.count(name) == 1
    open_files.clear()
    train(tmp_path, resume=True)
    assert "1024" in (tmp_path / name).read_text()


def test_an_open_policy_is_an_error_only_once_training_has_ended(tmp_path, open_files):
    train(tmp_path, steps=256)
    open_files.add("policy.safetensors")
    with pytest.raises(InputError, match=r"policy\.safetensors.*--resume"):
        train(tmp_path, steps=1024, resume=True)
    assert folder.load(tmp_path).progress.steps == 1024
    open_files.clear()
    train(tmp_path, resume=True)
    assert Policy.load(tmp_path).parts["constructor"].record.curve["steps"][-1] == 1024


def test_a_checkpoint_that_cannot_be_written_ends_the_run(tmp_path, open_files):
    open_files.add("checkpoint.safetensors")
    with pytest.raises(InputError, match=r"checkpoint\.safetensors"):
        train(tmp_path, steps=1024)


def test_a_state_from_another_number_of_threads_keeps_its_weights(tmp_path):
    for threads in (1, 2):
        train(tmp_path / str(threads), steps=256, settings={"threads": threads})
    checkpoint = folder.load(tmp_path / "1")
    checkpoint.learner = folder.load(tmp_path / "2").learner
    folder.save(tmp_path / "1", checkpoint)
    train(tmp_path / "1", resume=True)
    weights = folder.load(tmp_path / "1").learner["weights"]
    np.testing.assert_array_equal(weights, checkpoint.learner["weights"])
