"""How long a fabric of 1,024 hosts takes to simulate, beside htsim."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.common import BUILD, ROOT, BenchError, Json, Setup, spread

PERMUTATION = ROOT / "conf/fabric/permutation-1024.ini"
HOSTS = 1024
FLOW_BYTES = 2_000_000
HTSIM_END_US = 5000  # well after its last flow


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    output: str


def timed(setup: Setup, command: list[str]) -> Run:
    """From its start to its exit, on one CPU, with its output going to a file."""
    path = setup.folder / "output.txt"
    with path.open("wb") as output:
        start_s = time.monotonic()
        try:
            process = subprocess.Popen(
                ["taskset", "--cpu-list", str(setup.cpu), *command],
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=setup.folder,
            )
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error}", 3) from error
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - start_s
    process.returncode = os.waitstatus_to_exitcode(status)
    text = path.read_text(errors="replace")
    if process.returncode:
        raise BenchError(f"{command[0]} ended with status {process.returncode}:\n{text[-2000:]}")
    return Run(seconds, usage.ru_maxrss / 1024, text)


def run_sluice(setup: Setup, *options: str) -> Run:
    run = timed(
        setup, [str(BUILD / "swctl"), "fabric", "run", str(PERMUTATION), "--json", *options]
    )
    report = json.loads(run.output)
    delivered = [flow["bytes"] for flow in report["jobs"]["permutation"]["flows"]]
    if report["drops"] or delivered != HOSTS * [FLOW_BYTES]:
        raise BenchError(f"not every byte was delivered, or some were dropped: {report['drops']}")
    return run


def write_matrix(path: Path, flows: list[Json]) -> None:
    lines = [f"Nodes {HOSTS}", f"Connections {len(flows)}"] + [
        f"{flow['src']}->{flow['dst']} id {number} start 0 size {flow['bytes']}"
        for number, flow in enumerate(flows, 1)
    ]
    path.write_text("\n".join(lines) + "\n")


def run_htsim(setup: Setup, matrix: Path) -> Run:
    options = f"-nodes {HOSTS} -tiers 3 -linkspeed 100000 -mtu 4096 -hop_latency 1"
    options += f" -strat ecmp_host -paths 1 -q 1000 -end {HTSIM_END_US}"
    run = timed(setup, [str(setup.htsim), "-tm", str(matrix), *options.split()])
    finished = set(re.findall(r"^Flow (\S+) \d+ finished at", run.output, re.M))
    if len(finished) != HOSTS:
        raise BenchError(f"htsim finished {len(finished)} of {HOSTS} flows; is it htsim_roce?")
    return run


def measure_fabric(setup: Setup) -> Json:
    report = json.loads(run_sluice(setup).output)
    matrix = setup.folder / "permutation.cm"
    write_matrix(matrix, report["jobs"]["permutation"]["flows"])

    contenders: dict[str, Callable[[], Run]] = {}
    if setup.htsim:
        contenders["htsim-roce"] = lambda: run_htsim(setup, matrix)
    contenders["sluice"] = lambda: run_sluice(setup)
    contenders["sluice-adaptive"] = lambda: run_sluice(
        setup, "--set", "fabric balance=adaptive congestion=rtt-ecn"
    )
    runs: dict[str, list[Run]] = {name: [] for name in contenders}
    for number in range(1, setup.rounds + 1):
        for name, contender in contenders.items():
            runs[name].append(contender())
            print(f"round {number}: {name} {runs[name][-1].seconds:.2f} s", file=sys.stderr)
    return {"packet_hops": report["packet_hops"], "times": compare_times(runs)}


def compare_times(runs: dict[str, list[Run]]) -> Json:
    """Ratios are to the first program, in the same round."""
    yardstick = next(iter(runs.values()))
    return {
        name: {
            "seconds": spread([run.seconds for run in each]),
            "ratio": spread(
                [run.seconds / peer.seconds for run, peer in zip(each, yardstick, strict=True)]
            ),
            "peak_memory_mib": round(max(run.peak_mib for run in each)),
        }
        for name, each in runs.items()
    }


def with_range(figures: Json) -> str:
    return "{median:.2f} ({min:.2f} to {max:.2f})".format(**figures)


def describe_times(times: Json) -> list[str]:
    return [f"{'PROGRAM':18}{'SECONDS':24}{'RATIO':22}PEAK MEMORY"] + [
        f"{name:18}{with_range(each['seconds']):24}{with_range(each['ratio']):22}"
        f"{each['peak_memory_mib']} MiB"
        for name, each in times.items()
    ]


def describe_fabric(result: Json) -> str:
    lines = [f"A 2 MB permutation of {HOSTS} hosts, {result['packet_hops']} hops in Sluice"]
    lines += describe_times(result["times"])
    if "htsim-roce" not in result["times"]:
        lines.append("--htsim PATH measures htsim beside it")
    return "\n".join(lines)
