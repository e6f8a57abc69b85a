"""Steering a real fleet, one tick at a time."""

import math
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from stowline import problems
from stowline.core.errors import InputError
from stowline.core.rng import stream
from stowline.core.settings import parse
from stowline.core.user_rules import UserRule
from stowline.io.files import read_text, write_atomic
from stowline.jit.timer import clock
from stowline.policy.file import Policy
from stowline.problems.fleet import tasks
from stowline.problems.fleet.connectivity import main_part
from stowline.problems.fleet.controller import Controller, SearchBudget
from stowline.problems.fleet.guidance import priced_floor
from stowline.problems.fleet.instance import COMPASS, MAX_ROBOTS, FleetInstance, Floor
from stowline.problems.fleet.io import cell_tables, exports, floors, sightings
from stowline.problems.fleet.io.options import FleetOptions
from stowline.problems.fleet.kernels.records import NOBODY, NUM_DIRECTIONS
from stowline.problems.fleet.simulation import action_letters
from stowline.solving.options import SolveOptions
from stowline.solving.players import agent_of
from stowline.solving.runner import SEARCH_SHARE


class Moves(NamedTuple):
    """What each robot is to do in the next step, in the order in which the robots were given.

    Attributes:
        actions: A letter for each robot. With turning it is F (forward), R (clockwise), C
            (anticlockwise) or W (wait), and without it is >, v, <, ^ or W.
        positions: The row and the column of each robot after its action, as (robots, 2).
        headings: The letter E, S, W or N of each robot after its action. It is empty without
            turning.
        after: For each robot, the one that is leaving the cell which it enters, or -1. Without
            `following`, that is always -1.
    """

    actions: str
    positions: np.ndarray
    headings: str
    after: np.ndarray


class LiveFleet:
    """Gives the next move of every robot, from where the robots really are.

    By default a robot is only sent into a cell that is empty. The moves then cannot lead to a
    collision, whichever of them fail. One `LiveFleet` must not be used by two threads at once.

    Args:
        floor: A floor's file, a list of its rows, an array that is true at the walls, or a `Floor`.
        robots: The usual number of robots, for which the floor's edges are priced.
        policy: By default it is the shipped one.
        rule: A rule, or the name of one, prices the edges in place of a policy.
        turning: Whether a robot moves only forward, and takes a step for a quarter turn.
        following: Whether a robot may be sent into a cell that another is leaving. That reaches far
            more goals on a crowded floor. It is safe only if each robot holds back by itself
            when the one in `Moves.after` does not move.
        closed: The rows and columns of cells that stay closed, or a file of them.
        step_ms: The search takes this many milliseconds a tick. The default is 1, and 0 is none.
        iterations: The search expands this many nodes a tick instead, and then repeats exactly.
        seed: It seeds the pricing and the search.
    """

    def __init__(
        self,
        floor: Any,
        robots: int,
        policy: Policy | str | PathLike | None = None,
        *,
        rule: str | UserRule | None = None,
        turning: bool = True,
        following: bool = False,
        **options: Any,
    ):
        problem = problems.get("fleet")
        self.floor = _read_floor(floor, options.pop("closed", None))
        self._following = bool(following)
        self._budget, self._seed = _limits(options, problem.solver.default_seconds)
        if not (isinstance(robots, int | np.integer) and 1 <= int(robots) <= MAX_ROBOTS):
            raise InputError(f"robots must be a whole number from 1 to {MAX_ROBOTS:,}")
        num_robots = int(robots)
        starts = tasks.draw_starts(self.floor, num_robots, stream(self._seed, "starts"))
        example = FleetInstance(
            "floor", self.floor, starts, main_part(self.floor), 1, bool(turning)
        )
        agent = agent_of(problem, policy, rule)
        self._traffic = priced_floor(problem, example, agent, self._seed)
        self._floor_graph = self._traffic.floor_graph
        self._controller = self._new_controller(num_robots)
        self._rehearse(starts)

    @property
    def edge_costs(self) -> np.ndarray:
        """The cost of each move as (rows, columns, 4), clockwise from east, or else infinity."""
        return self._floor_graph.on_floor(self._traffic.edge_costs)

    def save_edge_costs(self, path: str | PathLike) -> None:
        """Write the edge costs as CSV, for another controller."""
        write_atomic(Path(path), exports.edge_costs_text(self.edge_costs))

    def step(
        self,
        positions: ArrayLike,
        goals: ArrayLike | Sequence[Any],
        headings: Sequence[str] | ArrayLike | None = None,
        *,
        busy: ArrayLike | None = None,
        blocked: ArrayLike = (),
    ) -> Moves:
        """Return the next moves. Give the robots in the same order at every tick.

        Args:
            positions: The row and the column of each robot. They need not be where the last moves
                led. If their number changes, planning starts afresh.
            goals: The row and the column of each robot's goal. A robot whose goal is None, or its
                own cell, stays where it is unless it must make way.
            headings: The letter E, S, W or N of each robot, or its number from 0 in that order.
                Robots that turn need them.
            busy: For how many more steps each robot cannot move, as while it is loaded or broken.
            blocked: The rows and columns of the cells that no robot may enter at present.
        """
        started = clock()
        seen = sightings.read(self._floor_graph, positions, goals, headings, busy, blocked)
        if len(seen.states) != len(self._controller.robots):
            self._controller = self._new_controller(len(seen.states))
        self._plan(seen, started)
        return self._moves()

    def _new_controller(self, num_robots: int) -> Controller:
        rng = stream(self._seed, "moves")
        return Controller(self._traffic, num_robots, self._following, 0, self._budget, rng)

    def _rehearse(self, starts: np.ndarray) -> None:
        """Plan once, so that the first real tick does not wait for kernels to compile or load."""
        positions = np.column_stack(np.divmod(starts, self.floor.width))
        headings = np.zeros(len(starts), int) if self._floor_graph.turning else None
        seen = sightings.read(self._floor_graph, positions, positions, headings, None, ())
        self._plan(seen, clock())
        self._controller.restart()

    def _plan(self, seen: sightings.Sighting, started: float) -> None:
        controller = self._controller
        robots = controller.robots
        robots["has_new_goal"] = (robots["goal"] != seen.goals) | controller.is_first
        robots["goal"] = seen.goals
        robots["state"] = seen.states
        robots["busy"] = seen.busy
        # A robot that has nowhere to go must not gain priority by standing there.
        is_at_goal = seen.states >> self._floor_graph.graph.heading_bits == seen.goals
        robots["priority"][is_at_goal] = -1
        controller.block(seen.blocked)
        controller.decide(started)

    def _moves(self) -> Moves:
        """Return the first step of the plan."""
        graph = self._floor_graph.graph
        plan = self._controller.planner.plan
        before = plan.paths[:, 0]
        after = plan.paths[:, 1]
        # An action that is not allowed also leads to its own state, so waiting is tried first.
        is_taken = graph.successors[before, ::-1] == after[:, None]
        actions = NUM_DIRECTIONS - is_taken.argmax(axis=1)
        cells = after >> graph.heading_bits
        has_moved = cells != before >> graph.heading_bits
        headings = np.frombuffer(COMPASS.encode(), np.uint8)[after % NUM_DIRECTIONS]
        return Moves(
            actions=action_letters(actions, self._floor_graph.turning),
            positions=np.column_stack([graph.rows[cells], graph.columns[cells]]).astype(int),
            headings=headings.tobytes().decode() if self._floor_graph.turning else "",
            after=np.where(has_moved, plan.occupants[0, cells], NOBODY).astype(int),
        )


def _read_floor(source: Any, closed: Any) -> Floor:
    if isinstance(source, str | PathLike):
        site = floors.parse(read_text(Path(source)), Path(source))
    else:
        site = floors.convert(source)
    if closed is not None:
        site = site.closing(cell_tables.read_closed(closed, site.floor, FleetOptions()))
    return site.floor


def _limits(given: dict[str, Any], default_seconds: float) -> tuple[SearchBudget, int]:
    """Return the budget of each tick and the seed, from the keywords that set them."""
    if unknown := given.keys() - {"step_ms", "iterations", "seed"}:
        raise InputError(f"LiveFleet has no option {min(unknown)!r}")
    values = {name: np.asarray(value).tolist() for name, value in given.items()}
    step_ms = values.pop("step_ms", None)
    if not (step_ms is None or (isinstance(step_ms, int | float) and step_ms >= 0)):
        raise InputError("step_ms must be a number of milliseconds, from 0 up")
    options = parse(SolveOptions, values)
    seconds = math.inf if options.iterations else default_seconds
    if step_ms is not None:
        seconds = step_ms / 1000
    return SearchBudget(SEARCH_SHARE * seconds, options.iterations or math.inf), options.seed
