"""The places of a VROOM document, and each profile's matrices between them."""

from collections import Counter
from typing import Any, NamedTuple

import msgspec
import numpy as np
from msgspec import Raw

from stowline.core.errors import InputError
from stowline.problems.vrp.io.options import VrpOptions
from stowline.problems.vrp.io.vroom import table_answer
from stowline.problems.vrp.io.vroom.request import (
    DEFAULT_PROFILE,
    SECONDS_AN_HOUR,
    Request,
    Site,
    described,
)
from stowline.routing.cities import MAX_MATRIX, MAX_VALUE
from stowline.routing.distances import full_matrix
from stowline.routing.io.stops import travel

# It holds "durations", and perhaps "distances" and "costs", as (places, places).
Matrices = dict[str, np.ndarray]

_ROWS = msgspec.json.Decoder(list[Raw])
_ROW = msgspec.json.Decoder(list[float | None], strict=False)
_NO_SERVER = (
    "VROOM would ask a routing server, which Stowline never does. Give --matrix with the saved "
    "answer of OSRM's or openrouteservice's table service, or --speed in km an hour for "
    "straight lines"
)


class RoadNetwork(NamedTuple):
    """The places that a document uses, and the matrices of the profiles that it uses."""

    sites: dict[int, Site]  # It has a site for each place's id, in the order of the matrices.
    place_of: dict[str, int]  # It has the place's id for each site's path.
    profiles: dict[str, Matrices]


def read(request: Request, options: VrpOptions) -> RoadNetwork:
    """Return the places and the matrices, from the document and else from the options."""
    given = _given(request)
    sites, place_of = _places(request, has_matrices=any(given.values()))
    shared = _shared_places(request, place_of)
    profiles = {
        name: {key: _matrix(raw, path, sites, shared) for key, (path, raw) in matrices.items()}
        for name, matrices in given.items()
    }
    _complete(profiles, request, list(sites.values()), options)
    return RoadNetwork(sites, place_of, profiles)


def _given(request: Request) -> dict[str, dict[str, tuple[str, Raw]]]:
    """Return, for each profile that is used, the matrices in the document with their paths."""
    if request.matrix and request.matrices:
        raise InputError("matrix would play no part beside matrices; it is deprecated, so drop it")
    given: dict[str, dict[str, tuple[str, Raw]]] = {each.profile: {} for each in request.vehicles}
    if request.matrix and DEFAULT_PROFILE in given:
        given[DEFAULT_PROFILE]["durations"] = ("matrix", request.matrix)
    for name in given.keys() & request.matrices.keys():
        for key, raw in msgspec.structs.asdict(request.matrices[name]).items():
            if raw:
                given[name][key] = (f"matrices.{name}.{key}", raw)
    return given


def _places(request: Request, has_matrices: bool) -> tuple[dict[int, Site], dict[str, int]]:
    """Tell the places apart by their indices, or by their coordinates if some have no index."""
    mentions = list(request.sites())
    by_index = has_matrices or all(site.row is not None for site in mentions)
    numbers: dict[Any, int] = {}
    sites: dict[int, Site] = {}
    place_of = {}
    for site in mentions:
        if by_index and site.row is None:
            raise InputError(f"{site.path}_index is missing, and matrices need it")
        if not by_index and site.coordinates is None:
            raise InputError(f"{site.path} is missing, and there are no matrices")
        if not by_index:
            site = site._replace(row=None)
        place = numbers.setdefault(site.coordinates, len(numbers)) if site.row is None else site.row
        place_of[site.path] = place
        if place not in sites or sites[place].coordinates is None:
            sites[place] = site
    if len(sites) > MAX_MATRIX:
        raise InputError(f"VROOM's JSON is limited to {MAX_MATRIX:,} different locations")
    return dict(sorted(sites.items())), place_of


def _shared_places(request: Request, place_of: dict[str, int]) -> set[int]:
    """Return the places at which a route may make two steps in a row."""
    tasks = Counter(place_of[f"{path}.location"] for path, _, _ in request.tasks())
    depots = {place for path, place in place_of.items() if path.startswith("vehicles")}
    return {place for place, count in tasks.items() if count > 1 or place in depots}


def _matrix(raw: Raw, path: str, sites: dict[int, Site], shared: set[int]) -> np.ndarray:
    """Return the part of a matrix between the places. A null in it means that there is no road."""
    rows = _decoded(_ROWS, raw, path)
    last = max(sites)
    if last >= len(rows):
        raise InputError(f"{sites[last].path}_index is {last}, but {path} has {len(rows)} rows")
    columns = np.array(list(sites))
    matrix = np.empty((len(sites), len(sites)))
    for position, place in enumerate(sites):
        row = np.array(_decoded(_ROW, rows[place], f"{path}[{place}]"), float)
        if len(row) != len(rows):
            raise InputError(
                f"{path}[{place}] has {len(row)} entries, but there are {len(rows)} rows"
            )
        is_wrong = (row < 0) | (row > MAX_VALUE)
        if is_wrong.any():
            raise InputError(f"{path}[{place}][{is_wrong.argmax()}] is not from 0 to {MAX_VALUE:g}")
        if place in shared and row[place] > 0:
            cause = f"{path}[{place}][{place}] must be 0, as staying at a location is free"
            raise InputError(f"{cause}; give each task there an index of its own")
        matrix[position] = row[columns]
    matrix[np.isnan(matrix)] = np.inf
    np.fill_diagonal(matrix, 0)
    return matrix


def _decoded(decoder: msgspec.json.Decoder, raw: Raw, path: str) -> Any:
    try:
        return decoder.decode(raw)
    except msgspec.ValidationError as error:
        raise InputError(described(error, path)) from None


def _gaps(profiles: dict[str, Matrices], request: Request) -> dict[str, str]:
    """Return, for each profile that lacks a matrix, a clause that says which and why."""
    gaps: dict[str, str] = {}
    for number, vehicle in enumerate(request.vehicles):
        name = vehicle.profile
        needs_distances = vehicle.costs.per_km or vehicle.max_distance is not None
        if "durations" not in profiles[name]:
            gaps.setdefault(name, f"vehicles[{number}] needs matrices.{name}.durations")
        elif needs_distances and "distances" not in profiles[name]:
            key = "costs.per_km" if vehicle.costs.per_km else "max_distance"
            gaps.setdefault(name, f"vehicles[{number}].{key} needs matrices.{name}.distances")
    return gaps


def _complete(
    profiles: dict[str, Matrices], request: Request, sites: list[Site], options: VrpOptions
) -> None:
    """Add the matrices that the options give to the one profile that lacks any."""
    gaps = _gaps(profiles, request)
    told = [key for key in ("matrix", "durations", "speed") if getattr(options, key) is not None]
    if told and not gaps:
        raise InputError(f"the document has all the matrices that it needs; drop --{told[0]}")
    if told and len(gaps) > 1:
        cause = f"{' and '.join(gaps.values())}, and --{told[0]} can only stand for one profile"
        raise InputError(f"{cause}; add matrices, or use one profile with each speed_factor")
    if told:
        [name] = gaps
        if "durations" in profiles[name] and options.durations is not None:
            raise InputError(f"the document has matrices.{name}.durations; drop --durations")
        profiles[name] = _from_options(sites, options) | profiles[name]
        gaps = _gaps(profiles, request)
    if gaps:
        raise InputError(f"{next(iter(gaps.values()))}. {_NO_SERVER}")


def _from_options(sites: list[Site], options: VrpOptions) -> Matrices:
    """Return the matrices of the options. `--durations` and `--speed` win for the durations."""
    if options.speed and options.durations is not None:
        raise InputError(travel.SPEED_OR_DURATIONS)
    matrices: Matrices = {}
    if options.matrix is not None:
        matrices = table_answer.read(options.matrix, "--matrix", sites)
    if options.durations is not None:
        timed = table_answer.read(options.durations, "--durations", sites)
        if "durations" not in timed:
            raise InputError("the answer in --durations has no durations")
        matrices = timed | matrices | {"durations": timed["durations"]}
    if options.speed:
        if options.matrix is None:
            matrices["distances"] = np.rint(1000 * full_matrix(table_answer.on_globe(sites)))
        if "distances" not in matrices:
            raise InputError("the answer in --matrix has no distances; drop --speed")
        hours = matrices["distances"] / (1000 * options.speed)
        matrices["durations"] = np.rint(SECONDS_AN_HOUR * hours)
    return matrices
