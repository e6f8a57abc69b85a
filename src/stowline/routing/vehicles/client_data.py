"""The stops of a model as the arrays of `ProblemData`."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from stowline.routing.vehicles.legs import Legs
from stowline.routing.vehicles.model import TOLERANCE, RoutingModel, TimeWindows
from stowline.routing.vehicles.problem_data import AMOUNT, CLIENT, NEVER, WINDOW, WORK, Kind

MAX_WEIGHT = 2.0**53  # Up to this, sums of whole numbers are exact.


def widened(limit: Any) -> Any:
    """Return limits with some slack, so that rounding errors do not break them."""
    return limit * (1 + TOLERANCE)


def deadline(moment: Any) -> Any:
    """Return latest moments with some slack, and with NEVER for none."""
    return np.minimum(widened(moment), NEVER)


def window_rows(windows: TimeWindows) -> TimeWindows:
    """Return the windows of a stop or a break, of which there is then at least one."""
    return windows or ((0.0, np.inf),)


def window_records(windows: TimeWindows) -> np.ndarray:
    """Return windows as an array of WINDOW."""
    records = np.zeros(len(windows), WINDOW)
    earliest, latest = np.array(windows, float).reshape(-1, 2).T
    records["earliest"] = earliest
    records["latest"] = deadline(latest)
    return records


class ClientData:
    """The clients of a model, which are its stops in the order of their locations.

    Every array begins with an empty entry, since no client has the number 0.
    """

    def __init__(self, model: RoutingModel, legs: Legs):
        self.model = model
        locations = legs.location_of[legs.stop_places]
        self.order = locations.argsort(kind="stable")  # Client c is `model.stops[order[c - 1]]`.
        self.client_of = 1 + self.order.argsort()
        self.stops = [model.stops[index] for index in self.order.tolist()]
        self.records = np.zeros(1 + len(self.stops), CLIENT)
        self.records["location"][1:] = locations[self.order]
        self.records["service_duration"][1:] = [stop.service_duration for stop in self.stops]
        self.singles = self.client_of[: len(model.clients)]
        self.pickups = self.client_of[len(model.clients) :: 2]
        self.deliveries = self.client_of[len(model.clients) + 1 :: 2]
        self.jobs = np.append(self.singles, self.pickups)  # They stand for `model.jobs`.
        self.windows = self._set_windows()
        self.amounts = self._amounts()
        self._set_jobs()
        self._set_kinds()

    def work(self, categories: Sequence[str | None]) -> np.ndarray:
        """Return (categories, clients) of WORK."""
        work = np.zeros((len(categories), len(self.records)), WORK)
        for row, category in zip(work, categories, strict=True):
            row["service_duration"][1:] = [
                (stop.service_by_category or {}).get(category, stop.service_duration)
                for stop in self.stops
            ]
            row["setup_duration"][1:] = [
                (stop.setup_by_category or {}).get(category, stop.setup_duration)
                for stop in self.stops
            ]
        return work

    def skill_groups(self) -> tuple[list[frozenset[Hashable]], np.ndarray]:
        """Return the different sets of skills that jobs need, and each client's index into them."""
        groups: dict[frozenset[Hashable], int] = {frozenset(): 0}
        group_of = np.zeros(len(self.records), np.int64)
        group_of[self.jobs] = [
            groups.setdefault(frozenset(job.skills), len(groups)) if job.skills else 0
            for job in self.model.jobs
        ]
        return list(groups), group_of[self.records["job"]]

    def _set_windows(self) -> np.ndarray:
        """Set the range and the span of each client's windows, and return the windows."""
        rows = [window_rows(stop.time_windows) for stop in self.stops]
        windows = window_records([window for row in rows for window in row])
        ends = np.cumsum([len(row) for row in rows], dtype=np.int64)
        records = self.records[1:]
        records["end_window"] = ends
        records["first_window"][1:] = ends[:-1]
        records["earliest"] = windows["earliest"][records["first_window"]]
        records["latest"] = windows["latest"][ends - 1]
        self.records["latest"][0] = NEVER
        return windows

    def _amounts(self) -> np.ndarray:
        model = self.model
        amounts = np.zeros((len(self.records), model.num_load_dimensions), AMOUNT)
        amounts["delivery"][self.singles] = model.load_table([c.delivery for c in model.clients])
        amounts["pickup"][self.singles] = model.load_table([c.pickup for c in model.clients])
        carried = model.load_table([shipment.amount for shipment in model.shipments])
        amounts["pickup"][self.pickups] = carried
        amounts["pickup"][self.deliveries] = -carried
        return amounts

    def _set_jobs(self) -> None:
        records = self.records
        jobs = self.model.jobs
        records["job"][self.jobs] = self.jobs
        records["job"][self.deliveries] = self.pickups
        records["partner"][self.deliveries] = self.pickups
        records["partner"][self.pickups] = self.deliveries
        records["release_time"][self.singles] = [job.release_time for job in self.model.clients]
        records["prize"][self.jobs] = [job.prize for job in jobs]
        is_required = np.array([job.required for job in jobs], bool)
        priority = np.array([job.priority for job in jobs], float)
        num_stops = np.where(records["partner"][self.jobs] > 0, 2.0, 1.0)
        records["weight"][self.jobs] = _weights(is_required, num_stops, num_stops * priority)

    def _set_kinds(self) -> None:
        model = self.model
        kind = self.records["kind"]
        delivers = self.amounts["delivery"].any(axis=1)
        if model.backhauls != "mixed":
            picks_up = self.amounts["pickup"].any(axis=1) & (self.records["partner"] == 0)
            kind[picks_up] = Kind.BACKHAUL
            kind[delivers] = Kind.LINEHAUL
        under_way = [each.on_board for each in model.vehicle_types if each.on_board is not None]
        if under_way:
            on_board = {name for names in under_way for name in names}
            is_on_board = np.array([False] + [stop.id in on_board for stop in self.stops])
            kind[is_on_board] |= np.uint32(Kind.ON_BOARD)
            kind[delivers & ~is_on_board] |= np.uint32(Kind.LOADED_AT_DEPOT)


def _weights(is_required: np.ndarray, num_stops: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """Return the jobs' weights, whose sums rank plans as `Client.priority` says."""
    per_stop = 1 + priority[~is_required].sum()
    per_priority = per_stop * (1 + num_stops[is_required].sum())
    # With tens of thousands of priorities, the ranks overlap a little so that sums stay exact.
    room = MAX_WEIGHT / 4 / (1 + priority[is_required].sum())
    per_priority = min(per_priority, np.floor(room))
    return np.where(is_required, per_stop * num_stops + per_priority * priority, priority)
