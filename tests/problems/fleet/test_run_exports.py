import json
from dataclasses import replace

import numpy as np
import pytest

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import files_in_memory
from stowline.problems.fleet.generator import generate
from stowline.problems.fleet.instance import FleetInstance, FleetSettings, Floor
from stowline.problems.fleet.io import exports
from stowline.problems.fleet.io.files import read_all
from stowline.problems.fleet.io.options import FleetOptions

TURNING = FleetInstance("a", Floor(("...", "...")), np.array([0, 5]), np.array([1, 3, 4]), 3)
SLIDING = replace(TURNING, horizon=4, turning=False)


def solved(instance, solution):
    return instance, Result(instance.name, 1.0, True, 0.0, "test", solution)


def test_the_league_result_has_its_keys_and_events():
    text = exports.export(".league.json", [solved(TURNING, ["FRF", "CWW"])])
    assert json.loads(text) == {
        "actionModel": "MAPF_T",
        "AllValid": "Yes",
        "teamSize": 2,
        "start": [[0, 0, "E"], [1, 2, "E"]],
        "numTaskFinished": 2,
        "sumOfCost": 6,
        "makespan": 3,
        "actualPaths": ["F,R,F", "C,W,W"],
        "plannerPaths": ["F,R,F", "C,W,W"],
        "plannerTimes": [],
        "errors": [],
        "events": [
            [
                [0, 0, "assigned"],
                [0, 1, "finished"],
                [2, 1, "assigned"],
                [2, 3, "finished"],
                [3, 3, "assigned"],
            ],
            [[1, 0, "assigned"]],
        ],
        "tasks": [[0, 0, 1], [1, 1, 0], [2, 1, 1], [3, 1, 0]],
    }


def test_without_turning_the_viewers_up_leads_to_the_next_row():
    result = json.loads(exports.export(".league.json", [solved(SLIDING, [">v<^", "WWWW"])]))
    assert (result["actionModel"], result["start"][0]) == ("MAPF", [0, 0, "N/A"])
    assert result["actualPaths"] == ["R,U,L,D", "W,W,W,W"]


def test_a_csv_row_has_the_state_before_its_action():
    assert exports.export(".csv", [solved(TURNING, ["FRF", "CWW"])]).split() == [
        "step,robot,row,column,heading,action,goal",
        "0,0,0,0,E,F,1",
        "0,1,1,2,E,C,3",
        "1,0,0,1,E,R,4",
        "1,1,1,2,N,W,3",
        "2,0,0,1,S,F,4",
        "2,1,1,2,N,W,3",
    ]


def test_several_runs_in_a_csv_are_named():
    lines = exports.export(".csv", [solved(SLIDING, [">v<^", "WWWW"])] * 2).split()
    assert lines[:2] == ["instance,step,robot,row,column,heading,action,goal", "a,0,0,0,0,,>,1"]
    assert len(lines) == 17


def test_too_large_a_file_is_refused_before_the_run():
    large = replace(TURNING, starts=np.arange(11), horizon=10**6)
    exports.check_export(".league.json", large)
    with pytest.raises(InputError, match="limited to 10,000,000 robot steps"):
        exports.check_export(".csv", large)


def test_a_generated_instance_reads_back():
    settings = FleetSettings(floor="warehouse", size=12, horizon=40, turning=True, blocked=0.05)
    [instance] = generate(settings, 1, np.random.default_rng(0))
    options = FleetOptions(horizon=40, blockages="warehouse-1-blockages.csv")
    with files_in_memory({name: text.encode() for name, text in exports.texts(instance).items()}):
        [again] = read_all(["warehouse-1.json"], options)
    assert again.fingerprint() == instance.fingerprint()
