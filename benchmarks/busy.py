"""Training speed on an idle machine, and beside a process that keeps one core busy."""

import subprocess
import sys

from common import header, parser, row, steps_a_second, train


def speed(problem, preset):
    return steps_a_second(train(problem, preset=preset, minutes=0.15))


if __name__ == "__main__":
    parser(__doc__).parse_args()
    header("Training", "Idle, steps/s", "Beside a busy process", "Share")
    for job in (("maze", "default"), ("maze", "cnn"), ("tsp", "default")):
        idle = speed(*job)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
            try:
                busy = speed(*job)
            finally:
                rival.kill()
        row(", ".join(job), f"{idle:,.0f}", f"{busy:,.0f}", f"{busy / idle:.0%}")
