"""How fast a replay is beside tcpdump copying the file, how soon it starts, and its memory."""

import array
import json
import os
import shutil
import struct
from pathlib import Path

from benchmarks.common import (
    BUILD,
    FLOWS,
    FRAME_BYTES,
    UPLINK_NAMES,
    BenchError,
    Json,
    Sample,
    Setup,
    check_shared,
    roce_frame,
    spread,
    switch_config,
    timed,
)
from benchmarks.rates import compare, describe_rates

FRAMES = 20_000_000
GAP_NS = 8  # 88 Gb/s
NS_PER_S = 1_000_000_000
FILE_HEADER = struct.pack("<IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65535, 1)
RECORD_BYTES = 16 + FRAME_BYTES


def write_long_capture(path: Path, frames: int) -> None:
    lengths = struct.pack("<IIII", 1, 0, FRAME_BYTES, FRAME_BYTES)
    block = array.array("I", b"".join(lengths + roce_frame(flow, 0) for flow in range(FLOWS)))
    with path.open("wb") as file:
        file.write(FILE_HEADER)
        for first in range(0, frames, FLOWS):
            times_ns = range(first * GAP_NS, (first + FLOWS) * GAP_NS, GAP_NS)
            block[0 :: RECORD_BYTES // 4] = array.array("I", [1 + t // NS_PER_S for t in times_ns])
            block[1 :: RECORD_BYTES // 4] = array.array("I", [t % NS_PER_S for t in times_ns])
            file.write(block.tobytes()[: (frames - first) * RECORD_BYTES])
        file.flush()
        os.fsync(file.fileno())  # or the first run would wait for it


def run_tcpdump(setup: Setup, capture: Path, frames: int) -> Sample:
    copy = setup.folder / "copy.pcap"
    stays_root = ["-Z", "root"] if os.geteuid() == 0 else []
    words = ["--nano", *stays_root, "-r", str(capture), "-w", str(copy)]
    run = timed(setup, "tcpdump", *words)
    if copy.stat().st_size != capture.stat().st_size:
        raise BenchError("tcpdump did not copy the whole file")
    copy.unlink()
    return Sample(frames / run.seconds / 1e6, run.peak_mib)


def run_replay(setup: Setup, capture: Path, frames: int) -> Sample:
    config, out = setup.folder / "replay.ini", setup.folder / "out"
    config.write_text(switch_config(setup, "roce-lossless", "400G"))
    words = ["replay", str(config), "--in", f"in0={capture}", "--out", str(out), "--json"]
    run = timed(setup, str(BUILD / "swctl"), *words)
    report = json.loads(run.output)
    written = [
        ((out / f"{name}.pcap").stat().st_size - len(FILE_HEADER)) // RECORD_BYTES
        for name in UPLINK_NAMES
    ]
    if report["drops"] or sum(written) != frames:
        raise BenchError(f"{sum(written)} of {frames} frames were written: {report['drops']}")
    if frames > 1:
        check_shared(written)
    shutil.rmtree(out)
    return Sample(frames / run.seconds / 1e6, run.peak_mib)


def measure_replay(setup: Setup) -> Json:
    frames = max(round(FRAMES * setup.seconds), 10 * FLOWS)
    if shutil.disk_usage(setup.folder).free < 2.1 * frames * RECORD_BYTES:
        raise BenchError(f"replay needs {2.1 * frames * RECORD_BYTES / 1e9:.1f} GB in TMPDIR", 3)
    capture = setup.folder / "long.pcap"
    write_long_capture(capture, 1)
    starts_s = [1e-6 / run_replay(setup, capture, 1).mpps for _ in range(setup.rounds)]
    write_long_capture(capture, frames // 10)
    tenth_mib = run_replay(setup, capture, frames // 10).peak_mib
    write_long_capture(capture, frames)
    rates = compare(
        setup,
        {
            "tcpdump": lambda setup: run_tcpdump(setup, capture, frames),
            "sluice": lambda setup: run_replay(setup, capture, frames),
        },
    )
    capture.unlink()
    return {
        "frames": frames,
        "rates": rates,
        "start_up_seconds": spread(starts_s),
        "tenth_peak_memory_mib": round(tenth_mib),
    }


def describe_replay(result: Json) -> str:
    title = f"Replay of {result['frames']} frames, beside a copy of the file; the target is 0.5"
    start = "{median:.3f} s ({min:.3f} to {max:.3f})".format(**result["start_up_seconds"])
    return (
        f"{describe_rates(title, result['rates'])}\n"
        f"A tenth of them take {result['tenth_peak_memory_mib']} MiB; the target is the same\n"
        f"One frame takes {start}; the target is under 0.4"
    )
