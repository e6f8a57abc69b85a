"""The VRPLIB files from which the contest's days are drawn."""

import pytest

import stowline
from stowline import InputError
from stowline.problems.dispatch import check
from stowline.problems.dispatch.io import exports

TEXT = """NAME : town
TYPE : VRPTW
DIMENSION : 2
EDGE_WEIGHT_TYPE : EUC_2D
CAPACITY : 10
NODE_COORD_SECTION
1 300 400
2 0 0
DEMAND_SECTION
1 4
2 0
SERVICE_TIME_SECTION
1 60
2 0
TIME_WINDOW_SECTION
1 7200 9000
2 0 20000
DEPOT_SECTION
2
-1
EOF
"""


def test_a_day_is_drawn_from_the_customers_and_not_from_the_depot(write):
    [day] = stowline.read("dispatch", write("town.vrp", TEXT))
    assert day.waves == [(1, 3600, 7200)]
    assert check.audit(day, {1: [[number] for number in range(1, 101)]})[0] == 100 * 1000


def test_a_written_file_gives_the_same_day_and_another_file_does_not(write):
    [day] = stowline.read("dispatch", write("town.vrp", TEXT))
    [(name, text)] = exports.texts(day).items()
    [same] = stowline.read("dispatch", write(f"written-{name}", text))
    [other] = stowline.read("dispatch", write("other.vrp", TEXT.replace("300 400", "300 500")))
    assert day.fingerprint() == same.fingerprint() != other.fingerprint()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("1 4\n", "1 11\n", "line 10: node 1 has a demand above"),
        ("7200 9000", "7200 900", "line 16: node 1 closes before it opens"),
        ("7200 9000", "72 90", "must be seconds"),
        ("CAPACITY : 10\n", "", "CAPACITY is missing"),
        ("2\n-1", "3\n-1", "line 18: the depot 3"),
        ("2\n-1", "1\n2\n-1", "one depot"),
    ],
)
def test_a_fault_is_named(write, old, new, cause):
    with pytest.raises(InputError, match=cause):
        stowline.read("dispatch", write("town.vrp", TEXT.replace(old, new)))


def test_an_option_for_tables_is_refused_by_name(write):
    with pytest.raises(InputError, match="--capacity does not go with a VRPLIB file"):
        stowline.read("dispatch", write("town.vrp", TEXT), capacity=5)
