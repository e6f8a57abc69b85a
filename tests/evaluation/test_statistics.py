import numpy as np
import pytest

from stowline.evaluation.statistics import mean_of, percent_above, percent_of_means, share_of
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


def test_a_percentage_of_means_agrees_with_the_two_means():
    base = np.array([1.0, 3.0])
    assert percent_of_means(1.5 * base, base) == (50, 50, 50)
    # The residuals are 0.75 and -0.75, and Student's t for two values is 12.706.
    margin = 100 * 12.706 * 0.75 / 2
    expected = (25, 25 - margin, 25 + margin)
    assert percent_of_means(np.array([2.0, 3.0]), base) == pytest.approx(expected, rel=1e-4)
    assert percent_of_means(base, np.zeros(2)) is None
