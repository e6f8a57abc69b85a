"""Which device training takes, and what it changes in the process that calls it."""

import ctypes
import os
import platform
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from toy import LampProblem

import stowline
from stowline.training import folder, model


@pytest.mark.parametrize(
    ("name", "local_rank", "expected"),
    [
        ("cuda", "0", "cuda:0"),
        ("cuda", "1", "cuda:1"),
        ("cuda", "2", "cuda:0"),
        ("cuda:0", "1", "cuda:0"),
        ("cpu", "1", "cpu"),
    ],
)
def test_workers_take_two_gpus_in_turn(monkeypatch, name, local_rank, expected):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("LOCAL_RANK", local_rank)
    assert str(model.find_device(name)) == expected


def torch_settings():
    return (
        torch.are_deterministic_algorithms_enabled(),
        torch.backends.cudnn.benchmark,
        os.environ.get("CUBLAS_WORKSPACE_CONFIG"),
    )


@pytest.mark.parametrize(
    ("device", "workspace", "expected"),
    [
        ("cuda", None, (True, False, ":4096:8")),
        ("cuda:1", ":16:8", (True, False, ":16:8")),
        ("cpu", None, (False, True, None)),
    ],
)
def test_a_gpu_is_deterministic_during_a_run_only(
    monkeypatch, tmp_path, device, workspace, expected
):
    def interrupt(row):
        assert torch_settings() == expected
        raise KeyboardInterrupt

    monkeypatch.setattr(model, "find_device", lambda name: torch.device("cpu"))
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", True)
    monkeypatch.delenv("CUBLAS_WORKSPACE_CONFIG", raising=False)
    if workspace:
        monkeypatch.setenv("CUBLAS_WORKSPACE_CONFIG", workspace)
    with pytest.raises(KeyboardInterrupt):
        stowline.train(LampProblem(), out=tmp_path, steps=1, device=device, callback=interrupt)
    assert torch_settings() == (False, True, workspace)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("problem", ["tsp", "maze"])
def test_resuming_on_cuda_is_exact(tmp_path, problem):
    settings = {"ppo": {"envs": 32, "memory": 256}, "evaluation": {"instances": 8}}
    common = {"settings": settings, "device": "cuda", "quiet": True}
    stowline.train(problem, out=tmp_path / "whole", steps=2048, **common)
    stowline.train(problem, out=tmp_path / "halves", steps=1024, **common)
    stowline.train(problem, out=tmp_path / "halves", steps=2048, resume=True, **common)
    whole = folder.load(tmp_path / "whole").learner
    halves = folder.load(tmp_path / "halves").learner
    np.testing.assert_array_equal(whole["weights"], halves["weights"])


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc")
def test_only_the_command_line_changes_the_allocator(monkeypatch, tmp_path, cli):
    mallopt = Mock()
    monkeypatch.setattr(ctypes.CDLL, "mallopt", mallopt, raising=False)
    stowline.train(LampProblem(), out=tmp_path / "run", steps=1, quiet=True)
    stowline.tune(LampProblem(), out=tmp_path / "search", steps=1, trials=1, seeds=2)
    mallopt.assert_not_called()
    cli("train", "tsp", "--help")
    mallopt.assert_called()
