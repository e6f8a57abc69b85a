"""One run reports all bad rows, or leaves them out."""

import pandas as pd
import pytest

import stowline
from stowline import InputError
from stowline.io.tables import TableOptions, read_rows, table_of

LAYOUT = {"aisles": 2, "aisle_pitch": 3, "cross_aisles": [0, 10], "depot": {"aisle": 1}}
STOPS = """id,x,y,demand,note
depot,0,0,0,
a,1,1,1,
b,abc,1,1,
c,def,1,1,
d,abc,1,1,
a,2,2,1,
e,2,2,-1,
f,2,2,1,too,many
g,3,3,NULL,
h,4,4,1,
"""


def test_all_faults_are_grouped_by_cause(write):
    with pytest.raises(InputError) as raised:
        stowline.read("vrp", write("s.csv", STOPS), capacity=5)
    for part in (
        "7 bad rows",
        "--bad-rows skip",
        "lines 4-6 (3 rows): x is not a number",
        "'abc', 'def'",
        "line 7: id 'a' is also on line 3",
        "line 8: customer e has -1",
        "line 9: 6 cells",
        "line 10: demand is empty",
    ):
        assert part in str(raised.value)


def test_skipping_says_which_rows_and_logs_each_note_once(write, caplog):
    [day] = stowline.read("vrp", write("s.csv", STOPS), capacity=5, bad_rows="skip")
    assert list(day.places.ids) == ["depot", "a", "h"]
    assert caplog.text.count("Skipped 7 bad rows") == 1
    assert caplog.text.count("ignored the columns note") == 1


def test_a_customer_never_replaces_a_skipped_depot(write):
    path = write("s.csv", "x,y,demand\n?,0,0\n1,1,0\n2,2,1\n")
    with pytest.raises(InputError, match="--depot"):
        stowline.read("vrp", path, capacity=5, bad_rows="skip")


def test_rows_keep_their_numbers(write):
    [cities] = stowline.read("tsp", write("c.csv", "x,y\n0,0\n?,1\n2,2\n"), bad_rows="skip")
    assert list(cities.ids) == [1, 3]
    lines = write("o.csv", "order,aisle,position\n1,9,5\nNULL,1,5\n1,1,50\n1,2,5\n")
    [wave] = stowline.read("picking", lines, layout=LAYOUT, bad_rows="skip")
    assert wave.lines.row.tolist() == [4]


def test_a_bay_leaves_out_what_stood_on_a_skipped_container(write, caplog):
    path = write("b.csv", "stack,tier,order\n1,1,1\n2,1,?\n2,2,3\n3,1,2\n")
    [bay] = stowline.read("relocation", path, bad_rows="skip")
    assert [list(stack) for stack in bay.stacks] == [[1], [], [2]]
    assert "line 4: tier 2 of stack 2 has nothing under it" in caplog.text


def test_skipping_every_row_is_an_error(write):
    with pytest.raises(InputError, match="2 bad rows"):
        stowline.read("tsp", write("c.csv", "x,y\na,0\nb,1\n"), bad_rows="skip")


def test_two_frames_lose_only_their_own_rows():
    seen = []

    def whole(text):
        seen.append(text)
        if not text.isdigit():
            raise InputError(f"{text!r} is not whole")
        return int(text)

    def read(one, other):
        return one.parse("n", whole), other.parse("n", whole), one.left_out().texts("n")

    options = TableOptions(bad_rows="skip")
    frames = [pd.DataFrame({"n": cells}) for cells in (["x", "1", "x", "y"], ["2", "z"])]
    tables = [table_of(frame, options, {"n": ()}, ("n",)) for frame in frames]
    result, [note] = read_rows(read, *tables)
    assert result == ([1], [2], ["x", "x", "y"])
    assert seen.count("x") == 1
    assert note.startswith("Skipped 4 bad rows")
