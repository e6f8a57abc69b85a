"""Which reader an input goes to."""

import dataclasses
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from stowline.core.errors import InputError
from stowline.io.documents import with_index_as_column
from stowline.io.files import stem
from stowline.io.tables import Document
from stowline.problems.dispatch import history, patterns
from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.io import contest_file, order_table, table_days
from stowline.problems.dispatch.io.contest import Contest
from stowline.problems.dispatch.io.options import (
    DispatchOptions,
    pattern_in,
    refuse_others,
    waves_of,
)
from stowline.problems.dispatch.io.order_table import OrderTable
from stowline.routing.io import tsplib
from stowline.routing.io.stops import tables


def read_all(sources: Sequence[Any], options: DispatchOptions) -> list[Day]:
    """Return the days in some files, data frames and `Day`s. Those of tables come last."""
    options = order_table.with_mapping(options)
    contents = [
        _read(Path(source), options)
        if isinstance(source, str | PathLike)
        else _convert(source, options)
        for source in sources
    ]
    days = [content for content in contents if isinstance(content, Day)]
    order_tables = [content for content in contents if isinstance(content, OrderTable)]
    if order_tables:
        days += table_days.days_of(order_tables, waves_of(options), pattern_in(options))
    return days


def _read(path: Path, options: DispatchOptions) -> Day | OrderTable:
    document = Document(path, tables.for_stops(options))
    try:
        if tsplib.is_tsplib(document.text):
            return _contest_day(document.text, path, options)
        return order_table.read(document, stem(path), options)
    except InputError as error:
        raise error.within(path) from None


def _convert(data: Any, options: DispatchOptions) -> Day | OrderTable:
    if isinstance(data, Day):
        refuse_others(options, (), "a Day")
        if data.forecast is not None or not data.model.clock:
            return data
        today = history.date_of(data.name)
        model, forecast = patterns.forecast_from(pattern_in(options), data.model, today)
        return dataclasses.replace(data, model=model, forecast=forecast) if forecast else data
    if not hasattr(data, "columns"):
        raise InputError("dispatch takes a file, a data frame or a Day")
    data = with_index_as_column(data)
    return order_table.read(Document(data, tables.for_stops(options)), "orders", options)


def _contest_day(text: str, path: Path, options: DispatchOptions) -> Day:
    refuse_others(options, ("arrivals_seed",), "a VRPLIB file")
    day = Contest(contest_file.read(text, path)).day(options.arrivals_seed)
    if not day.size:
        cause = "no order can be served in time, since the first wave leaves after an hour"
        raise InputError(f"{cause}; the file's times must be seconds")
    return day
