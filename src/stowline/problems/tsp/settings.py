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
    """The settings of generated instances and of the environment.

    Args:
        cities: An instance has this many cities.
        most_cities: If it is set, sizes range up to it, and most instances have clusters.
        grid: Coordinates lie between 0 and this.
        real: Coordinates are real numbers, instead of whole ones.
        varied_share: This share of the training instances has real coordinates and up to five
            times the cities.
        environment: It is "extended" for rules with a look-ahead, or "thesis" for plain rules.
        heuristics: These rules are the actions. By default they are all twelve in the extended
            environment, and four in the thesis's.
        observation: The thesis's environment shows this.
        depth: Its "candidates" observation looks this many decisions ahead.
    """

    cities: Annotated[int, Meta(ge=2, le=MAX_CITIES)] = 20
    most_cities: Annotated[int, Meta(ge=2, le=MAX_CITIES)] | None = None
    grid: Annotated[int, Meta(ge=2, le=10_000)] = 10
    real: bool = False
    varied_share: Share = 0.0
    environment: Literal["extended", "thesis"] = "extended"
    heuristics: tuple[RuleName, ...] = ()
    observation: Literal["planes", "candidates", "none"] = "planes"
    depth: Annotated[int, Meta(ge=1, le=12)] = 9
