"""Measuring a giant tour."""

import numpy as np

from stowline.jit.decorators import kernel
from stowline.routing.vehicles.problem_data import DEPOT, ProblemData, distance


@kernel
def measure_edges(data: ProblemData, tour: np.ndarray, lengths: np.ndarray) -> None:
    """Fill `lengths`, which is as long as the tour, with the distance driven to each stop."""
    previous = DEPOT
    for index, stop in enumerate(tour):
        lengths[index] = distance(data, previous, stop)
        previous = stop
