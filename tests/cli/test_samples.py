import tomllib
from pathlib import Path

from stowline.cli import samples

ROOT = Path(__file__).parents[2]


def test_the_samples_are_copied_byte_for_byte(cli, tmp_path):
    done = cli("examples", tmp_path / "new" / "folder")
    copy = tmp_path / "new" / "folder" / "terminal" / "history.csv.gz"
    assert done.status == 0
    assert str(copy) in done.out.splitlines()
    assert copy.read_bytes() == (ROOT / "examples" / "terminal" / "history.csv.gz").read_bytes()


def test_no_file_or_link_is_replaced(cli, write, tmp_path):
    edited = write("stops.csv", "my own stops")
    (tmp_path / "fleet.csv").symlink_to(tmp_path / "elsewhere.csv")
    done = cli("examples", tmp_path)
    assert done.status == 0
    assert "Left 2 of the files" in done.err
    assert edited.read_text() == "my own stops"
    assert not (tmp_path / "elsewhere.csv").exists()
    assert (tmp_path / "deliveries.csv").exists()


def test_a_file_in_place_of_the_folder_is_an_error(cli, write):
    done = cli("examples", write("taken", "text"))
    assert done.status == 2
    assert "cannot be written" in done.err


def test_a_wheels_samples_are_copied_without_compiled_files(cli, tmp_path, monkeypatch):
    packaged = tmp_path / "packaged"
    (packaged / "__pycache__").mkdir(parents=True)
    (packaged / "__pycache__" / "rules.pyc").touch()
    (packaged / "rules.py").touch()
    monkeypatch.setattr(samples, "IN_WHEEL", packaged)
    monkeypatch.chdir(tmp_path)
    assert cli("examples").out.splitlines() == [str(Path("examples/rules.py"))]


def test_the_wheel_puts_the_samples_where_the_command_looks():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    included = project["tool"]["hatch"]["build"]["targets"]["wheel"]["force-include"]
    assert samples.PACKAGE.parent / included["examples"] == samples.IN_WHEEL
