"""Deciding one wave, in the environment that also replays days."""

import math
from collections.abc import Mapping, Sequence
from datetime import date
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from stowline import problems
from stowline.core.errors import InputError
from stowline.core.settings import parse
from stowline.core.user_rules import UserRule
from stowline.policy.file import Policy
from stowline.problems.dispatch import patterns
from stowline.problems.dispatch.instance import Day, Wave
from stowline.problems.dispatch.io.options import DispatchOptions, for_policy, refuse_others
from stowline.problems.dispatch.live import reading
from stowline.problems.dispatch.live.decision import (
    PricedOrder,
    UnservedOrder,
    WaveDecision,
    decision_of,
    limited_vehicles,
)
from stowline.problems.dispatch.live.reading import Frame, OpenOrders, Time, moment_of
from stowline.routing.vehicles.model import RoutingModel, format_time
from stowline.solving.options import SolveOptions
from stowline.solving.players import agent_of
from stowline.solving.with_rules import episodes

DEFAULT_SECONDS = 1.0


class Dispatcher:
    """Says which of the open orders leave now. It remembers nothing between two calls.

    Args:
        site: For orders in a table, it is the depots' rows, as a data frame or a list of dicts. It
            may be None if the orders have those rows, or with the option `depot`. For `Client`
            objects it is a `RoutingModel`, whose own clients play no part, or a `Day`, which also
            gives its waves and its forecast.
        waves: They are the departures, as clock times or numbers, or else `Wave`s. By default
            they are those that the policy was trained with.
        policy: By default it is the shipped one.
        rule: A rule, or the name of one, decides in place of a policy.
        options: They are those of a table of orders, such as `fleet`, `speed` and `lead`.
    """

    def __init__(
        self,
        site: Any = None,
        waves: str | Sequence[Any] | None = None,
        policy: Policy | str | PathLike | None = None,
        *,
        rule: str | UserRule | None = None,
        **options: Any,
    ):
        self._problem = problems.get("dispatch")
        self._agent = agent_of(self._problem, policy, rule)
        self._forecast = None
        if isinstance(site, Day):
            self._forecast = site.forecast
            waves = site.waves if waves is None else waves
            site = site.model
        self._model = site if isinstance(site, RoutingModel) else None
        self._depots = [] if self._model or site is None else reading.rows_of(site, "the site")
        if "now" in options:
            raise InputError("give `now` with the orders, and not among the options")
        if isinstance(options.get("fleet"), list | tuple):
            options["fleet"] = Frame(reading.rows_of(options["fleet"], "the fleet"))
            if not options["fleet"].columns:
                raise InputError("the fleet has no vehicles")
        self._options = for_policy(parse(DispatchOptions, options), self._agent.settings)
        if self._model:
            refuse_others(self._options, ("lead",), "a model")
        self.waves = reading.waves_of(waves, self._options)

    def decide(
        self,
        orders: Any,
        now: Time,
        *,
        away: Mapping[int, Time] | None = None,
        time_limit: float | None = None,
        iterations: int | None = None,
        seed: int = 0,
    ) -> WaveDecision:
        """Return the routes that leave with the wave whose cutoff is nearest to `now`.

        Args:
            orders: They are all that are known and have not left: `Client` objects, a data frame,
                a list of dicts, or a file that also has the depots.
            now: No route starts before it.
            away: It maps the numbers of vehicles that have left to the times when they are back.
            time_limit: The search takes this many seconds: one, unless `iterations` is given.
            iterations: The search makes at most this many, and then repeats exactly.
            seed: It seeds the search.
        """
        limits = {"time_limit": time_limit, "iterations": iterations, "seed": seed}
        options = parse(
            SolveOptions, {key: np.asarray(own).tolist() for key, own in limits.items()}
        )
        is_whole_file = isinstance(orders, str | PathLike) and not self._depots
        if not (self._model or is_whole_file):
            rows = reading.rows_of(orders, "the orders")
            if not rows:
                return self._empty_wave(now)
            # The depots come last, so that a message has the line of the caller's own table.
            orders = Frame([*rows, *self._depots])
        if self._model:
            found = reading.from_clients(self._model, orders, now)
        else:
            found = reading.from_table(orders, self._options, self.waves, now)
        index, waves = self._waves_at(found.now)
        day = self._day(found, waves, index)
        timezone = self._options.timezone
        today = found.today or reading.date_of(now, "now", timezone)
        back_by = _back_by(day.model, away or {}, timezone, today)
        decision = self._play(day, index, back_by, options)
        decision.waiting.extend(PricedOrder(name, 0.0, None) for name in found.later)
        for name in found.missed:
            decision.unassigned.append(UnservedOrder(name, f"{name} was for an earlier day"))
        return decision

    def _waves_at(self, now: float) -> tuple[int, list[Wave]]:
        """Return the index of the present wave, and the waves with that one put off until now."""
        waves = list(self.waves)
        index = int(np.argmin([abs(wave.cutoff - now) for wave in waves]))
        waves[index] = waves[index]._replace(departure=max(now, waves[index].departure))
        return index, waves

    def _empty_wave(self, now: Time) -> WaveDecision:
        index, waves = self._waves_at(moment_of(now, "now", self._options.timezone))
        departure = format_time(waves[index].departure, on_clock=not isinstance(now, Real))
        return WaveDecision(waves[index].number, departure)

    def _day(self, found: OpenOrders, waves: list[Wave], index: int) -> Day:
        """Return a day whose orders all become known for one wave."""
        model = found.model
        forecast = self._forecast
        pattern = self._agent.settings.pattern
        if forecast is None and model.clock:
            model, forecast = patterns.forecast_from(pattern, model, found.today)
        return Day(model, np.full(len(model.clients), waves[index].cutoff), waves, forecast)

    def _play(
        self, day: Day, index: int, back_by: dict[int, float], options: SolveOptions
    ) -> WaveDecision:
        env: Any = episodes(self._problem, self._agent.settings, 1, options.seed, [day])
        env.iterations = options.iterations or math.inf
        if options.is_single_pass:
            env.iterations = self._agent.settings.iterations
        elif options.time_limit or not options.iterations:
            env.seconds = options.time_limit or DEFAULT_SECONDS
        env.reset(np.arange(1), np.arange(1))
        env.skip_to(0, index, back_by)
        play = env.days[0]
        scores = self._agent.scores(env)
        prices = np.full(day.size, np.inf)
        prices[play.waiting] = play.prices(scores[0, : len(play.waiting)])
        env.step(scores)
        return decision_of(play, prices)


def _back_by(
    model: RoutingModel, away: Mapping[int, Time], timezone: str | None, today: date | None
) -> dict[int, float]:
    """Return when the vehicles are back, by their indices in the model."""
    indices = dict(enumerate(limited_vehicles(model), 1))
    back_by = {}
    for number, moment in away.items():
        if number not in indices:
            known = f"they are numbered from 1 to {len(indices)}"
            advice = known if indices else "only a limited fleet has numbered vehicles"
            raise InputError(f"there is no vehicle {number!r} to be away; {advice}")
        name = f"the return of vehicle {number}"
        back_by[indices[number]] = moment_of(moment, name, timezone, today)
    return back_by
