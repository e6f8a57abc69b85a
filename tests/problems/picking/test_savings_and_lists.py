"""The saving by batching and by routing, and the totes and totals of the pick lists."""

import csv
import io

import pandas as pd
import pytest

import stowline
from stowline.problems.picking.io import pick_lists

LAYOUT = {"aisles": 2, "aisle_pitch": 5, "cross_aisles": [0, 10]}
# First come, first served sends both carts to both aisles. Each walks 2 × 5 + 2 × 10 = 30 in an
# S-shape, and 2 × 5 + 2 + 2 = 14 at best. One cart for each aisle walks 2 and 12.
ALTERNATING = pd.DataFrame({"order": list("abcd"), "aisle": [1, 2, 1, 2], "position": 1})
OPTIONS = {"layout": LAYOUT, "capacity": 2, "iterations": 200}


def solved(frame, **options):
    [wave] = stowline.read("picking", frame, layout=LAYOUT, **options)
    return wave, stowline.solve("picking", wave, iterations=200)


def csv_rows(frame, **options):
    text = pick_lists.export(".csv", [solved(frame, **options)])
    return sorted(csv.DictReader(io.StringIO(text)), key=lambda row: int(row["row"]))


@pytest.mark.parametrize(
    ("options", "routing", "batching"),
    [({}, 60 - 28, 28 - 14), ({"present": "exact"}, 0, 14), ({"routing": "s-shape"}, 0, 60 - 14)],
)
def test_routing_and_batching_add_up_to_the_saving(options, routing, batching):
    details = stowline.solve("picking", ALTERNATING, **OPTIONS, **options).details
    assert (details["saved_by_routing"], details["saved_by_batching"]) == (routing, batching)
    assert details["saved"] == routing + batching


def test_the_total_states_both_parts():
    text = pick_lists.total([stowline.solve("picking", ALTERNATING, **OPTIONS)])
    assert "saves 76.7% of the distance: 23.4% by batching and 53.3% by routing." in text


def test_evaluate_gives_both_parts_and_scales_dated_waves_to_a_year():
    days = ["2026-03-02", "2026-03-03"]
    orders = pd.concat(ALTERNATING.assign(day=day, order=ALTERNATING.order + day) for day in days)
    comparison = stowline.evaluate("picking", orders, wave="day", window="day", **OPTIONS)
    [saving] = comparison.to_dict()["savings"]
    parts = {name: part["mean"] for name, part in saving["parts"].items()}
    assert (saving["saved"]["mean"], parts) == (46, {"batching": 14, "routing": 32})
    text = " ".join(comparison.describe().findings)
    assert "batching gives 14.0" in text
    assert "about 4,780 units of distance" in text  # It is 46 on each of 2 × 52 days.


def test_less_lateness_is_a_third_part():
    orders = ALTERNATING.assign(due=0)
    comparison = stowline.evaluate("picking", orders, lateness=1, **OPTIONS)
    parts = {name: part.mean for name, part in comparison.saving_parts.items()}
    assert parts["less lateness"] > 0
    assert sum(parts.values()) == pytest.approx(comparison.saving.saved.mean)


def test_each_order_on_a_cart_has_a_tote_and_each_location_a_total():
    orders = pd.DataFrame(
        [
            ("a", 1, 5, "nut", 2),
            ("b", 1, 5, "bolt", 1),
            ("b", 1, 5, "nut", 3),
            ("a", 1, 2, "pin", 1),
            ("c", 2, 5, "nut", 7),
        ],
        columns=["order", "aisle", "position", "sku", "quantity"],
    )
    rows = csv_rows(orders, capacity=7)
    assert [row["tote"] for row in rows] == ["1", "2", "2", "1", "1"]
    assert [row["location_total"] for row in rows] == ["5", "1", "5", "1", "7"]
    page = pick_lists.export(".html", [solved(orders, capacity=7)])
    assert "Tote 1 is for order a. Tote 2 is for order b." in page
    assert (
        '<td rowspan="2">nut</td><td rowspan="2" class="total">5</td><td>1</td><td>a</td>' in page
    )


@pytest.mark.parametrize(
    ("columns", "total"),
    [({}, "2"), ({"quantity": ["1.5", "2"]}, "3.5"), ({"quantity": "box"}, "")],
)
def test_a_total_counts_lines_or_stays_blank_where_it_cannot_add_quantities(columns, total):
    orders = pd.DataFrame({"order": ["a", "b"], "aisle": 1, "position": 1, **columns})
    rows = csv_rows(orders, capacity=2, capacity_in="orders")
    assert [row["location_total"] for row in rows] == [total, total]
