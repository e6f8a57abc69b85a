"""Replays a run from its letters and coordinates. It shares no code with the planner."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from stowline.core.errors import Infeasible
from stowline.problems.fleet.instance import (
    ANTICLOCKWISE,
    ARROWS,
    CLOCKWISE,
    COLUMN_STEPS,
    EAST,
    FORWARD,
    ROW_STEPS,
    WAIT,
    WALL,
    FleetInstance,
)

_TURNING_LETTERS = FORWARD + CLOCKWISE + ANTICLOCKWISE + WAIT
_PLAIN_LETTERS = ARROWS + WAIT
_STEPS_AT_ONCE = 256  # Only this many steps of the solution are held as an array.
_NOBODY = -1
_NO_DIRECTION = -1
_ROW_STEPS = np.array(ROW_STEPS)
_COLUMN_STEPS = np.array(COLUMN_STEPS)


class Frame(NamedTuple):
    """The robots after a step. No later step changes these arrays.

    Attributes:
        cells: The cell that each robot is in.
        headings: The direction that it faces. Without turning, that is the one of its last move.
        goals: The goal that it had during the step.
        reached: Whether it has reached that goal with this step.
        delayed: Whether it failed to act in the step.
    """

    cells: np.ndarray
    headings: np.ndarray
    goals: np.ndarray
    reached: np.ndarray
    delayed: np.ndarray


def audit(instance: FleetInstance, solution: Any) -> tuple[float, dict[str, Any]]:
    """Return the robot steps for each goal and the details of a run, or raise `Infeasible`."""
    goals = 0
    delays = 0
    longest_wait = 0
    revealed = np.zeros(instance.num_robots, np.int64)
    for time, frame in enumerate(replay(instance, solution), 1):
        arrivals = frame.reached.nonzero()[0]
        delays += int(np.count_nonzero(frame.delayed))
        if len(arrivals):
            goals += len(arrivals)
            longest_wait = max(longest_wait, time - int(revealed[arrivals].min()))
            revealed[arrivals] = time
    robot_steps = instance.num_robots * instance.horizon
    details = {
        "goals": goals,
        "goals_per_step": goals / instance.horizon,
        "longest_wait": max(longest_wait, instance.horizon - int(revealed.min())),
        "waiting": sum(letters.count(WAIT) for letters in solution) / robot_steps,
        "robots": instance.num_robots,
        "steps": instance.horizon,
    }
    if instance.delay:
        details["delays"] = delays
    if len(instance.blockages):
        _, first_steps, _ = instance.blockages.T
        details["blockages"] = int(np.count_nonzero(first_steps < instance.horizon))
    return robot_steps / max(goals, 1), details


def replay(instance: FleetInstance, solution: Any) -> Iterator[Frame]:
    """Yield the robots after each step, and raise `Infeasible` at the first that breaks a rule."""
    _check_letters(instance, solution)
    run = _Run(instance)
    for actions in _actions_by_step(solution, instance.horizon):
        yield run.advance(actions)


def _check_letters(instance: FleetInstance, solution: Any) -> None:
    is_list = isinstance(solution, list | tuple)
    if not is_list or not all(isinstance(letters, str) for letters in solution):
        raise Infeasible("a solution is a list with one string of letters for each robot")
    if len(solution) != instance.num_robots:
        cause = f"the number of strings is {len(solution)}"
        raise Infeasible(f"{cause}, but the number of robots is {instance.num_robots}")
    allowed = _TURNING_LETTERS if instance.turning else _PLAIN_LETTERS
    without_allowed = str.maketrans("", "", allowed)
    for robot, letters in enumerate(solution):
        if len(letters) != instance.horizon:
            cause = f"robot {robot} has a string of length {len(letters)}"
            raise Infeasible(f"{cause}, but the horizon is {instance.horizon}")
        if strays := letters.translate(without_allowed):
            cause = f"has the letter {strays[0]!r}, which is none of {' '.join(allowed)}"
            raise Infeasible(f"in step {letters.index(strays[0])}, robot {robot} {cause}")


def _actions_by_step(solution: Sequence[str], horizon: int) -> Iterator[np.ndarray]:
    """Yield the character codes of all the robots' letters for each step."""
    for first in range(0, horizon, _STEPS_AT_ONCE):
        text = "".join(letters[first : first + _STEPS_AT_ONCE] for letters in solution)
        by_robot = np.frombuffer(text.encode(), np.uint8).reshape(len(solution), -1)
        yield from np.ascontiguousarray(by_robot.T)


def _by_code(values: dict[str, int], default: int) -> np.ndarray:
    """Return a table that gives each character code the value of its letter."""
    table = np.full(128, default)
    for letter, value in values.items():
        table[ord(letter)] = value
    return table


_QUARTER_TURNS = _by_code({CLOCKWISE: 1, ANTICLOCKWISE: 3}, 0)
_DIRECTIONS = _by_code({arrow: ARROWS.index(arrow) for arrow in ARROWS}, _NO_DIRECTION)


class _Run:
    """The state of the floor between two steps."""

    def __init__(self, instance: FleetInstance):
        self.instance = instance
        self.step = 0
        self.robots = np.arange(instance.num_robots)
        self.cells = instance.starts.astype(np.int64)
        self.headings = np.full(instance.num_robots, EAST)
        self.task_numbers = self.robots % len(instance.tasks)
        self.served_until = np.zeros(instance.num_robots, np.int64)

        letters = instance.floor.letters
        self.is_wall = letters == WALL
        self.wrong_way = np.full(letters.size, _NO_DIRECTION)
        for direction, arrow in enumerate(ARROWS):
            self.wrong_way[letters == arrow] = (direction + 2) % 4
        self.has_arrows = bool((self.wrong_way != _NO_DIRECTION).any())
        self.occupants = np.full(letters.size, _NOBODY)
        self._occupy(self.robots, self.cells)

        _, first_steps, _ = instance.blockages.T
        order = np.argsort(first_steps)
        self.blockages = instance.blockages[order]
        self.first_steps = first_steps[order]
        self.num_begun = 0
        self.blocked_until = np.zeros(letters.size, np.int64)

    def advance(self, actions: np.ndarray) -> Frame:
        """Play one step, and return the robots after it."""
        instance = self.instance
        acts = actions != ord(WAIT)
        delayed = instance.delayed(self.step)
        if instance.delay:
            self._refuse(self.robots, acts & delayed, "acts although it is delayed")
        if instance.service_time:
            is_served = self.step < self.served_until
            self._refuse(self.robots, acts & is_served, "acts during its service time")
        if instance.turning:
            self.headings = (self.headings + _QUARTER_TURNS[actions]) % 4
            self._move((actions == ord(FORWARD)).nonzero()[0])
        else:
            self.headings = np.where(acts, _DIRECTIONS[actions], self.headings)
            self._move(acts.nonzero()[0])
        self.step += 1

        goals = instance.tasks[self.task_numbers]
        reached = self.cells == goals
        next_tasks = self.task_numbers[reached] + instance.num_robots
        self.task_numbers[reached] = next_tasks % len(instance.tasks)
        self.served_until[reached] = self.step + instance.service_time
        return Frame(self.cells, self.headings, goals, reached, delayed)

    def _move(self, movers: np.ndarray) -> None:
        """Move these robots one cell in the direction that each faces."""
        origins = self.cells[movers]
        targets = self._targets(movers, origins)
        if len(self.blockages):
            self._begin_blockages()
            is_blocked = self.step < self.blocked_until[targets]
            self._refuse(movers, is_blocked, "enters the blocked cell at {cell}", targets)
        cells = self.cells.copy()
        cells[movers] = targets
        ahead = self.occupants[targets]
        self.occupants[origins] = _NOBODY
        self._occupy(movers, targets)

        follows = ahead != _NOBODY
        swaps = follows & (cells[ahead] == origins)
        self._refuse(movers, swaps, "swaps cells with robot {other}", others=ahead)
        if not self.instance.following:
            cause = "enters {cell} while robot {other} leaves it"
            self._refuse(movers, follows, cause, targets, ahead)
        self.cells = cells

    def _targets(self, movers: np.ndarray, origins: np.ndarray) -> np.ndarray:
        """Return the cells ahead of these robots, if the floor lets them go there."""
        floor = self.instance.floor
        directions = self.headings[movers]
        rows = origins // floor.width + _ROW_STEPS[directions]
        columns = origins % floor.width + _COLUMN_STEPS[directions]
        is_outside = (rows < 0) | (rows >= floor.height) | (columns < 0) | (columns >= floor.width)
        self._refuse(movers, is_outside, "leaves the floor from {cell}", origins)
        targets = rows * floor.width + columns
        self._refuse(movers, self.is_wall[targets], "runs into the wall at {cell}", targets)
        if self.has_arrows:
            for cells in (origins, targets):
                is_against = self.wrong_way[cells] == directions
                self._refuse(movers, is_against, "goes against the one-way cell at {cell}", cells)
        return targets

    def _begin_blockages(self) -> None:
        num_begun = int(self.first_steps.searchsorted(self.step, "right"))
        cells, _, end_steps = self.blockages[self.num_begun : num_begun].T
        np.maximum.at(self.blocked_until, cells, end_steps)
        self.num_begun = num_begun

    def _occupy(self, robots: np.ndarray, cells: np.ndarray) -> None:
        """Put robots into cells, which must be empty and distinct."""
        cause = "collides with robot {other} at {cell}"
        others = self.occupants[cells]
        self._refuse(robots, others != _NOBODY, cause, cells, others)
        self.occupants[cells] = robots
        others = self.occupants[cells]
        self._refuse(robots, others != robots, cause, cells, others)

    def _refuse(
        self,
        robots: np.ndarray,
        is_wrong: np.ndarray,
        cause: str,
        cells: np.ndarray | None = None,
        others: np.ndarray | None = None,
    ) -> None:
        """Raise `Infeasible` for the first wrong robot. `cause` may name its cell and another."""
        if not np.count_nonzero(is_wrong):
            return
        index = int(is_wrong.argmax())
        fields = {}
        if cells is not None:
            row, column = divmod(int(cells[index]), self.instance.floor.width)
            fields["cell"] = f"row {row}, column {column}"
        if others is not None:
            fields["other"] = str(others[index])
        raise Infeasible(f"in step {self.step}, robot {robots[index]} {cause.format(**fields)}")
