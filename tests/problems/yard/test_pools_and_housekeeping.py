import functools
from collections import Counter
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest
from yards import START, block, frame, layout, simulated, time_at

import stowline
from stowline import Container, InputError, LiveYard, Policy, problems
from stowline.core.settings import plain
from stowline.io.dates import DAY, HOUR, stamp, to_seconds
from stowline.io.toml import read_toml
from stowline.problems.yard import departures
from stowline.problems.yard.instance import MODES, Revisions, YardSettings
from stowline.problems.yard.kernels.pools import MAX_IN_THE_WAY
from stowline.problems.yard.layout import layout_of
from stowline.problems.yard.pools import NO_POOL, pool_numbers
from stowline.solving.decoding import play

YARD = problems.get("yard")
BY_LINE = [{"cargo": ["empty"], "same": ["line"]}]
BY_CALL = [{"same": ["outbound_visit", "discharge_port"]}]
BUDGET = {"moves_per_hour": 4}
SLOT = ("block", "bay", "row", "tier")


def empty(line):
    return {"cargo": "empty", "line": line}


def booked(call, hour, port="P", **rest):
    return {
        "outbound_mode": "vessel",
        "outbound_visit": call,
        "discharge_port": port,
        "planned_departure": time_at(float(hour)),
        **rest,
    }


def standing(*stacks):
    """Return an inventory with a row of bay A-1 for each text, which has a letter a container."""
    return frame(
        *(
            (name, 0, None, {"block": "A", "bay": 1, "row": row, "tier": tier})
            for row, names in enumerate(stacks, 1)
            for tier, name in enumerate(names, 1)
        )
    )


def solve(visits, yard, **arguments):
    result = stowline.solve("yard", frame(*visits), layout=yard, **arguments)
    assert result.feasible, result.reason
    return result


def summary(result):
    keys = ("kind", "container", "instead_of", "row")
    return [" ".join(str(move[key]) for key in keys if key in move) for move in result.solution]


def test_a_layout_with_both_survives_toml_and_one_without_keeps_its_fingerprint(tmp_path):
    yard = layout_of(layout(pool=BY_LINE + BY_CALL, housekeeping=BUDGET | {"quiet_hours": [2]}))
    (tmp_path / "layout.toml").write_text(yard.to_toml())
    assert layout_of(read_toml(tmp_path / "layout.toml")) == yard
    assert b"pool" in yard.fingerprint()
    assert b"pool" not in layout_of(layout()).fingerprint()
    assert b"housekeeping" not in layout_of(layout()).fingerprint()


@pytest.mark.parametrize(
    "rules",
    [{"pool": [{"same": []}]}, {"pool": [{"same": ["colour"]}]}, {"housekeeping": {}}],
    ids=str,
)
def test_a_rule_that_says_too_little_is_refused(rules):
    with pytest.raises(InputError):
        layout_of(layout(**rules))


def test_which_containers_form_a_pool():
    visits = {
        "a": empty("MSC"),
        "b": empty("MSC"),
        "other line": empty("ONE"),
        "other length": empty("MSC") | {"length_ft": 45},
        "no line": empty("") | booked("V", 50),
        "c": booked("V", 50, weight_kg=21_000),
        "d": booked("V", 55, weight_kg=28_000),
        "lighter": booked("V", 50, weight_kg=12_000),
        "next week": booked("V", 218, weight_kg=21_000),
        "unweighed": booked("V", 50),
        "by train": booked("V", 50, weight_kg=21_000, outbound_mode="train"),
    }
    exports = {"outbound_mode": ["vessel"], "same": ["outbound_visit", "weight_class"]}
    rows = [(name, 0, None, {"length_ft": 40} | rest) for name, rest in visits.items()]
    [log] = stowline.read("yard", frame(*rows), layout=layout(pool=[*BY_LINE, exports]))
    assert pool_numbers(log)[0].tolist() == [0, 0, 1, 2, NO_POOL, 3, 3, 4, 5, NO_POOL, NO_POOL]


def test_the_wanted_container_stays_with_the_departure_and_the_return_of_the_one_taken():
    visits = [("a", 0, 5, empty("MSC")), ("b", 1, 9, empty("MSC")), ("a", 6, 7, empty("ONE"))]
    result = solve(visits, layout(block(rows=1), pool=BY_LINE))
    assert summary(result) == [
        "place a 1", "place b 1", "retrieve b a", "place b 1", "retrieve b", "retrieve a",
    ]  # fmt: skip
    assert result.solution[-1]["time"] == time_at(9)
    assert result.cost == 0 and result.details["substitutions"] == 1


def test_a_retrieval_digs_for_the_shallowest_member():
    visits = [(name, 0, 5 if name == "a" else None, empty("MSC")) for name in "ab"]
    visits += [(name, 0, None, empty("ONE")) for name in "xyz"]
    yard = layout(block(rows=3), pool=BY_LINE)
    result = solve(visits, yard, inventory=standing("axy", "bz"), rule="lowest")
    assert summary(result) == ["relocate z 3", "retrieve b a"]


@pytest.mark.parametrize(("known", "substitutions"), [(4, 0), (6, 1)])
def test_a_container_leaves_its_pool_when_its_booking_is_rolled_over(known, substitutions):
    visits = [("a", 0, 5, booked("V", 5)), ("b", 0, 170, booked("V", 5))]
    yard = layout(pool=BY_CALL)
    [log] = stowline.read("yard", frame(*visits), layout=yard, inventory=standing("ab"))
    start = to_seconds(START, None)
    news = (1, start + known * HOUR, start + 170 * HOUR, "W", False)
    log = replace(log, revisions=Revisions(*(np.array([value]) for value in news)))
    details = stowline.solve("yard", log).details
    assert (details["substitutions"], details["relocations"]) == (substitutions, 1 - substitutions)


def test_members_of_a_pool_do_not_block_each_other():
    def chance(line):
        yard = LiveYard(layout(block(rows=1), pool=BY_LINE))
        yard.place(Container("a", **empty("MSC")), ("A", 1, 1), time_at(0))
        return yard.advise(Container("b", **empty(line)), time_at(1))[0].chance_of_blocking

    assert chance("MSC") == 0 and chance("ONE") > 0.3


AHEAD_OF_A_VESSEL = [("a", 0, 60, booked("V", 60)), ("b", 0, 300, booked("W", 300)), ("c", 1, 1)]


@pytest.mark.parametrize("method", [{}, {"rule": "lowest"}], ids=str)
def test_an_idle_crane_clears_a_container_ahead_of_its_vessel(method):
    def replay(**rule):
        yard = layout(housekeeping=BUDGET | rule)
        result = solve(AHEAD_OF_A_VESSEL, yard, inventory=standing("ab"), **method)
        moves = [move for move in result.solution if move["kind"] == "housekeeping"]
        return result.cost, [datetime.fromisoformat(move["time"]) for move in moves]

    cost, [time] = replay()
    assert cost == 0 and time < datetime.fromisoformat(time_at(60))
    cost, [time] = replay(quiet_hours=[3])
    assert cost == 0 and time.hour == 3


def test_a_crane_that_is_never_idle_for_long_enough_does_no_housekeeping():
    traffic = [(f"t{hour}", hour, hour) for hour in range(2, 60)]
    yard = layout(housekeeping=BUDGET | {"idle_minutes": 61})
    details = solve(AHEAD_OF_A_VESSEL + traffic, yard, inventory=standing("ab")).details
    assert (details["housekeeping_moves"], details["relocations"]) == (0, 1)


def random_log(seed):
    """Return a crowded log with ties, returning numbers, rolled bookings and odd blocks."""
    rng = np.random.default_rng(seed)
    visits = []
    for name in range(60):
        hour = 0
        while (hour := hour + rng.integers(0, 30)) < 250:
            leaves = hour + rng.choice([0, *range(3, 90)])
            columns = booked(f"V{leaves // 40}", leaves + rng.integers(-3, 4), rng.choice([*"PQ"]))
            if rng.random() < 0.4:
                columns = empty(rng.choice(["MSC", "ONE", ""]))
            columns |= {"length_ft": rng.choice([20, 40]), "weight_kg": rng.integers(3, 30) * 1000}
            visits.append((f"c{name}", int(hour), int(leaves) if leaves < 250 else None, columns))
            hour = leaves + 1
    blocks = [
        block(
            name,
            *rng.integers(2, [6, 5, 6]).tolist(),
            paired_bays=bool(rng.integers(2)),
            reach_stacker=bool(rng.integers(2)),
            max_weight_above_kg=60_000,
        )
        for name in "AB"
    ]
    yard = layout(
        *blocks,
        pool=BY_LINE + BY_CALL if seed % 4 else [],
        housekeeping={"moves_per_hour": 1 + seed, "idle_minutes": 10 * seed} if seed % 3 else None,
        relocate_within_bay=bool(seed % 2),
        crane={"weight": 0.1 * (seed % 5 == 0)},
    )
    [log] = stowline.read("yard", frame(*visits), layout=yard)
    rolled = np.flatnonzero((log.visits.call != "") & (rng.random(log.size) < 0.3))
    known = log.visits.arrival[rolled] + HOUR * rng.integers(-2, 20, len(rolled))
    donors = rng.permutation(rolled)
    plans = (log.visits.planned[donors], log.visits.call[donors], np.zeros(len(rolled), bool))
    return replace(log, revisions=Revisions(rolled, known, *plans).where(np.argsort(known)))


@pytest.mark.parametrize("seed", range(1, 25))
def test_on_random_yards_the_moves_pass_the_checker_and_the_rewards_add_up_to_its_cost(seed):
    log = random_log(seed)
    rng = np.random.default_rng(seed)
    env = YARD.simulator.make_env(YardSettings(), 1, 0, [log])
    env.reset(np.arange(1), np.arange(1))
    [earned] = play(env, lambda env: rng.random(env.buffers.mask.shape)).returns
    moves = env.moves(log, 0)
    assert -earned == pytest.approx(YARD.checker.cost(log, moves))
    assert any("instead_of" in move for move in moves) == bool(log.layout.pool)
    assert stowline.solve("yard", log, rule="minmax").feasible


@pytest.mark.parametrize("reach_stacker", [False, True])
def test_the_index_finds_the_member_that_a_search_of_the_whole_yard_finds(reach_stacker):
    rng = np.random.default_rng(0)
    yard = LiveYard(
        layout(block(bays=4, rows=3, tiers=4, reach_stacker=reach_stacker), pool=BY_LINE)
    )
    lines = {}
    num_others = 0
    for number in range(400):
        arrival = Container(f"c{number}", **empty(f"line {rng.integers(3 + number // 60)}"))
        if advice := yard.advise(arrival, time_at(number)):
            yard.place(arrival, advice[rng.integers(len(advice))].slot, time_at(number))
            lines[arrival.id] = arrival.line
        if len(lines) > 30:
            leaving = str(rng.choice(list(lines)))
            yard.retrieve(leaving, time_at(number))
            del lines[leaving]
        wanted = str(rng.choice(list(lines)))
        members = [name for name, line in lines.items() if line == lines[wanted]]
        fewest = min(len(yard.in_the_way(name)) for name in members)
        taken = yard.member_to_take(wanted)
        assert taken in members
        assert len(yard.in_the_way(taken)) == fewest or fewest > MAX_IN_THE_WAY
        num_others += taken != wanted
    assert num_others > 100


@functools.cache
def busy_log(**settings):
    log = simulated(**settings)
    blocks = block("A", 12, 6, 4, lengths_ft=[20]), block("B", 9, 6, 4, lengths_ft=[40, 45])
    return replace(log, layout=layout_of(layout(*blocks, pool=BY_CALL, housekeeping=BUDGET)))


def test_the_rewards_after_a_take_over_are_the_relocations_after_it():
    log = replace(busy_log(), take_over=busy_log().departures[400] + 1)
    env = YARD.simulator.make_env(YardSettings(), 1, 0, [log])
    env.reset(np.arange(1), np.arange(1))
    [earned] = play(env, lambda env: np.zeros(env.buffers.mask.shape)).returns
    later = [move for move in env.moves(log, 0) if move["time"] >= stamp(log.take_over, None)]
    assert -earned == sum(move["kind"] == "relocate" for move in later) > 0


@pytest.mark.parametrize("method", [{}, {"rule": "risk"}], ids=str)
@pytest.mark.parametrize("seed", [0, 1])
def test_changing_the_future_changes_no_substitution_or_housekeeping_before_it(method, seed):
    log = busy_log()
    rng = np.random.default_rng(seed)
    visits = log.visits
    news = log.revisions
    now = log.departures[(250, 500)[seed]] + 20 * 60
    later = visits.arrival > now
    shift = rng.uniform(0, 3 * DAY, log.size).round()
    altered = visits._replace(
        # Some departures are brought forward to the very next second, which ends an idle spell.
        departure=np.select(
            [visits.departure <= now, ~later & (shift < DAY / 2)],
            [visits.departure, now + 1],
            visits.departure + shift,
        ),
        port=np.where(later, "ELSE", visits.port),
        planned=np.where(later, visits.planned + DAY, visits.planned),
    )
    revised = news._replace(call=np.where(news.known > now, "OTHER", news.call))
    other = replace(log, visits=altered, revisions=revised).only(~later | (shift < DAY))
    before, after = (stowline.solve("yard", history, **method).solution for history in (log, other))
    past = [move for move in before if move["time"] <= stamp(now, None)]
    assert past == [move for move in after if move["time"] <= stamp(now, None)]
    assert any("instead_of" in move for move in past) and before != after
    assert any(move["kind"] == "housekeeping" for move in past)


def test_a_live_yard_takes_and_restacks_the_containers_that_a_replay_does():
    log = replace(busy_log(appointments=0), revisions=Revisions())
    policy = Policy.load(YARD.policies.shipped)
    fitted = plain(departures.fit(log, log.departures[-1], (10_000, 20_000)))
    policy.parts["constructor"].record.config["problem"]["beliefs"] = fitted
    containers = {}
    for row in zip(*(column.tolist() for column in log.visits), strict=True):
        visit = log.visits._make(row)
        planned = None if np.isnan(visit.planned) else stamp(visit.planned, None)
        contents = (visit.length_ft, visit.cargo, visit.weight_kg)
        booking = (MODES[visit.mode], visit.call, visit.port, planned)
        containers[visit.container] = Container(visit.container, *contents, *booking)

    yard = LiveYard(log.layout, policy)
    agreed = Counter()
    asked = Counter()
    for move in stowline.solve("yard", log, policy=policy).solution:
        name = move["container"]
        kind = move["kind"]
        if "instead_of" in move:
            asked["member"] += 1
            agreed["member"] += yard.member_to_take(move["instead_of"]) == name
        if kind == "retrieve":
            yard.retrieve(name, move["time"], instead_of=move.get("instead_of"))
            continue
        slot = tuple(move[key] for key in SLOT)
        if kind == "housekeeping":
            asked[kind] += 1
            for container, advice in yard.housekeeping(move["time"], move["block"]):
                agreed[kind] += container == name
                # Ties between equal stacks are broken by another random stream.
                agreed["slot"] += advice[0].slot == slot or advice[0].slot.tier == 1 == move["tier"]
        yard.place(containers[name], slot, move["time"], housekeeping=kind == "housekeeping")
    assert agreed["member"] == asked["member"] > 20
    assert agreed["housekeeping"] >= 0.98 * asked["housekeeping"] > 20
    assert agreed["slot"] > 0.9 * asked["housekeeping"]
    assert not any(entry.breaches for entry in yard.record)


def live_yard(**rules):
    yard = LiveYard(layout(block(rows=4), **rules))
    for name, call, hour, row in [("a", "V", 5, 1), ("b", "W", 300, 1), ("c", "V", 5, 2)]:
        yard.place(Container(name, **booked(call, hour)), ("A", 1, row), time_at(0))
    return yard


def test_a_live_crane_keeps_to_its_idle_time_and_its_budget():
    yard = live_yard(housekeeping={"moves_per_hour": 1})
    yard.place(Container("d", **booked("W", 300)), ("A", 1, 2), time_at(0))
    assert yard.housekeeping(time_at(0.05)) == []
    [(first, advice)] = yard.housekeeping(time_at(0.1))
    entry = yard.place(first, advice[0].slot, time_at(0.1), housekeeping=True)
    assert (entry.kind, entry.advised, entry.breaches) == ("housekeeping", entry.done, ())
    assert yard.housekeeping(time_at(0.9)) == []
    [(second, advice)] = yard.housekeeping(time_at(1))
    assert {first, second} == {"b", "d"}
    [breach] = yard.place(second, advice[0].slot, time_at(0.9), housekeeping=True).breaches
    assert "budget" in breach
    with pytest.raises(InputError, match="no block"):
        yard.housekeeping(time_at(2), "Z")
    with pytest.raises(InputError, match="no housekeeping"):
        live_yard().housekeeping(time_at(2))


def test_a_live_pool_follows_revisions_and_records_a_wrong_substitute():
    yard = live_yard(pool=BY_CALL)
    assert yard.member_to_take("a") == "c" and live_yard().member_to_take("a") == "a"
    yard.revise("c", planned_departure=time_at(300), outbound_visit="W")
    assert yard.member_to_take("a") == "a"
    assert yard.member_to_take("c") == "b"  # Both are free, but taking b uncovers a.
    [breach] = yard.retrieve("c", time_at(5), instead_of="a").breaches
    assert "not of the pool" in breach


def test_training_works_with_both_and_each_way_of_housekeeping_can_be_chosen(tmp_path):
    log = busy_log()
    small = {"ppo": {"envs": 16, "memory": 1024, "minibatch": 256}}
    stowline.train("yard", log, out=tmp_path, steps=2048, settings=small, quiet=True)
    details = {}
    for name in ("saving", "due", "off"):
        policy = Policy.load(tmp_path)
        part = policy.parts["constructor"]
        policy.parts["constructor"] = part.with_settings({"housekeeping": name})
        details[name] = stowline.solve("yard", log, policy=policy).details
    assert details["off"]["housekeeping_moves"] == 0 < details["off"]["substitutions"]
    for name in ("saving", "due"):
        assert details[name]["relocations"] < details["off"]["relocations"]
