import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import stowline
from stowline.training import folder

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "examples/README.md", *sorted(ROOT.glob("docs/**/*.md"))]
# test_tutorials.py runs the commands of the README and the tutorials.
TEXT = "\n".join(page.read_text() for page in sorted(ROOT.glob("docs/*.md")))


@pytest.fixture(autouse=True)
def _in_a_copy_of_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "command", sorted(set(re.findall(r"stowline (solve \w+ examples/.*)", TEXT)))
)
def test_documented_commands_solve_the_examples(cli, command):
    done = cli(*shlex.split(command, comments=True))
    assert done.status == 0 and "cost" in done.out


@pytest.mark.parametrize("code", re.findall(r"```python\n(.*?)```", TEXT, re.DOTALL), ids=len)
def test_documented_python_runs(code, capsys):
    exec(code, {})
    assert capsys.readouterr().out


@pytest.mark.parametrize(
    "command", re.findall(r"^stowline (train .* runs/how-to.*)", TEXT, re.MULTILINE)
)
def test_the_how_tos_commands_run(cli, command):
    words = shlex.split(command.replace("--minutes 2", "--steps 1"), comments=True)
    small = ["--set", "evaluation.instances=2", "--set", "ppo.memory=512"]
    assert cli(*words, *small).status == 0


def test_the_documented_configuration_trains(write, tmp_path):
    toml = re.search(r"```toml\n(.*?)```", (ROOT / "docs/training.md").read_text(), re.DOTALL)[1]
    stowline.train("tsp", out="run", config=write("c.toml", toml), steps=1, quiet=True)
    assert folder.load(tmp_path / "run").config.network.units == 48


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for target, _, anchor in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings
            ]


def test_the_api_reference_is_current_and_has_every_public_name():
    page = runpy.run_path(str(ROOT / "scripts/api_reference.py"))["page"]()
    assert sorted(re.findall(r"^### `(\w+)`", page, re.MULTILINE)) == stowline.__all__
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == page, "run: make api"


def test_the_list_of_samples_names_every_file():
    listing = (ROOT / "examples/README.md").read_text()
    names = {path.name for path in ROOT.glob("examples/[a-z]*")}
    listed = re.findall(r"`([\w-]+[./][\w./]*)`", listing)
    assert {name.split("/")[0] for name in listed} == names
