"""Putting an instance together from a floor, the files beside it and the options."""

import dataclasses
import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import structs

from stowline.core.errors import InputError
from stowline.core.problem_io import holds_several_sources
from stowline.core.rng import stream
from stowline.core.words import counted
from stowline.io.files import read_text, stem
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Table
from stowline.problems.fleet import tasks, validation
from stowline.problems.fleet.connectivity import main_part, part_with_most
from stowline.problems.fleet.instance import SHELF, STATION, FleetInstance, Floor
from stowline.problems.fleet.io import cell_tables, floors, league
from stowline.problems.fleet.io.floors import Site
from stowline.problems.fleet.io.options import DEFAULT_HORIZON, FleetOptions

log = logging.getLogger("stowline")


def is_collection(source: list | tuple) -> bool:
    """Return whether a list holds several sources, and not the rows of one floor."""
    if floors.is_grid(source):
        return False
    return (bool(source) and floors.is_grid(source[0])) or holds_several_sources(source)


def read_all(sources: Sequence[Any], options: FleetOptions) -> list[FleetInstance]:
    """Return a valid instance for each file, `FleetInstance`, `Floor` or grid."""
    options = with_mapping_loaded(options, cell_tables.ROLES)
    return [
        _read(Path(source), options)
        if isinstance(source, str | PathLike)
        else _convert(source, options)
        for source in sources
    ]


def _read(path: Path, options: FleetOptions) -> FleetInstance:
    text = read_text(path)
    try:
        if league.is_setup(text):
            return _read_league(league.parse_setup(text, path), stem(path), options)
        _refuse_options(options, ["map"], "a file that is a floor itself")
        return _assemble(stem(path), floors.parse(text, path), options)
    except InputError as error:
        raise error.within(path) from None


def _read_league(setup: league.Setup, name: str, options: FleetOptions) -> FleetInstance:
    files = {
        option: path for option, path in setup.files.items() if getattr(options, option) is None
    }
    for option, path in files.items():
        try:
            read_text(path)
        except InputError as error:
            cause = f"{league.FILE_KEYS[option]} cannot be read ({error})"
            raise InputError(f"{cause}; --{option} can take its place") from None
    options = structs.replace(options, **files)
    if isinstance(options.map, str | PathLike):
        site = floors.parse(read_text(Path(options.map)), Path(options.map))
    else:
        site = floors.convert(options.map)
    return _assemble(name, site, options, setup.team_size)


def _convert(data: Any, options: FleetOptions) -> FleetInstance:
    if not isinstance(data, FleetInstance):
        _refuse_options(options, ["map"], "a grid")
        return _assemble("floor", floors.convert(data), options)
    _refuse_options(options, ["map", "starts", "tasks", "closed"], "a FleetInstance")
    instance = _with_arrays(data)
    validation.validate(instance)
    # A data frame cannot be compared with None.
    if options.blockages is None and options == FleetOptions():
        return instance
    instance = _with_rules(instance, Site.of(instance.floor), options)
    if options.robots and options.robots != instance.num_robots:
        instance = tasks.with_robots(instance, options.robots, instance.seed)
    validation.validate(instance)
    return instance


def _assemble(
    name: str, site: Site, options: FleetOptions, team_size: int | None = None
) -> FleetInstance:
    """Return the instance on a floor. The starts and tasks that no option gives are drawn."""
    if options.closed is not None:
        site = site.closing(cell_tables.read_closed(options.closed, site.floor, options))
    floor = site.floor
    seed = options.tasks_seed or 0
    horizon = options.horizon or DEFAULT_HORIZON
    goals = None
    home = main_part(floor)
    if options.tasks is not None:
        goals = cell_tables.read_tasks(
            cell_tables.open_cells(options.tasks, "tasks", options), site
        )
        home = part_with_most(floor, goals)

    starts = np.zeros(0, np.int64)
    if options.starts is not None:
        any_goal = home[0] if goals is None else goals[0]
        starts = cell_tables.read_starts(_team(options, team_size), site, int(any_goal))
    elif not options.robots:
        raise InputError("a floor needs its robots; give --robots N, or --starts FILE")
    num_robots = options.robots or len(starts)
    validation.check_run_size(num_robots, horizon)
    starts = tasks.add_starts(starts, num_robots, home, stream(seed, "starts"))

    if goals is None:
        _warn_of_lost_marks(name, floor, home)
        goals = tasks.draw_tasks(floor, num_robots, horizon, stream(seed, "tasks"))
    instance = _with_rules(FleetInstance(name, floor, starts, goals, horizon), site, options)
    validation.validate(instance)
    return instance


def _team(options: FleetOptions, team_size: int | None) -> Table:
    """Return as many of the given starts as the run has robots."""
    table = cell_tables.open_cells(options.starts, "starts", options)
    if not options.robots and (team_size or 0) > len(table):
        cause = f"teamSize is {team_size}, but {table.source} has {counted(len(table), 'start')}"
        raise InputError(f"{cause}; --robots {team_size} draws the others")
    return table.select(np.arange(len(table))[: options.robots or team_size])


def _with_rules(instance: FleetInstance, site: Site, options: FleetOptions) -> FleetInstance:
    """Return the instance with the rules and the disturbances that the options give."""
    given = {
        "horizon": options.horizon,
        "service_time": options.service_time,
        "delay": options.delay,
        "seed": options.tasks_seed,
    }
    changes: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    instance = dataclasses.replace(
        instance,
        turning=instance.turning and not options.no_turning,
        following=instance.following and not options.no_following,
        **changes,
    )
    rng = stream(instance.seed, "blockages")
    drawn = tasks.draw_blockages(site.floor, options.blocked, instance.horizon, rng)
    blockages = [instance.blockages, drawn]
    if options.blockages is not None:
        blockages.append(cell_tables.read_blockages(options.blockages, site, options))
    return dataclasses.replace(instance, blockages=np.concatenate(blockages))


def _with_arrays(instance: FleetInstance) -> FleetInstance:
    """Return the instance with its lists and other arrays of integers as int64 arrays."""
    changes: dict[str, Any] = {}
    for name in ("starts", "tasks", "blockages"):
        value = getattr(instance, name)
        try:
            array = np.asarray(value)
        except ValueError:
            raise InputError(f"the entries of {name} differ in length") from None
        if name == "blockages" and not array.size and array.shape != (0, 3):
            array = np.zeros((0, 3), np.int64)
        if array.dtype.kind in "iu":
            array = np.ascontiguousarray(array, np.int64)
        if array is not value:
            changes[name] = array
    return dataclasses.replace(instance, **changes) if changes else instance


def _warn_of_lost_marks(name: str, floor: Floor, home: np.ndarray) -> None:
    is_lost = np.isin(floor.letters, (STATION, SHELF))
    is_lost[home] = False
    if is_lost.any():
        first = validation.place(floor, int(is_lost.argmax()))
        cause = "stations and shelves that robots cannot both reach and leave get no tasks"
        log.warning("%s: %s: %d in all, the first at %s", name, cause, is_lost.sum(), first)


def _refuse_options(options: FleetOptions, names: Sequence[str], kind: str) -> None:
    for name in names:
        if getattr(options, name) is not None:
            raise InputError(f"--{name} does not go with {kind}")
