"""How long a fabric of 1,024 hosts takes to simulate, beside htsim and far larger ones."""

import configparser
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import BUILD, ROOT, BenchError, Json, Run, Setup, spread, timed

PERMUTATION = ROOT / "conf/fabric/permutation-1024.ini"
LARGE_PERMUTATION = ROOT / "conf/fabric/permutation-16384.ini"
PLANES = ROOT / "conf/fabric/planes-128000.ini"
HOSTS = 1024
FLOW_BYTES = 2_000_000
SHORT_FLOW_BYTES = 64_000
PAYLOAD_BYTES = 4096
HTSIM_END_US = 5000  # well after its last flow


def run_permutation(setup: Setup, path: Path, flow_bytes: int, *options: str) -> tuple[Run, Json]:
    run = timed(setup, str(BUILD / "swctl"), "fabric", "run", str(path), "--json", *options)
    report = json.loads(run.output)
    delivered = [flow["bytes"] for flow in report["jobs"]["permutation"]["flows"]]
    if report["drops"] or delivered != len(report["hosts"]) * [flow_bytes]:
        raise BenchError(f"not every byte was delivered, or some were dropped: {report['drops']}")
    return run, report


def run_sluice(setup: Setup, *options: str) -> Run:
    return run_permutation(setup, PERMUTATION, FLOW_BYTES, *options)[0]


def write_matrix(path: Path, flows: list[Json]) -> None:
    lines = [f"Nodes {HOSTS}", f"Connections {len(flows)}"] + [
        f"{flow['src']}->{flow['dst']} id {number} start 0 size {flow['bytes']}"
        for number, flow in enumerate(flows, 1)
    ]
    path.write_text("\n".join(lines) + "\n")


def run_htsim(setup: Setup, matrix: Path) -> Run:
    options = f"-nodes {HOSTS} -tiers 3 -linkspeed 100000 -mtu 4096 -hop_latency 1"
    options += f" -strat ecmp_host -paths 1 -q 1000 -end {HTSIM_END_US}"
    run = timed(setup, str(setup.htsim), "-tm", str(matrix), *options.split())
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


def count_data_hops(path: Path, flows: list[Json]) -> int:
    """In a fat tree, a packet crosses two links within a leaf, four within a pod, or else six."""
    spec = configparser.ConfigParser()
    spec.read(path)
    leaf_hosts = spec.getint("fabric", "hosts_per_leaf")
    pod_hosts = leaf_hosts * spec.getint("fabric", "leaves")
    hops = 0
    for flow in flows:
        tiers = sum(
            flow["src"] // size != flow["dst"] // size for size in (1, leaf_hosts, pod_hosts)
        )
        hops += 2 * tiers * -(-flow["bytes"] // PAYLOAD_BYTES)
    return hops


def measure_large_fabric(setup: Setup) -> Json:
    rates: dict[str, list[float]] = {}
    peaks_mib: dict[str, float] = {}
    for number in range(1, setup.rounds + 1):
        for path in (PERMUTATION, LARGE_PERMUTATION):
            run, report = run_permutation(setup, path, FLOW_BYTES)
            hops = count_data_hops(path, report["jobs"]["permutation"]["flows"])
            rates.setdefault(path.stem, []).append(hops / run.seconds / 1e6)
            peaks_mib[path.stem] = max(peaks_mib.get(path.stem, 0), run.peak_mib)
            print(f"round {number}: {path.stem} {run.seconds:.2f} s", file=sys.stderr)
    return {
        name: {
            "million_data_hops_per_s": spread(each),
            "ratio": spread(
                [rate / small for rate, small in zip(each, rates[PERMUTATION.stem], strict=True)]
            ),
            "peak_memory_mib": round(peaks_mib[name]),
        }
        for name, each in rates.items()
    }


def describe_large_fabric(result: Json) -> str:
    return "\n".join(
        [f"{'FABRIC':20}{'M DATA HOPS/S':24}{'RATIO':22}PEAK MEMORY"]
        + [
            f"{name:20}{with_range(each['million_data_hops_per_s']):24}"
            f"{with_range(each['ratio']):22}{each['peak_memory_mib']} MiB"
            for name, each in result.items()
        ]
    )


def measure_planes(setup: Setup) -> Json:
    run, report = run_permutation(setup, PLANES, SHORT_FLOW_BYTES)
    return {
        "hosts": len(report["hosts"]),
        "packet_hops": report["packet_hops"],
        "seconds": round(run.seconds, 1),
        "peak_memory_mib": round(run.peak_mib),
    }


def describe_planes(result: Json) -> str:
    return (
        "A short permutation of {hosts} hosts in four planes: {packet_hops} hops in {seconds} s "
        "and {peak_memory_mib} MiB"
    ).format(**result)
