"""What a user's own rule sees of the edges of a floor."""

import numpy as np

from stowline.policy.networks import PRIOR_FEATURE
from stowline.problems.fleet.kernels.records import NUM_DIRECTIONS
from stowline.problems.fleet.traffic import TrafficAssignment, follows_lane


def rule_fields(traffic: TrafficAssignment) -> dict[str, np.ndarray | float]:
    """Return the fields by name, each as (edges,) or as one number for them all."""
    floor_graph = traffic.floor_graph
    graph = floor_graph.graph
    starts, directions = floor_graph.edges
    ends = graph.neighbours[starts, directions]
    flows = np.zeros(graph.neighbours.shape)
    flows[starts, directions] = traffic.edge_flows
    inflows = np.bincount(ends, traffic.edge_flows, minlength=len(flows))
    return {
        "traffic": np.exp(traffic.obs[:, PRIOR_FEATURE]),
        "row": graph.rows[starts],
        "column": graph.columns[starts],
        "direction": directions,
        "with_lane": follows_lane(floor_graph),
        "flow": traffic.edge_flows,
        "counterflow": flows[ends, (directions + 2) % NUM_DIRECTIONS],
        "inflow": inflows[ends],
        "exits": floor_graph.is_edge.sum(axis=1)[ends],
        "robots": traffic.num_robots,
        "turning": floor_graph.turning,
    }
