"""tools/bench runs, and its own checks hold. No speed is expected of it."""

import json
import os

import pytest
from support import BUILD, ROOT, need, run, unavailable


def bench(*workloads):
    words = [*workloads, "--rounds", 1, "--seconds", 0.2, "--json"]
    done = run(ROOT / "tools/bench", *words, env=os.environ | {"SLUICE_BUILD": str(BUILD)})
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
    result = bench("infiniband")["infiniband"]
    assert list(result["small"]) == ["ethernet", "infiniband"]
    assert list(result["large"]) == ["rte_net_crc", "crc-stock", "copy-and-crc", "infiniband"]
    for size in ("small", "large"):
        assert all(each["mpps"]["median"] > 0 for each in result[size].values())
    full = result["full"]
    # 31 inputs with eight lanes of 32 KiB, less a packet that is on the wire.
    assert full["infiniband"]["queued_packets"] == pytest.approx(31 * 8 * 512, abs=2)
    assert full["infiniband"]["peak_memory_mib"] <= full["ethernet"]["peak_memory_mib"]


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
    result = bench("fabric")["fabric"]
    # 489 packets from each host, nearly all of which cross six links, and an ACK for every 16.
    assert result["packet_hops"] == pytest.approx(1024 * 489 * 6 * 17 / 16, rel=0.04)
    assert list(result["times"]) == ["sluice", "sluice-adaptive"]
    assert all(0 < each["peak_memory_mib"] < 1024 for each in result["times"].values())


@pytest.mark.slow
def test_bench_measures_a_subnet():
    need("opensm"), need("ibroute")
    result = bench("subnet")["subnet"]
    assert (result["hosts"], list(result["times"])) == (2016, ["opensm", "builtin"])
    assert all(each["seconds"]["median"] > 0 for each in result["times"].values())
    assert result["times"]["builtin"]["peak_memory_mib"] < 2048
