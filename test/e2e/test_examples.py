"""The examples, the captures and the demo."""

import os
import re
import sys

import pytest
import replaying_infiniband as ib
from manual import Terminal, blocks_in
from replaying import Results, psn_of, read_pcap
from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from support import CHECKSUM_GOOD, ROOT, SWCTL, run, swctl, tshark

WRITE_BYTES_ON_WIRE = 4096 + 58 + 24


def commands_in(name):
    return "\n".join(re.findall(r"^;   (.*)", (ROOT / "conf" / name).read_text(), re.MULTILINE))


@pytest.fixture
def example(tmp_path):
    """Runs the command in an example's first comment."""

    def results(name, kind=Results):
        assert Terminal(tmp_path).run(commands_in(name)).stderr == ""
        return kind(tmp_path / "out")

    return results


# Building these takes gigabytes, so test_fabric_topologies.py checks them up to that point.
LARGE_FABRICS = {"permutation-16384.ini", "planes-128000.ini"}
EXAMPLES = sorted(path for path in (ROOT / "conf").rglob("*.ini") if path.name not in LARGE_FABRICS)


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_an_example_is_valid_and_draws_no_warning(path):
    assert swctl("check", path).stderr == ""


def test_the_bridge_example(example):
    result = example("bridge.ini")
    assert [port["tx_packets"] for port in result.ports.values()] == [1, 1, 1, 2]
    assert tshark(result.capture("swp4"), "vlan.id") == [("10",)] * 2
    assert result.drops == {"ingress_vlan_filter": 1}


def test_the_router_example(example):
    result = example("router.ini")
    # An ARP reply, two echo replies and two ICMP errors go back to the sender.
    assert [port["tx_packets"] for port in result.ports.values()] == [5, 6, 1]
    assert result.drops == dict.fromkeys(
        ["ttl_value_is_too_small", "mtu_value_is_too_small", "blackhole_route", "ipv4_lpm_miss"], 1
    )


def test_the_incast_example(example):
    result = example("incast.ini")
    assert sorted(map(psn_of, result.sent("swp5"))) == sorted([*range(512)] * 4)
    assert all(result.pauses(f"swp{n}") for n in range(1, 5))


def test_the_adaptive_example(example):
    result = example("adaptive.ini")
    assert [len(result.sent(f"swp{n}")) for n in range(2, 6)] == [pytest.approx(256, abs=12)] * 4


def test_the_infiniband_incast_example(example):
    result = example("infiniband/incast.ini", ib.InfinibandResults)
    assert sorted(map(ib.psn_of, result.data("ib5"))) == sorted([*range(512)] * 4)
    assert ib.gbps(result.data("ib5")) == pytest.approx(100, rel=0.001)


def test_the_infiniband_lanes_example(example):
    result = example("infiniband/lanes.ini", ib.InfinibandResults)
    out = result.data("ib4")
    lanes = [[record for record in out if ib.lane_of(record) == lane] for lane in range(3)]
    assert [len(records) for records in lanes] == [128] * 3
    meanwhile = [record for record in lanes[1] if record.time_ns < lanes[0][-1].time_ns]
    assert len(meanwhile) == pytest.approx(128 / 3, abs=2)
    assert ib.gbps(out[:256]) == pytest.approx(200, rel=0.01)
    assert ib.gbps(lanes[2][20:]) == pytest.approx(10, rel=0.01)


def test_the_infiniband_partitions_example(example):
    result = example("infiniband/partitions.ini", ib.InfinibandResults)
    assert [len(result.data(f"ib{n}")) for n in range(1, 5)] == [0, 2, 0, 1]
    assert result.drops == {
        "egress_pkey_violation": 2,
        "ingress_pkey_violation": 1,
        "dlid_unmapped": 1,
    }


def test_the_testbed_example(tmp_path):
    assert "1 received" in Terminal(tmp_path).run(commands_in("testbed.ini"), live=True).stdout


def test_the_captures_are_what_the_generator_makes(tmp_path):
    def captures(folder):
        return {path.name: path.read_bytes() for path in folder.glob("*.pcap")}

    run(sys.executable, ROOT / "pcaps/generate.py", tmp_path)
    assert captures(tmp_path) == captures(ROOT / "pcaps"), "run pcaps/generate.py"


def test_the_generator_gets_checksums_right():
    fields = [f"{protocol}.checksum.status" for protocol in ("ip", "icmp", "icmpv6", "udp")]
    rows = tshark(ROOT / "pcaps/router-tour.pcap", *fields, where="!arp && !infiniband")
    assert len(rows) == 7 and {status for row in rows for status in row} == {"", CHECKSUM_GOOD}


def test_the_generator_agrees_with_scapy_on_the_icrc():
    records = read_pcap(ROOT / "pcaps/conversation.pcap")
    assert len(records) == 8
    for record in records:
        packet = Ether(record.frame)
        packet[BTH].icrc = None
        assert bytes(packet) == record.frame


def test_the_recipe_for_a_capture(tmp_path):
    [recipe] = blocks_in("pcaps/README.md", "python")
    run(sys.executable, "-c", recipe, cwd=tmp_path, env=os.environ | {"PYTHONPATH": ROOT / "pcaps"})
    swctl("replay", ROOT / "conf/router.ini", "--in", "swp1=mine.pcap", "--out", ".", cwd=tmp_path)
    assert len(Results(tmp_path).sent("swp2")) == 100


def test_the_demo_shows_what_arithmetic_expects(tmp_path):
    shown = run(sys.executable, "tools/sim/demo.py", SWCTL, tmp_path, cwd=ROOT).stdout

    def row(label):
        """Of those that have it: without PFC, with PFC, PFC, credits, hashed, adaptive."""
        lines = re.findall(rf"^  {label} +(.*)", shown, re.MULTILINE)
        return [cell for line in lines for cell in re.split("  +", line)]

    lost = Results(tmp_path / "without-pfc").drops["tail_drop"]
    assert row("Frames dropped") == [f"{lost} tail_drop", "0", "0", "0"]
    assert row("Frames delivered")[:2] == [f"{2048 - lost} of 2048", "2048 of 2048"]
    assert [count != "0" for count in row("PFC frames sent")] == [False, True, True, False]
    assert row("Packets delivered") == ["2048 of 2048"] * 2
    assert row("Packets dropped") == ["0", "0"]
    # Each of four senders has room for seven packets of 65 blocks, and one is leaving.
    assert row("Deepest queue")[3] == f"{(4 * 7 - 1) * 65 * 64 / 1024:.0f} KiB"
    roce, infiniband = WRITE_BYTES_ON_WIRE, 4096 + 26
    assert [float(cell.split()[0]) for cell in row("First to last bit out")] == [
        pytest.approx(wire_bytes * 8 / gbps / 1000, rel=0.03 if gbps == 400 else 0.002)
        for wire_bytes, gbps in [
            ((2048 - lost) * roce, 100),
            (2048 * roce, 100),
            (2048 * roce, 100),
            (2048 * infiniband, 100),
            (1024 * roce, 100),
            (1024 * roce, 400),
        ]
    ]
