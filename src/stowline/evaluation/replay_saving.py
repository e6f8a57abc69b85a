"""Turn the extra moves that a policy saves in a replay into moves, hours and money a year."""

from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, NamedTuple

from stowline.core.errors import InputError
from stowline.evaluation.statistics import Estimate, plain_values, sign_of

DAYS_A_YEAR = 365
DEFAULT_MOVE_MINUTES = 2.0  # This is a round assumption, and every report labels it as one.
MAX_MOVE_MINUTES = 1000
MAX_MOVE_COST = 1e12


@dataclass(frozen=True)
class MoveRates:
    """What one move takes and costs, as far as the user has said.

    Args:
        minutes: One move takes so many minutes of a crane's time.
        cost: One move costs so much money.
        currency: This text stands after each amount of money.
    """

    minutes: float | None = None
    cost: float | None = None
    currency: str | None = None

    def __post_init__(self) -> None:
        _check_rate("--move-minutes", self.minutes, MAX_MOVE_MINUTES)
        _check_rate("--move-cost", self.cost, MAX_MOVE_COST)
        if self.currency and self.cost is None:
            raise InputError("--currency names the unit of --move-cost, so give that too")

    @property
    def minutes_or_default(self) -> float:
        """The minutes that a move is taken to last."""
        return float(self.minutes or DEFAULT_MOVE_MINUTES)


class YearlySaving(NamedTuple):
    """A saving, scaled up from the scored days to a year at one site."""

    moves: Estimate
    crane_hours: Estimate
    money: Estimate | None


class MoveSaving(NamedTuple):
    """The extra moves of the policy and of one other method, over all of the scored days."""

    against: str
    policy_moves: float
    other_moves: float
    moves_saved: Estimate
    days: float
    rates: MoveRates

    @property
    def outcome(self) -> Literal["gain", "loss", "not shown"]:
        """What the interval of the saved moves supports."""
        sign = sign_of(self.moves_saved)
        if sign == 0:
            return "not shown"
        return "gain" if sign > 0 else "loss"

    @property
    def yearly(self) -> YearlySaving | None:
        """The saving in a year, or None unless a gain is shown."""
        if self.outcome != "gain":
            return None
        moves = self.moves_saved.times(DAYS_A_YEAR / self.days)
        hours = moves.times(self.rates.minutes_or_default / 60)
        money = None if self.rates.cost is None else moves.times(float(self.rates.cost))
        return YearlySaving(moves, hours, money)

    def to_dict(self) -> dict[str, Any]:
        """Return the saving as plain values."""
        return {
            "outcome": self.outcome,
            "against": self.against,
            "policy_moves": self.policy_moves,
            "other_moves": self.other_moves,
            "moves_saved": self.moves_saved._asdict(),
            "yearly": self.yearly and plain_values(self.yearly._asdict()),
            "move_minutes": self.rates.minutes_or_default,
            "move_cost": self.rates.cost and float(self.rates.cost),
            "currency": self.rates.currency,
        }


def _check_rate(option: str, value: object, most: float) -> None:
    if value is None:
        return
    if not (isinstance(value, Real) and 0 < float(value) <= most):
        raise InputError(f"{option} takes a number above 0 and up to {most:,.0f}")
