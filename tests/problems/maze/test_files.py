"""Maps as their publishers save them."""

import stowline


def test_the_endpoints_of_a_movingai_map_are_free(write):
    path = write("floor.map", "type octile\nheight 2\nwidth 3\nmap\n.EE\n@@S\n")
    [maze] = stowline.read("maze", path, start="0,0", goal="2,1")
    assert maze.walls.tolist() == [[False, False, False], [True, True, False]]
