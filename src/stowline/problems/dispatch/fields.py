"""What a user's own rule sees of the waiting orders, in the units of the user's input."""

import numpy as np

from stowline.problems.dispatch.waves import DayInPlay

LOAD_DECIMALS = 8


def rule_fields(play: DayInPlay) -> dict[str, np.ndarray | float]:
    """Return the fields by name, each as (waiting orders,) or as one number for them all."""
    arrays = play.arrays
    waiting = play.waiting
    orders = arrays.orders[waiting]
    places = orders["place"]
    from_waiting = arrays.travel[np.ix_(places, places)].astype(float)
    np.fill_diagonal(from_waiting, np.inf)
    from_urgent = arrays.travel[np.ix_(arrays.orders["place"][play.urgent], places)].astype(float)
    # The arrays widen windows and capacities by a tolerance, which would upset a rule's `<=`.
    clients = [play.day.model.clients[order] for order in waiting]
    windows = [np.ravel(client.time_windows or (0.0, np.inf)) for client in clients]
    closes = np.array([bounds.max() for bounds in windows], float)
    next_departure = arrays.departures[play.wave + 1]
    return {
        "prize": play.prices(play.observation.obs[:, 0]),
        "waves_left": arrays.last_wave[waiting] - play.wave,
        "spare_time": closes - orders["from_depot"] - next_departure,
        "known": np.asarray(play.day.known)[waiting],
        "opens": np.array([bounds.min() for bounds in windows], float),
        "closes": closes,
        "service": orders["service"],
        "demand": arrays.loads[waiting, 0],
        "load": arrays.load_share[waiting].round(LOAD_DECIMALS),
        "round_trip": arrays.round_trip[waiting],
        "from_depot": orders["from_depot"],
        "urgent_gap": from_urgent.min(axis=0, initial=np.inf),
        "waiting_gap": from_waiting.min(axis=0),
        "departure": arrays.departures[play.wave],
        "next_departure": next_departure,
        "later_waves": len(arrays.departures) - 1 - play.wave,
        "urgent_orders": len(play.urgent),
    }
