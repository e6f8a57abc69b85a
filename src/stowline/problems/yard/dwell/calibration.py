"""How well the forecasts that containers get on arrival hold, in the scored weeks of a log.

The end of a log censors the stays. It lies at a known time for every visit, so a forecast is judged
only up to that time, whether or not its container has left. That leaves the figures unbiased.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from stowline.core.evaluator import Calibration
from stowline.io.dates import HOUR
from stowline.problems.yard.departures import LEVELS, dwell_numbers
from stowline.problems.yard.dwell.parameters import DwellModel
from stowline.problems.yard.events import EventKind, pool_of
from stowline.problems.yard.instance import MODES, TRUCK, Log, YardSettings
from stowline.problems.yard.kernels.records import NONE
from stowline.problems.yard.trucks import ordinary_hours

MAX_VISITS = 50_000  # Of more visits, an even sample is judged.
MIN_VISITS = 10  # A share is given only of so many visits.
PERCENTILES = (10, 25, 50, 75, 90)
LEGEND = (
    "Each container is judged by its own forecast on arrival. If the forecasts are calibrated, 10% "
    "have left by their 10th percentile, and so on. The error is the continuous ranked probability "
    "score. A forecast counts only up to the log's end, so containers that are still there cause "
    "no bias."
)
UNKNOWN_SHARE = "A ? means that the log ends before that percentile of almost every forecast."


class Forecasts(NamedTuple):
    """Visits with their forecasts. All times are hours from the arrival."""

    mode: np.ndarray
    has_plan: np.ndarray
    quantiles: np.ndarray  # (visits, levels)
    plain_quantiles: np.ndarray  # These go by the mode and the cargo alone.
    dwell: np.ndarray  # It is infinite if the container is still there.
    horizon: np.ndarray  # The log ends then.

    def where(self, keep: np.ndarray) -> "Forecasts":
        """Return the visits that a mask selects."""
        return Forecasts(*(column[keep] for column in self))

    def share_left(self, percentile: int) -> float | None:
        """Return the share that left by this percentile of their forecast, if enough can tell."""
        position = np.interp(percentile / 100, LEVELS, range(len(LEVELS)))
        below, above = self.quantiles[:, int(position) : int(position) + 2].T
        hours = below + position % 1 * (above - below)
        is_told = hours <= self.horizon
        return float((self.dwell <= hours)[is_told].mean()) if is_told.sum() >= MIN_VISITS else None

    def error(self, quantiles: np.ndarray) -> float:
        """Return the mean continuous ranked probability score up to the horizon, in hours."""
        observed = np.minimum(self.dwell, self.horizon)[:, None]
        excess = observed - np.minimum(quantiles, self.horizon[:, None])
        return float(2 * np.maximum(LEVELS * excess, (LEVELS - 1) * excess).mean())


def calibration(logs: Sequence[Log], settings: YardSettings) -> Calibration | None:
    """Return the calibration by outbound mode, or None if too few containers arrive."""
    parts = [_forecasts(log, settings, MAX_VISITS // len(logs) + 1) for log in logs]
    forecasts = Forecasts(*map(np.concatenate, zip(*parts, strict=True)))
    groups = {}
    for number, mode in enumerate(MODES):
        for has_plan, name in ((False, mode), (True, f"{mode}, with a plan")):
            own = forecasts.where((forecasts.mode == number) & (forecasts.has_plan == has_plan))
            if len(own.mode) >= MIN_VISITS:
                groups[name] = _figures(own)
    if not groups:
        return None
    parameters = settings.departure_parameters
    attributes = _attributes(parameters.by_attributes if parameters else DwellModel())
    unplanned = forecasts.where(~forecasts.has_plan)
    gain = _figures(unplanned)["gain"] if attributes and len(unplanned.mode) else None
    header = [
        "leaves by",
        "visits",
        *(f"left by the {level}th percentile" for level in PERCENTILES),
    ]
    header += ["error, hours", "by mode and cargo alone"]
    return Calibration(
        findings=[_on_calibration(groups), *_on_attributes(attributes, gain, settings.features)],
        header=header,
        rows=[_row(name, figures) for name, figures in groups.items()],
        legend=f"{LEGEND} {UNKNOWN_SHARE}",
        values={"attributes": attributes, "gain": gain, "calibration": groups},
    )


def _forecasts(log: Log, settings: YardSettings, most: int) -> Forecasts:
    """Return the forecasts of those that arrive in the scored weeks, as the replay makes them."""
    pool = pool_of([log], settings)
    events = pool.timelines.events[0]
    arrivals = events[(events["kind"] == EventKind.ARRIVAL) & (events["time"] >= log.scored_from)]
    arrivals = arrivals[log.visits.tier[arrivals["visit"]] < 0]
    arrivals = arrivals[:: len(arrivals) // most + 1]
    visits = log.visits.where(arrivals["visit"])
    containers = pool.timelines.containers[0][arrivals["visit"]]
    tables = pool.models.distributions["quantiles"][0]
    has_plan = containers["delay_distribution"] != NONE
    numbers = np.where(has_plan, containers["delay_distribution"], containers["dwell_distribution"])
    until_plan = np.where(has_plan, containers["planned"] - containers["arrival"], 0)
    quantiles = until_plan[:, None] + tables[arrivals["model"], numbers]
    plain_quantiles = tables[arrivals["model"], dwell_numbers(visits)]
    # The dwell of trucks is forecast on the gate's clock.
    for number, [trucks] in enumerate(pool.models.trucks[0]):
        by_truck = (arrivals["model"] == number) & (visits.mode == TRUCK)
        for hours, rows in ((quantiles, by_truck & ~has_plan), (plain_quantiles, by_truck)):
            hours[rows] = ordinary_hours(trucks, containers["arrival"][rows, None], hours[rows])
    end = max(log.departures[-1], log.visits.arrival.max())
    return Forecasts(
        visits.mode,
        has_plan,
        quantiles,
        plain_quantiles,
        dwell=(visits.departure - visits.arrival) / HOUR,
        horizon=(end - visits.arrival) / HOUR,
    )


def _figures(forecasts: Forecasts) -> dict[str, Any]:
    error = forecasts.error(forecasts.quantiles)
    plain_error = forecasts.error(forecasts.plain_quantiles)
    return {
        "visits": len(forecasts.mode),
        "left_by_percentile": {str(level): forecasts.share_left(level) for level in PERCENTILES},
        "error_hours": error,
        "error_hours_by_mode_and_cargo": plain_error,
        "gain": 1 - error / plain_error if plain_error else 0.0,
    }


def _attributes(model: DwellModel) -> list[str]:
    names = (variable.name for effect in model.effects for variable in effect.variables)
    return list(dict.fromkeys(names))


def _percent(share: float | None) -> str:
    return "?" if share is None else f"{share:.0%}"


def _row(name: str, figures: dict[str, Any]) -> list[str]:
    shares = map(_percent, figures["left_by_percentile"].values())
    errors = (figures["error_hours"], figures["error_hours_by_mode_and_cargo"])
    return [name, f"{figures['visits']:,}", *shares, *(f"{error:.1f}" for error in errors)]


def _on_calibration(groups: dict[str, dict[str, Any]]) -> str:
    clauses = []
    for name, figures in groups.items():
        shares = (figures["left_by_percentile"][level] for level in ("10", "50", "90"))
        clauses.append(f"{'/'.join(map(_percent, shares))} ({name})")
    finding = (
        "Calibration: by the 10th/50th/90th percentile of their forecast on arrival, the shares "
        f"that had left are {', '.join(clauses)}."
    )
    return f"{finding} {UNKNOWN_SHARE}" if "?" in finding else finding


def _on_attributes(attributes: list[str], gain: float | None, features: Sequence[str]) -> list[str]:
    findings = []
    if gain is not None:
        findings.append(
            f"For containers without a plan, forecasts from {', '.join(attributes)} have "
            f"{abs(gain):.0%} {'less' if gain >= 0 else 'more'} error than those from mode and "
            "cargo alone."
        )
    if idle := [name for name in features if name not in attributes]:
        findings.append(
            f"The forecasts make no use of {', '.join(idle)}, for which training found no gain on "
            "held-out weeks."
        )
    return findings
