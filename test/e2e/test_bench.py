"""tools/bench runs, and its own checks hold. No speed is expected of it."""

import json
import os
import platform

import pytest
from support import BUILD, ROOT, need, need_root, run, unavailable


def bench(*workloads, seconds=0.2):
    words = [*workloads, "--rounds", 1, "--seconds", seconds, "--json"]
    done = run(
        ROOT / "tools/bench", *words, timeout=400, env=os.environ | {"SLUICE_BUILD": str(BUILD)}
    )
    return json.loads(done.stdout)["results"]


def test_bench_measures_forwarding_and_memory():
    need("dpdk-testpmd")
    results = bench("forwarding", "memory")
    forwarding = results["forwarding"]
    rates = [forwarding[name]["mpps"]["median"] for name in ("sluice", "testpmd-io")]
    assert min(rates) > 0
    assert abs(forwarding["sluice"]["ratio"]["median"] - rates[0] / rates[1]) < 0.01
    assert results["memory"]["queued_packets"] == 220_000  # Spectrum-4's descriptors
    assert results["memory"]["peak_memory_mib"] < 1536


def test_bench_measures_infiniband():
    need("time")
    result = bench("infiniband")["infiniband"]
    assert list(result["small"]) == ["ethernet", "infiniband"]
    assert list(result["large"]) == ["rte_net_crc", "crc-stock", "copy-and-crc", "infiniband"]
    for size in ("small", "large"):
        assert all(each["mpps"]["median"] > 0 for each in result[size].values())
    full = result["full"]
    # 31 inputs with eight lanes of 32 KiB, less a packet that is on the wire.
    assert full["infiniband"]["queued_packets"] == pytest.approx(31 * 8 * 512, abs=2)
    assert full["infiniband"]["peak_memory_mib"] <= full["ethernet"]["peak_memory_mib"]


def test_a_programs_peak_memory_leaves_out_that_of_the_benchmark(tmp_path):
    need("time")
    script = f"""
import os, pathlib, sys
sys.path.insert(0, {str(ROOT / "tools")!r})
from benchmarks.common import Setup, timed
ballast = b"x" * (100 << 20)
folder, cpu = pathlib.Path({str(tmp_path)!r}), max(os.sched_getaffinity(0))
print(timed(Setup(folder, folder, cpu, cpu, False, 1, 1, None), "true").peak_mib)
"""
    assert 0 < float(run("/usr/bin/python3", "-c", script).stdout) < 20


def test_bench_measures_the_p4_router():
    need("dpdk-testpmd")
    result = bench("p4")["p4"]
    assert list(result["rates"]) == ["testpmd-io", "no-program", "p4-router"]
    assert all(each["mpps"]["median"] > 0 for each in result["rates"].values())
    assert result["extra_memory_mib"] <= 256


@pytest.mark.slow
def test_bench_measures_other_loads():
    results = bench("congestion", "tables", "protocols")
    congestion = results["congestion"]
    assert list(congestion["rates"]) == ["uncongested", "congested"]
    assert congestion["marked_packets"] > 0.9 * congestion["sent_packets"] > 0
    assert min(congestion["dropped_packets"], congestion["pause_frames"]) > 0
    assert list(results["tables"]) == ["small", "32-ports", "large"]
    assert list(results["protocols"]) == ["ipv4", "ipv6", "bridging"]
    for rates in (congestion["rates"], results["tables"], results["protocols"]):
        assert all(each["mpps"]["median"] > 0 for each in rates.values())


@pytest.mark.slow
def test_bench_measures_every_peer():
    need("dpdk-testpmd"), need("ovs-vsctl"), need_root()
    result = bench("peers")["peers"]
    assert result["left_out"] == {}
    assert list(result["sluice_ratio"]) == ["l3fwd", "rte_sched", "open-vswitch", "ovs-defaults"]
    rates = {name: each["mpps"]["median"] for name, each in result["rates"].items()}
    for name, ratio in result["sluice_ratio"].items():
        assert ratio["median"] == pytest.approx(rates["sluice"] / rates[name], rel=0.05)


@pytest.mark.slow
def test_bench_measures_large_frames_and_timing():
    need("dpdk-testpmd")
    if len(os.sched_getaffinity(0)) < 2:
        unavailable("this needs two CPUs")
    results = bench("sizes", "latency", "shaper")
    assert list(results["sizes"]) == ["1500", "4096"]
    for size, rates in results["sizes"].items():
        gbps, mpps = (rates["sluice"][unit]["median"] for unit in ("gbps", "mpps"))
        assert 0 < gbps == pytest.approx(mpps * int(size) * 8 / 1000, rel=0.02)
    for name in ("testpmd-io", "sluice"):
        p50, p99, p9999 = (each["median"] for each in results["latency"][name].values())
        assert 0 < p50 <= p99 <= p9999
    assert list(results["shaper"]) == ["100M", "10G"]
    assert all(each["error_percent"]["median"] > -100 for each in results["shaper"].values())


@pytest.mark.slow
def test_bench_measures_replay():
    need("tcpdump"), need("time")
    result = bench("replay", seconds=0.05)["replay"]
    assert (result["frames"], list(result["rates"])) == (1_000_000, ["tcpdump", "sluice"])
    assert result["rates"]["sluice"]["peak_memory_mib"] <= result["tenth_peak_memory_mib"] + 2


def need_default_build():
    listed = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    options = {each["name"]: each["value"] for each in listed}
    wanted = {"optimization": "3", "b_sanitize": "none", "b_lto": False, "c_args": []}
    if (
        {name: options[name] for name in wanted} != wanted
        or b"GNU C11 12.2.0" not in (BUILD / "sluice-sim").read_bytes()  # in its debug information
        or platform.machine() != "x86_64"
    ):
        unavailable("the budgets are for the default build, by Debian 12's gcc for x86-64")


@pytest.mark.slow
def test_bench_reads_and_imports_two_sizes():
    result = bench("loading", seconds=0.1)["loading"]
    assert list(result) == ["check", "sonic", "nvue", "hpcc", "htsim", "dot"]
    for own in result.values():
        assert (own["usual"]["items"], own["large"]["items"]) == (1000, 10000)
        assert own["usual"]["peak_memory_mib"] < own["large"]["peak_memory_mib"]


@pytest.mark.slow
def test_no_path_takes_more_instructions_than_its_budget():
    need("valgrind"), need_default_build()
    counts = bench("instructions")["instructions"]
    assert len(counts) == 13
    assert all(each["instructions"] > 50 for each in counts.values())
    over = [
        f"{name} takes {each['instructions']} instructions, and its budget is {each['budget']}"
        for name, each in counts.items()
        if each["over_budget"]
    ]
    assert not over, (
        "\n".join(over) + "\nIf the change is worth that, put the new counts in "
        "tools/benchmarks/budgets.ini. `tools/bench instructions` prints them."
    )


@pytest.mark.slow
def test_bench_measures_telemetry_and_storms():
    results = bench("telemetry", "storm")
    assert list(results["telemetry"]) == ["off", "default", "flows"]
    assert list(results["storm"]) == ["forwarding", "route-miss", "full-buffer"]
    assert all(each["mpps"]["median"] > 0 for rates in results.values() for each in rates.values())


@pytest.mark.slow
def test_bench_measures_workers_and_changes():
    if len(os.sched_getaffinity(0)) < 2:
        unavailable("this needs two CPUs")
    results = bench("workers", "changes", "routes", "soak")
    assert list(results["workers"]) == ["one", "two-separate", "two-crossed"]
    assert all(each["mpps"]["median"] > 0 for each in results["workers"].values())
    assert results["changes"]["returned_packets"] == results["changes"]["sent_packets"] > 1000
    assert results["routes"]["seconds"]["median"] > 0
    assert results["soak"]["changes"] >= 256


@pytest.mark.slow
def test_bench_measures_a_fabric():
    need("time")
    result = bench("fabric")["fabric"]
    # 489 packets from each host, nearly all of which cross six links, and an ACK for every 16.
    assert result["packet_hops"] == pytest.approx(1024 * 489 * 6 * 17 / 16, rel=0.04)
    assert list(result["times"]) == ["sluice", "sluice-adaptive"]
    assert all(0 < each["peak_memory_mib"] < 1024 for each in result["times"].values())


@pytest.mark.slow
def test_bench_measures_a_subnet():
    need("opensm"), need("ibroute"), need("time")
    result = bench("subnet")["subnet"]
    assert (result["hosts"], list(result["times"])) == (2016, ["opensm", "builtin"])
    assert all(each["seconds"]["median"] > 0 for each in result["times"].values())
    assert result["times"]["builtin"]["peak_memory_mib"] < 2048
