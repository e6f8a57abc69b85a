"""Opening a terminal's exports and their side files, and reading them as one log or as several."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from stowline.core.errors import InputError
from stowline.io.dates import TimeReader
from stowline.io.files import stem
from stowline.io.options import with_mapping_loaded
from stowline.io.tables import Table, read_rows, table_of
from stowline.problems.yard.instance import Log, Visits
from stowline.problems.yard.io import checks, columns, doubts, draft, features, series, stock
from stowline.problems.yard.io.assembly import SideTables, assemble
from stowline.problems.yard.io.checks import too_exact
from stowline.problems.yard.io.codes import kind_reader
from stowline.problems.yard.io.options import YardOptions
from stowline.problems.yard.io.records import Context
from stowline.problems.yard.layout import Layout, layout_of

logger = logging.getLogger("stowline")


class Export(NamedTuple):
    """One file or data frame of a log."""

    name: str
    table: Table
    has_moves: bool  # It has a row for each move, rather than for each visit.


def convert(data: Any, options: YardOptions) -> Log:
    """Return the log in a data frame."""
    return read_all([data], options)[0]


def read_all(sources: Sequence[Any], options: YardOptions) -> list[Log]:
    """Return the logs in files and data frames. Exports that continue one another are one log."""
    if any(isinstance(source, Log) for source in sources) or not sources:
        return [
            features.check_read(item, options) if isinstance(item, Log) else convert(item, options)
            for item in sources
        ]
    options = with_mapping_loaded(options)
    is_drafted = options.layout in (None, "draft")
    layout = None if is_drafted else layout_of(options.layout)
    side_sources = (options.inventory, options.schedule, options.revisions)
    is_alone = len(sources) == 1 and all(source is None for source in side_sources)
    exports = [_export(source, options, is_alone) for source in sources]
    options = features.resolve(options, exports[0].table)
    exports = [export._replace(table=features.added(export.table, options)) for export in exports]
    sides = _side_tables(options)
    if sides.inventory is not None:
        sides = sides._replace(inventory=features.added(sides.inventory, options, False))
    doubts.check_columns([*(export.table for export in exports), *filter(None, sides)])
    groups, notes = _grouped(exports, options)
    if layout is None:
        layout = _drafted(exports, sides, options)
        notes.append("The layout was drafted from the slots that the log and its inventory use.")
    for note in notes:
        logger.warning("%s", note)
    return [_log(group, sides, layout, options, notes) for group in groups]


def inventory(source: Any, layout: Layout, options: YardOptions) -> Visits:
    """Return a starting stock on its own. A length that it does not give is 0."""
    table = table_of(source, options, columns.COLUMNS, *columns.INVENTORY)
    table = features.added(table, options, is_required=False)

    def stacked(rows: Table) -> Visits:
        context = _context(layout, _time_reader([rows], options), options)
        return stock.stacked(stock.read(rows, context), layout)

    visits, _ = read_rows(stacked, table)
    table.report_ignored(*columns.READ_IN_INVENTORY, *features.roles_of(table))
    return visits


def _export(source: Any, options: YardOptions, is_alone: bool) -> Export:
    needed = (columns.VISIT_LOG, columns.MOVE_LOG)
    table = table_of(source, options, columns.COLUMNS, *needed, all_mapped=is_alone)
    name = stem(Path(source)) if isinstance(source, str | PathLike) else "log"
    return Export(name, table, _has_moves(table.whole()))


def _has_moves(table: Table) -> bool:
    """Return whether it is a move log. With both sets of columns, it is if visits repeat."""
    if not all(role in table for role in columns.MOVE_LOG):
        return False
    if not all(role in table for role in columns.VISIT_LOG):
        return True
    rows = zip(*map(table.texts, ("container", "arrival", "time", "kind")), strict=True)
    moves = set(rows)
    visits = {(container, arrival) for container, arrival, _, _ in moves}
    return len(visits) < len(moves)


def _side_tables(options: YardOptions) -> SideTables:
    def opened(source: Any, roles: dict, *needed: Sequence[str]) -> Table | None:
        if source is None:
            return None
        return table_of(source, options, roles, *needed, all_mapped=False, side=True)

    return SideTables(
        opened(options.inventory, columns.COLUMNS, *columns.INVENTORY),
        opened(options.schedule, columns.SCHEDULE_COLUMNS, columns.SCHEDULE),
        opened(options.revisions, columns.COLUMNS, *columns.REVISIONS),
    )


def _time_reader(tables: Sequence[Table], options: YardOptions) -> TimeReader:
    """Return a reader that has seen the dates of all these tables, which share one order."""
    times = TimeReader(options)
    times.settle(tables, columns.TIMES)
    return times


def _context(layout: Layout | None, times: TimeReader, options: YardOptions) -> Context:
    return Context(layout, times, kind_reader(options.kinds), features.names_in(options.features))


def _grouped(exports: list[Export], options: YardOptions) -> tuple[list[list[Export]], list[str]]:
    """Return the exports of each log from old to new, and a note on how they were taken."""
    separate = [[export] for export in exports]
    if len(exports) == 1:
        return separate, []
    as_separate = f"The {len(exports)} exports were read as separate logs"
    if options.logs == "separate":
        return separate, [f"{as_separate}."]
    tables = [export.table for export in exports]
    has_moves = any(export.has_moves for export in exports)
    try:
        if has_moves and not all(role in table for table in tables for role in columns.MOVE_LOG):
            raise InputError("a move log and a log of visits cannot be read as one log")
        times = _time_reader(tables, options)
        order, follow_on = series.in_sequence(tables, times, has_moves)
    except InputError:
        # Logs that cannot be read together may still be read apart.
        if options.logs == "one":
            raise
        follow_on = False
    if options.logs is None and not follow_on:
        reason = "they do not continue one another; --logs one joins them"
        return separate, [f"{as_separate}, since {reason}."]
    note = f"The {len(exports)} exports were read as one log"
    if options.logs is None:
        note += ", since they continue one another; --logs separate keeps them apart"
    return [[exports[index]._replace(has_moves=has_moves) for index in order]], [f"{note}."]


def _drafted(exports: list[Export], sides: SideTables, options: YardOptions) -> Layout:
    """Return a drafted layout if the user has asked for one, and otherwise offer it."""
    tables = [export.table for export in exports if export.has_moves]
    times = _time_reader([*tables, *filter(None, sides)], options)
    context = _context(None, times, options)
    layout = draft.drafted(tables, sides.inventory, context)
    if layout is None:
        raise InputError(
            "this needs a layout; add --layout FILE.toml. One can be drafted only from a move log "
            "whose positions are read in full"
        )
    if options.layout is None:
        raise InputError(
            "this needs a layout. The one below is drafted from the slots that the log uses; save "
            "it, check it and add --layout FILE.toml, or use it at once with --layout draft\n\n"
            + layout.to_toml()
        )
    return layout


def _log(
    exports: list[Export], sides: SideTables, layout: Layout, options: YardOptions, notes: list[str]
) -> Log:
    """Read one log. The `notes` are about the whole run, and have been logged."""
    has_moves = exports[0].has_moves
    given = {name: table for name, table in sides._asdict().items() if table is not None}
    tables = [*(export.table for export in exports), *given.values()]
    _ask_about_unread(exports, sides)
    times = _time_reader(tables, options)

    def assembled(*rows: Table) -> Log:
        context = _context(layout, times, options)
        side_rows = SideTables(**dict(zip(given, rows[len(exports) :], strict=True)))
        return assemble(rows[: len(exports)], has_moves, side_rows, layout, options.plans, context)

    log, skipped = read_rows(assembled, *tables)
    checks.ask_what_is_open(log.visits, layout, any("imo_class" in table for table in tables))
    name = exports[0].name
    if exports[-1].name != name:
        name += f" to {exports[-1].name}"
    own_notes = [*log.notes, *filter(None, [checks.unwelcome(log.visits, layout)])]
    for note in own_notes:
        logger.warning("%s: %s", name, note)
    if warning := too_exact(log.visits):
        logger.warning("%s: %s.", name, warning)
    all_notes = (*notes, *skipped, *own_notes)
    vouched = tuple(features.names_in(options.known_on_arrival))
    return replace(
        log, name=name, warm_up_days=options.warm_up, notes=all_notes, known_on_arrival=vouched
    )


def _ask_about_unread(exports: list[Export], sides: SideTables) -> None:
    has_plans = sides.schedule is not None or sides.revisions is not None
    for export in exports:
        roles = columns.READ_IN_MOVE_LOG if export.has_moves else columns.READ_IN_VISIT_LOG
        export.table.ask_about_unread(*doubts.open_roles(export.table, roles, has_plans))
    if sides.inventory is not None:
        wanted = doubts.open_roles(sides.inventory, columns.READ_IN_INVENTORY, has_plans)
        sides.inventory.ask_about_unread(*wanted)
    if sides.schedule is not None:
        sides.schedule.report_ignored(*columns.SCHEDULE)
    if sides.revisions is not None:
        sides.revisions.report_ignored(*columns.READ_IN_REVISIONS)
