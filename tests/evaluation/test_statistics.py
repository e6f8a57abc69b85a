import numpy as np
import pytest

from stowline.evaluation.statistics import mean_of, percent_above, share_of
from stowline.evaluation.text import format_share


def test_a_mean_has_students_interval():
    assert mean_of(np.array([1.0, 2, 3])) == pytest.approx((2, -0.4841, 4.4841), abs=1e-4)
    assert mean_of(np.array([7.0])) == (7, None, None)
    assert mean_of(np.array([])) is None


def test_a_perfect_share_still_has_an_interval():
    assert share_of(np.ones(10, bool)) == pytest.approx((1, 0.7225, 1), abs=1e-4)


def test_one_failure_is_never_rounded_up_to_all():
    assert format_share(share_of(np.arange(100_000) > 0)) == "99.99%"


def test_pairing_cancels_the_instances_and_skips_failures():
    base = np.array([10, 1000, 5, 7, np.nan])
    assert percent_above(np.array([11, 1100, 5.5, np.inf, 3]), base) == pytest.approx((10, 10, 10))
