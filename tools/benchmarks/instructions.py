"""Instructions for each packet, as callgrind counts them: the same on a busy machine."""

import configparser
import json
import os
import re
import shutil
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import infiniband
from benchmarks.common import (
    BUILD,
    FLOWS,
    ROOT,
    BenchError,
    Json,
    Setup,
    common_config,
    lane_config,
    roce_frame,
    switch_config,
    write_frames,
)
from benchmarks.loads import bridge_config, bridged_frame, ipv6_config, ipv6_frame
from benchmarks.p4 import program_config

BUDGETS = Path(__file__).with_name("budgets.ini")
SLACK = 0.03
LOOPS = (1, 3)
CONGESTED_FRAMES = 1024  # few, since the record of each drop takes long to write
LINK_TYPE_INFINIBAND = 247
SIM, FEEDER = BUILD / "sluice-sim", BUILD / "tools/benchmarks/burst-feeder"
ROUND_NS = 5000  # for the feeder's 128 frames, about as on a live worker

# The quotas fill, and the first pause is sent, within the shorter run.
SMALL_BUFFER = """
[switch]
latency = 0
descriptors = 300
[queue 3]
ecn_min = 1KB
ecn_max = 2KB
[priority-group in0 3]
headroom = 10KB
"""
# The same for bursts, with queues that are too long to count as cached.
LIVE_BUFFER = """
[switch]
descriptors = 3000
[queue 3]
ecn_min = 1KB
ecn_max = 2KB
[priority-group in0 3]
headroom = 40KB
"""
FABRIC = """
[fabric]
topology = fat-tree
pods = 4
leaves = 2
spines = 2
cores = 4
hosts_per_leaf = 2
speed = 100G
cable = 200m
balance = hash
congestion = none
[job permutation]
pattern = permutation
"""

# Instructions by part, and the report.
Counted = tuple[Counter[str], Json]


def read_profile(path: Path, counted: Path) -> Counter[str]:
    """Sluice's own instructions. Those of libraries vary with the processor and with updates."""
    parts: Counter[str] = Counter()
    program, file, part, is_call = "", "", "", False
    for line in path.read_text().splitlines():
        if line.startswith("ob="):
            program = line
        elif line.startswith("fl="):
            file = line
        elif line.startswith("fn="):
            is_switch = re.search(r"\.\./(pipeline|p4)/", file) or file.startswith(
                (f"fl={ROOT}/pipeline/", f"fl={ROOT}/p4/")
            )
            part = "switch" if is_switch else "driver"
        elif line[:1].isdigit() and not is_call and program.endswith(f"/{counted.name}"):
            parts[part] += int(line.split()[1])
        is_call = line.startswith("calls=")  # the next line is what the callee cost
    return parts


def count(folder: Path, program: Path, *words: str) -> Counted:
    profile = folder / "callgrind.out"
    options = f"--callgrind-out-file={profile}", "--compress-strings=no", "--compress-pos=no"
    command = ["valgrind", "--tool=callgrind", *options, str(program), *words]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise BenchError(f"{' '.join(command)} failed:\n{done.stderr[-2000:]}", 3)
    parts = read_profile(profile, program)
    if not parts["switch"] or not parts["driver"]:
        raise BenchError(f"{BUILD} was built without debug information", 3)
    return parts, json.loads(done.stdout)


def for_each(short: Counted, long: Counted, more: int) -> Counter[str]:
    """The difference leaves out starting and ending."""
    return Counter({part: round((long[0][part] - short[0][part]) / more) for part in long[0]})


def check_path(name: str, short: Json, long: Json) -> None:
    received, sent, dropped = (
        long["packets"][key] - short["packets"][key] for key in ("received", "sent", "dropped")
    )
    if name.endswith("congested"):
        marked = sum(port["ecn_marked"] for port in long["ports"].values())
        is_valid = (
            0.1 * received < dropped < 0.3 * received
            and marked > 0.9 * long["packets"]["sent"]
            and short["ports"]["in0"]["pfc_sent"]
        )
    else:
        is_valid = not dropped and sent >= (LOOPS[1] - LOOPS[0]) * FLOWS
    if not is_valid:
        raise BenchError(f"{name} took another path than was meant: {long['packets']}")


def count_path(setup: Setup, name: str, config: str, frames: list[bytes]) -> Counter[str]:
    folder = setup.folder / f"count-{name}"
    switch, capture = folder / "switch.ini", folder / "in.pcap"
    folder.mkdir()
    switch.write_text(config)
    is_infiniband, runs = name.endswith("infiniband"), []
    for loops in LOOPS:
        write_frames(capture, loops * frames, LINK_TYPE_INFINIBAND if is_infiniband else 1)
        if name.startswith("live-"):
            runs.append(count(folder, FEEDER, str(switch), str(capture), str(ROUND_NS)))
            continue
        words = ["replay", str(switch), "--in", f"in0={capture}", "--out", f"{folder}/out{loops}"]
        if not is_infiniband:  # bursts are then as long as a live switch's
            words += ["--flow-control", "ignore"]
        runs.append(count(folder, SIM, *words, "--json"))
    check_path(name, runs[0][1], runs[1][1])
    return for_each(runs[0], runs[1], (LOOPS[1] - LOOPS[0]) * len(frames))


def count_fabric(setup: Setup) -> Counter[str]:
    path, runs = setup.folder / "count-fabric.ini", []
    for size in ("200KB", "600KB"):
        path.write_text(f"{FABRIC}size = {size}\n")
        runs.append(count(setup.folder, SIM, "fabric", "run", str(path), "--json"))
        if runs[-1][1]["drops"]:
            raise BenchError(f"the fabric dropped packets: {runs[-1][1]['drops']}")
    return for_each(runs[0], runs[1], runs[1][1]["packet_hops"] - runs[0][1]["packet_hops"])


def paths(setup: Setup) -> dict[str, tuple[str, list[bytes]]]:
    flows = range(FLOWS)
    roce = [roce_frame(flow, 0) for flow in flows]
    ports = lane_config(0, setup.capture, (setup.cpu, setup.cpu))
    replays = {
        "ipv4": (switch_config(setup, "roce-lossless", "400G"), roce),
        "congested": (
            switch_config(setup, "roce-lossless", "80G") + SMALL_BUFFER,
            roce[:CONGESTED_FRAMES],
        ),
        "ipv6": (ipv6_config(setup), [ipv6_frame(flow) for flow in flows]),
        "bridging": (bridge_config(setup), [bridged_frame(flow) for flow in flows]),
        "infiniband": (
            infiniband.switch_config(setup, setup.capture, "speed = 400G\n"),
            [infiniband.packet(flow, infiniband.SMALL_BYTES) for flow in flows],
        ),
        "p4": (
            common_config(setup, "roce-lossless", [setup.cpu]) + ports + program_config(setup),
            roce,
        ),
    }
    live = {f"live-{name}": replays[name] for name in ("ipv4", "ipv6", "bridging")}
    live["live-congested"] = (
        switch_config(setup, "roce-lossless", "3.6G") + LIVE_BUFFER,
        4 * roce,
    )
    live["live-infiniband"] = (
        infiniband.switch_config(setup, setup.capture, "speed = 400G\nflow_control = off\n"),
        replays["infiniband"][1],
    )
    return replays | live


def measure_instructions(setup: Setup) -> Json:
    if not shutil.which("valgrind"):
        raise BenchError("valgrind is not installed; `tools/setup bench` installs it", 3)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        fabric = pool.submit(count_fabric, setup)
        jobs = {
            name: pool.submit(count_path, setup, name, *inputs)
            for name, inputs in paths(setup).items()
        }
    parts = {name: job.result() for name, job in jobs.items()}
    counts = {name: each["switch"] for name, each in parts.items()}
    counts |= {"replay": parts["ipv4"]["driver"], "fabric-hop": fabric.result().total()}
    budgets = configparser.ConfigParser()
    budgets.read_string(BUDGETS.read_text())
    return {
        name: {
            "instructions": each,
            "budget": (budget := budgets["instructions"].getint(name, 0)),
            "over_budget": each > budget * (1 + SLACK),
        }
        for name, each in counts.items()
    }


def describe_instructions(result: Json) -> str:
    lines = [f"Instructions for each packet; {SLACK:.0%} more than the budget is over it"]
    lines.append(f"{'PATH':16}{'COUNT':>6}{'BUDGET':>8}")
    return "\n".join(
        lines
        + [
            f"{name:16}{own['instructions']:6}{own['budget']:8}{'  over' * own['over_budget']}"
            for name, own in result.items()
        ]
    )
