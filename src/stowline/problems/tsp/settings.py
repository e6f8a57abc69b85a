"""The settings of the TSP's generator and environments."""

from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.settings import Share
from stowline.routing.cities import MAX_CITIES
from stowline.solving.local_search import SearchSettings

RuleName = Literal[
    "nn", "nn-2nd", "nn-3rd", "nn-4th", "mr", "insertion",
    "nn2", "nn2-2nd", "nn2-3rd", "nn2-4th", "mr2", "insertion2",
]  # fmt: skip


class TspSettings(SearchSettings, frozen=True):
    cities: Annotated[int, Meta(ge=2, le=MAX_CITIES)] = 20
    # With it, sizes range up to this, and most instances have clusters, as real ones do.
    most_cities: Annotated[int, Meta(ge=2, le=MAX_CITIES)] | None = None
    grid: Annotated[int, Meta(ge=2, le=10_000)] = 10
    real: bool = False  # real coordinates, instead of the grid's whole ones
    # Mixed into training only: instances with real coordinates and up to five times the cities.
    varied_share: Share = 0.0
    environment: Literal["extended", "thesis"] = "extended"
    # The actions; by default all rules in the extended environment and four in the thesis's.
    heuristics: tuple[RuleName, ...] = ()
    # What the thesis's environment shows, and how many decisions its candidates look ahead.
    observation: Literal["planes", "candidates", "none"] = "planes"
    depth: Annotated[int, Meta(ge=1, le=12)] = 9
