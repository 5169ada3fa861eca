"""How long a frame takes through the switch, and how truly a port keeps its speed."""

import json
import os
import subprocess
import sys
import time

from benchmarks.common import (
    BUILD,
    ROUTES,
    WARM_UP_S,
    BenchError,
    Json,
    Setup,
    Switch,
    check_no_drops,
    common_config,
    roce_frame,
    route_of,
    running_switch,
    spread,
)
from benchmarks.rates import testpmd_forwarding

PROBE_FRAMES_PER_S = 200_000
PROBE_WARM_UP_S = 0.05
PERCENTILES = {"p50_us": "P50", "p99_us": "P99", "p9999_us": "P99.99"}
WIRE_EXTRA_BYTES = 24  # preamble, FCS and the gap
SHAPED = {"100M": (10**8, 64), "10G": (10**10, 1500)}  # bits a second, and the frames' bytes


def memif_devices(setup: Setup, role: str) -> list[str]:
    return [
        f"--vdev=net_memif{n},role={role},socket={setup.folder}/probe{n},socket-abstract=no"
        for n in range(2)
    ]


def probe(setup: Setup) -> Json:
    """It fails unless every frame comes back."""
    frame = setup.folder / "frame.bin"
    frame.write_bytes(roce_frame(0, 0))
    counts = [max(1, round(s * PROBE_FRAMES_PER_S)) for s in (PROBE_WARM_UP_S, setup.seconds)]
    command = [
        *(str(BUILD / "tools/benchmarks/latency-probe"), f"--lcores=0@{setup.other_cpu}"),
        *("--no-pci", "--no-telemetry", "--no-huge", "-m128", "--no-shconf"),
        *memif_devices(setup, "client"),
        *("--", str(frame), *map(str, counts), str(PROBE_FRAMES_PER_S)),
    ]
    env = os.environ | {"RUNTIME_DIRECTORY": str(setup.folder)}
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=env)
    except OSError as error:
        raise BenchError(f"cannot run {command[0]}: {error.strerror}", 3) from error
    if done.returncode:
        raise BenchError(f"latency-probe failed: {done.stderr.strip()[-1000:]}")
    percentiles: Json = json.loads(done.stdout.splitlines()[-1])
    return percentiles


def two_port_config(setup: Setup, qos: str, keys: tuple[str, str]) -> str:
    return (
        common_config(setup, qos, [setup.cpu])
        + "".join(f"[port p{n}]\naddress = 10.0.{n}.1/24\n{keys[n]}\n" for n in range(2))
        + "[neighbor 10.0.1.2]\nmac = 02:00:00:00:01:02\n"
        + "".join(f"[route {route_of(n)}.0/24]\nvia = 10.0.1.2\n" for n in range(ROUTES))
    )


def probe_sluice(setup: Setup) -> Json:
    ends = [f"speed = 100G\ndevice = memif:{setup.folder}/probe{n}" for n in range(2)]
    config = two_port_config(setup, "roce-lossless", (ends[0], ends[1]))
    with running_switch(
        setup, config + "[switch]\nlatency = 0\n[dataplane]\nidle = poll\n"
    ) as switch:
        percentiles = probe(setup)
        check_no_drops(switch)
        return percentiles


def probe_testpmd(setup: Setup) -> Json:
    with testpmd_forwarding(setup, memif_devices(setup, "server"), "--disable-link-check"):
        return probe(setup)


def measure_latency(setup: Setup) -> Json:
    if setup.other_cpu == setup.cpu:
        raise BenchError("the workload 'latency' needs two CPUs", 3)
    runs: dict[str, list[Json]] = {"testpmd-io": [], "sluice": []}
    for number in range(1, setup.rounds + 1):
        for name, run in (("testpmd-io", probe_testpmd), ("sluice", probe_sluice)):
            runs[name].append(run(setup))
            print(f"round {number}: {name} {runs[name][-1]['p50_us']} us", file=sys.stderr)
    runs["added"] = [
        {key: ours[key] - theirs[key] for key in PERCENTILES}
        for ours, theirs in zip(runs["sluice"], runs["testpmd-io"], strict=True)
    ]
    return {
        name: {key: spread([run[key] for run in own]) for key in PERCENTILES}
        for name, own in runs.items()
    }


def describe_latency(result: Json) -> str:
    rows = [["PROGRAM", *PERCENTILES.values()]] + [
        [name, *("{median:.2f} ({min:.2f} to {max:.2f})".format(**own[key]) for key in PERCENTILES)]
        for name, own in result.items()
    ]
    title = f"Microseconds there and back, by memif, at {PROBE_FRAMES_PER_S} frames a second"
    return "\n".join([title] + ["{:<12}{:<27} {:<29} {}".format(*row) for row in rows])


def wire_bits_and_when(switch: Switch) -> tuple[int, float, float]:
    """Of several readings the quickest, and by how much its time may be wrong."""
    readings = []
    for _ in range(5):
        before_s = time.monotonic()
        port = switch.port("p1")
        doubt_s = (time.monotonic() - before_s) / 2
        bits = 8 * (port["tx_bytes"] + WIRE_EXTRA_BYTES * port["tx_packets"])
        readings.append((bits, before_s + doubt_s, doubt_s))
    return min(readings, key=lambda reading: reading[2])


def shaper_error(setup: Setup, speed_bps: int, frame_bytes: int) -> tuple[float, float, bool]:
    """In percent; the doubt; and whether the CPU kept up with the input, which is the faster."""
    source = f"flows:dst={route_of(0)}.0/14,count={ROUTES},frame={frame_bytes}"
    keys = (
        f"device = {source}\nspeed = {speed_bps * 5 // 4000}K",
        f"device = null:\nspeed = {speed_bps // 1000}K",
    )
    with running_switch(setup, two_port_config(setup, "none", keys)) as switch:
        time.sleep(WARM_UP_S)
        first, start_s, first_doubt_s = wire_bits_and_when(switch)
        time.sleep(setup.seconds)
        last, end_s, last_doubt_s = wire_bits_and_when(switch)
        kept_up = switch.json("status")["packets"]["queued"] > 0
    seconds = end_s - start_s
    error = (last - first) / seconds / speed_bps - 1
    return 100 * error, 100 * (first_doubt_s + last_doubt_s) / seconds, kept_up


def measure_shaper(setup: Setup) -> Json:
    result = {}
    for name, (speed_bps, frame_bytes) in SHAPED.items():
        runs = [shaper_error(setup, speed_bps, frame_bytes) for _ in range(setup.rounds)]
        result[name] = {
            "frame_bytes": frame_bytes,
            "error_percent": spread([error for error, _, _ in runs]),
            "doubt_percent": round(max(doubt for _, doubt, _ in runs), 3),
            "dry_runs": sum(not kept_up for _, _, kept_up in runs),
        }
    return result


def describe_shaper(result: Json) -> str:
    lines = ["How far a full port's rate is from its speed, by Linux's clock"]
    for name, own in result.items():
        error = "{median:+.3f}% ({min:+.3f} to {max:+.3f})".format(**own["error_percent"])
        lines.append(
            f"{name}, {own['frame_bytes']}-byte frames: {error}; "
            f"reading the counters may err by {own['doubt_percent']}%"
        )
        if own["dry_runs"]:
            lines.append(f"  The queue ran dry in {own['dry_runs']} runs: the CPU was the limit")
    return "\n".join(lines)
