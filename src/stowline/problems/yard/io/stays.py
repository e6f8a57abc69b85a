"""The stays of containers, as either form of log gives them."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from stowline.problems.yard.instance import Move
from stowline.problems.yard.io.records import Records


class Stock(NamedTuple):
    """The containers of the inventory, as far as reading a log depends on them."""

    listed: Collection[str] = ()
    left_out: Collection[str] = ()  # Their rows were skipped, so their stays are too.


class Stays(NamedTuple):
    """A log's visits, and the rows that they came from."""

    records: Records  # It has an entry for each visit. An arrival before the log is NaN.
    rows: Records  # It has an entry for each row, which in a move log are in time order.
    visit_of: np.ndarray  # It gives the visit that each row is about.
    moves: list[Move]  # A move log has one for each row.
    lost: Collection[str]  # If the inventory lists one of these, its stay there was left out.
