"""The experiments of tools/demo. Run it from the project's root, after a build."""

import argparse
import json
import shlex
import struct
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

WIRE_OVERHEAD_BYTES = 24
PSN_OFFSET = 51  # in an untagged RoCEv2 frame over IPv4
BLOCK_BYTES = 64
ERF_HEADER_BYTES = 16
ERF_FLOW_CONTROL = 25
ERF_PSN_OFFSET = 33  # in a record with no GRH
COLUMN_WIDTH = 20


class Delivery(NamedTuple):
    start_ns: float
    end_ns: float
    wire_bytes: int
    psn: int


@dataclass
class Outcome:
    """What one replay measured, from its report and from the captures of the ports that deliver."""

    report: dict[str, Any]
    exits: dict[str, list[Delivery]]

    def deliveries(self) -> list[Delivery]:
        return sorted(frame for frames in self.exits.values() for frame in frames)

    def total(self, counter: str) -> int:
        return sum(port[counter] for port in self.report["ports"].values())

    def is_infiniband(self) -> bool:
        return bool(self.report["mode"] == "infiniband")

    def duration_ns(self) -> float:
        frames = self.deliveries()
        return max(frame.end_ns for frame in frames) - frames[0].start_ns


def delivered(run: Outcome) -> str:
    return f"{len(run.deliveries())} of {run.report['packets']['received']}"


def dropped(run: Outcome) -> str:
    return ", ".join(f"{n} {reason}" for reason, n in run.report["drops"].items() if n) or "0"


def deepest_queue(run: Outcome) -> str:
    ports = run.report["ports"].values()
    if run.is_infiniband():
        peak = max(BLOCK_BYTES * lane["peak_queued_blocks"] for p in ports for lane in p["vls"])
    else:
        peak = max(queue["peak_bytes"] for port in ports for queue in port["queues"])
    return f"{peak / 1024:.0f} KiB"


def flow_control(run: Outcome) -> str:
    if not run.is_infiniband():
        return f"{run.total('pfc_sent')} PFC frames"
    ports = run.report["ports"].values()
    return f"{sum(port['counters']['PortXmitFlowPkts'] for port in ports)} updates"


def rate(run: Outcome) -> str:
    return f"{8 * sum(frame.wire_bytes for frame in run.deliveries()) / run.duration_ns():.1f} Gb/s"


def overtaken(run: Outcome) -> str:
    count = highest = 0
    for frame in run.deliveries():
        count += frame.psn < highest
        highest = max(highest, frame.psn)
    return str(count)


FIGURES: dict[str, Callable[[Outcome], str]] = {
    "Frames delivered": delivered,
    "Frames dropped": dropped,
    "PFC frames sent": lambda run: str(run.total("pfc_sent")),
    "Frames marked with ECN": lambda run: str(run.total("ecn_marked")),
    "Deepest queue": deepest_queue,
    "Rate out, on the wire": rate,
    "First to last bit out": lambda run: f"{run.duration_ns() / 1000:.1f} us",
}
PATH_FIGURES: dict[str, Callable[[Outcome], str]] = {
    "Frames on each uplink": lambda run: " ".join(str(len(out)) for out in run.exits.values()),
    "Frames out of order": overtaken,
}
LOSSLESS_FIGURES: dict[str, Callable[[Outcome], str]] = {
    "Packets delivered": delivered,
    "Packets dropped": dropped,
    "Flow control sent": flow_control,
    "Marked with ECN or FECN": lambda run: str(run.total("ecn_marked")),
} | {
    name: FIGURES[name]
    for name in ("Deepest queue", "Rate out, on the wire", "First to last bit out")
}


@dataclass
class Variant:
    config: str
    inputs: dict[str, str]
    exits: list[str]
    options: list[str] = field(default_factory=list)

    def with_setting(self, setting: str) -> "Variant":
        return Variant(self.config, self.inputs, self.exits, ["--set", setting])


INCAST = Variant(
    "conf/incast.ini", {f"swp{n}": f"pcaps/incast-{n}.pcap" for n in range(1, 5)}, ["swp5"]
)
INFINIBAND_INCAST = Variant(
    "conf/infiniband/incast.ini",
    {f"ib{n}": f"pcaps/ib-incast-{n}.pcap" for n in range(1, 5)},
    ["ib5"],
)
ELEPHANT = Variant(
    "conf/adaptive.ini", {"swp1": "pcaps/elephant.pcap"}, [f"swp{n}" for n in range(2, 6)]
)


@dataclass
class Experiment:
    title: str
    story: str
    variants: dict[str, Variant]
    figures: dict[str, Callable[[Outcome], str]]


EXPERIMENTS = [
    Experiment(
        "Incast",
        "Four hosts each write 2 MiB at 100G to a fifth, through a switch with a 4 MiB buffer. "
        "Without PFC the switch drops what it cannot hold; with PFC it pauses the senders.",
        {"without PFC": INCAST.with_setting("switch qos=roce-lossy"), "with PFC": INCAST},
        FIGURES,
    ),
    Experiment(
        "Pauses against credits",
        "The same incast on Ethernet and on InfiniBand, both at 100G. PFC stops a sender once its "
        "share of the buffer has filled. With credits, a sender may send only what there is "
        "already room for, here 32 KiB.",
        {"Ethernet PFC": INCAST, "InfiniBand credits": INFINIBAND_INCAST},
        LOSSLESS_FIGURES,
    ),
    Experiment(
        "Elephant flow",
        "One host writes 4 MiB at 400G towards four 100G uplinks. Hashing keeps a flow on one of "
        "them; adaptive routing gives each packet to the emptiest, and may reorder.",
        {"hashed": ELEPHANT.with_setting("route 10.9.0.0/16 balance=hash"), "adaptive": ELEPHANT},
        FIGURES | PATH_FIGURES,
    ),
]


def read_deliveries(capture: Path, speed_bps: int, is_erf: bool) -> Iterator[Delivery]:
    """Times count within a second, which is longer than any of these runs."""
    with capture.open("rb") as file:
        file.seek(24)
        while header := file.read(16):
            _, start_ns, stored, length = struct.unpack("=4I", header)
            record = file.read(stored)
            if is_erf and record[8] == ERF_FLOW_CONTROL:
                continue
            psn = int.from_bytes(record[ERF_PSN_OFFSET if is_erf else PSN_OFFSET :][:3])
            wire_bytes = length - ERF_HEADER_BYTES if is_erf else length + WIRE_OVERHEAD_BYTES
            yield Delivery(start_ns, start_ns + wire_bytes * 8e9 / speed_bps, wire_bytes, psn)


def replay(swctl: str, variant: Variant, folder: Path) -> Outcome:
    inputs = [word for item in variant.inputs.items() for word in ("--in", "=".join(item))]
    lines = [
        [swctl, "replay", variant.config, *variant.options],
        *(inputs[at : at + 4] for at in range(0, len(inputs), 4)),
        ["--out", str(folder)],
    ]
    print("  $", " \\\n        ".join(map(shlex.join, lines)), flush=True)
    words = [word for line in lines for word in line]
    status = subprocess.run(words, stdout=subprocess.DEVNULL, check=False).returncode
    if status != 0:
        sys.exit(status)
    run = Outcome(json.loads((folder / "report.json").read_text()), {})
    for port in variant.exits:
        speed_bps = run.report["ports"][port]["speed_bps"]
        run.exits[port] = list(
            read_deliveries(folder / f"{port}.pcap", speed_bps, run.is_infiniband())
        )
    return run


def show(swctl: str, experiment: Experiment, folder: Path) -> None:
    print(f"\n{experiment.title}\n{'=' * len(experiment.title)}")
    print(textwrap.fill(experiment.story, 80), end="\n\n")
    runs = [
        replay(swctl, variant, folder / name.lower().replace(" ", "-"))
        for name, variant in experiment.variants.items()
    ]
    rows = {"": list(experiment.variants)}
    rows |= {label: [figure(run) for run in runs] for label, figure in experiment.figures.items()}
    print()
    for label, cells in rows.items():
        print(f"  {label:24}" + "".join(cell.rjust(COLUMN_WIDTH) for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("swctl")
    parser.add_argument("folder", type=Path, help="where to leave the captures and reports")
    arguments = parser.parse_args()
    for experiment in EXPERIMENTS:
        show(arguments.swctl, experiment, arguments.folder)
    print(f"\nWireshark opens the captures under {arguments.folder}; replay.md goes on.")


if __name__ == "__main__":
    main()
