"""Histograms, flows, thresholds and the watchdog, from their keys to the report and to `show`."""

import pytest
import replaying_infiniband as ib
from frames import Record, write_pcap
from replaying import (
    LATENCY_NS,
    ROCE_OVERHEAD_BYTES,
    WIRE_OVERHEAD_BYTES,
    frame_to,
    pfc_frame,
    replay,
    router,
    stream,
)
from support import ROOT, need_root, swctl, swctl_json

PAYLOAD_BYTES = 920
FRAME_NS = PAYLOAD_BYTES + ROCE_OVERHEAD_BYTES + WIRE_OVERHEAD_BYTES  # at 8G


def test_latency_is_that_of_a_queue_which_fills_at_twice_its_rate(tmp_path):
    """Each frame comes 1002 ns after the last and leaves 2004 ns after it."""
    late_ns = LATENCY_NS + 90 * FRAME_NS - 1
    more = f"[queue 0]\nlatency_threshold = {late_ns}ns\ncongestion_threshold = 20KB"
    results = replay(
        tmp_path, router("8G", "4G", more=more), {"swp1": stream(1, 2, 100, PAYLOAD_BYTES)}
    )
    latency = results.report["latency"]["swp2"]["0"]
    assert (latency["packets"], latency["max_ns"]) == (100, LATENCY_NS + 99 * FRAME_NS)
    assert latency["mean_ns"] == LATENCY_NS + 49.5 * FRAME_NS
    assert 1 <= latency["p50_ns"] / (LATENCY_NS + 49 * FRAME_NS) <= 1.032
    (buckets,) = results.report["histograms"]
    assert sum(count for _, count in buckets["latency_ns"]) == 100
    queue = results.ports["swp2"]["queues"][0]
    assert (queue["late_packets"], queue["congestion_events"]) == (10, 1)
    assert results.report["notices"]["latency_threshold"] == 10
    assert "flows" not in results.report


def test_flows_that_do_not_fit_are_counted(tmp_path):
    frames = [frame_to(1, 2, psn, source_port=port) for psn, port in enumerate([1, 2, 2, 3, 3, 3])]
    config = router("8G", "8G", more="[telemetry]\nflows = 2\nhistograms = off")
    report = replay(tmp_path, config, {"swp1": frames}).report
    assert [(flow["source_port"], flow["path"]) for flow in report["flows"]] == [
        (2, {"swp2": 2}),
        (1, {"swp2": 1}),
    ]
    assert report["unrecorded_flow_packets"] == 3
    assert "latency" not in report


def test_infiniband_has_the_same_by_lane_and_lid(tmp_path):
    config = ib.switch(
        "SDR", "SDR", more="[telemetry]\nflows = 8\n[vl 0]\nlatency_threshold = 99ns"
    )
    report = ib.replay(tmp_path, config, {"ib1": ib.stream(1, 2, 5, gap_ns=5000)}).report
    assert report["latency"]["ib2"]["0"]["max_ns"] == ib.LATENCY_NS
    assert report["ports"]["ib2"]["vls"][0]["late_packets"] == 5
    (flow,) = report["flows"]
    assert (flow["source"], flow["destination"], flow["path"]) == (1, 2, {"ib2": 5})


@pytest.mark.parametrize(("action", "dropped"), [("drop", 10), ("forward", 0), ("alert", 0)])
def test_the_example_watchdog_ends_a_storm(tmp_path, action, dropped):
    """65,535 quanta at 25G are 1.3 ms, so a pause each millisecond holds the queue for 300 ms."""
    storm = [Record(ms * 10**6, pfc_frame(2, 3, 0xFFFF)) for ms in range(300)]
    data = stream(1, 2, 10, dscp=26, start_ns=10**6) + stream(1, 2, 1, dscp=26, start_ns=10**9)
    config = (ROOT / "conf" / "watchdog.ini").read_text()
    results = replay(
        tmp_path, config, {"swp1": data, "swp2": storm}, "--set", f"watchdog action={action}"
    )
    queue = results.ports["swp2"]["queues"][3]
    assert (queue["storms"], queue["storms_ended"], queue["watchdog_dropped"]) == (1, 1, dropped)
    first_ms = results.data("swp2")[0].time_ns // 10**6
    assert first_ms == {"drop": 1000, "forward": 201, "alert": 300}[action]


def test_a_live_switch_shows_each_view(tmp_path):
    need_root()
    write_pcap(tmp_path / "in.pcap", [Record(0, frame_to(1, 2, dscp=26))])
    devices = "[port swp1]\ndevice = pcap-loop:in.pcap\n[port swp2]\ndevice = null:"
    devices += "\n[port swp3]\nspeed = 1G\ndevice = memif:m"  # which has a host delay
    (tmp_path / "live.ini").write_text(
        router("1M", "1G", switch="qos = roce-lossless", more=devices)
    )
    at = ("--socket", tmp_path / "s")
    swctl(*at, "up", tmp_path / "live.ini")
    try:
        assert "flows=" in swctl(*at, "show", "flows").stdout
        for setting in (
            "telemetry flows=8",
            "watchdog",
            "acl a 10 protocol=roce action=permit",
            "port swp1 ingress_acl=a",
        ):
            swctl(*at, "set", setting)
        assert any(
            swctl_json(*at, "show", "acl")["acls"]["a"]["rules"]["10"]["packets"] > 1
            for _ in range(200)
        )
        wanted = {
            "latency": "P99.99",
            "histograms": "swp2 queue 3",
            "flows": "10.0.2.2:4791",
            "watchdog": "200 ms",
            "acl": "protocol=roce",
        }
        for view, part in wanted.items():
            text = swctl(*at, "show", view).stdout
            assert part in text
            assert max(map(len, text.splitlines())) <= 100
        sums = swctl_json(*at, "headroom")["headroom"]
        groups = swctl_json(*at, "show", "buffer")["ports"]["swp3"]["priority_groups"]
        assert sums[2]["host_bytes"] > 0
        assert [group["headroom_bytes"] for group in sums[2]["groups"]] == [
            group["headroom_bytes"] for group in groups if group["headroom_bytes"]
        ]
        swctl(*at, "diff", status=1)
        swctl(*at, "save", tmp_path / "saved.ini")
        swctl(*at, "diff", tmp_path / "saved.ini")
    finally:
        swctl(*at, "down")
