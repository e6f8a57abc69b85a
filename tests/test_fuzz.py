"""Mangled files give an answer or an `InputError`, and nothing else."""

from pathlib import Path

import numpy as np
import pytest
from samples import DATED, DAY, HESSLER, LAYOUT, LEE, LINES, SOLOMON, VRPLIB

import stowline

PIECES = [*'0123456789\n\t ,;:."-', "1e308", "nan", "-1", "999999999999", "é", "²", "\x00"]
TIMED = "order,aisle,position,due,batch\na,1,2,09:00,x\nb,2,3,,x\n"
CASES = [
    ("vrp", VRPLIB, {}),
    ("vrp", SOLOMON, {}),
    ("vrp", DAY, {"capacity": 5, "speed": 40}),
    ("relocation", LEE, {}),
    ("relocation", "2 3\n2 1 3\n1 2\n", {}),
    ("relocation", (Path(__file__).parent.parent / "examples/bay.csv").read_text(), {}),
    ("picking", HESSLER, {}),
    ("picking", LINES, {"layout": LAYOUT, "capacity": 4}),
    ("picking", DATED, {"layout": LAYOUT, "capacity": 4, "wave": "date", "window": "2h"}),
    ("picking", TIMED, {"layout": LAYOUT, "capacity": 4, "start": "8:00", "lateness": 1}),
]


@pytest.mark.parametrize(("problem", "clean", "options"), CASES, ids=range(len(CASES)))
def test_mangled_files(write, problem, clean, options, rounds=150, seed=0):
    rng = np.random.default_rng(seed)
    refused = 0
    effort = {"width": 2} if problem == "relocation" else {"iterations": 20}
    for _ in range(rounds):
        text = list(clean)
        for place in rng.integers(len(text), size=rng.integers(1, 3)):
            text[place : place + rng.integers(4)] = PIECES[rng.integers(len(PIECES))]
        try:
            instances = stowline.read(problem, write("a.txt", "".join(text)), **options)
        except stowline.InputError:
            refused += 1
            continue
        for arguments in (effort, {"time_limit": 0}):
            for result in stowline.solve_all(problem, instances, **arguments):
                assert result.feasible or any(
                    word in result.reason for word in ("fleet", "cannot", "fits no cart")
                ), "".join(text)
    assert 0 < refused < rounds
