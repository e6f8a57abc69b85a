import numpy as np
import pytest
from yards import block, frame, layout, simulated, time_at

import stowline
from stowline import InputError, problems
from stowline.io.dates import stamp

YARD = problems.get("yard")
LOG = "container,arrival,departure\na,{},{}\n"
MOVES = """Unit,Timestamp,Move,ISO,Block,Bay,Row,Tier
a,2026-03-02 01:00,Gate In,22G1,A,1,1,1
b,2026-03-02 02:00,DSCH,45G1,A,1,1,2
old,2026-03-02 03:00,Load,22G1,,,,
b,2026-03-02 04:00,Rehandle,45G1,A,1,2,1
a,2026-03-02 04:00,Gate Out,22G1,,,,
b,2026-03-02 05:00,Housekeeping,45G1,A,1,3,1
a,2026-03-02 06:00,Gate In,22G1,A,1,1,1
"""
WIDE = layout(block(rows=3, paired_bays=False))


def read(write, text, **options):
    options = {
        key: write(f"{key}.csv", value) if key in ("inventory", "revisions") else value
        for key, value in options.items()
    }
    [log] = stowline.read("yard", write("log.csv", text), **{"layout": WIDE} | options)
    return log


def times(log):
    return [stamp(column[0], log.zone) for column in (log.visits.arrival, log.visits.departure)]


@pytest.mark.parametrize(
    ("arrival", "departure"),
    [
        ("2026-03-02 14:30", "2026-03-14T00:00:00.000"),
        ("2026/03/02 14:30:00", "2026-3-14"),
        ("02/03/2026 14:30", "14/03/2026"),
        ("3/2/26 2:30 PM", "3/14/26 12:00 AM"),
        ("2.3.2026 14:30", "14.03.2026 0:00"),
        ("2 Mar 2026 14:30", "14-Mar-26"),
        ('"March 2, 2026 2:30 pm"', "20260314"),
        ("2-3-2026 14.30", "14-3-2026"),
        ("2026-03-02 14.30.00", "14.03.26"),
        ("46083.604166667", "46095"),
    ],
)
def test_times_in_any_spelling(write, arrival, departure):
    assert times(read(write, LOG.format(arrival, departure))) == [
        "2026-03-02T14:30:00",
        "2026-03-14T00:00:00",
    ]


def test_an_ambiguous_day_and_month_is_a_question(write):
    text = LOG.format("01/02/2026 10:00", "03/02/2026 10:00")
    with pytest.raises(InputError, match=r"line 2: .*--dates dmy"):
        read(write, text)
    assert times(read(write, text, dates="dmy"))[1] == "2026-02-03T10:00:00"
    assert times(read(write, text, dates="mdy"))[1] == "2026-03-02T10:00:00"


def test_short_dates_are_never_guessed(write):
    assert times(read(write, LOG.format("10-3-2026", "14-3-2026")))[0] == "2026-03-10T00:00:00"
    text = LOG.format("26-03-02", "26-03-14")
    with pytest.raises(InputError, match="--dates ymd"):
        read(write, text)
    assert times(read(write, text, dates="ymd"))[1] == "2026-03-14T00:00:00"


def test_weights_with_thousands_or_units(write):
    cells = ('"20,900"', "20.900", "20900 kg", "20.9 t")
    text = "container,arrival,departure,weight\n" + "".join(
        f"c{n},{time_at(0)},,{cell}\n" for n, cell in enumerate(cells)
    )
    assert read(write, text).visits.weight_kg.tolist() == [20_900] * 4


def test_pounds_are_converted_and_metres_refused(write):
    log = read(write, f"container,arrival,departure,Weight (lbs)\na,{time_at(0)},,44000\n")
    assert log.visits.weight_kg[0] == pytest.approx(19958, abs=1)
    with pytest.raises(InputError, match="length in feet"):
        read(write, f"container,arrival,departure,Length (m)\na,{time_at(0)},,12\n")


def test_later_rows_of_a_move_log_bring_news_and_its_opening_stock_shows_no_future(write, caplog):
    rows = [
        f"a,{time_at(0)},in,{time_at(50)},,",
        f"a,{time_at(5)},shift,{time_at(70)},{time_at(60)},{time_at(40)}",
    ]
    rows += [f"old{n},{time_at(6 + n)},out,{time_at(6 + n)},," for n in range(8)]
    log = read(write, "\n".join(["container,time,kind,etd,appointment,announced", *rows]))
    assert [stamp(time, None) for time in log.revisions.known] == [time_at(5), time_at(40)]
    old = log.visits.where(log.visits.tier == 0)
    assert np.isnan(old.planned).all() and len(set(np.sign(np.diff(old.arrival)))) == 2
    assert "8 containers were there before" in caplog.text


def test_time_zones(write):
    named = LOG.format("2026-03-02 10:00 UTC+01:00", "2 Mar 2026 12:00 GMT+0100")
    assert times(read(write, named)) == ["2026-03-02T09:00:00+00:00", "2026-03-02T11:00:00+00:00"]
    assert (
        times(read(write, LOG.format("2026-03-02T10:00+01:00", "2026-03-02T09:30Z")))[0]
        == "2026-03-02T09:00:00+00:00"
    )
    # The clocks go forward in between, so this stay lasts one hour.
    log = read(
        write, LOG.format("2026-03-29 01:30", "2026-03-29T01:30Z"), timezone="Europe/Amsterdam"
    )
    assert times(log) == ["2026-03-29T01:30:00+01:00", "2026-03-29T03:30:00+02:00"]
    assert stowline.solve("yard", log).solution[1]["time"] == "2026-03-29T03:30:00+02:00"


def test_other_names_codes_and_units(write, caplog):
    text = "Box;In;Out;Type;Tonnes;Colour\na;2026-03-02;NULL;45G1;12,5;red\n"
    text += "b;2026-03-02;;22R1;;\nc;2026-03-02;-;L5G1;3;\n"
    visits = read(
        write, text, columns="container=Box,arrival=In,departure=Out,iso=Type,weight_t=Tonnes"
    ).visits
    assert visits.length_ft.tolist() == [40, 20, 45] and visits.cargo.tolist() == [
        "dry",
        "reefer",
        "dry",
    ]
    np.testing.assert_array_equal(visits.weight_kg, [12500, np.nan, 3000])
    assert np.isinf(visits.departure).all() and "ignored the columns Colour" in caplog.text


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (LOG.format(time_at(2), time_at(1)), {}, "line 2: a departs before it arrives"),
        (
            LOG.format(time_at(0), time_at(5)) + f"b,{time_at(0)},\na,{time_at(4)},\n",
            {},
            "line 4: a arrives while its visit from line 2",
        ),
        (LOG.format("", time_at(1)), {}, "line 2: a has no arrival"),
        (LOG.format(time_at(0), "9999-12-31"), {}, "line 2: departure is '9999-12-31'"),
        (LOG.format("14:30", ""), {}, "line 2: arrival is '14:30'"),
        (LOG.format("13/03/2026", "03/14/2026"), {}, "line 2: departure is '03/14/2026'"),
        (LOG.format(time_at(0), time_at(1) + "Z"), {}, "line 2: .*--timezone"),
        (LOG.format(time_at(0), ""), {"timezone": "Mars"}, "no time zone"),
        (LOG.format(time_at(0), ""), {"layout": None}, "--layout"),
        (LOG.format(time_at(0), ""), {"layout": layout(block(), block())}, "same name"),
        (LOG.format(time_at(0), ""), {"layout": layout(block(closed=[[2, 1]]))}, "no bay 2"),
        (LOG.format(time_at(0), ""), {"layout": layout(block(bays=10**9))}, "limited"),
        (LOG.format(time_at(0), ""), {"layout": layout(block(teirs=2))}, "teirs"),
        (
            f"container,arrival\na,{time_at(0)}\n",
            {},
            "expected a header with container, arrival, departure",
        ),
        (
            f"container,arrival,departure,size\na,{time_at(0)},,big\n",
            {},
            "line 2: 'BIG' is neither",
        ),
        (
            f"container,arrival,departure,size\na,{time_at(0)},,20\nb,{time_at(0)},,\n",
            {},
            "line 3: b has no length",
        ),
        (
            f"container,arrival,departure,mode\na,{time_at(0)},,camel\n",
            {},
            "line 2: the outbound mode 'camel'",
        ),
        (
            f"container,arrival,departure,appointment\na,{time_at(0)},,{time_at(3)}\n",
            {},
            "line 2: .*announced",
        ),
        (MOVES.replace("Rehandle", "Wiggle"), {}, "line 5: .*--kinds relocate=Wiggle"),
        (
            MOVES.replace("04:00,Gate Out", "04:00,Shift"),
            {},
            "line 8: a arrives while its visit from line 2",
        ),
        (
            MOVES + "old,2026-03-02 07:00,Load,22G1,,,,\n",
            {},
            "line 9: old is moved, but it left on line 4",
        ),
        (
            LOG.format(time_at(0), ""),
            {"inventory": "container,block,bay,row,tier\nz,A,1,1,2\n"},
            "inventory.csv, line 2: nothing stands under",
        ),
        (
            LOG.format(time_at(0), ""),
            {"inventory": "container,block,bay,row,tier\nz,Q,1,1,1\n"},
            "line 2: z has no slot",
        ),
        (
            LOG.format(time_at(0), ""),
            {"inventory": "container,block,bay,row,tier\nz,A,1,1,1\ny,A,1,1,1\n"},
            "line 3: A-1-1-1 is also on line 2",
        ),
        (
            LOG.format(time_at(0), "") + f"z,{time_at(5)},\n",
            {"inventory": "container,block,bay,row,tier\nz,A,1,1,1\n"},
            "inventory.csv, line 2: z is in the starting stock, but",
        ),
        (
            LOG.format(time_at(0), ""),
            {"revisions": f"container,time,etd\nz,{time_at(1)},{time_at(2)}\n"},
            "no row is about",
        ),
    ],
)
def test_bad_input_names_the_row_and_the_cause(write, text, options, message):
    with pytest.raises(InputError, match=message):
        read(write, text, **options)


def test_the_inventory_gives_slots_to_the_logs_own_visits_and_adds_the_rest(write):
    log = read(
        write,
        LOG.format("", time_at(5)) + f"b,{time_at(1)},\n",
        inventory="container,block,bay,row,tier\nz,A,1,2,2\na,A,1,2,1\n",
    )
    moves = stowline.solve("yard", log, rule="lowest").solution
    assert [(move["kind"], move["container"]) for move in moves] == [
        ("place", "b"),
        ("relocate", "z"),
        ("retrieve", "a"),
    ]


def test_a_move_log_gives_visits_and_what_was_really_done(write):
    log = read(write, MOVES, warm_up=0)
    assert log.visits.container.tolist() == ["a", "b", "old", "a"]
    comparison = stowline.evaluate("yard", log)
    operated = comparison.methods["as operated"]
    # One rehandle in two retrievals. From the first retrieval on, no rule is broken.
    assert operated.cost.mean == 0.5
    assert operated.totals["housekeeping moves"] == 1
    assert operated.totals["breaches"] == 0
    assert comparison.methods["policy"].cost.mean == 0
    assert (
        YARD.evaluator.recorded(log.__class__(**vars(log) | {"scored_from": log.start})).totals[
            "breaches"
        ]
        == 1
    )
    renamed = read(write, MOVES.replace("Rehandle", "Wiggle"), kinds="relocate=Wiggle")
    assert [move.kind for move in renamed.moves] == [move.kind for move in log.moves]


def test_revisions_of_calls_and_containers_and_a_final_value_that_is_not_trusted(write):
    text = "container,arrival,departure,call,etd\n" + "".join(
        f"{name},{time_at(1)},{time_at(99)},V,{time_at(plan)}\n"
        for name, plan in (("a", 50), ("b", 60), ("c", 50))
    )
    news = f"time,container,call,etd\n{time_at(20)},,V,{time_at(60)}\n"
    news += f"{time_at(10)},c,W,{time_at(90)}\n"
    log = read(write, text, revisions=news)
    assert log.revisions.visit.tolist() == [2, 0, 1] and log.revisions.call.tolist() == [
        "W",
        "V",
        "V",
    ]
    assert np.isfinite(log.visits.planned).all()
    final = text.replace(time_at(50), time_at(60), 1).replace(
        f"V,{time_at(50)}", f"W,{time_at(90)}"
    )
    visits = read(write, final, revisions=news).visits
    assert np.isnan(visits.planned).all() and visits.call.tolist() == ["V", "V", ""]
    assert np.isfinite(read(write, final, revisions=news, plans="initial").visits.planned).all()


def test_plans_that_match_the_truth_too_well_are_pointed_out(caplog):
    visits = [(f"c{n}", n, n + 2, {"planned_departure": time_at(n + 2.1)}) for n in range(30)]
    comparison = stowline.evaluate("yard", frame(*visits), layout=WIDE)
    assert "100% of the planned departures" in caplog.text
    assert any("100% of the planned departures" in note for note in comparison.notes)


@pytest.mark.parametrize("problem", ["maze", "tsp", "vrp", "yard", "relocation"])
def test_generated_files_read_back_as_the_same_instance(cli, tmp_path, problem):
    small = {"slots": 360, "weeks": 4} if problem == "yard" else {}
    flags = [word for key, value in small.items() for word in ("--set", f"problem.{key}={value}")]
    path, *others = cli("generate", problem, "--out", tmp_path, *flags).out.split()
    [original] = stowline.generate(problem, settings={"problem": small})
    [again] = stowline.read(problem, path, **({"layout": others[0]} if others else {}))
    one, other = (stowline.solve(problem, instance, time_limit=0) for instance in (original, again))
    assert one.feasible and one.solution == other.solution
    assert cli("generate", problem, "--out", tmp_path, *flags, "--seed", 1).status == 2


def test_the_command_line_writes_moves_and_a_picture(cli, write, tmp_path):
    for name, text in YARD.writer.texts(simulated()).items():
        write(name, text.replace("SIMU0000001", "=1+1"))
    done = cli(
        "solve",
        "yard",
        tmp_path / "simulated-1.csv",
        "--layout",
        tmp_path / "layout.toml",
        "--json",
        "--out",
        tmp_path / "m.csv",
        "--plot",
        tmp_path / "p.png",
    )
    [line] = done.lines
    assert line["cost"] == sum(move["kind"] == "relocate" for move in line["solution"]) > 0
    assert line["solution"][0].keys() == {
        "container",
        "kind",
        "time",
        "block",
        "bay",
        "row",
        "tier",
    }
    assert (
        (tmp_path / "m.csv")
        .read_text()
        .startswith("instance,container,kind,time,block,bay,row,tier\nsimulated-1,'=1+1,place,")
    )
    assert (tmp_path / "p.png").stat().st_size > 1000


@pytest.mark.parametrize(
    "clean",
    [
        MOVES,
        LOG.format(time_at(0), time_at(5)) + f"b,02/13/2026 1:00 PM,\na,{time_at(6)},46095.5\n",
    ],
)
def test_mangled_logs_give_a_replay_or_a_clear_error(write, clean):
    rng = np.random.default_rng(0)
    refused = 0
    for _ in range(200):
        text = list(clean)
        for _ in range(rng.integers(1, 3)):
            place = rng.integers(len(text))
            text[place : place + rng.integers(3)] = rng.choice(list('0123456789\n ,/:."-Z'), 1)
        try:
            assert stowline.solve("yard", read(write, "".join(text)), rule="risk").method == "risk"
        except InputError as error:
            assert "log.csv" in str(error)
            refused += 1
    assert 40 < refused < 200
