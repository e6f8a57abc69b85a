"""The own rules that the run beside this file was trained with."""

import stowline


@stowline.rule("yard")
def safe_and_low(moves):
    return -10 * moves.chance_of_blocking - moves.height


@stowline.rule("yard")
def with_its_call(moves):
    return moves.same_call - 0.1 * moves.height
