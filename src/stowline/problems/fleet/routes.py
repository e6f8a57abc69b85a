"""Setting up the table of costs to go, and the hubs that keep it small on a large floor."""

import numpy as np

from stowline.core.errors import InputError
from stowline.problems.fleet.graph import FloorGraph
from stowline.problems.fleet.kernels import records, shortest_paths
from stowline.problems.fleet.kernels.hubs import choose_hubs
from stowline.problems.fleet.kernels.records import NO_HUB, Boxes, Routes
from stowline.problems.fleet.kernels.shortest_paths import BATCH_SIZE, Batch

# A larger table makes the boxes smaller, which pays if many robots get new goals.
MIN_TABLE_ENTRIES = 2**25
MAX_TABLE_ENTRIES = 2**28  # They take 1 GB.
TABLE_ENTRIES_A_ROBOT = 2**15
MAX_BOX_ENTRIES = 2**29
BOX_MARGIN = 3  # The box around a goal reaches this many cells beyond the farthest hub.
DETOUR_RADIUS = 7
TILE = 32  # Hubs are swept by tiles of this side, since near goals change the same costs to go.


def new_batch(floor_graph: FloorGraph) -> Batch:
    """Return the memory for sweeping a batch of goals."""
    num_states = floor_graph.num_states
    return Batch(
        goals=np.zeros(BATCH_SIZE, np.uint32),
        to_go=np.zeros((num_states, BATCH_SIZE), np.float32),
        is_dirty=np.zeros(num_states, np.bool_),
        best_actions=np.zeros((num_states, BATCH_SIZE), np.uint8),
        actions=np.zeros(num_states, np.uint8),
        num_feeders=np.zeros(num_states, np.uint8),
        loads=np.zeros(num_states, np.float32),
    )


def make_routes(
    floor_graph: FloorGraph, costs: np.ndarray, demand: np.ndarray, num_robots: int
) -> Routes:
    """Return the routes of robots that have no goals yet.

    Args:
        floor_graph: The floor.
        costs: The cost of each action, as (states, 5).
        demand: How often each cell is a goal. The most frequent ones become hubs first.
        num_robots: The number of robots.
    """
    num_cells = len(floor_graph.cells)
    num_entries = min(max(TABLE_ENTRIES_A_ROBOT * num_robots, MIN_TABLE_ENTRIES), MAX_TABLE_ENTRIES)
    hubs, reach = _hubs(floor_graph, demand, num_entries // floor_graph.num_states)
    hub_at = np.full(num_cells, NO_HUB, np.int32)
    hub_at[hubs] = np.arange(len(hubs))
    return Routes(
        costs=costs,
        hub_at=hub_at,
        robots=np.zeros(num_robots, records.ROUTE),
        near_goal=_boxes(floor_graph, num_robots, reach + BOX_MARGIN if reach else 0),
        detours=_boxes(floor_graph, num_robots, DETOUR_RADIUS),
        to_hub=_table(floor_graph, costs, hubs),
        is_blocked=np.zeros(num_cells, np.bool_),
        queue=np.zeros(1 << floor_graph.num_states.bit_length(), np.uint32),
        is_queued=np.zeros(floor_graph.num_states, np.bool_),
    )


def _hubs(floor_graph: FloorGraph, demand: np.ndarray, max_hubs: int) -> tuple[np.ndarray, int]:
    """Return up to so many hubs, and the most moves from a hub to a goal."""
    graph = floor_graph.graph
    hubs = np.flatnonzero(floor_graph.can_be_goal)
    by_demand = hubs[np.argsort(-demand[hubs], kind="stable")]
    reach = 0
    while len(hubs) > max(max_hubs, 1):
        reach += 1 + reach // 8
        moves_from_hub = np.full(len(demand), reach + 1)
        choose_hubs(
            graph.neighbours, by_demand, reach, moves_from_hub, np.zeros_like(moves_from_hub)
        )
        hubs = np.flatnonzero(moves_from_hub == 0)
    tiles = (graph.columns[hubs] // TILE, graph.rows[hubs] // TILE)
    return hubs[np.lexsort(tiles)], reach


def _table(floor_graph: FloorGraph, costs: np.ndarray, hubs: np.ndarray) -> np.ndarray:
    """Return the cost to go to each hub, as (hubs, states)."""
    table = np.empty((len(hubs), floor_graph.num_states), np.float32)
    batch = new_batch(floor_graph)
    for start in range(0, len(hubs), BATCH_SIZE):
        batch.goals[:] = np.resize(hubs[start : start + BATCH_SIZE], BATCH_SIZE)
        shortest_paths.sweep(floor_graph.graph, costs, batch)
        shortest_paths.copy_out(batch, table[start : start + BATCH_SIZE])
    return table


def _boxes(floor_graph: FloorGraph, num_robots: int, radius: int) -> Boxes:
    num_states = (2 * radius + 1) ** 2 << floor_graph.graph.heading_bits
    if num_robots * num_states > MAX_BOX_ENTRIES:
        limit = MAX_BOX_ENTRIES // num_states
        raise InputError(f"the planner's memory holds at most {limit:,} robots on so large a floor")
    values = np.empty((num_robots, num_states), np.float32)
    return Boxes(radius, np.zeros(num_robots, records.BOX), values)
