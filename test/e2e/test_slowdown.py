"""A slowed switch is its design, with every time multiplied."""

import re
import sys

import pytest
from frames import Record, ethernet
from generate import host_mac
from replaying import replay, router, stream
from support import ROOT, SWCTL, need_root, run, swctl, swctl_json

SLOWDOWN = 1000
SLOWED = ("--set", f"switch slowdown={SLOWDOWN}")
TIMES = ("pausing_ns", "paused_ns")


def stretched(inputs):
    return {
        port: [record._replace(time_ns=record.time_ns * SLOWDOWN) for record in records]
        for port, records in inputs.items()
    }


def timeless(value):
    """A report without what a slowdown should change."""
    if isinstance(value, dict):
        scaled = ("slowdown", "speed_bps", "_ns")
        return {key: timeless(item) for key, item in value.items() if not key.endswith(scaled)}
    return [timeless(item) for item in value] if isinstance(value, list) else value


def replay_both(folder, config, inputs):
    """Returns the design's run, having checked the slowed one against it."""
    design = replay(folder, config, inputs)
    slowed = replay(folder, config, stretched(inputs), *SLOWED)
    assert timeless(slowed.report) == timeless(design.report)
    assert slowed.report["duration_ns"] // SLOWDOWN == design.report["duration_ns"]
    for name, queues in design.report["latency"].items():
        for queue, latency in queues.items():
            longest_ns = slowed.report["latency"][name][queue]["max_ns"]
            assert longest_ns == pytest.approx(latency["max_ns"] * SLOWDOWN)
    for name, port in design.ports.items():
        twin = slowed.ports[name]
        assert twin["speed_bps"] * SLOWDOWN == twin["design_speed_bps"] == port["speed_bps"]
        # The design's times have lost their fractions of a nanosecond.
        assert [r._replace(time_ns=r.time_ns // SLOWDOWN) for r in slowed.sent(name)] == (
            design.sent(name)
        )
        for ours, theirs in zip(port["priorities"], twin["priorities"], strict=True):
            assert [theirs[key] // SLOWDOWN for key in TIMES] == [ours[key] for key in TIMES]
    return design


@pytest.mark.parametrize("qos", ["roce-lossless", "roce-lossy"])
def test_an_incast_has_the_same_peaks_marks_pauses_and_drops(tmp_path, qos):
    config = router(
        *["100G", "400G", "100G", "100G"],
        switch=f"qos = {qos}\nbuffer = 2MiB",
        more="[port swp1]\ncable = 100m",
    )
    inputs = {f"swp{n}": stream(n, 4, 400, 4096, start_ns=7 * n, dscp=26, ecn=2) for n in (1, 2, 3)}
    design = replay_both(tmp_path, config, inputs)
    assert design.ports["swp4"]["ecn_marked"] > 0
    assert bool(design.drops) == (qos == "roce-lossy") != bool(design.ports["swp1"]["pfc_sent"])


def test_flowlets_end_after_the_same_gaps(tmp_path):
    route = "[route 10.9.0.0/16]\nvia = 10.0.2.2, 10.0.3.2\nbalance = flowlet\neligible = all"
    config = router(*["100G"] * 3, switch="flowlet_gap = 10us", more=route)
    for gap_ns, paths in ((9000, 1), (11000, 2)):
        design = replay_both(tmp_path, config, {"swp1": stream(1, "10.9.0.1", 40, gap_ns=gap_ns)})
        assert sum(bool(design.sent(port)) for port in ("swp2", "swp3")) == paths


def test_addresses_age_out_after_the_same_frames(tmp_path):
    def frame(source, target):
        return ethernet(host_mac(source), host_mac(target), 0x88B5, bytes(46))

    inputs = {
        "swp1": [Record(0, frame(1, 2))],
        "swp2": [Record(500_000, frame(2, 1)), Record(3_000_000, frame(2, 1))],
    }
    design = replay_both(tmp_path, "[switch]\nmac_ageing = 1ms\n[port swp1-3]\n", inputs)
    assert [record.time_ns // 10**6 for record in design.sent("swp3")] == [0, 3]
    assert len(design.sent("swp1")) == 2


@pytest.mark.parametrize("slowdown", [3, 7777, 1000000])
def test_check_shows_the_design_with_its_headroom(tmp_path, slowdown):
    reports = []
    for setting in ("", f"slowdown = {slowdown}"):
        path = tmp_path / "switch.ini"
        path.write_text(router("10G", "100G", "800G", switch=f"qos = roce-lossless\n{setting}"))
        reports.append(swctl_json("check", path))
    assert reports[1] == reports[0] | {"slowdown": slowdown}
    assert f"Slowed down {slowdown} times" in swctl("check", path).stdout


def test_a_port_that_would_be_too_slow_is_refused_with_the_sum(tmp_path):
    path = tmp_path / "switch.ini"
    ports = "[port swp1]\n[port swp2]\nspeed = 100M\n[switch]\n"
    path.write_text(ports + "slowdown = 200000\n")
    message = swctl("check", path, status=2).stderr
    assert "switch.ini:5: " in message and "swp2 at 100M / 200000 = 500 bit/s" in message
    assert "at most 100000, or a speed of at least 200M" in message
    path.write_text(ports + "slowdown = 100000\n")
    swctl("check", path)


def test_a_live_switch_tells_real_speeds_from_the_designs(bed):
    switch = bed.start("[switch]\nbuffer = 1MiB\n[port swp1]\ndevice = null:\nspeed = 400G\n")
    assert "DESIGN" not in switch.swctl("show", "ports").stdout
    switch.swctl("set", "switch", "slowdown=4000")
    table = switch.swctl("show", "ports").stdout.splitlines()
    assert [line.split()[2:4] for line in table[:2]] == [["SPEED", "DESIGN"], ["100M", "400G"]]
    assert table[-1].startswith("Slowed down 4000 times.")
    assert "speed = 400G" in switch.swctl("show", "config").stdout


@pytest.mark.slow
def test_an_incast_is_much_the_same_live_as_in_replay():
    """The bounds are wide, as every stall of the machine makes one pause of several."""
    need_root()
    table = run(sys.executable, "tools/sim/demo_live.py", SWCTL, 20000, cwd=ROOT).stdout
    rows = re.findall(r"^  (\S.*?) +(\d+) +(\d+)$", table, re.M)
    replayed, live = ({row[0]: int(row[column]) for row in rows} for column in (1, 2))
    for figures in (replayed, live):
        assert (figures["Frames delivered"], figures["Frames dropped"]) == (4 * 512, 0)
        assert figures["Pauses sent"] >= figures["Resumes sent"] > 0
    for label in ("Queue peak, KiB", "Frames marked with ECN", "A sender is held, design us"):
        assert live[label] == pytest.approx(replayed[label], rel=0.25), table
    assert 1 / 3 < live["Pauses sent"] / replayed["Pauses sent"] < 3 / 2, table
