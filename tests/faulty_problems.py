"""Problems that a test steers through files, in the folder that `FAULTS_FOLDER` names.

The problems note what they begin in the file `diary`, each line with its process's id. A warm-up
lasts while the file `hold-NAME` exists, and a solve of the jobs `[N]` while `hold-N` exists.
"""

import os
import time
from pathlib import Path

import stowline

FOLDER = Path(os.environ["FAULTS_FOLDER"])
FATAL = 13  # A solve of this job ends its process.
STUBBORN = 99  # A solve of this job cannot be interrupted.


def note_and_hold(subject):
    with (FOLDER / "diary").open("a") as diary:
        print(subject, os.getpid(), file=diary)
    while (FOLDER / f"hold-{subject}").exists():
        try:
            time.sleep(0.01)
        except BaseException:
            if subject != STUBBORN:
                raise


@stowline.rule("first", "any")
@stowline.rule("second", "any")
def any_job(moves):
    return moves.job


class First(stowline.PlainProblem):
    name = "first"
    summary = "take the only job"
    features = ("job",)
    standard_rules = (any_job,)

    def make(self, rng):
        note_and_hold(self.name)
        return [0]

    def episode(self, jobs):
        if jobs == [FATAL]:
            os._exit(1)
        note_and_hold(jobs[0])
        yield stowline.Decision([(job,) for job in jobs])
        return jobs[0]


class Second(First):
    name = "second"
