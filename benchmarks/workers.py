"""Training steps a second with one and with two one-thread workers under torchrun, on loopback."""

import os
import subprocess
import sys
import tempfile

from common import header, parser, row, steps_a_second

import stowline


def speed(problem, workers):
    launch = [
        f"--nproc-per-node={workers}",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    settings = [
        "--set",
        "threads=1",
        "--set",
        "evaluation.instances=1",
        "--minutes",
        "0.2",
        "--quiet",
    ]
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            *launch,
            "-m",
            "stowline",
            "train",
            problem,
        ]
        subprocess.run(
            [*command, "--out", out, *settings],
            env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"},
            check=True,
            capture_output=True,
        )
        return steps_a_second(stowline.Policy.load(out))


if __name__ == "__main__":
    parser(__doc__).parse_args()
    header("Steps a second", "One worker", "Two", "Ratio")
    for problem in ("maze", "tsp", "yard"):
        one = speed(problem, 1)
        two = speed(problem, 2)
        row(problem, f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}")
