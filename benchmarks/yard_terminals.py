"""Write a log and the layout of a synthetic terminal. It needs conflowgen 3.0.1, but not Stowline.

ConFlowGen decides which containers come and go, and on which vehicles. This script adds what it
leaves open: the delays of vessels, the order in which they are worked, and at the gateway a
consignee, who explains about 30% of the variance in the logarithm of dwell time.
"""

import argparse
import tempfile
from datetime import date, time, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np

CACHE = Path(__file__).with_name("cache")
START = date(2026, 3, 2)
MINUTES_PER_MOVE = 2
NUM_CONSIGNEES = 40
CONSIGNEE_CORRELATION = 0.55
CARGO = {"standard": "dry", "empty": "empty", "reefer": "reefer", "dangerous_goods": "dangerous"}
MODES = {"deep_sea_vessel": "vessel", "feeder": "vessel", "train": "train", "truck": "truck"}


class Service(NamedTuple):
    """A weekly service, which first calls on this day of March. Volumes are in TEU."""

    name: str
    day: int
    hour: int
    capacity: int
    inbound: int
    ports: dict[str, float] | None = None  # These are the shares of its next ports, in order.

    @property
    def vehicle(self):
        if not self.ports:
            return "train"
        return "deep_sea_vessel" if self.capacity >= 4000 else "feeder"


class Terminal(NamedTuple):
    """A terminal's traffic and its blocks, each of which has six rows."""

    days: int
    services: list[Service]
    # Of the cargo off a vessel, these shares leave by truck, by train and by another vessel.
    onward: tuple[float, float, float] | None
    bays: dict[str, tuple[list[int], list[int]]]  # By cargo: the 20 ft blocks, then the longer.
    has_consignees: bool = False


TERMINALS = {
    "gateway": Terminal(
        days=70,
        services=[
            Service("AE1", 2, 19, 8000, 420, {"SGSIN": 0.3, "CNSHA": 0.45, "KRPUS": 0.25}),
            Service("TA2", 4, 7, 6000, 330, {"USNYC": 0.6, "USSAV": 0.4}),
            Service("ME3", 5, 13, 6000, 300, {"AEJEA": 0.5, "INNSA": 0.3, "PKKHI": 0.2}),
            Service("SA4", 7, 2, 5000, 360, {"BRSSZ": 0.6, "ARBUE": 0.4}),
            Service("WA5", 8, 10, 4000, 240, {"GHTEM": 0.5, "NGAPP": 0.5}),
            Service("BAL", 3, 11, 800, 120, {"PLGDN": 0.5, "FIHEL": 0.5}),
            Service("R1", 2, 17, 90, 70),
            Service("R2", 5, 9, 90, 70),
        ],
        onward=(0.85, 0.08, 0.07),
        bays={"dry": ([25], [18, 18]), "reefer": ([4], [5]), "dangerous": ([4], [5])},
        has_consignees=True,
    ),
    "hub": Terminal(
        days=70,
        services=[
            Service(
                "AE1", 2, 19, 9000, 480, {"SGSIN": 0.2, "CNSHA": 0.3, "CNNGB": 0.3, "KRPUS": 0.2}
            ),
            Service("TA2", 4, 22, 7000, 420, {"USNYC": 0.4, "USORF": 0.3, "USSAV": 0.3}),
            Service("SA4", 7, 5, 6000, 380, {"BRSSZ": 0.4, "UYMVD": 0.2, "ARBUE": 0.4}),
            Service("ADR", 2, 6, 1200, 200, {"ITVCE": 0.4, "SIKOP": 0.3, "HRRJK": 0.3}),
            Service("LEV", 3, 15, 1200, 220, {"EGALY": 0.5, "LBBEY": 0.5}),
            Service("BLK", 5, 18, 1200, 200, {"TRIST": 0.6, "ROCND": 0.4}),
            Service("MAG", 6, 9, 1000, 180, {"DZALG": 0.5, "TNTUN": 0.5}),
            Service("IBE", 8, 12, 1000, 180, {"ESVLC": 0.5, "PTLIS": 0.5}),
        ],
        onward=(0.12, 0.0, 0.88),
        bays={"dry": ([23], [16, 16]), "reefer": ([4], [4]), "dangerous": ([4], [5])},
    ),
    "mixed": Terminal(
        days=56,
        services=[
            Service("AE1", 3, 19, 8000, 330, {"SGSIN": 0.3, "CNSHA": 0.45, "KRPUS": 0.25}),
            Service("TA2", 6, 7, 6000, 260, {"USNYC": 0.6, "USSAV": 0.4}),
            Service("BAL", 2, 11, 800, 110, {"PLGDN": 0.5, "FIHEL": 0.5}),
            Service("SCA", 5, 15, 800, 90, {"SEGOT": 0.6, "NOOSL": 0.4}),
            Service("UKI", 8, 5, 600, 70, {"GBFXT": 0.5, "IEDUB": 0.5}),
            Service("R1", 2, 17, 90, 60),
            Service("R2", 4, 9, 90, 60),
            Service("R3", 6, 21, 90, 60),
        ],
        onward=None,
        bays={"dry": ([13], [19]), "reefer": ([2], [3]), "dangerous": ([2], [3])},
    ),
}


def log_path(name, seed, folder=CACHE):
    return folder / f"{name}-{seed}.csv"


def layout_of(terminal):
    """Return the layout as TOML. Dry blocks take empties too, and are a tier higher."""
    blocks = []
    for cargo, by_length in terminal.bays.items():
        accepted = ["dry", "empty"] if cargo == "dry" else [cargo]
        for lengths, sizes in zip(([20], [40, 45]), by_length, strict=True):
            blocks += [
                f'[[block]]\nname = "{cargo}{lengths[0]}-{number}"\nbays = {bays}\nrows = 6\n'
                f"tiers = {5 if cargo == 'dry' else 4}\nlengths_ft = {lengths}\n"
                f"cargo = {accepted}\n"
                for number, bays in enumerate(sizes, 1)
            ]
    return "\n".join(blocks)


def seed_conflowgen(seed):
    """Make ConFlowGen repeat itself.

    It seeds its generators from the clock, the first one while it makes its database, which is
    before a seed can be stored there. This replaces that private method, so its version is pinned.
    """
    from conflowgen.application.repositories import random_seed_store_repository as repository

    rng = np.random.default_rng([seed, 1])
    repository.RandomSeedStoreRepository._get_random_seed = lambda _: int(rng.integers(2**62))


def generate_flows(terminal, folder):
    """Return ConFlowGen's tables of containers, trucks, and calls of vessels and trains."""
    import conflowgen
    import pandas as pd

    mode = conflowgen.ModeOfTransport
    databases = conflowgen.DatabaseChooser(sqlite_databases_directory=folder)
    databases.create_new_sqlite_database("flows.sqlite", assume_tas=True, overwrite=True)
    if terminal.onward:
        manager = conflowgen.ModeOfTransportDistributionManager()
        shares = manager.get_mode_of_transport_distribution()
        vessels = (mode.feeder, mode.deep_sea_vessel)
        for inbound, other in zip(vessels, reversed(vessels), strict=True):
            onward = zip((mode.truck, mode.train, other), terminal.onward, strict=True)
            shares[inbound] = dict.fromkeys(mode, 0.0) | dict(onward)
        manager.set_mode_of_transport_distribution(shares)
    flows = conflowgen.ContainerFlowGenerationManager()
    flows.set_properties(start_date=START, end_date=START + timedelta(terminal.days))
    for service in terminal.services:
        conflowgen.PortCallManager().add_service_that_calls_terminal(
            vehicle_type=mode(service.vehicle),
            service_name=service.name,
            vehicle_arrives_at=START.replace(day=service.day),
            vehicle_arrives_at_time=time(service.hour),
            average_vehicle_capacity=service.capacity,
            average_inbound_container_volume=service.inbound,
            next_destinations=service.ports and list(service.ports.items()),
        )
    flows.generate()
    conflowgen.ExportContainerFlowManager().export("csv", folder, conflowgen.ExportFileFormat.csv)

    def table(name):
        return pd.read_csv(Path(folder, "csv", f"{name}.csv"))

    calls = pd.concat(filter(len, map(table, ("deep_sea_vessels", "feeders", "trains"))))
    return table("containers"), table("trucks").set_index("id"), calls.set_index("id")


def work_calls(containers, trucks, calls, rng):
    """Return each container's arrival, planned departure and departure."""
    import pandas as pd

    move = pd.Timedelta(minutes=MINUTES_PER_MOVE)
    planned = pd.to_datetime(calls.realized_arrival)
    berthed = planned + pd.to_timedelta(rng.lognormal(0.7, 0.9, len(calls)), unit="h")
    inbound = containers.delivered_by_vehicle
    discharged = berthed + move * inbound.value_counts().reindex(calls.index, fill_value=0)
    off_vehicle = inbound.map(berthed) + move * containers.groupby(inbound).cumcount()

    # A vessel loads its farthest port first, and heavy before light. A train has no known order.
    weight_class = np.digitize(containers.weight, [10, 20]) * (containers.picked_up_by != "train")
    in_loading_order = containers.assign(weight_class=weight_class).sort_values(
        ["destination_sequence_id", "weight_class"], ascending=False, kind="stable"
    )
    outbound = containers.picked_up_by_vehicle
    onto_vehicle = outbound.map(discharged) + move * in_loading_order.groupby(outbound).cumcount()

    off_truck = containers.delivered_by_truck.map(trucks.realized_container_delivery_time)
    onto_truck = containers.picked_up_by_truck.map(trucks.realized_container_pickup_time)
    arrival = off_vehicle.fillna(pd.to_datetime(off_truck, format="mixed"))
    departure = onto_vehicle.fillna(pd.to_datetime(onto_truck, format="mixed"))
    return arrival.dt.floor("s"), outbound.map(planned), departure.dt.floor("s")


def consignees(log, rng):
    """Return names for the laden pick-ups by truck. Each is as quick or as slow in every log."""
    import pandas as pd

    laden = log[(log.outbound_mode == "truck") & (log.cargo != "empty")]
    dwell = np.log((laden.departure - laden.arrival).dt.total_seconds())
    noise = np.sqrt(1 - CONSIGNEE_CORRELATION**2) * rng.standard_normal(len(laden))
    habit = CONSIGNEE_CORRELATION * (dwell - dwell.mean()) / dwell.std() + noise
    names = np.random.default_rng(0).permutation(NUM_CONSIGNEES)
    return pd.qcut(habit, NUM_CONSIGNEES, labels=False).map(lambda rank: f"C{names[rank]:02d}")


def generate_log(terminal, seed):
    """Return the visits as a data frame, as they would be exported on the last day."""
    import pandas as pd

    seed_conflowgen(seed)
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        containers, trucks, calls = generate_flows(terminal, folder)
    containers = containers.sample(frac=1, random_state=rng)
    arrival, planned, departure = work_calls(containers, trucks, calls, rng)
    columns = {
        # The numbers follow the shuffled order, so they say nothing about departures.
        "container": [f"S{seed}N{number}" for number in range(len(containers))],
        "length_ft": containers.length,
        "cargo": containers.storage_requirement.map(CARGO),
        "weight_kg": 1000 * containers.weight,
        "arrival": arrival,
        "outbound_mode": containers.picked_up_by.map(MODES),
        "outbound_visit": containers.picked_up_by_vehicle.map("V{:03.0f}".format, "ignore"),
        "discharge_port": containers.destination_name,
        "planned_departure": planned,
        "departure": departure,
    }
    log = pd.DataFrame(columns, index=containers.index)
    end = pd.Timestamp(START + timedelta(terminal.days))
    log = log[log.length_ft.isin([20, 40, 45]) & (log.arrival < end)]
    log = log[log.departure > log.arrival].sort_values("arrival", kind="stable")
    if terminal.has_consignees:
        log["consignee"] = consignees(log, rng)
    return log.assign(departure=log.departure.where(log.departure < end))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("terminal", choices=TERMINALS)
    parser.add_argument("seed", type=int)
    parser.add_argument("--out", type=Path, default=CACHE, metavar="DIR")
    options = parser.parse_args()
    visits = generate_log(TERMINALS[options.terminal], options.seed)
    options.out.mkdir(parents=True, exist_ok=True)
    (options.out / f"{options.terminal}.toml").write_text(layout_of(TERMINALS[options.terminal]))
    path = log_path(options.terminal, options.seed, options.out)
    # An interrupted run must leave no log that looks whole.
    visits.to_csv(path.with_suffix(".part"), index=False, date_format="%Y-%m-%dT%H:%M:%S")
    path.with_suffix(".part").replace(path)
    print(path)
