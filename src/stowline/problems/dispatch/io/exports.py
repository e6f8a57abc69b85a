"""A day's routes as CSV and GeoJSON, and a generated day as a VRPLIB file."""

from collections.abc import Iterator, Sequence

from stowline.core.errors import InputError
from stowline.core.results import Result
from stowline.io.files import csv_text
from stowline.problems.dispatch import check
from stowline.problems.dispatch.instance import Day
from stowline.problems.dispatch.io import contest_file
from stowline.routing.io import geojson, route_table


def export(suffix: str, solved: Sequence[tuple[Day, Result]]) -> str:
    """Return the text of a file with that suffix. Only CSV holds several days."""
    if suffix == ".csv":
        return _csv(solved)
    [(day, result)] = solved
    features = geojson.depot_features(day.model)
    for wave, rows in _rows_by_wave(day, result):
        for feature in geojson.row_features(day.model, rows):
            feature["properties"]["wave"] = wave
            features.append(feature)
    return geojson.text(features)


def check_export(suffix: str, day: Day) -> None:
    """Refuse, before any solving, a format in which the day cannot be written."""
    if suffix == ".geojson":
        geojson.require_globe(day.model.places, day.model.on_globe, day.name)


def texts(day: Day) -> dict[str, str]:
    """Return the customers that a generated day was drawn from, as a VRPLIB file by its name."""
    contest = getattr(day.redraw, "__self__", None)
    if contest is None:
        raise InputError(f"{day.name} is not a generated day, and cannot be written")
    return {f"{day.name}.vrp": contest_file.text(contest.catalogue)}


def _csv(solved: Sequence[tuple[Day, Result]]) -> str:
    kinds = max(day.model.num_load_dimensions for day, _ in solved)
    cells = (
        [result.instance, "" if wave is None else wave, *route_table.cells_of(row, kinds)]
        for day, result in solved
        for wave, rows in _rows_by_wave(day, result)
        for row in rows
    )
    return csv_text(["instance", "wave", *route_table.columns(kinds)], cells)


def _rows_by_wave(day: Day, result: Result) -> Iterator[tuple[int | None, list[route_table.Row]]]:
    """Yield each wave's number with its steps, and then None with the orders that never left."""
    if result.solution is None:
        return
    by_wave = check.routes_by_wave(day, result.solution)
    for wave, routes in by_wave.items():
        yield wave.number, route_table.step_rows(check.model_at(day, wave), routes)
    every_route = [route for routes in by_wave.values() for route in routes]
    yield None, list(route_table.left_out_rows(day.model, every_route, result))
