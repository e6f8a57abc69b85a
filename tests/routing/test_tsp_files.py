import numpy as np
import pandas as pd
import pytest

import stowline
from stowline import InputError

CLEAN = """NAME : box
COMMENT : four corners
TYPE : TSP
DIMENSION : 4
EDGE_WEIGHT_TYPE : EUC_2D
NODE_COORD_SECTION
1 0 0
2 30 40
3 30 0
4 0 40
EOF
"""
MATRIX = np.array([[0, 1, 2, 3], [1, 0, 4, 5], [2, 4, 0, 6], [3, 5, 6, 0]])
SQUARE = "id,x,y\na,0,0\nb,0.3,0.3\nc,0.3,0\nd,0,0.3\n"


def read(write, text, **options):
    [cities] = stowline.read("tsp", write("f.txt", text), **options)
    return cities


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("EOF\n", ""),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n "),
        CLEAN.replace(" : ", ":").lower(),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("four", "Grötschel's").encode("latin-1"),
        CLEAN.replace("TYPE : TSP", "BEST_KNOWN : 140\nCOMMENT : more\nTYPE: TSP (M.~Someone)"),
        CLEAN.replace("four corners", "GEOFF's NODE_COORD_SECTION: EOF"),
        CLEAN.replace("1 0 0\n2 30 40\n", "2 3.0e+01 40.0\n001 0 0\n"),
        CLEAN + "notes after the end\n",
    ],
)
def test_tsplib_files_as_they_are_really_saved(write, text):
    cities = read(write, text)
    assert (cities.name, cities.ids) == ("box", [1, 2, 3, 4])
    assert cities.points.tolist() == [[0, 0], [30, 40], [30, 0], [0, 40]]


@pytest.mark.parametrize(
    ("layout", "numbers"),
    [
        ("FULL_MATRIX", "9999 1 2 3 1 9999 4 5 2 4 9999 6 3 5 6 9999"),
        ("UPPER_ROW", "1 2 3 4 5 6"),
        ("LOWER_ROW", "1 2 4 3 5 6"),
        ("UPPER_COL", "1 2 4 3 5 6"),
        ("LOWER_COL", "1 2 3 4 5 6"),
        ("UPPER_DIAG_ROW", "0 1 2 3 0 4 5 0 6 0"),
        ("LOWER_DIAG_ROW", "0 1 0 2 4 0 3 5 6 0"),
        ("UPPER_DIAG_COL", "0 1 0 2 4 0 3 5 6 0"),
        ("LOWER_DIAG_COL", "0 1 2 3 0 4 5 0 6 0"),
    ],
)
def test_every_matrix_layout_with_wrapped_rows(write, layout, numbers):
    header = f"DIMENSION: 4\nEDGE_WEIGHT_TYPE: EXPLICIT\nEDGE_WEIGHT_FORMAT: {layout}\n"
    display = "DISPLAY_DATA_SECTION\n1 0 0\n2 0 1\n3 1 0\n4 1 1\n"
    body = numbers.replace(" ", "\n", 2)
    cities = read(write, f"{header}EDGE_WEIGHT_SECTION\n{body}\n{display}")
    assert (cities.matrix == MATRIX).all() and cities.points.shape == (4, 2)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("4 0 40\n", "", "line 9: DIMENSION is 4, but .* has 3"),
        ("EOF", "5 1 1", "line 11: DIMENSION is 4, but .* has 5"),
        ("EUC_2D", "SPECIAL", "line 5: EDGE_WEIGHT_TYPE 'SPECIAL'"),
        ("TYPE : TSP", "TYPE : CVRP", "line 3: TYPE 'CVRP'"),
        ("3 30 0", "3 nan 0", "line 9: 'nan'"),
        ("3 30 0", "3 30", "line 9: expected a node number and 2"),
        ("3 30 0", "2 30 0", "line 9: node '2' is also on line 8"),
        ("DIMENSION : 4", "DIMENSION : 1000000000", "line 4: .* over the limit"),
        ("DIMENSION : 4", "DIMENSION : four", "line 4: DIMENSION 'four'"),
        ("DIMENSION : 4", "", "DIMENSION is missing"),
        ("EOF", "FIXED_EDGES_SECTION\n1 2\n-1", "line 11: FIXED_EDGES_SECTION is not supported"),
        ("EOF", "DIMENSION: 5", "line 11: DIMENSION differs from line 4"),
    ],
)
def test_bad_tsplib_files_name_the_file_the_line_and_the_cause(write, old, new, message):
    with pytest.raises(InputError, match=rf"f\.txt.*{message}"):
        read(write, CLEAN.replace(old, new))


@pytest.mark.parametrize(
    ("text", "cost"),
    [
        ("DIMENSION: 2\nEDGE_WEIGHT_TYPE: EUC_2D\nNODE_COORD_SECTION\n1 0 0\n2 2.5 0\n", 6),
        ("id,x,y\n1,0,0\n2,1,1\n", 2 * 2**0.5),
        ("0,1.5\n1.5,0\n", 3),
        ("[[0,1.5],[1.5,0]]", 3),
        (SQUARE, 1.2),
        ("x,y\n5e6,5e6\n5.3e6,5.3e6\n5.3e6,5e6\n5e6,5.3e6\n", 1.2e6),
        ("id,x,y\n7,1,2\n", 0),
        ("0 2 0\n100 0 1000\n0 0 0\n", 100),
        ("id,lat,lon\na,0,0\nb,0,1\n", 222.39),
        ("Longitude,Latitude\n0,60\n1,60\n", 111.194),
        ("x,y,z\n0,0,0\n2,3,6\n", 14),
    ],
)
@pytest.mark.parametrize("time_limit", [None, 0])
def test_costs_are_in_the_files_own_metric(write, text, cost, time_limit):
    result = stowline.solve("tsp", write("f.txt", text), time_limit=time_limit)
    assert result.cost == pytest.approx(cost, rel=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        SQUARE.replace(",", ";").replace(".", ","),
        SQUARE.replace(",", "\t"),
        SQUARE.replace(",", "  "),
        SQUARE.replace(",", " , "),
        "sep=|\n" + SQUARE.replace(",", "|"),
        SQUARE.replace("0.3", '"0,3"'),
        SQUARE.replace("id,x,y", " ID , X (m),Y [m]"),
        "Stops, March\n\n,,\n" + SQUARE.replace("\n", "\n,,\n"),
        SQUARE.replace("c,", "id,x,y\nc,"),
        'y,note,x,id\n0,"a, b",0,a\n.3,,.3,b\n0,,3e-1,c\n0.30,,0,d\n',
        SQUARE.encode("utf-16"),
        SQUARE.encode("utf-8-sig"),
    ],
)
def test_tables_as_spreadsheets_save_them(write, text):
    cities = read(write, text)
    assert cities.ids == list("abcd")
    assert cities.points.tolist() == [[0, 0], [0.3, 0.3], [0.3, 0], [0, 0.3]]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_names_keep_their_accents_and_leading_zeros(write, encoding):
    text = "id,x,y\nKöln,0,0\n007,1,1\nLiège,2,2\n"
    assert read(write, text.encode(encoding)).ids == ["Köln", "007", "Liège"]


def test_whole_ids_stay_whole_when_saved_with_a_point(write):
    assert read(write, "id,x,y\n1.0,0,0\n2.0,1,1\n").ids == [1, 2]
    assert read(write, "id,x,y\n1.0,0,0\n1,1,1\n").ids == ["1.0", "1"]


def test_valid_utf_8_is_never_taken_for_another_encoding(write):
    assert read(write, "id,x,y\n\x1b[32mKöln,0,0\n").ids == ["\x1b[32mKöln"]


def test_grouped_thousands_are_read_or_questioned_but_never_guessed(write):
    assert read(write, "x;y\n1.234,5;2.000\n").points.tolist() == [[1234.5, 2000]]
    assert read(write, 'x,y\n"1,234.5","2,000"\n').points.tolist() == [[1234.5, 2000]]
    for text in ("x;y\n1.234;2\n", 'x,y\n"1,234",2\n'):
        with pytest.raises(InputError, match=r"line 2: .*--decimal"):
            read(write, text)
    assert read(write, "x;y\n1.234;2\n", decimal=",").points[0, 0] == 1234


def test_other_column_names_are_mapped_and_ignored_ones_are_reported(write, caplog):
    cities = read(
        write, "Stop no,Ost,Nord,x,demand\n4,1,2,9,5\n", columns="id=Stop no,x=Ost,y=Nord"
    )
    assert (cities.ids, cities.points.tolist()) == ([4], [[1, 2]])
    assert "ignored the columns x, demand" in caplog.text


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        (",A,B,C\na,0,1,2\nb,3,0,4\nc,5,6,0\n", list("abc")),
        ("from/to;x;y;z\nz;5;6;\nx;;1;2\ny;3;;4\n", list("xyz")),
        ("Distances\na,b,c\n0,1,2\n3,0,4\n5,6,0\n", list("abc")),
        (",0,1,2\n0,0,1,2\n1,3,0,4\n2,5,6,0\n", [0, 1, 2]),
        ("-,1,2\n3,-,4\n5,6,-\n", [1, 2, 3]),
        ("from,to,distance\na,b,1\na,c,2\nb,a,3\nb,c,4\nc,a,5\nc,b,6\n", list("abc")),
    ],
)
def test_matrices_with_and_without_labels(write, text, ids):
    cities = read(write, text)
    assert (list(cities.ids), cities.matrix.tolist()) == (ids, [[0, 1, 2], [3, 0, 4], [5, 6, 0]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,x,y\n1,0,0\n2,,1\n", "line 3: x is empty"),
        ("id,x,y\n1,0,0\n\n2,1,NaN\n", "line 4: y is 'NaN'"),
        ("id,x,y\n1,0,0\n1,1,1\n", "line 3: id '1' is also on line 2"),
        ("id,lat,lon\n1,120,0\n", "line 2: latitude 120"),
        ("id,x,y\n1,0,5,0,5\n", "line 2: 5 cells"),
        ("id,x,y\n1,1,1\n2,2,2\nTotal,3,3\n", "line 4: .*total"),
        ("id,x,y\n", "line 1: there are no rows"),
        ("x,y,lat,lon\n1,2,3,4\n", "line 1: .*both"),
        ("name,city,x,y\na,b,1,2\n", "line 1: .*--columns id="),
        ("1,0,0\n2,5,1\n3,2,2\n", "line 1: expected a header"),
        ("0,1,2\n3,0,x\n5,6,0\n", "line 2: a distance is 'x'"),
        ("", "empty"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text file"),
    ],
)
def test_bad_tables_name_the_file_the_line_and_the_cause(write, text, message):
    with pytest.raises(InputError, match=rf"f\.txt.*{message}"):
        read(write, text)


def test_data_frames_and_arrays():
    frame = pd.DataFrame({"ID": list("abc"), "x": [0, 3, 3], "y": [0, 0, 4.0]})
    for data in (frame, frame.set_index("ID"), frame[["x", "y"]].to_numpy()):
        assert stowline.solve("tsp", data).cost == 12
    assert sorted(stowline.solve("tsp", frame.set_index("ID")).solution) == list("abc")
    labelled = pd.DataFrame(MATRIX, list("wxyz"), list("wxyz")).iloc[::-1]
    assert (stowline.read("tsp", labelled)[0].matrix == MATRIX).all()
    assert stowline.solve("tsp", [[0, 1.5], [1.5, 0]]).cost == 3
    with pytest.raises(InputError, match="points or a matrix"):
        stowline.solve("tsp", [[0, 0], [2.5, 0]])
    with pytest.raises(InputError, match="line 3: x is empty"):
        stowline.solve("tsp", frame.assign(x=[0, None, 1]))


@pytest.mark.parametrize("clean", [CLEAN, SQUARE, ",a,b\na,0,1\nb,2,0\n", "[[0,1],[1,0]]"])
def test_mangled_files_give_cities_or_a_clear_error(write, clean):
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(300):
        text = list(clean)
        for _ in range(rng.integers(1, 5)):
            start = rng.integers(len(text))
            text[start : start + rng.integers(4)] = rng.choice(
                list('0123456789\n\n ,;:."-e²'), rng.integers(1, 3)
            )
        try:
            assert read(write, "".join(text)).size >= 1
        except InputError as error:
            assert "f.txt" in str(error)
            refused += 1
    assert refused > 100
