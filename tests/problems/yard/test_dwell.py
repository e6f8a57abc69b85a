"""Forecasts of dwell from further columns: reading, fitting, leaks, live use and calibration."""

import json
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from msgspec.structs import replace as changed
from scipy.special import ndtri
from yards import START, block, frame, layout, time_at

import stowline
from stowline import Container, InputError, LiveYard, Policy, problems
from stowline.core.settings import plain
from stowline.io.dates import DAY, HOUR, find_zone, stamp
from stowline.problems.yard import departures
from stowline.problems.yard.departures import FIRST_CLASS
from stowline.problems.yard.dwell import calibration, fitting, hazards, leaks, selection
from stowline.problems.yard.dwell.attributes import clock_of
from stowline.problems.yard.dwell.classes import Classifier
from stowline.problems.yard.dwell.parameters import MAX_CLASSES
from stowline.problems.yard.instance import TRUCK, YardSettings
from stowline.problems.yard.layout import layout_of
from stowline.problems.yard.live.describer import Describer
from stowline.problems.yard.live.stays import Facts
from stowline.problems.yard.problem import SHIPPED_POLICY
from stowline.service import slots, solves
from stowline.service.messages import SlotRequest, SolveRequest

YARD = problems.get("yard")
LAYOUT = layout(block(bays=22, rows=6, tiers=5))
END_HOUR = 1000
MEDIANS = {"direct": 40.0, "held": 120.0}
SPREAD = 0.5


def visits(seed=0, count=4000):
    """Return trucks' visits, whose dwell is lognormal around the median of their release."""
    rng = np.random.default_rng(seed)
    arrival = np.sort(rng.uniform(0, END_HOUR, count))
    release = rng.choice(list(MEDIANS), count)
    dwell = np.vectorize(MEDIANS.get)(release) * rng.lognormal(0, SPREAD, count)
    return pd.DataFrame(
        {
            "container": [f"S{seed}C{number}" for number in range(count)],
            "outbound_mode": "truck",
            "release": release,
            "came": arrival,
            "stays": dwell,
        }
    )


def table_of(table, *features):
    leaves = table.came + table.stays
    times = {
        "arrival": START + pd.to_timedelta(table.came, unit="h").dt.round("s"),
        "departure": START
        + pd.to_timedelta(leaves.where(leaves < END_HOUR), unit="h").dt.round("s"),
    }
    return table[["container", "outbound_mode", *features]].assign(**times)


def log_of(table, *features, **options):
    source = table_of(table, *features)
    return stowline.read("yard", source, layout=LAYOUT, features=list(features), **options)[0]


def fitted(log):
    settings = fitting.with_features(YardSettings(), [log])
    return fitting.with_forecasts(settings, log, log.departures[-1])


def forecast(settings, log, level):
    parameters = settings.departure_parameters
    numbers = Classifier(parameters.by_attributes).of_log(log)
    tables = departures.tabulate(parameters, [""]).distributions["quantiles"]
    return np.array([np.interp(level, departures.LEVELS, table) for table in tables])[numbers]


def names_used(settings):
    effects = settings.departure_parameters.by_attributes.effects
    return {variable.name for effect in effects for variable in effect.variables}


@pytest.fixture(scope="module")
def settings():
    return fitted(log_of(visits(), "release"))


@pytest.fixture(scope="module")
def policy(settings):
    policy = Policy.load(SHIPPED_POLICY).for_problem(YARD)
    values = {name: plain(settings)[name] for name in ("beliefs", "features")}
    return replace(policy, parts={"constructor": policy.parts["constructor"].with_settings(values)})


def test_every_class_has_a_number_that_fits_a_container():
    assert np.iinfo(np.int8).max >= FIRST_CLASS + MAX_CLASSES - 1


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_the_fit_finds_each_values_distribution_despite_censoring(settings, level):
    table = visits(1)
    truth = table.release.map(MEDIANS) * np.exp(SPREAD * ndtri(level))
    assert forecast(settings, log_of(table, "release"), level) == pytest.approx(truth, rel=0.1)


def test_a_fit_repeats_and_ignores_the_order_of_rows(settings):
    assert fitted(log_of(visits().sample(frac=1, random_state=0), "release")) == settings


def test_spelling_does_not_count_and_a_new_value_is_average(settings):
    table = visits(count=6).assign(release=["held", " HELD ", "direct", "Direct", "new", "NULL"])
    log = log_of(table, "release")
    numbers = Classifier(settings.departure_parameters.by_attributes).of_log(log).tolist()
    assert numbers[0] == numbers[1] != numbers[2] == numbers[3] >= FIRST_CLASS
    assert numbers[4:] == [departures.dwell_number(TRUCK, "dry")] * 2


def test_a_log_without_the_fitted_mode_keeps_its_plain_forecasts(settings):
    log = log_of(visits(count=3).assign(outbound_mode="train"), "release")
    numbers = Classifier(settings.departure_parameters.by_attributes).of_log(log)
    assert numbers.tolist() == departures.dwell_numbers(log.visits).tolist()


def test_a_number_is_used_in_bins_so_that_new_numbers_count():
    def log(seed):
        table = visits(seed)
        table["distance"] = np.random.default_rng(seed + 9).uniform(0, 1, len(table))
        return log_of(table.assign(stays=table.stays * np.exp(table.distance)), "distance")

    unseen = log(1)
    medians = forecast(fitted(log(0)), unseen, 0.5)
    assert np.corrcoef(medians, unseen.visits.features[:, 0].astype(float))[0, 1] > 0.85


def test_a_column_that_changes_only_the_spread_is_found():
    table = visits()
    spread = np.where(table.release == "held", 0.9, 0.3)
    log = log_of(table.assign(stays=60 * np.random.default_rng(5).lognormal(0, spread)), "release")
    model = fitted(log)
    ratios = forecast(model, log, 0.9) / forecast(model, log, 0.1)
    assert ratios == pytest.approx(np.exp(2 * ndtri(0.9) * spread), rel=0.2)


def test_noise_and_names_that_never_recur_are_left_out():
    rng = np.random.default_rng(3)
    table = visits()
    table["vessel"] = (table.came // 20).astype(int)
    table["stays"] *= rng.lognormal(0, 0.2, 50)[table.vessel]
    table["vessel"] = "V" + table.vessel.astype(str)
    table["noise"] = rng.integers(1500, size=len(table))
    assert names_used(fitted(log_of(table, "release", "vessel", "noise"))) == {"release"}


def test_training_meets_forecasts_that_are_no_better_than_on_unseen_weeks():
    habits = np.random.default_rng(7).normal(0, 0.45, 700)

    def log(seed):
        table = visits(seed)
        table["buyer"] = np.random.default_rng(seed + 9).integers(len(habits), size=len(table))
        table["stays"] *= np.exp(habits[table.buyer]) * 50 / table.release.map(MEDIANS)
        return log_of(table, "buyer")

    def skill(log):
        ended = np.isfinite(log.visits.departure)
        dwell = (log.visits.departure - log.visits.arrival)[ended]
        return np.corrcoef(np.log(forecast(model, log, 0.5)[ended]), np.log(dwell))[0, 1]

    model = fitted(log(0))
    unseen = skill(log(1))
    _, [training], _ = YARD.simulator.prepare(YardSettings(), [log(0)])
    assert training.is_for_training
    assert 0.35 < skill(replace(log(0), is_for_training=True)) < unseen + 0.03 < skill(log(0))


def test_a_censored_score_is_the_mean_of_those_that_it_may_yet_get():
    later = np.linspace(0.3, 1, 100_001)
    expected = selection.rank_scores(later, np.ones(len(later), bool)).mean(axis=1)
    scores = selection.rank_scores(np.array([0.3]), np.array([False]))
    assert scores[:, 0] == pytest.approx(expected, abs=1e-4)


def test_a_period_that_the_log_cuts_short_is_no_trial():
    trials = hazards.trials_of(
        np.array([0.3, 0.3, 0.3]), np.array([True, True, False]), np.array([0.9, 0.35, 0.3])
    )
    assert trials.visit.tolist() == [0, 0, 0, 1, 1, 2, 2]
    assert trials.ends.tolist() == [False, False, True, False, False, False, False]


def test_the_clock_is_the_local_one():
    sunday_night = datetime.fromisoformat("2026-03-01T23:30Z").timestamp()
    assert clock_of(sunday_night, None) == (6, 23)
    assert clock_of(sunday_night, find_zone("Europe/Amsterdam")) == (0, 0)


def columns_of(table):
    """Return columns that show the future, and honest ones."""
    rng = np.random.default_rng(2)
    count = len(table)
    hours = table.came + table.stays
    leaves = START + pd.to_timedelta(hours, unit="h")
    codes = rng.permutation(count)
    leaking = {
        "dwell": table.stays,
        "in words": table.stays.map(lambda hours: f"{hours // 24:.0f} days"),
        "bucket": np.where(table.stays > 168, "Y", ""),
        "noisy": table.stays * rng.lognormal(0, 0.35, count),
        "day": leaves.dt.strftime("%d/%m/%Y"),
        "weekday": leaves.dt.strftime("%a"),
        "clock": leaves.dt.strftime("%H:%M"),
        "gate pass": "GP" + hours.rank().astype(int).astype(str),
        "trip": codes[hours.rank().astype(int) // 2],
        "truck visit": codes,
        "order": np.where(hours < END_HOUR, rng.choice(["a", "b"], count), ""),
        "state": np.where(hours < END_HOUR, "Departed", "Yard"),
    }
    bills, _ = pd.factorize(table.came // 12 * 1000 + hours // 6)
    honest = {
        "release": table.release,
        "vessel": "V" + (table.came // 40).astype(str),
        "bill": codes[bills],
        "seal": codes,
        "serial": np.arange(count),
        "haulier": rng.integers(150, size=count),
        "telling": np.log(table.stays) + rng.normal(0, 0.8, count),
        "new": np.where(table.came > 800, "x", ""),
        "given up": np.where(table.came < 800, "x", ""),
        "blank": "",
    }
    return leaking, honest


LEAKING, HONEST = columns_of(visits())


@pytest.mark.parametrize("name", LEAKING)
def test_a_column_that_shows_the_future_is_refused_unless_vouched_for(name):
    table = visits().assign(**{name: LEAKING[name]})
    with pytest.raises(InputError, match=f"column {name} predicts too well.*--known-on-arrival"):
        leaks.check(log_of(table, name))
    log = log_of(table, name, known_on_arrival=name.upper())
    assert fitting.with_features(YardSettings(), [log]).known_on_arrival == (name.upper(),)


def test_honest_columns_pass():
    log = log_of(visits().assign(**HONEST), *HONEST)
    assert fitting.with_features(YardSettings(), [log]).features == tuple(HONEST)


def test_a_move_log_gives_the_value_on_arrival():
    rows = [
        ("old", 0, "retrieve", "direct"),
        ("a", 1, "place", "held"),
        ("b", 2, "place", "NULL"),
        ("a", 3, "relocate", "direct"),
        ("b", 4, "retrieve", "direct"),
    ]
    moves = pd.DataFrame(rows, columns=["container", "time", "kind", "release"])
    moves["time"] = moves.time.map(time_at)
    [log] = stowline.read("yard", moves, layout=LAYOUT, features="release")
    assert log.visits.features.tolist() == [[""], ["held"], [""]]


def test_features_go_by_header_role_or_mapping_and_count_as_read(tmp_path, caplog):
    path = tmp_path / "log.csv"
    path.write_text(
        "container;arrival;departure;Line Op;Estado;Km, by road\n"
        f"a;{time_at(0)};{time_at(5)};MSC;DD;1,25\nb;{time_at(1)};;CMA;x;1,125\n"
    )
    mapping = {"columns": {"customs": "Estado"}, "values": {"customs": {"DD": "direct"}}}
    names = 'line op, customs,"km, by road",LINE'
    [log] = stowline.read("yard", path, layout=LAYOUT, mapping=mapping, features=names)
    assert log.feature_names == ("line", "customs", "km, by road")
    assert log.visits.features.tolist() == [["MSC", "direct", "1.25"], ["CMA", "x", "1.125"]]
    assert "ignored" not in caplog.text


def test_a_missing_column_is_named(policy):
    table = table_of(visits(count=20), "release")
    with pytest.raises(InputError, match=r"no column relase.*nearest is release"):
        stowline.read("yard", table, layout=LAYOUT, features="relase")
    with pytest.raises(InputError, match="no column release"):
        stowline.solve("yard", table.drop(columns="release"), layout=LAYOUT, policy=policy)
    with pytest.raises(InputError, match="read without the column release"):
        stowline.solve("yard", stowline.read("yard", table, layout=LAYOUT), policy=policy)


def test_the_features_save_relocations(policy):
    table = table_of(visits(1), "release")
    informed = stowline.solve("yard", table, layout=LAYOUT, policy=policy)
    blind = stowline.solve("yard", table.assign(release=""), layout=LAYOUT, policy=policy)
    assert informed.cost < 0.95 * blind.cost


def test_changing_later_features_and_departures_changes_no_earlier_decision(policy):
    log = log_of(visits(1), "release")
    now = log.start + 20 * DAY
    known = log.visits
    altered = known._replace(
        departure=np.where(known.departure > now, known.departure + DAY, known.departure),
        features=np.where(known.arrival[:, None] > now, "held", known.features),
    )
    before = stowline.solve("yard", log, policy=policy).solution
    after = stowline.solve("yard", replace(log, visits=altered), policy=policy).solution
    count = sum(move["time"] <= stamp(now, None) for move in before)
    assert count > 1000 and before[:count] == after[:count] and before != after


@pytest.mark.parametrize("timezone", [None, "Asia/Kolkata"])
def test_a_live_container_gets_the_class_that_it_has_in_a_log(timezone):
    rng = np.random.default_rng(4)
    table = visits().assign(line=rng.choice(["MSC", "CMA"], 4000), km=rng.uniform(0, 1, 4000))
    is_friday = table.came // 24 % 7 == 4
    table["stays"] *= np.exp(0.5 * is_friday + 0.4 * (table.line == "MSC") + 0.8 * table.km)
    log = log_of(table, "release", "line", "km", timezone=timezone)
    settings = fitted(log)
    describer = Describer(settings, find_zone(timezone))
    live = [
        describer.number(
            Facts(
                40,
                "dry",
                mode=TRUCK,
                line=row.line,
                features={"Release": row.release.upper(), "km": row.km},
            ),
            seconds,
        )
        for row, seconds in zip(table.itertuples(), log.visits.arrival.tolist(), strict=True)
    ]
    assert names_used(settings) >= {"release", "line", "km", "arrival weekday"}
    assert live == Classifier(settings.departure_parameters.by_attributes).of_log(log).tolist()


def test_a_live_yard_reads_features_from_its_stock_and_from_arrivals(policy):
    yard = LiveYard(layout(block(rows=2)), policy)
    stock = {"container": ["a", "b"], "row": [1, 2], "release": ["direct", "held"]}
    stock = pd.DataFrame(stock).assign(block="A", bay=1, tier=1, outbound_mode="truck")
    yard.load(stock, time_at(0))
    arrival = Container("x", outbound_mode="truck", features={"release": "direct"})
    advice = yard.advise(arrival, time_at(1))
    chances = {option.slot.row: option.chance_of_blocking for option in advice}
    assert chances[1] == pytest.approx(0.5, abs=0.1) and chances[2] < 0.15
    assert not any(option.features["is_planned"] for option in advice)
    with pytest.raises(InputError, match=r"reads the feature release.*has relase"):
        yard.advise(Container("y", features={"relase": "held"}), time_at(1))


def test_the_service_reads_the_policys_features(policy):
    def box(name, release):
        return {"id": name, "outbound_mode": "truck", "features": {"release": release}}

    place = {"block": "A", "bay": 1, "tier": 1}
    snapshot = {
        "layout": layout(block(rows=2)),
        "time": time_at(0),
        "stock": [box("a", "direct") | place | {"row": 1}, box("b", "held") | place | {"row": 2}],
        "container": box("x", "direct"),
    }
    ranked = slots.answer(SlotRequest.model_validate(snapshot), policy).slots
    chances = {slot.row: slot.chance_of_blocking for slot in ranked}
    assert chances[2] < 0.15 < 0.4 < chances[1]

    table = table_of(visits(count=50), "release")
    options = {"layout": layout_of(LAYOUT).to_toml()}
    for columns, status in ((table, 200), (table.drop(columns="release"), 422)):
        request = SolveRequest(text=columns.to_csv(index=False), options=options)
        reply = solves.answer("yard", request, policy)
        assert (reply.status, b"release" in reply.body) == (status, status == 422)


def test_a_right_forecast_is_calibrated_although_many_visits_are_open(settings):
    log = log_of(visits(1, 12_000), "release")
    log = replace(log, scored_from=log.start + 750 * HOUR)
    values = calibration.calibration([log], settings).values
    shares = values["calibration"]["truck"]["left_by_percentile"]
    assert list(shares.values()) == pytest.approx([0.1, 0.25, 0.5, 0.75, 0.9], abs=0.05)
    assert values["attributes"] == ["release"] and values["gain"] > 0.2
    swapped = log.visits._replace(features=log.visits.features[::-1])
    assert calibration.calibration([replace(log, visits=swapped)], settings).values["gain"] < 0


def test_the_error_of_a_certain_forecast_is_its_distance_up_to_the_horizon():
    quantiles = np.full((2, len(departures.LEVELS)), 10.0)
    dwell = np.array([16, np.inf])
    forecasts = calibration.Forecasts(dwell, dwell, quantiles, quantiles, dwell, np.array([50, 12]))
    assert forecasts.error(quantiles) == pytest.approx((6 + 2) / 2)


def test_a_percentile_beyond_the_end_of_the_log_is_explained():
    table = frame(*((f"c{hour}", hour / 10, 3 if hour == 0 else None) for hour in range(20)))
    logs = stowline.read("yard", table, layout=LAYOUT)
    [finding] = calibration.calibration(logs, YardSettings()).findings
    assert "/? (" in finding
    assert finding.endswith(calibration.UNKNOWN_SHARE)


def test_evaluate_shows_the_calibration_and_refuses_a_leak(policy):
    table = table_of(visits(1, 600), "release", "stays")
    comparison = stowline.evaluate("yard", table, layout=LAYOUT, policy=policy, ignore="stays")
    assert "forecasts from release have" in " ".join(str(comparison).split())
    assert json.loads(json.dumps(comparison.to_dict()))["forecasts"]["gain"] > 0.2
    assert "Calibration of the forecasts" in comparison.to_html()
    with pytest.raises(InputError, match="column stays predicts too well"):
        stowline.evaluate("yard", table, layout=LAYOUT, features="stays")


def test_a_policy_remembers_its_features_for_resuming_and_for_a_new_run(tmp_path):
    table = table_of(visits(count=1500).assign(other=1), "release", "other")
    arguments = {"layout": LAYOUT, "quiet": True, "steps": 1}
    out = tmp_path / "run"
    stowline.train("yard", table, out=out, features=["release"], **arguments)
    resumed = stowline.train("yard", table, out=out, resume=True, **arguments)
    settings = resumed.agent(YARD).settings
    assert settings.features == ("release",) and names_used(settings) == {"release"}
    assert "--features release" in resumed.parts["constructor"].record.commands[0]
    with pytest.raises(
        InputError, match="only a new run of train can make use of --features other"
    ):
        stowline.train("yard", table, out=out, resume=True, features="other", **arguments)
    second = stowline.train(
        "yard", table, out=tmp_path / "2", init=out, features="other", **arguments
    )
    assert second.agent(YARD).settings.features == ("release", "other")


def test_the_attributes_can_be_turned_off():
    log = log_of(visits().assign(line=lambda table: table.release), "line")
    unnamed = replace(log, feature_names=())
    assert names_used(fitted(unnamed)) == {"line"}
    off = changed(YardSettings(), dwell_by_attributes=False)
    assert not names_used(fitting.with_forecasts(off, unnamed, log.departures[-1]))
