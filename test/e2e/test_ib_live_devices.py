"""The encapsulation of InfiniBand on each kind of device, and its dissector."""

import os
import subprocess

import pytest
from frames import Record
from frames import write_pcap as write_records
from ib_testbed import (
    GROUP_ADDRESS,
    HEADER_BYTES,
    Host,
    by_flow,
    cable,
    config,
    lanes,
    stream,
    unwrap,
    wait_until_active,
    wrap,
)
from packets import FLOW_CONTROL_BYTES, Route, flow_control, packet
from support import ROOT, need, run
from test_xdp import need_chains
from testbed import Switch, eventually, frame, write_pcap

NO_CREDIT = "[port ib1-2]\nflow_control = off\n"
ROUNDS = 20


def check_both_ways(bed, switch, *near):
    """`near` is the host on ib1, and h2 is on ib2. Each sends and receives at once."""
    there, back = stream(1, 2, (0, 5)), stream(2, 1, (0, 7))
    last = back[:1]
    words = ("--repeat", ROUNDS, "--count", len(there) * ROUNDS + len(last))
    far = Host(bed, "packet:h2", "--count", len(there) * ROUNDS, keeps=True)
    wait_until_active(switch, "ib2")
    both = Host(bed, *near, *words, sends=there, keeps=True)
    assert far.finish()["errors"] == {}
    assert Host(bed, "packet:h2", "--repeat", ROUNDS, sends=back).finish()["errors"] == {}
    # Before the near host leaves: its link may go with it, and strand its last credit update.
    eventually(lambda: switch.books()["queued"] == 0, "the queues are empty")
    assert switch.drops() == {}
    assert Host(bed, "packet:h2", sends=last).finish()["errors"] == {}
    assert both.finish()["errors"] == {}
    assert by_flow(far.packets()) == by_flow(there * ROUNDS)
    assert by_flow(both.packets()) == by_flow(back * ROUNDS + last)


def start(bed, device, more=""):
    cable(bed, "a2 h2")
    return bed.start(config([device, "packet:a2"], {1: "ib1", 2: "ib2"}, more))


def next_packet(wire):
    """The next frame that holds something other than flow control."""
    while len(unwrap(data := wire.receive_any())) == FLOW_CONTROL_BYTES:
        pass
    return data


def test_a_switchs_tap_takes_the_largest_packets(bed):
    check_both_ways(bed, start(bed, "tap:t1"), "packet:t1")


@pytest.mark.slow
def test_a_host_on_a_tap(bed):
    bed.switches.ip("tuntap add t1 mode tap", "link set t1 mtu 4226 up")
    check_both_ways(bed, start(bed, "packet:t1"), "tap:t1")


@pytest.mark.parametrize(("ours", "theirs"), [("server", "client"), ("client", "server")])
def test_memif(bed, ours, theirs):
    device = f"memif:{bed.folder}/link"
    switch = start(bed, device, f"[port ib1]\nrole = {ours}\n")
    check_both_ways(bed, switch, device, "--role", theirs)


def test_xdp_at_both_ends(bed):
    need_chains()
    cable(bed, "a1 h1")
    check_both_ways(bed, start(bed, "xdp:a1"), "xdp:h1")


@pytest.mark.slow
def test_vhost_through_a_program_that_has_the_virtio_device(bed):
    cable(bed, "a1 h1")
    switch = start(bed, f"vhost:{bed.folder}/link")
    bed.switches.spawn(
        need("dpdk-testpmd"),
        *("--no-huge", "-m256", "--no-pci", "--no-shconf", "--no-telemetry"),
        f"--lcores=(0,1)@{min(os.sched_getaffinity(0))}",
        f"--vdev=net_virtio_user,path={bed.folder}/link,queue_size=1024",
        "--vdev=net_af_packet,iface=a1,blocksz=8192,framesz=8192,framecnt=2048",
        *("--", "--total-num-mbufs=8192", "--mbuf-size=9000", "--no-mlockall"),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"RUNTIME_DIRECTORY": str(bed.folder)},
    )
    switch.wait_for_link("ib1")
    check_both_ways(bed, switch, "packet:h1")


@pytest.mark.slow
def test_a_linux_bridge_that_sends_frames_back_too(bed):
    cable(bed, "a1 x1", "x2 h1")
    bed.switches.ip(
        "link add br0 up type bridge mcast_snooping 0",
        "link set x1 master br0",
        "link set x2 master br0",
    )
    switch = start(bed, "packet:a1")
    check_both_ways(bed, switch, "packet:h1")

    bed.switches.ip("link set x1 type bridge_slave hairpin on")
    heard = switch.port("ib1")["counters"]["PortRcvFlowPkts"]
    eventually(lambda: switch.drops().get("not_infiniband", 0) > 50, "its own frames come back")
    assert switch.port("ib1")["counters"]["PortRcvFlowPkts"] == heard


@pytest.mark.slow
def test_updates_wait_behind_a_full_device_and_none_is_lost(bed):
    """The far switch is stopped for longer than it takes periodic updates to fill the ring."""
    cable(bed, "a1 h1", "b2 h2")
    link, often = f"memif:{bed.folder}/link", "credit_update_period = 200us\n"
    first = bed.start(config(["packet:a1", link], {2: "ib2"}, "[port ib2]\n" + often))
    second = bed.start(config([link, "packet:b2"], {2: "ib2"}, "[port ib1]\nrole = client\n"))
    packets = stream(1, 2, (0, 1))
    receiver = Host(bed, "packet:h2", "--count", len(packets), keeps=True)
    wait_until_active(first, "ib2")
    wait_until_active(second, "ib2")

    def updates_sent():
        return first.port("ib2")["counters"]["PortXmitFlowPkts"]

    with second.frozen():
        eventually(lambda: updates_sent() == updates_sent(), "the device is full")
        sender = Host(bed, "packet:h1", sends=packets)
        eventually(lambda: first.books()["queued"] == len(packets), "the packets wait")
    sender.finish()
    receiver.finish()
    assert by_flow(receiver.packets()) == by_flow(packets)
    assert first.drops() == second.drops() == {}
    assert not any(lane["healed_blocks"] for lane in lanes(second, "ib1")), "an update overtook"


def test_looped_captures_come_at_the_rate_of_their_infiniband_lengths(bed):
    """With Ethernet's lengths, the small packets would get under a third of the bytes."""
    small, large = stream(1, 2, sizes=(0, 4096))
    frames = {"small": wrap(small).ljust(60, b"\0"), "large": wrap(large)}
    loops = [f"pcap-loop:{write_pcap(bed.folder / name, [frames[name]])}" for name in frames]
    more = "[port ib1-2]\nspeed = 8M\nvl_buffer = 1MiB\n"
    switch = bed.start(config([*loops, "null:"], {2: "ib3"}, more))
    eventually(lambda: switch.port("ib2")["counters"]["PortRcvPkts"] > 100, "packets pass")
    ports = switch.json("show", "ports")["ports"]
    smalls, larges = (ports[name]["counters"]["PortRcvPkts"] for name in ("ib1", "ib2"))
    assert smalls * len(small) == pytest.approx(larges * len(large), rel=0.3)
    assert ports["ib3"]["counters"]["PortXmitPkts"] > smalls / 2
    assert switch.drops() == {}


def test_frames_are_as_documented_and_all_others_are_refused(bed):
    cable(bed, "a1 h1")
    switch = start(bed, "packet:a1", NO_CREDIT)
    one, two = bed.switches.wire("h1"), bed.switches.wire("h2")
    small, large = stream(1, 2, sizes=(0, 4068))
    good = wrap(small)
    others = [
        frame(1, 2, 100),  # another experiment with the same EtherType
        good[:12] + b"\x08\x00" + good[14:],
        good[:15] + b"\x02" + good[16:],
        good[:-1],
        good[:14],
        wrap(b"") + small,
        wrap(large)[:-1],
        good[:12] + b"\x81\x00\x00\x05" + good[12:],
    ]
    for each in others:
        one.send(each)
    # Padding and a trailer go, also when that is all that a last segment holds.
    for each in (good.ljust(60, b"\xff"), wrap(large) + b"\xff" * 60, bytes(5) + b"\1" + good[6:]):
        one.send(each)
    got = [next_packet(two) for _ in range(3)]
    source = got[0][6:12]
    assert got == [wrap(each, source) for each in (small, large, small)]
    assert got[0][:6] == GROUP_ADDRESS
    assert source[0] & 3 == 2, "local and unicast"
    assert source != one.receive_any()[6:12]
    assert switch.drops() == {"not_infiniband": len(others)}
    assert switch.books()["queued"] == 0


def test_a_sleeping_worker_wakes_to_repeat_its_updates(bed):
    """Nothing else wakes it more than once a second, which would give too few in time."""
    switch = start(bed, "null:", "[dataplane]\nidle = sleep\n[port ib2]\nvls = 2\n")
    wire = bed.switches.wire("h2")
    calls = []

    def has_heard_enough():
        calls.extend(unwrap(wire.receive_any()) for _ in range(10))
        return len(calls) >= 200

    eventually(has_heard_enough, "updates keep coming")
    assert set(calls) == {flow_control(lane, 0, 512, init=True) for lane in (0, 1)}
    assert switch.port("ib2")["state"] == "init"


def test_a_device_with_too_small_an_mtu_is_refused_with_the_remedy(bed):
    cable(bed, "a1 h1", mtu=1500)
    switch = Switch(bed, config(["packet:a1"], {}))
    said = switch.up(status=2).stderr
    assert "its MTU is 1500, and InfiniBand packets of mtu = 4096 need 4226" in said
    assert "`ip link set a1 mtu 4226`" in said
    assert "`mtu = 1024`" in said

    switch = bed.start(config(["packet:a1"], {}, "[port ib1]\nmtu = 1024\n"))
    assert "need 2178" in switch.swctl("set", "port", "ib1", "mtu=2048", status=2).stderr
    bed.switches.ip("link set a1 mtu 2178")
    assert switch.swctl("set", "port", "ib1", "mtu=2048").stderr == ""
    assert "no pause frames" in switch.swctl("probe", "pfc", "ib1", "ib1", status=2).stderr


def test_the_dissector_hands_packets_and_flow_control_to_wireshark(tmp_path):
    data = packet(Route(7, 9, sl=3), 0x123456, bytes(64))
    update = wrap(flow_control(2, 65, 321))
    frames = [
        wrap(data),
        wrap(packet(Route(7, 0xC001, gids=("fe80::1", "ff12::1")), 5, b"")) + bytes(4),
        update,
        update.ljust(60, b"\xee"),
        wrap(flow_control(14, 3, 4095, init=True)),
        wrap(data)[:-1],
        wrap(data)[:15] + b"\x02" + wrap(data)[16:],
        frame(1, 2, 100),
        wrap(data[:9]),
        Record(0, wrap(data)[:50], len(wrap(data))),
    ]
    fields = ["sluice.length", "infiniband.lrh.dlid", "infiniband.bth.psn", "_ws.expert.message"]
    fields += [f"infiniband_link.{name}" for name in ("op", "vl", "fctbs", "fccl")]
    capture = tmp_path / "link.pcap"
    write_records(capture, (Record(0, f) if isinstance(f, bytes) else f for f in frames))
    words = [need("tshark"), "-X", f"lua_script:{ROOT}/tools/sluice.lua", "-r", "-", "-T", "fields"]
    with capture.open("rb") as file:
        rows = run(*words, *(f"-e{field}" for field in fields), stdin=file).stdout.splitlines()
    assert [row.split("\t") for row in rows] == [
        [str(len(frames[0]) - HEADER_BYTES), "9", str(0x123456), "", "", "", "", ""],
        ["66", str(0xC001), "5", "", "", "", "", ""],
        ["6", "", "", "", "0", "2", "65", "321"],
        ["6", "", "", "", "0", "2", "65", "321"],
        ["6", "", "", "", "1", "14", "3", "4095"],
        ["90", "", "", "The length is 0, or more than the frame holds", "", "", "", ""],
        ["", "", "", "Unknown version", "", "", "", ""],
        [""] * 8,
        ["9", "9", "", "Malformed Packet (Exception occurred)", "", "", "", ""],
        ["90", "9", str(0x123456), "What was not captured is shown as zeros", "", "", "", ""],
    ]
