"""How full a persistent yard's blocks are."""

from stowline.io.dates import stamp
from stowline.problems.yard.layout import Block
from stowline.problems.yard.live.reports import BlockOccupancy, Occupancy
from stowline.problems.yard.live.state import YardState


def occupancy_of(state: YardState) -> Occupancy:
    """Return the occupancy of the whole yard."""
    tracker = state.tracker
    return Occupancy(
        time=None if tracker.latest is None else stamp(tracker.latest, tracker.zone),
        events=state.journal.count_events(),
        containers=len(tracker.stays),
        overflow=len(tracker.stays) - len(tracker.ground.places),
        blocks=[_of_block(state, block) for block in tracker.ground.blocks.values()],
    )


def _of_block(state: YardState, block: Block) -> BlockOccupancy:
    stacks = state.tracker.ground.stacks
    bays = block.bay_numbers
    rows = range(1, block.rows + 1)
    heights = [[len(stacks.get((block.name, bay, row), ())) for row in rows] for bay in bays]
    counts = [sum(of_bay) for of_bay in heights]
    long = [count for bay, count in zip(bays, counts, strict=True) if bay % 2 == 0]
    reserved = (reservation.stack for reservation in state.reservations)
    return BlockOccupancy(
        name=block.name,
        containers=sum(counts),
        slots=block.slots,
        used=sum(counts) + (sum(long) if block.paired_bays else 0),
        tiers=block.tiers,
        rows=block.rows,
        paired_bays=bool(block.paired_bays),
        bays=bays,
        heights=heights,
        closed=sorted(block.closed),
        reserved=sorted((bay, row) for name, bay, row in reserved if name == block.name),
    )
