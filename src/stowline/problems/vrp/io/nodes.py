"""The depots and jobs of a benchmark file, in which each place is one depot or one stop."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from stowline.core.errors import InputError
from stowline.routing.vehicles.model import Client, Shipment, Stop


@dataclass
class Node:
    """What a file says about one place. A line is 0 where no single line says it all."""

    id: int
    line: int = 0
    opens: float = 0.0
    closes: float = math.inf
    service: float = 0.0
    release: float = 0.0
    prize: float = 0.0
    delivery: tuple[float, ...] = ()
    pickup: tuple[float, ...] = ()
    skills: tuple[str, ...] = ()
    # The next three describe one end of a shipment. Its delivery has the negative amount.
    amount: float = 0.0
    pickup_node: int = 0
    delivery_node: int = 0

    @property
    def windows(self) -> tuple[tuple[float, float], ...]:
        """The time windows of a stop at this place."""
        is_always_open = self.opens == 0 and self.closes == math.inf
        return () if is_always_open else ((self.opens, self.closes),)


def from_pair_row(node: int, line: int, values: Sequence[float], path: Path) -> Node:
    """Return a node from its amount, window, service time, pickup node and delivery node."""
    amount, opens, closes, service, pickup_node, delivery_node = values
    if min(opens, service) < 0:
        raise InputError(f"node {node} has a negative time", path, line)
    if closes < opens:
        raise InputError(f"node {node} has a window that closes before it opens", path, line)
    if pickup_node % 1 or delivery_node % 1:
        raise InputError(f"the partner of node {node} is not a whole number", path, line)
    return Node(
        id=node,
        line=line,
        opens=opens,
        closes=closes,
        service=service,
        amount=amount,
        pickup_node=int(pickup_node),
        delivery_node=int(delivery_node),
    )


def clients(nodes: Collection[Node]) -> list[Client]:
    """Return a client for each node. One with a prize is optional."""
    return [
        Client(
            id=node.id,
            location=node.id,
            service_duration=node.service,
            time_windows=node.windows,
            delivery=as_load(node.delivery),
            pickup=as_load(node.pickup),
            release_time=node.release,
            skills=node.skills,
            required=not node.prize,
            prize=node.prize,
        )
        for node in nodes
    ]


def shipments(nodes: Collection[Node], path: Path) -> list[Shipment]:
    """Return the shipments that the nodes form. Each node and its partner must name each other."""
    by_id = {node.id: node for node in nodes}
    for node in nodes:
        _check_pair(node, by_id.get(node.pickup_node or node.delivery_node), path)
    pairs = [(node, by_id[node.delivery_node]) for node in nodes if node.delivery_node]
    return [
        Shipment(
            pickup=_stop(pickup),
            delivery=_stop(delivery),
            amount=pickup.amount,
            skills=tuple(sorted({*pickup.skills, *delivery.skills})),
        )
        for pickup, delivery in pairs
    ]


def as_load(amounts: Sequence[float]) -> float | tuple[float, ...]:
    """Return amounts as a load, which is a bare number unless there are several kinds."""
    return tuple(amounts) if len(amounts) > 1 else float(sum(amounts))


def _stop(node: Node) -> Stop:
    return Stop(node.id, node.id, service_duration=node.service, time_windows=node.windows)


def _check_pair(node: Node, partner: Node | None, path: Path) -> None:
    if bool(node.pickup_node) == bool(node.delivery_node):
        cause = "must name either its pickup or its delivery, and have 0 for the other"
    elif partner is None:
        cause = f"is paired with {node.pickup_node or node.delivery_node}, which is no stop"
    elif node.id != (partner.pickup_node if node.delivery_node else partner.delivery_node):
        cause = f"is paired with {partner.id}, which does not name it in return"
    elif node.delivery_node and node.amount < 0:
        cause = "is a pickup with a negative demand"
    elif node.pickup_node and abs(node.amount) != abs(partner.amount):
        cause = f"delivers {abs(node.amount):g}, but its pickup loads {partner.amount:g}"
    else:
        return
    raise InputError(f"node {node.id} {cause}", path, node.line)
