"""What a user may say about the work on each instance."""

from typing import Annotated, Literal

from msgspec import Meta

from stowline.core.settings import Count, Settings
from stowline.core.solver import Decoder

SteeringName = Literal["policy", "fixed", "uniform", "roulette"]


class SolveOptions(Settings, frozen=True):
    """The options that `solve` and `evaluate` share. `stowline.solve_all` describes each."""

    time_limit: Annotated[float, Meta(ge=0, le=1e9)] | None = None
    decode: Decoder | None = None
    width: Count | None = None
    iterations: Annotated[int, Meta(ge=1, le=10**15)] | None = None
    steering: SteeringName | None = None
    workers: Annotated[int, Meta(ge=1, le=256)] = 1
    seed: Annotated[int, Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if self.is_single_pass and (self.decodes or self.steers):
            raise ValueError(
                "a single pass has no search: drop the search's options, or allow time"
            )
        if self.decodes and self.steers:
            raise ValueError("--decode and --width do not go with --iterations and --steering")

    @property
    def is_single_pass(self) -> bool:
        """Whether they ask for one greedy pass."""
        return self.time_limit == 0 or self.decode == "greedy"

    @property
    def decodes(self) -> bool:
        """Whether they ask for sampling or a beam."""
        return bool(self.width) or self.decode in ("sample", "beam")

    @property
    def steers(self) -> bool:
        """Whether they include an option that only a local search has."""
        return bool(self.iterations or self.steering)

    @property
    def uses_best_method(self) -> bool:
        """Whether they leave the choice of method to the problem's solver."""
        return not (self.is_single_pass or self.decodes)

    @property
    def asks_for_search(self) -> bool:
        """Whether they ask outright for more than a single pass."""
        return not self.is_single_pass and bool(self.time_limit or self.decodes or self.steers)
