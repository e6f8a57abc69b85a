"""What the site's present method costs: its recorded carts, or first come, first served."""

import logging
from collections import defaultdict

import numpy as np

from stowline.problems.picking import check
from stowline.problems.picking.instance import Present, Wave
from stowline.problems.picking.rules import Batching
from stowline.problems.picking.sequence import walking_orders

log = logging.getLogger("stowline")

OVERFULL = 1.5  # capacities; a recorded cart beyond it is a trolley's name, used for several trips


def _are_trips(wave: Wave) -> bool:
    loads = defaultdict[str, float](float)
    for cart, order in set(zip(wave.labels["batch"], wave.lines.order.tolist(), strict=True)):
        loads[cart] += wave.loads[order] * bool(cart)
    if (most := max(loads.values())) > OVERFULL * wave.capacity:
        cause = "so the recorded carts are not taken as the baseline"
        log.warning("%s: a cart holds %g, far over the capacity, %s.", wave.name, most, cause)
    return bool(most <= OVERFULL * wave.capacity)


def cost(wave: Wave, routing: str) -> Present:
    """`as-listed` walks each cart's lines in the file's order."""
    job = Batching(wave, "exact" if routing == "as-listed" else routing)
    if recorded := any(wave.labels.get("batch", ())) and _are_trips(wave):
        # A line without a cart is taken to have gone out with its own order alone.
        carts = [
            name or at
            for name, at in zip(wave.labels["batch"], wave.lines.order.tolist(), strict=True)
        ]
    else:
        tour = job.build("fcfs", np.arange(1, job.size))
        cart_of = np.zeros(len(wave.orders), int)
        cart_of[job.origin[tour[tour > 0]]] = (tour == 0).cumsum()[tour > 0]
        carts = cart_of[wave.lines.order].tolist()
    members = defaultdict(list)
    for row, cart in zip(wave.lines.row.tolist(), carts, strict=True):
        members[cart].append(row)
    rows = list(members.values())
    if routing != "as-listed":
        numbers = {cart: number for number, cart in enumerate(members)}
        rows = walking_orders(job, np.array([numbers[cart] for cart in carts], np.int64))
    total, details = check.price(wave, rows, job.routing)
    return Present(
        f"{'recorded carts' if recorded else 'first come, first served'}, {routing}",
        total,
        details["distance"],
    )
