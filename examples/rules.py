"""A rule of one's own for each problem. Load them with --rules examples/rules.py."""

import numba
import numpy as np

import stowline


@stowline.rule("yard")
def decking(moves):
    """Add up penalties and take the lowest, as a terminal operating system does."""
    penalty = 10 * moves.chance_of_blocking + 0.2 * moves.height
    penalty -= 3 * moves.same_call
    penalty += 3 * (moves.top_weight_class > moves.weight_class) * moves.same_call
    return -penalty


@stowline.rule("relocation")
@numba.njit
def tightest(moves):
    """The stack whose earliest container leaves soonest after this one, or else latest."""
    best, least = 0, np.inf
    for at, move in enumerate(moves):
        gap = move.earliest - move.container
        gap = gap if gap >= 0 else 1e6 - gap
        if gap < least:
            best, least = at, gap
    return best


@stowline.rule("tsp")
def outside_in(moves):
    return 0.3 * moves.to_start - moves.distance


@stowline.rule("vrp")
def far_first(moves):
    return 0.7 * moves.from_depot - moves.added_distance * (moves.stops > 0)


@stowline.rule("picking")
def fill_cheaply(moves):
    return moves.alone - moves.added_distance * (moves.cart_orders > 0)


@stowline.rule("maze")
def no_turning_back(moves):
    return -moves.distance - 5 * moves.is_back - 100 * moves.blocked
