"""Write the move history and the layout in examples/terminal, which the yard's tutorial reads.

Stowline's simulator supplies the visits, and the rule `category` plays the terminal's own stacking.
The history has the headers, codes and dates of an export, so that it needs a mapping file.
"""

import csv
import gzip
import io
import tempfile
from datetime import datetime
from pathlib import Path

from stowline.cli.main import main as stowline
from stowline.io.files import csv_text, write_atomic

TARGET = Path(__file__).parent.parent / "examples" / "terminal"
SETTINGS = ["terminal=gateway", "slots=900", "weeks=12"]
HEADER = "Unit,Completed,Move,To Slot,ISO Type,Status,Leaves By,O/B Visit,POD,Consignee".split(",")
MOVE_CODES = {"place": "IN", "relocate": "SHIFT", "retrieve": "OUT"}
MODE_CODES = {"vessel": "V", "barge": "B", "train": "R", "truck": "T"}

Row = dict[str, str]


def read_rows(path: Path) -> list[Row]:
    """Return the rows of a CSV file."""
    return list(csv.DictReader(io.StringIO(path.read_text())))


def run(*words: object) -> None:
    """Run a command of Stowline, and stop if it fails."""
    if status := stowline([str(word) for word in words]):
        raise SystemExit(status)


def iso_code(visit: Row) -> str:
    """Return the ISO 6346 code of a container's size and type."""
    size = {"20": "22", "40": "45", "45": "L5"}[visit["length_ft"]]
    return size + ("R1" if visit["cargo"] == "reefer" else "G1")


def exported(move: Row, visit: Row) -> list[str]:
    """Return a move as a row of the export."""
    slot = ""
    if move["kind"] != "retrieve" and move["block"]:
        slot = "{block}-{bay:0>2}-{row:0>2}-{tier}".format(**move)
    return [
        move["container"],
        datetime.fromisoformat(move["time"]).strftime("%d.%m.%Y %H:%M"),
        MOVE_CODES[move["kind"]],
        slot,
        iso_code(visit),
        "MT" if visit["cargo"] == "empty" else "FCL",
        MODE_CODES[visit["outbound_mode"]],
        visit["outbound_visit"],
        visit["discharge_port"],
        visit["consignee"],
    ]


def main() -> None:
    """Simulate the terminal, stack its containers by the rule, and write both files."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        log = folder / "simulated-1.csv"
        layout = folder / "layout.toml"
        moves = folder / "moves.csv"
        run("generate", "yard", "--out", folder, *(f"--set=problem.{text}" for text in SETTINGS))
        run("solve", "yard", log, "--layout", layout, "--rule", "category", "--out", moves)
        visits = {visit["container"]: visit for visit in read_rows(log)}
        rows = [exported(move, visits[move["container"]]) for move in read_rows(moves)]
        write_atomic(TARGET / "layout.toml", layout.read_text())
    history = csv_text(HEADER, rows).encode()
    write_atomic(TARGET / "history.csv.gz", gzip.compress(history, mtime=0))


if __name__ == "__main__":
    main()
