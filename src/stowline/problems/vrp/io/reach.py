"""Advice for an instance whose customers are nearly all out of reach."""

import numpy as np

from stowline.problems.vrp.instance import Customers
from stowline.problems.vrp.io.options import VrpOptions
from stowline.routing.check import distance_function

_NEARLY_ALL = 0.8


def doubt_about_units(customers: Customers, options: VrpOptions) -> str:
    """Return advice on units if nearly all the customers with a time limit are out of reach."""
    distance = distance_function(customers.places)
    if customers.durations is None:
        trips = customers.pace * np.array([distance(0, to) for to in range(1, customers.size)])
    else:
        trips = customers.durations[0, 1:]
    legs = 1 if customers.is_open else 2
    longest_route = min(customers.shift, customers.closes[0] - customers.opens[0])
    limits = np.minimum(customers.closes[1:] - customers.opens[0], longest_route / legs)
    limited = np.isfinite(limits).sum()
    too_far = ((trips > limits) & np.isfinite(trips)).sum()
    if not too_far or too_far < _NEARLY_ALL * limited:
        return ""
    count = f". {too_far} of {customers.size - 1} customers are out of reach, so check the units"
    if options.durations is not None:
        return f"{count}: if the durations are seconds, add --duration-unit s"
    if not options.speed:
        return f"{count}: without a --speed, a trip takes as long as its distance"
    if customers.places.metric == "great-circle":
        return f"{count}: --speed is in km an hour"
    return f"{count}: if the distances are metres, add --distance-unit m"
