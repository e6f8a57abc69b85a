"""Live use: one wave from the open orders, decided as a replay decides it."""

import dataclasses
from datetime import date, datetime
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from dispatch_days import (
    DEPOTS,
    ITERATIONS,
    MIXED,
    REQUEST,
    VANS,
    WAVES,
    day_of,
    play,
    random_forecast,
    random_orders,
    random_places,
    random_pricer,
)

import stowline
from stowline import Cities, Client, Dispatcher, InputError, RoutingModel
from stowline.problems.dispatch import patterns
from stowline.problems.dispatch.instance import DispatchSettings
from stowline.problems.dispatch.live import dispatcher as dispatcher_module
from stowline.problems.dispatch.rules import RULES

EXAMPLES = Path(__file__).parents[3] / "examples"


def decide(orders=REQUEST["orders"], now="08:00", rule="prize", away=None, **changes):
    options = {"waves": REQUEST["waves"], "fleet": REQUEST["fleet"], **REQUEST["options"]} | changes
    dispatcher = Dispatcher(REQUEST["depots"], rule=rule, **options)
    return dispatcher.decide(orders, now, away=away, iterations=ITERATIONS)


def ids(orders):
    return [order.id for order in orders]


@pytest.mark.parametrize("fleet", [VANS, MIXED], ids=["one depot", "limited mixed fleet"])
@pytest.mark.parametrize(
    ("rule", "has_forecast"), [("prize", True), ("prize", False), ("look-ahead", True)]
)
def test_live_use_gives_the_waves_of_a_replay(fleet, rule, has_forecast):
    rng = np.random.default_rng(0)
    orders = random_orders(rng, WAVES, 10)
    day = day_of(orders, random_places(rng), fleet, random_forecast(rng) if has_forecast else None)
    replay = play(day, RULES[rule])
    dispatcher = Dispatcher(day, rule=rule)
    waiting = []
    away = {}
    for wave in WAVES:
        new = [order for order, known in orders if known == wave.cutoff]
        decision = dispatcher.decide(waiting + new, wave.cutoff, away=away, iterations=ITERATIONS)
        assert [route.orders for route in decision.routes] == [*filter(None, replay[wave.number])]
        waiting = [order for order in waiting + new if order.id in ids(decision.waiting)]
        away |= {route.vehicle: route.back_by for route in decision.routes if route.vehicle}
    assert not waiting


@pytest.mark.parametrize("now", ["08:00", "7:58 AM", datetime(2026, 3, 2, 8), 480])
@pytest.mark.parametrize("table", [list, pd.DataFrame])
def test_a_decision_accounts_for_every_order(table, now):
    decision = decide(table(REQUEST["orders"]), now)
    [route] = decision.routes
    assert (decision.wave, decision.departure, decision.cost) == (1, "08:00:00", 20)
    assert (route.vehicle, sorted(route.orders)) == (1, ["on the way", "urgent"])
    assert route.steps[0]["id"] == "hub" and route.back_by == route.steps[-1]["arrival"]
    urgent, on_the_way = decision.leaving
    assert (urgent.price, urgent.last_wave, on_the_way.last_wave) == (None, 1, 3)
    [far] = decision.waiting
    assert (far.id, far.last_wave) == ("far", 3) and 0 < far.price < 60
    [heavy] = decision.unassigned
    assert "heavy has a load of 99" in heavy.reason


def test_a_late_call_leaves_late_and_says_what_is_missed():
    decision = decide(now="10:20", rule="now")
    assert (decision.wave, decision.departure) == (2, "10:20:00")
    assert min(route.steps[0]["begin"] for route in decision.routes) >= "10:20:00"
    assert ids(decision.unassigned) == ["urgent", "heavy"]


@pytest.mark.parametrize("table", [True, False], ids=["rows", "clients"])
def test_the_date_of_a_return_counts(table):
    # The first vehicle is back tomorrow, and the second came back last night.
    away = {1: "2026-03-03T01:00", 2: datetime(2026, 3, 1, 23)}
    now = "2026-03-02T08:00"
    if table:
        decision = decide(now=now, away=away)
    else:
        site = RoutingModel(Cities([(0, 0), (9, 0), (0, 7)]), DEPOTS[:1], MIXED[:1], clock=True)
        order = Client("urgent", 1, time_windows=[(0, 540)])
        dispatcher = Dispatcher(site, REQUEST["waves"], rule="prize")
        decision = dispatcher.decide([order], now, away=away, iterations=ITERATIONS)
    assert [route.vehicle for route in decision.routes] == [2]


def test_vehicles_that_are_away_do_not_leave():
    assert [route.vehicle for route in decide(away={1: "09:00", 2: "08:00"}).routes] == [2]
    decision = decide(away={1: "09:00", 2: "08:01"})
    assert not decision.routes and ids(decision.waiting) == ["on the way", "far"]
    assert "the fleet is limited to 2" in decision.unassigned[0].reason


def test_no_orders_give_an_empty_wave():
    assert decide([], "10:00").to_dict()["departure"] == "10:00:00"
    site = RoutingModel(Cities([[0, 0], [1, 1]]), DEPOTS, VANS)
    decision = Dispatcher(site, WAVES, rule="prize").decide([], 100)
    assert (decision.wave, decision.departure, decision.routes) == (1, 110, [])


@pytest.mark.parametrize("now", ["2026-03-02T08:00", "2026-03-02T07:00Z"])
def test_dated_orders_are_sorted_by_their_day(now):
    orders = [
        {"id": f"day {day}", "x": 5, "y": 0, "demand": 1, "ordered at": "2026-02-27 15:00"}
        | {"opens": f"2026-03-0{day} 08:00", "closes": f"2026-03-0{day} 09:00"}
        for day in (1, 2, 3)
    ]
    decision = decide(orders, now, timezone="Europe/Amsterdam")
    assert (decision.departure, ids(decision.leaving)) == ("08:00:00", ["day 2"])
    assert (ids(decision.unassigned), ids(decision.waiting)) == (["day 1"], ["day 3"])
    with pytest.raises(InputError, match="need a `now` like"):
        decide(orders, "08:00")


def test_a_lead_puts_the_departure_after_the_call():
    assert decide(now="09:40", lead="20min").departure == "10:00:00"


def test_a_policy_decides_a_wave_of_a_file_as_it_does_in_a_replay(tmp_path):
    history = pd.read_csv(EXAMPLES / "past-orders.csv")
    options = {"capacity": 60, "speed": 35}
    days = stowline.read("dispatch", history, waves="08:00,10:00,12:00,14:00,16:00", **options)
    settings = DispatchSettings(pattern=patterns.pattern_of(days[:-1]))
    agent = random_pricer()._replace(settings=settings)
    model, forecast = patterns.forecast_from(
        settings.pattern, days[-1].model, date.fromisoformat(days[-1].name)
    )
    replay = play(dataclasses.replace(days[-1], model=model, forecast=forecast), agent)
    known = [
        order.id
        for order, time in zip(days[-1].model.clients, days[-1].known, strict=True)
        if time <= 480
    ]
    history[history["id"].isin(["depot", *map(str, known)])].to_csv(
        tmp_path / "open.csv", index=False
    )
    with mock.patch.object(dispatcher_module, "agent_of", return_value=agent):
        dispatcher = Dispatcher(**options)
    decision = dispatcher.decide(
        tmp_path / "open.csv", f"{days[-1].name}T08:00", iterations=ITERATIONS
    )
    assert decision.routes and decision.waiting
    assert [route.orders for route in decision.routes] == replay[1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"now": "soon"}, "now is 'soon'"),
        ({"waves": ["10:00", "08:00"]}, "rising times"),
        ({"waves": []}, "at least one wave"),
        ({"waves": 5}, "a list of"),
        ({"fleet": []}, "no vehicles"),
        ({"waves": None}, "give the waves"),
        ({"rule": "best"}, "no rule 'best'"),
        ({"away": {3: "09:00"}}, "numbered from 1 to 2"),
        ({"colour": "red"}, "colour"),
        ({"orders": [Client("a", 1)]}, "need a site that is a `RoutingModel`"),
        ({"orders": [*REQUEST["orders"], {"id": "e", "x": 1, "y": 1, "demand": -1}]}, "line 6"),
    ],
)
def test_bad_input_is_refused_with_its_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        decide(**changes)
