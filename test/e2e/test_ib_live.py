"""Live InfiniBand switches: no loss under load, and recovery from every fault of a link."""

from collections import Counter

import pytest
from ib_testbed import (
    Host,
    Relay,
    by_flow,
    cable,
    config,
    lanes,
    stream,
    two_workers,
    wait_until_active,
)
from testbed import eventually

BUFFER_BLOCKS = 32 * 1024 // 64
FEW_UPDATES = "[port ib1-{}]\nvls = 2\ncredit_update_period = 4ms\n"


def chain(bed, relayed=False, more=""):
    """Hosts h1 to h3 on the first switch, whose ib4 leads to the second; LID 9 is h9, on that."""
    cable(bed, "a1 h1", "a2 h2", "a3 h3", "b2 h9", *(("a4 r1", "r2 b1") if relayed else ("a4 b1",)))
    devices = [f"packet:a{number}" for number in (1, 2, 3, 4)]
    first = bed.start(config(devices, {9: "ib4"}, FEW_UPDATES.format(4) + more))
    slow = FEW_UPDATES.format(2) + "[port ib2]\nspeed = 200M\n"
    return first, bed.start(config(["packet:b1", "packet:b2"], {9: "ib2"}, slow + more))


def incast(bed, rounds):
    """Starts three senders, and returns them with all that they send."""
    streams = {host: stream(host, 9, (0, 1)) for host in (1, 2, 3)}
    senders = [Host(bed, f"packet:h{n}", "--repeat", rounds, sends=streams[n]) for n in streams]
    return senders, [each for packets in streams.values() for each in packets * rounds]


def wait_for_all_credit(first, second):
    def is_back():
        return [lane["credit_blocks"] for lane in lanes(first, "ib4")] == [BUFFER_BLOCKS] * 2

    eventually(is_back, "all credit is back on the link between the switches")
    eventually(lambda: first.books()["queued"] == second.books()["queued"] == 0, "all has left")
    assert [lane["used_blocks"] for lane in lanes(second, "ib1")] == [0, 0]


def check_incast(bed, first, second, rounds):
    receiver = Host(bed, "packet:h9", "--count", 60 * rounds, keeps=True)
    eventually(receiver.out.exists, "the receiver has started")
    wait_until_active(second, "ib2")
    wait_until_active(first, "ib4")
    senders, sent = incast(bed, rounds)
    reports = [sender.finish() for sender in senders]
    assert receiver.finish()["errors"] == {}
    assert by_flow(receiver.packets()) == by_flow(sent)
    wait_for_all_credit(first, second)
    return reports, sent


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.two_workers)])
def test_two_switches_carry_an_incast_with_every_byte_intact(bed, workers):
    first, second = chain(bed, more=two_workers() if workers == 2 else "")
    reports, sent = check_incast(bed, first, second, rounds=50)
    assert first.drops() == second.drops() == {}
    assert all(report["starved_ns"] > 0 and report["errors"] == {} for report in reports)

    out, into = first.port("ib4"), second.port("ib1")
    words = sum(len(each) // 4 for each in sent)
    assert out["counters"]["PortXmitPkts"] == into["counters"]["PortRcvPkts"] == len(sent)
    assert out["counters"]["PortXmitData"] == into["counters"]["PortRcvData"] == words
    assert out["counters"]["PortXmitWait"] > 0
    blocks = sum(-(-len(each) // 64) for each in sent) // 2
    assert blocks > 4096, "the counters never wrapped"
    for near, far in zip(out["vls"][:2], into["vls"], strict=False):
        assert near["fctbs"] == far["abr"] == blocks % 4096
        assert near["starved_ns"] > 0
        assert BUFFER_BLOCKS // 2 < far["peak_used_blocks"] <= BUFFER_BLOCKS
    rows = [row.split() for row in first.swctl("show", "credits").stdout.splitlines()]
    assert ["ib4", "1", "ready", str(BUFFER_BLOCKS)] in [row[:4] for row in rows]
    assert str(words) in second.swctl("show", "counters").stdout


def test_a_link_that_loses_packets_and_updates_gets_all_its_credit_back(bed):
    first, second = chain(bed, relayed=True)
    relay = Relay(bed, "r1", "r2")
    relay.loss = 0.2  # from the start, so that the handshake suffers too
    receiver = Host(bed, "packet:h9", keeps=True)
    wait_until_active(second, "ib2")
    wait_until_active(first, "ib4")
    senders, sent = incast(bed, rounds=10)
    for sender in senders:
        sender.finish()
    wait_for_all_credit(first, second)
    relay.loss = 0
    assert receiver.interrupt()["errors"] == {}

    lost_blocks = sum(-(-len(each) // 64) for each in relay.lost_packets)
    assert lost_blocks > 4 * BUFFER_BLOCKS, "the link would have gone on without healing"
    assert relay.lost_updates > 20
    assert Counter(receiver.packets()) + Counter(relay.lost_packets) == Counter(sent)
    assert sum(lane["healed_blocks"] for lane in lanes(second, "ib1")) == lost_blocks
    assert first.drops() == second.drops() == {}


@pytest.mark.parametrize(
    "fault", ["flap", pytest.param("first restarts", marks=pytest.mark.slow), "second restarts"]
)
def test_a_chain_under_load_recovers(bed, fault):
    first, second = chain(bed)
    sink = Host(bed, "packet:h9")
    wait_until_active(second, "ib2")
    load = Host(bed, "packet:h1", "--repeat", "forever", sends=stream(1, 9, (0, 1)))

    def wait_for_traffic():
        start = second.port("ib2")["counters"]["PortXmitPkts"]
        eventually(
            lambda: second.port("ib2")["counters"]["PortXmitPkts"] > start + 200, "packets pass"
        )

    wait_for_traffic()
    if fault == "flap":
        bed.switches.ip("link set a4 down")
        second.wait_for_link("ib1", "down")
        first.wait_for_link("ib4", "down")
        assert first.port("ib4")["counters"]["LinkDownedCounter"] == 1
        bed.switches.ip("link set a4 up")
    else:  # the veths keep their carrier, so only the handshake tells the neighbors
        switch = first if fault == "first restarts" else second
        switch.swctl("down")
        switch.up()
    wait_for_traffic()
    load.interrupt()
    wait_for_all_credit(first, second)
    assert sink.interrupt()["errors"] == {}

    before = first.drops(), second.drops()
    assert "credit_overrun" not in before[0] | before[1]
    check_incast(bed, first, second, rounds=5)
    assert (first.drops(), second.drops()) == before


def test_changes_under_load_lose_nothing(bed):
    cable(bed, "a1 h1", "a2 h2", "a3 h3")
    devices = [f"packet:a{number}" for number in (1, 2, 3)]
    switch = bed.start(config(devices, {9: "ib2"}, "[port ib2-3]\nspeed = 50M\n"))
    receivers = [Host(bed, f"packet:h{number}", keeps=True) for number in (2, 3)]
    wait_until_active(switch, "ib2", "ib3")
    sender = Host(bed, "packet:h1", "--repeat", "forever", sends=stream(1, 9, (0, 1)))

    def wait_for_traffic(port):
        start = switch.port(port)["counters"]["PortXmitPkts"]
        eventually(lambda: switch.port(port)["counters"]["PortXmitPkts"] > start + 60, "traffic")

    for setting, port in (
        ("port ib1 vl_buffer=4224B", "ib2"),
        ("port ib1-3 vls=2", "ib2"),
        ("lid 9 via=ib3", "ib3"),
        ("port ib1 vl_buffer=200KiB", "ib3"),
        ("port ib1-3 vls=15", "ib3"),
        ("port ib1 vl_buffer=8KiB", "ib3"),
    ):
        eventually(lambda: lanes(switch, "ib1")[0]["used_blocks"], "the buffer is in use")
        switch.swctl("set", *setting.split())
        wait_for_traffic(port)
    sent = sender.interrupt()["sent"]["packets"]
    eventually(lambda: switch.port("ib1")["counters"]["PortRcvPkts"] == sent, "all has come")
    eventually(lambda: switch.books()["queued"] == 0, "all has left")
    wait_until_active(switch, "ib2", "ib3")
    reports = [receiver.interrupt() for receiver in receivers]
    assert sum(report["received"]["packets"] for report in reports) == sent
    assert [report["errors"] for report in reports] == [{}, {}]
    assert switch.drops().keys() <= {"vl_unknown"}, "only updates for the lanes that went"
    assert [lane["granted_blocks"] for lane in lanes(switch, "ib1")[:2]] == [128, 128]

    expected = by_flow(stream(1, 9, (0, 1)))
    for flow, got in by_flow(receivers[0].packets() + receivers[1].packets()).items():
        assert got == (expected[flow] * len(got))[: len(got)]


@pytest.mark.slow
def test_a_full_buffer_of_small_multicast_packets_fits_the_machine(bed):
    """The device holds all the credit while the switch is stopped, and the pool every packet."""
    cable(bed, *(f"a{number} h{number}" for number in range(1, 6)))
    devices = [f"packet:a{number}" for number in range(1, 6)]
    more = "[port ib1]\nvls = 15\nvl_buffer = 128KiB\n[port ib2-5]\nspeed = 1K\nflow_control = off"
    switch = bed.start(config(devices, {"0xc001": "ib1-5"}, more + "\nvls = 15\n"))
    packets = stream(1, 0xC001, tuple(range(15)), (0,))
    promised = 15 * 2048
    sender = Host(bed, "packet:h1", "--repeat", 2048, "--speed", "8M", sends=packets)
    eventually(lambda: all(lane["rx_packets"] for lane in lanes(switch, "ib1")), "packets come")
    with switch.frozen():
        assert sender.finish()["sent"]["packets"] == promised
    eventually(lambda: switch.port("ib1")["counters"]["PortRcvPkts"] == promised, "all has come")
    assert switch.books()["queued"] > 4 * (promised - 200)
    assert switch.drops() == {}
