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
    """Choose the stack whose earliest container leaves soonest after this, or else latest."""
    best = 0
    least_gap = np.inf
    for index, move in enumerate(moves):
        gap = move.earliest - move.container
        if gap < 0:  # A stack that this container would block comes after all the others.
            gap = 1e6 - gap
        if gap < least_gap:
            best = index
            least_gap = gap
    return best


@stowline.rule("tsp")
def outside_in(moves):
    """Prefer a near city, and leave those close to the start for the way back."""
    return 0.3 * moves.to_start - moves.distance


@stowline.rule("vrp")
def far_first(moves):
    """Open a route with a remote customer, and then add those that cost little."""
    return 0.7 * moves.from_depot - moves.added_distance * (moves.stops > 0)


@stowline.rule("picking")
def fill_cheaply(moves):
    """Take the order that saves the most against picking it alone."""
    return moves.alone - moves.added_distance * (moves.cart_orders > 0)


@stowline.rule("maze")
def no_turning_back(moves):
    """Head for the goal, but avoid walls and the cell that was just left."""
    return -moves.distance - 5 * moves.is_back - 100 * moves.blocked


@stowline.rule("dispatch")
def ride_along(orders):
    """Send an order now if that costs little, or a bit more if it cannot wait much longer."""
    share = 0.1 + 0.5 * orders.load
    return share * orders.round_trip * np.where(orders.waves_left == 1, 1.5, 1.0)


@stowline.rule("fleet")
def against_the_stream(edges):
    """Make an edge dearer as more of the traffic on it comes from the opposite direction."""
    return 1 + 4 * edges.counterflow / (edges.flow + edges.counterflow + 0.01)
