import os

import pytest

import stowline
from stowline.io.files import write_atomic


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def fail(_):
        raise OSError(28, "No space left on device")

    write_atomic(tmp_path / "f", "old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(stowline.InputError, match="No space"):
        write_atomic(tmp_path / "f", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("f", "old")]
