"""Tables of cities as people save them."""

import numpy as np
import pytest

import stowline


def test_columns_are_known_by_their_words_and_others_cause_no_question(write):
    text = "delivery_id,pos_x,pos_y,population,elevation\nD1,0,0,900,12\nD2,3,4,4100,70\n"
    result = stowline.solve("tsp", write("stops.csv", text))
    assert result.solution == ["D1", "D2"]
    assert result.cost == 10


def test_a_line_with_an_outlier_is_walked_from_end_to_end():
    line = np.column_stack([np.linspace(-7, 7, 500), np.zeros(500)])
    assert stowline.solve("tsp", [*line, (0, 24)], iterations=100).cost == pytest.approx(64)


@pytest.mark.parametrize("how", [{"iterations": 10}, {"rule": "insertion"}])
def test_crowds_of_duplicates_are_each_visited_once(how):
    corners = np.array([(0, 0), (0, 1), (1, 1), (1, 0)])
    points = corners[np.random.default_rng(0).integers(4, size=2000)]
    assert stowline.solve("tsp", points, **how).cost == 4
