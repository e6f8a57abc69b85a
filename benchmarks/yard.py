"""The yard: five minutes on history.csv, judged on test.csv; then simulated terminals."""

from common import header, interval, parser, row, train

import stowline
from stowline.evaluation import replay_report

SEEDS = range(5)


def on_a_log(folder, minutes):
    files = {"layout": folder / "layout.toml"}
    trained = train("yard", source=folder / "history.csv", minutes=minutes, **files)
    [log] = stowline.read("yard", folder / "test.csv", **files)
    for name, policy in (("Trained", trained), ("Shipped", None)):
        results = [stowline.solve("yard", log, policy=policy, seed=seed) for seed in SEEDS]
        whole = [result.details["relocations_per_retrieval"] for result in results]
        text = replay_report.describe(stowline.evaluate("yard", log, policy=policy))
        print(f"\n{name}, over the whole log: {interval(whole, 3)}. After the warm-up:")
        header(*text.tables[0][0])
        for cells in text.tables[0][1]:
            row(*cells)
        print("", *text.findings, sep="\n")


def on_the_simulator():
    header("Occupancy", "Information", "Policy", "Best rule", "Saved, % (95% interval)")
    for occupancy in (0.5, 0.7, 0.85):
        for information in ("good", "poor", "none"):
            settings = {"problem": {"occupancy": occupancy, "information": information}}
            comparison = stowline.evaluate("yard", instances=2, settings=settings)
            rule, cost, saved = comparison.saving
            shares = "{:.0f} ({:.0f} to {:.0f})".format(*(100 * value / cost for value in saved))
            ours = comparison.methods["policy"].cost.mean
            row(f"{occupancy:.0%}", information, f"{ours:.3f}", f"{cost:.3f} {rule}", shares)


if __name__ == "__main__":
    options = parser(__doc__, "a folder with history.csv, test.csv and layout.toml")
    options.add_argument("--minutes", type=float, default=5, help="0 skips the log")
    options = options.parse_args()
    if options.minutes:
        on_a_log(options.data, options.minutes)
    on_the_simulator()
