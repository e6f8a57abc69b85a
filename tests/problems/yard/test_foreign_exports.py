"""Exports with another terminal's headers, words and habits."""

from datetime import date, datetime, time

import numpy as np
import openpyxl
import pytest
from yards import block, layout

import stowline
from stowline import InputError
from stowline.io.dates import stamp

YARD = layout(block(bays=4, rows=3, paired_bays=True))
VISITS = ["container", "arrival", "departure"]
DAY = "2026-03-02"


@pytest.fixture
def save(tmp_path):
    """Return a function that saves rows as a workbook, behind a cover sheet and under a title."""

    def saved(*rows, name="log"):
        book = openpyxl.Workbook()
        book.active.append(["Summary"])
        sheet = book.create_sheet("Data")
        for row in (["Title"], *rows):
            sheet.append(row)
        book.save(tmp_path / f"{name}.xlsx")
        return tmp_path / f"{name}.xlsx"

    return saved


def read(path, **options):
    [log] = stowline.read("yard", path, layout=YARD, **options)
    return log


def stamps(times):
    return [stamp(seconds, None)[:16] for seconds in times]


def test_the_schedule_wins_over_the_logs_own_plan_for_the_calls_that_it_lists(save):
    rows = [["a", DAY, "", "V1", "2026-03-05"], ["b", DAY, "", "V2", "2026-03-06"]]
    schedule = save(["Visit", "ETD"], ["V1", "2026-03-09"], name="calls")
    log = read(save([*VISITS, "call", "etd"], *rows), schedule=schedule)
    assert stamps(log.visits.planned) == ["2026-03-09T00:00", "2026-03-06T00:00"]
    assert not log.notes


@pytest.mark.parametrize(
    ("day", "clocks"),
    [
        (date(2026, 3, 14), [time(0, 12), time(14, 15)]),
        ("14/03/2026", ["00:12", "14:15"]),
        ("14/03/2026", ["12:12:00 a. m.", "02:15:00 p.\u00a0m."]),
        (date(2026, 3, 14), [12, 1415]),
    ],
)
def test_a_date_and_a_time_in_two_columns_are_joined(save, caplog, day, clocks):
    header = ["container", "Fecha", "Hora", "kind"]
    path = save(header, ["a", day, clocks[0], "in"], header, ["b", day, clocks[1], "in"])
    for options in (
        {"columns": "time=Fecha+Hora"},
        {"mapping": {"columns": {"time": "fecha + hora"}}},
    ):
        arrivals = read(path, **options).visits.arrival
        assert stamps(arrivals) == ["2026-03-14T00:12", "2026-03-14T14:15"]
    assert not caplog.text


def test_times_of_day_beside_bare_dates_are_not_dropped_silently(save, caplog):
    path = save(["container", "Fecha", "Hora", "kind"], ["a", date(2026, 3, 2), time(9), "in"])
    with pytest.raises(InputError, match=r"time=Fecha\+Hora"):
        read(path, columns="time=Fecha")
    read(path, mapping={"columns": {"time": "Fecha"}})
    assert 'time = "Fecha+Hora"' in caplog.text


@pytest.mark.parametrize("formats", [{}, {"time": "%d-%b-%Y %H:%M"}])
def test_spanish_month_names_are_read(save, formats):
    rows = [["a", "22-DIC-2025 09:36", ""], ["b", "02-feb-2026 10:00", ""]]
    log = read(save(VISITS, *rows), mapping={"formats": formats})
    assert stamps(log.visits.arrival) == ["2025-12-22T09:36", "2026-02-02T10:00"]


def test_unknown_freight_words_are_asked_about(save):
    path = save([*VISITS, "freight"], ["a", DAY, "", "Lleno"], ["b", DAY, "", "Vacío"])
    with pytest.raises(InputError, match=r"Lleno, Vacío.*\[values\]"):
        read(path)
    log = read(path, mapping={"values": {"freight": {"Vacío": "empty"}}})
    assert log.visits.cargo.tolist() == ["dry", "empty"]


def test_an_unknown_mode_names_the_mapping(save):
    with pytest.raises(InputError, match="--mapping"):
        read(save([*VISITS, "mode"], ["a", DAY, "", "EXPO"]))


def test_a_mapped_header_that_no_file_has_is_named(save, caplog):
    read(save([*VISITS, "Tipo"], ["a", DAY, "", 2210]), mapping={"columns": {"iso": "Tipo ISO"}})
    assert "no file has the column Tipo ISO for iso" in caplog.text


def test_a_missing_header_is_reported_at_the_closest_row_of_the_longest_sheet(save):
    with pytest.raises(InputError, match=r"#Data, line 2: .*lacks time$"):
        read(save(["container", "Fecha", "kind"], ["a", DAY, "in"]))


def test_an_impossible_date_among_date_cells_is_only_a_bad_row(save):
    rows = [["a", datetime(2026, 3, 2, 9), ""], ["b", "31/02/2026 10:00", ""]]
    assert read(save(VISITS, *rows), bad_rows="skip").visits.container.tolist() == ["a"]


def test_scattered_bad_rows_give_a_short_message(save):
    rows = [[number, DAY if number % 2 else "soon", ""] for number in range(1000)]
    with pytest.raises(InputError, match=r"301 and others \(500 rows\)") as error:
        read(save(VISITS, *rows))
    assert len(str(error.value)) < 1200


def test_positions_with_a_prefix_ask_for_their_form(save):
    stock = save(["container", "position"], ["old", "T1-A-2-1-1"], name="stock")
    with pytest.raises(InputError, match=r"\[formats\] position"):
        read(save(VISITS, ["a", DAY, ""]), inventory=stock)


def test_tonnes_give_exactly_the_kilograms(save):
    log = read(save([*VISITS, "weight"], ["a", DAY, "", 16.01]))
    np.testing.assert_array_equal(log.visits.weight_kg, [16010])
