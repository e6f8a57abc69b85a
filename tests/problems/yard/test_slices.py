"""The scale models of a terminal that PPO trains on."""

from dataclasses import replace

import numpy as np
import pytest
from yards import block, frame, layout, simulated

import stowline
from stowline.problems.yard import slices
from stowline.problems.yard.instance import YardSettings
from stowline.problems.yard.layout import layout_of


def sliced(log, num_stacks):
    settings = YardSettings(slice_stacks=(num_stacks,))
    return slices.for_rollouts(settings, [log], 8, np.random.default_rng(0))


def stays_per_slot(log, blocks, length_ft):
    visits = log.visits.where((log.visits.length_ft == length_ft) & (log.visits.cargo == "dry"))
    return len(visits.arrival) / sum(each.slots for each in blocks)


def test_a_slice_is_small_and_as_busy_as_its_zone():
    log = simulated(slots=4000, weeks=3)
    zone = [each for each in log.layout.block if each.name.startswith("B")]
    parts = [
        part
        for part in sliced(log, 36)
        if part.layout.block[0].takes_length(40) and part.layout.block[0].takes_cargo("dry")
    ]
    assert len(parts) == 11
    for part in parts:
        assert len(part.layout.stacks()) == 36
        expected = stays_per_slot(log, zone, 40)
        assert stays_per_slot(part, part.layout.block, 40) == pytest.approx(expected, rel=0.12)
        assert part.scale == log.size / part.size


def test_blocks_that_share_a_kind_of_container_stay_together():
    yard = layout(
        block("A", 8, 6, 5, lengths_ft=[20]),
        block("M", 8, 6, 4, lengths_ft=[20, 40, 45], cargo=["dry"], paired_bays=True),
        block("R", 4, 6, 4, lengths_ft=[40], cargo=["reefer"]),
    )
    log = replace(simulated(slots=1200, weeks=6), layout=layout_of(yard))
    shapes = {tuple(each.bays for each in part.layout.block) for part in sliced(log, 36)}
    assert shapes == {(4, 4), (4,)}


def test_a_log_too_short_to_slice_is_trained_on_whole():
    [log] = stowline.read("yard", frame(("a", 0, 1), ("b", 0, 2)), layout=layout())
    [whole] = sliced(log, 36)
    assert whole.layout == log.layout and whole.size == 2
