"""The layout and the time zone that a persistent yard is opened with, and changes to them."""

from collections.abc import Sequence
from datetime import tzinfo

import msgspec

from stowline.core.errors import InputError
from stowline.io.dates import find_zone
from stowline.problems.yard.layout import Layout, Slot
from stowline.problems.yard.live.calls import Calls
from stowline.problems.yard.live.journal import Journal, StoredCalls
from stowline.problems.yard.live.state import forget_summaries
from stowline.problems.yard.live.stays import Stay
from stowline.problems.yard.live.store import Store, encode


class Setup(msgspec.Struct, frozen=True):
    """What a yard was last opened with."""

    layout: Layout
    timezone: str | None


def settle_setup(store: Store, layout: Layout, timezone: str | None) -> tzinfo | None:
    """Record the layout and the zone, unless the stored yard contradicts them. Return the zone."""
    journal = Journal(store)
    blob = store.get("setup")
    stored = msgspec.json.decode(blob, type=Setup) if blob else None
    if stored and timezone not in (None, stored.timezone) and journal.count_events():
        known = stored.timezone or "UTC"
        if timezone != known:
            cause = f"this yard's times are in {known}, so it cannot go on in {timezone}"
            raise InputError(cause, store.path.parent)
    setup = Setup(layout, timezone or (stored.timezone if stored else None))
    zone = find_zone(setup.timezone)
    if setup != stored:
        with store.transaction():
            if stored and stored.layout != layout:
                _change_layout(store, journal, stored.layout, layout)
            store.put("setup", encode(setup))
    return zone


def _change_layout(store: Store, journal: Journal, old: Layout, new: Layout) -> None:
    stock = journal.stock()
    if misfits := _misfits(stock, old, new):
        more = f" and {len(misfits) - 1:,} more" if len(misfits) > 1 else ""
        cause = f"the layout has changed, and the stock does not fit it: {misfits[0]}{more}"
        raise InputError(f"{cause}; move those under the old layout first", store.path.parent)
    forget_summaries(store)
    if old.pool != new.pool:
        calls = Calls(new, StoredCalls(store, "outbound_calls"), {})
        for stay, slot in stock:
            calls.book(stay, stay.plan)
            journal.put_stay(stay, slot)


def _misfits(stock: Sequence[tuple[Stay, Slot | None]], old: Layout, new: Layout) -> list[str]:
    """Name the containers that lose their stack, or that only the old layout has room for."""
    before = {block.name: block for block in old.block}
    after = {block.name: block for block in new.block}
    misfits = []
    for stay, slot in stock:
        if slot is None:
            continue
        block = after.get(slot.block)
        length_ft = stay.facts.length_ft
        if block is None or not block.has(slot.bay, slot.row):
            is_misfit = True
        else:
            has_fitted = before[slot.block].fits_slot(slot, length_ft)
            is_misfit = has_fitted and not block.fits_slot(slot, length_ft)
        if is_misfit:
            misfits.append(f"{stay.container} at {slot}")
    return misfits
