"""The widths of a beam's runs, on a clock that the test moves."""

import pytest

from stowline.solving import widening
from stowline.solving.widening import Widening


@pytest.mark.parametrize(
    ("last_growth", "max_width", "deadline", "expected"),
    [
        (10, 500, 1e9, [1, 10, 100, 500]),
        (10, 500, 311, [1, 10, 100, 200]),
        (40, 500, 311, [1, 10, 300]),
        (40, 500, 31, [1, 10, 20]),
        (10, 500, 2, [1, 3]),
    ],
)
def test_widths_grow_until_the_time_or_the_room_is_used(
    monkeypatch, last_growth, max_width, deadline, expected
):
    widths = []
    monkeypatch.setattr(widening, "clock", lambda: sum(widths))  # A run takes its width in seconds.
    schedule = Widening(min_width=3, growth=10, last_growth=last_growth)
    for width in schedule.widths(max_width, deadline):
        widths.append(width)
        if sum(widths) >= deadline:
            break
    assert widths == expected
