"""The locations of a routing problem, and the distances between them."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stowline.core.errors import InputError

MAX_CITIES = 200_000
MAX_MATRIX = 5_000
MAX_VALUE = 1e15  # Beyond it, sums of whole numbers are no longer exact.
# Cutting must not turn a distance of 1.4, computed as 1.3999999999999997, into 1.3.
CUT_MARGIN = 1e-9

Id = int | str

# Each metric takes this many coordinates. Upper-case names are TSPLIB's.
METRICS = {
    "matrix": 0,
    "euclidean": 2,
    "great-circle": 2,
    "solomon": 2,  # It is Euclidean, cut to one decimal.
    "EUC_2D": 2,
    "EUC_3D": 3,
    "CEIL_2D": 2,
    "MAN_2D": 2,
    "MAN_3D": 3,
    "MAX_2D": 2,
    "MAX_3D": 3,
    "ATT": 2,
    "GEO": 2,
    "XRAY1": 3,
    "XRAY2": 3,
}
EARTH_RADIUS_KM = 6371.0088


class Rounding(NamedTuple):
    """Each distance is rounded to this many decimals, with halves going up, or else is cut."""

    decimals: int
    is_cut: bool = False


@dataclass(frozen=True, eq=False)
class Cities:
    """Points with a metric, or a matrix whose entry [i, j] is the cost from i to j.

    Great-circle and GEO points are (latitude, longitude). With a matrix, `points` only serve
    pictures. With an `end` other than `start`, the route is open. With `open`, it is open too,
    and may begin or end anywhere unless `start` or `end` says where.

    An infinity, a NaN or a None in a matrix means that there is no road, and is kept as infinity.
    A `rounding` applies to a matrix, and to the Euclidean and great-circle metrics.
    """

    points: np.ndarray | None = field(default=None, repr=False)
    matrix: np.ndarray | None = field(default=None, repr=False)
    metric: str = "euclidean"
    ids: Sequence[Id] = field(default=(), repr=False)  # By default they are 0, 1, 2, ...
    start: Id | None = None
    end: Id | None = None
    name: str = "cities"
    plan: Sequence[Id] = field(default=(), repr=False)  # It is the user's own tour.
    open: bool = False
    rounding: Rounding | None = None

    def __post_init__(self) -> None:
        if self.points is not None:
            object.__setattr__(self, "points", _as_points(self.points))
        if self.matrix is not None:
            object.__setattr__(self, "metric", "matrix")
            object.__setattr__(self, "matrix", _rounded(_as_matrix(self.matrix), self.rounding))
        else:
            _check_points(self.points, self.metric)
        if not isinstance(self.ids, range):  # A range says that the cities had no labels.
            ids = np.asarray(self.ids, object).tolist() or range(self.size)
            object.__setattr__(self, "ids", ids)
        if not len(set(self.ids)) == len(self.ids) == self.size:
            raise InputError(f"{self.size} cities need {self.size} different ids")
        self._find_ends()

    def _find_ends(self) -> None:
        """Replace the start and the end by the ids that they spell."""
        if self.end is not None and self.start is None and not self.open:
            raise InputError("an end needs a start; give --start too, or --open")
        for role, wanted in (("start", self.start), ("end", self.end)):
            if wanted is not None:
                found = [city for city in self.ids if str(city) == str(wanted).strip()]
                if not found:
                    raise InputError(f"the {role} {wanted!r} is not one of the ids")
                object.__setattr__(self, role, found[0])
        if self.open and self.start is not None and self.start == self.end:
            raise InputError("an open route cannot end at its start; drop --open or --end")

    @property
    def data(self) -> np.ndarray:
        """The matrix if there is one, and otherwise the points."""
        data = self.points if self.matrix is None else self.matrix
        assert data is not None
        return data

    @property
    def size(self) -> int:
        """The number of cities."""
        return len(self.data)

    @property
    def shape(self) -> int:
        """The number of cities, as the shape that every kind of instance has."""
        return self.size

    @property
    def is_open(self) -> bool:
        """Whether the route does not return to its first city."""
        return self.open or (self.end is not None and self.end != self.start)

    @property
    def has_free_end(self) -> bool:
        """Whether the route is open, and its first or its last city is left to the solver."""
        return self.open and (self.start is None or self.end is None)

    @property
    def ends(self) -> tuple[int, int]:
        """The positions of the first and the last city; the same one for a round trip."""
        first = 0 if self.start is None else self.ids.index(self.start)
        return first, first if self.end is None else self.ids.index(self.end)

    def positions(self, ids: Sequence[Id]) -> list[int]:
        """Return the position of each of these ids among the cities."""
        position = {city: index for index, city in enumerate(self.ids)}
        return [position[city] for city in ids]

    def reordered(self, order: np.ndarray) -> "Cities":
        """Return the same cities, given the position that each new one has among these."""
        return dataclasses.replace(
            self,
            points=None if self.points is None else self.points[order],
            matrix=None if self.matrix is None else self.matrix[np.ix_(order, order)],
            ids=[self.ids[index] for index in order],
        )

    def fingerprint(self) -> bytes:
        """Return bytes that are the same for the same cities in any order."""
        rows = np.sort(self.data, axis=1) if self.metric == "matrix" else self.data
        return rows[np.lexsort(rows.T)].tobytes()


def _as_rows(values: object, what: str) -> np.ndarray:
    """Return a copy of the values as a two-dimensional array of floats."""
    try:
        array = np.array(values, float, order="C")
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"the {what} must be a rectangular array of numbers") from None
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):  # A masked entry is missing.
        array[values.mask] = np.nan
    if array.ndim != 2 or not len(array):
        raise InputError(f"the {what} must have a row for each city")
    return array


def _as_points(values: object) -> np.ndarray:
    points = _as_rows(values, "points")
    is_usable = np.abs(points) <= MAX_VALUE
    if not is_usable.all():
        row = is_usable.all(1).argmin() + 1
        raise InputError(f"row {row} of the points is not finite, or exceeds {MAX_VALUE:g}")
    return points


def _as_matrix(values: object) -> np.ndarray:
    """Return a checked matrix, with zeros on its diagonal and infinity for a missing road."""
    matrix = _as_rows(values, "matrix")
    matrix[np.isnan(matrix)] = np.inf
    np.fill_diagonal(matrix, 0)  # Files hold anything there.
    is_usable = (np.abs(matrix) <= MAX_VALUE) | np.isinf(matrix)
    if not is_usable.all():
        row = is_usable.all(1).argmin() + 1
        advice = "where there is no road, write inf or leave it empty"
        raise InputError(f"row {row} of the matrix exceeds {MAX_VALUE:g}; {advice}")
    if matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the matrix is {matrix.shape[0]}×{matrix.shape[1]}, not square")
    if len(matrix) > MAX_MATRIX:
        raise InputError(f"a matrix is limited to {MAX_MATRIX:,} cities")
    if matrix.min() < 0:
        raise InputError(f"row {matrix.min(1).argmin() + 1} of the matrix has a negative distance")
    return matrix


def _check_points(points: np.ndarray | None, metric: str) -> None:
    if points is None:
        raise InputError("cities need points or a matrix")
    if not METRICS.get(metric):
        raise InputError(f"there is no metric {metric!r}; choose from {', '.join(METRICS)}")
    if points.shape[1] != METRICS[metric] and (metric, points.shape[1]) != ("euclidean", 3):
        raise InputError(f"{metric} points have {METRICS[metric]} columns, not {points.shape[1]}")
    if len(points) > MAX_CITIES:
        raise InputError(f"an instance is limited to {MAX_CITIES:,} cities")
    if metric == "great-circle" and (np.abs(points) > (90, 360)).any():
        raise InputError("a latitude lies beyond ±90 or a longitude beyond ±360")


def _rounded(matrix: np.ndarray, rounding: Rounding | None) -> np.ndarray:
    if rounding is None:
        return matrix
    scale = 10.0**rounding.decimals
    return np.floor(matrix * scale + (CUT_MARGIN if rounding.is_cut else 0.5)) / scale
