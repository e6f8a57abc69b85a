"""Every command of the README and the tutorials runs, in order, in an empty folder.

Only the effort is cut down: the budgets, the searches, and the length of the terminal's history.
"""

import gzip
import re
import shlex
import subprocess
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
OUTPUT_OPTIONS = ("--out", "--plot", "--report")
HISTORY = Path("examples/terminal/history.csv.gz")
HISTORY_ROWS = 3000
# These options follow a command's own, and so take their place.
LESS_EFFORT = {
    "train yard": "--steps 1 --set ppo.envs=16 --set ppo.memory=1024 --set ppo.minibatch=256",
    "train dispatch": "--steps 1 --set exploration.pairs=1 --set exploration.lessons=1 "
    "--set evaluation.instances=1 --set problem.iterations=20",
    "train fleet": "--steps 1 --set exploration.pairs=1 --set evaluation.instances=1",
    "evaluate dispatch": "--iterations 20",
    "evaluate fleet": "--seeds 2 --horizon 40",
    "solve dispatch": "--iterations 20",
    "solve vrp": "--iterations 2000",
}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_runs(page, cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = BLOCK.findall(page.read_text())
    assert "sh" in dict(blocks)
    for language, text in blocks:
        if language == "sh":
            for line in text.replace("\\\n", " ").splitlines():
                check_command(line, cli)
        elif language == "python":
            exec(text, {})
            assert capsys.readouterr().out
        elif language in ("toml", "csv"):
            assert is_quoted_from_a_sample(text), text
        else:
            # A command in a block of output, or in one without a language, would not be run.
            assert language == "text"
            assert not re.search(r"^stowline [a-z]", text, re.MULTILINE)


def check_command(line, cli):
    program, *words = shlex.split(line, comments=True)
    if program == "make":
        dry_run = subprocess.run(["make", "--dry-run", *words], cwd=ROOT, capture_output=True)
        assert dry_run.returncode == 0, line
    elif program == "pip":
        extras = re.fullmatch(r"install \.\[(.+)\]", " ".join(words))[1].split(",")
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        assert set(extras) <= set(project["optional-dependencies"]), line
    else:
        assert program == "stowline", line
        run_stowline(words, line, cli)


def run_stowline(words, line, cli):
    done = cli(*words, *LESS_EFFORT.get(" ".join(words[:2]), "").split())
    assert done.status == (1 if "# exit status 1" in line else 0), (line, done.err)
    assert done.out, line
    for option in set(OUTPUT_OPTIONS) & set(words):
        assert Path(words[words.index(option) + 1]).exists(), line
    if words[0] == "examples":
        rows = gzip.decompress(HISTORY.read_bytes()).splitlines(keepends=True)
        HISTORY.write_bytes(gzip.compress(b"".join(rows[:HISTORY_ROWS])))


def is_quoted_from_a_sample(text):
    """Return whether one of the sample files has every line of the text."""
    for path in [*ROOT.glob("examples/*.csv"), *ROOT.glob("examples/terminal/*")]:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        if set(text.splitlines()) <= set(data.decode().splitlines()):
            return True
    return False
