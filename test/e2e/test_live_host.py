"""`swctl host`, on a cable and through a live switch."""

import json
import signal
import struct
import subprocess

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import ARP, Ether
from support import ROOT, swctl, tshark
from testbed import PATIENCE_S, eventually, write_pcap

MTU = 4200
ECHO, OPEN, CLOSE = range(3)
GREETING = struct.Struct("!6BH4Q")
PEER_MAC, HOST_MAC = "02:00:00:00:09:01", "02:53:0a:00:00:02"


class Host:
    """`swctl host` in the background, in the switches' namespace."""

    def __init__(self, bed, device, address, *words, speed="100M", form=("--json",)):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        words = device, "--address", f"{address}/24", "--speed", speed, *form, *words
        self.process = bed.switches.spawn(bed.swctl, "host", *words, **pipes)
        self.said = ""

    def text(self, status=0):
        printed, self.said = self.process.communicate(timeout=3 * PATIENCE_S)
        assert self.process.returncode == status, self.said
        return printed

    def finish(self, status=0):
        return json.loads(self.text(status))

    def interrupt(self, status=0):
        self.process.send_signal(signal.SIGINT)
        return self.finish(status)


def cable(bed, one, other, mtu=MTU):
    bed.switches.ip(
        f"link add {one} mtu {mtu} up type veth peer {other} mtu {mtu}", f"link set {other} up"
    )


def router(bed, more):
    for n in (1, 2, 3):
        cable(bed, f"p{n}", f"h{n}")
    return bed.start((ROOT / "conf/live-incast.ini").read_text() + more)


def routed(bed, n, *words, **options):
    return Host(bed, f"packet:h{n}", f"10.0.{n}.2", "--gateway", f"10.0.{n}.1", *words, **options)


def each(report, *fields):
    return [tuple(flow[field] for field in fields) for flow in report["flows"]]


def drain(wire):
    wire.raw.setblocking(False)
    frames = []
    try:
        while True:
            frames.append(wire.receive_any())
    except BlockingIOError:
        return frames


def test_every_operation_crosses_a_cable_in_frames_that_others_can_read(bed):
    cable(bed, "h1", "h2")
    taps = [bed.switches.wire(name) for name in ("h1", "h2")]
    go_back_n = "--set", "fabric balance=hash"
    far = Host(bed, "packet:h2", "10.0.0.2", "--count", 3, *go_back_n)
    verbs = [word for verb in ("--write", "--send", "--read") for word in (verb, "10.0.0.2")]
    near = Host(
        bed, "packet:h1", "10.0.0.1", *verbs, "--size", "10001B", "--messages", 2, *go_back_n
    )
    mine, theirs = near.finish(), far.finish()
    assert each(mine, "operation", "direction", "state", "messages", "bytes") == [
        ("write", "out", "done", 2, 20002),
        ("send", "out", "done", 2, 20002),
        ("read", "in", "done", 2, 20002),
    ]
    alike = "queue_pair", "operation", "state", "bytes"
    assert sorted(each(theirs, *alike)) == sorted(each(mine, *alike))
    assert mine["ended"] == theirs["ended"] == "done"
    assert mine["port"]["rx_bad_icrc"] == theirs["port"]["rx_bad_icrc"] == 0

    frames = [data for tap in taps for data in drain(tap) if BTH in Ether(data)]
    for data in frames:
        packet = Ether(data)
        packet[BTH].icrc = None
        assert bytes(packet) == data
    capture = write_pcap(bed.folder / "cable.pcap", frames)
    rows = tshark(capture, "infiniband.bth.opcode", "infiniband.reth.dmalen")
    assert {int(row[0]) for row in rows if int(row[0]) < 0x80} == {
        0,
        1,
        3,
        6,
        7,
        9,
        *range(12, 16),
        17,
    }
    assert {row[1] for row in rows if row[0] in ("6", "12")} == {"10001"}

    manual = (ROOT / "docs/live-host.md").read_text()
    for field in (*mine, *mine["port"], *mine["flows"][0]):
        assert f"`{field}`" in manual


# Slower than one sender, so that there is a queue even if the machine holds the senders up.
NARROW = "[port swp3]\nspeed = 70M\n"


def incast(bed, switch, congestion):
    """Two senders into one receiver. Returns their reports, and the pause frames that they drew."""

    def count(field):
        return [switch.port(name)[field] for name in ("swp1", "swp2")]

    pauses, frames = sum(count("pfc_sent")), count("rx_packets")
    words = "--congestion", congestion, "--link-timeout", "never"
    senders = [routed(bed, n, "--write", "10.0.3.2", "--size", "4MB", *words) for n in (1, 2)]
    # They start together, when the receiver first answers.
    eventually(lambda: all(map(int.__gt__, count("rx_packets"), frames)), "both senders are up")
    receiver = routed(bed, 3, "--count", 2, *words, speed="70M")
    reports = [sender.finish() for sender in senders]
    assert each(receiver.finish(), "state", "bytes", "naks") == [("done", 4_000_000, 0)] * 2
    assert set(switch.drops()) <= {"unresolved_neigh"}  # greetings, before the receiver was there
    return reports, sum(count("pfc_sent")) - pauses


def test_an_incast_loses_nothing_and_draws_fewer_pauses_under_congestion_control(bed):
    switch = router(bed, NARROW)
    reports, plain_pauses = incast(bed, switch, "none")
    assert sum(report["port"]["paused_ns"] for report in reports) > 0
    assert sum(report["port"]["pfc_received"] for report in reports) <= plain_pauses
    assert [each(report, "cnps") for report in reports] == [[(0,)]] * 2

    reports, pauses = incast(bed, switch, "dcqcn")
    assert pauses < plain_pauses
    assert sum(report["flows"][0]["cnps"] for report in reports) > 0

    reports, pauses = incast(bed, switch, "rtt-ecn")
    assert pauses < plain_pauses
    assert sum(report["port"]["reports_received"] for report in reports) > 0
    switch.books()


@pytest.mark.slow
def test_hpcc_keeps_the_queue_short(bed):
    switch = router(bed, NARROW)
    _, pauses = incast(bed, switch, "hpcc")
    assert pauses == 0 and switch.port("swp3")["hop_records"] > 1000


@pytest.mark.parametrize(
    "transport", ["selective", pytest.param("go-back-n", marks=pytest.mark.slow)]
)
def test_what_a_lossy_queue_drops_is_sent_again(bed, transport):
    switch = router(bed, "[port swp2]\nspeed = 10M\n[queue swp2 0]\nlimit = 60KB\n")
    words = "--set", f"host transport={transport} marks=off ack_timeout=300ms repair_delay=30ms"
    words += "--congestion", "none"
    receiver = routed(bed, 2, "--count", 1, *words)
    sender = routed(bed, 1, "--write", "10.0.2.2", "--size", "150KB", "--dscp", 0, *words)
    [flow] = sender.finish()["flows"]
    assert each(receiver.finish(), "state", "bytes", "placed_packets") == [("done", 150_000, 37)]
    assert flow["resent_packets"] >= switch.drops()["tail_drop"] > 0


@pytest.mark.slow
def test_a_limited_flow_over_memif_runs_until_its_timeout_and_both_ends_agree(bed):
    device = f"memif:{bed.folder}/cable.sock"
    far = Host(bed, device, "10.0.0.2", "--role", "server", "--count", 2)
    words = "--read", "10.0.0.2", "--queue-pairs", 2, "--messages", "forever", "--size", "10KB"
    eventually((bed.folder / "cable.sock").exists, "the far end listens")
    near = Host(bed, device, "10.0.0.1", *words, "--rate", "5M", "--timeout", "2s").finish()
    assert near["ended"] == "timeout"
    assert sorted(each(far.finish(), "state", "bytes")) == sorted(each(near, "state", "bytes"))
    for state, size in each(near, "state", "bytes"):
        assert state == "stopped" and 0 < size <= 5e6 / 8 * near["duration_ns"] / 1e9


def test_the_summary_and_each_way_to_fail(bed):
    cable(bed, "h1", "h2")
    tap = bed.switches.wire("h1")
    far = Host(bed, "packet:h2", "10.0.0.2")

    def near(*words, status, target="10.0.0.2"):
        host = Host(bed, "packet:h1", "10.0.0.1", "--write", target, *words, form=())
        return host.text(status), host.said

    printed, _ = near("--size", "4KiB", status=0)
    assert printed.splitlines()[-1].split()[:6] == [
        "10.0.0.2",
        "write",
        "out",
        "done",
        "4.00",
        "KiB",
    ]
    assert max(map(len, printed.splitlines())) <= 100
    assert "has mtu = 4096" in near("--set", "host mtu=1024", status=2)[1]
    printed, said = near("--link-timeout", "100ms", target="10.0.0.3", status=3)
    assert "unanswered" in printed and "10.0.0.3 did not answer ARP" in said
    assert "is the host on it" in swctl_on(bed, "packet:h2", status=3)

    drain(tap)
    tap.raw.settimeout(PATIENCE_S)
    words = "--write", "10.0.0.2", "--size", "1GB", "--set", "host ack_timeout=200ms retries=2"
    orphan = Host(bed, "packet:h1", "10.0.0.1", *words)
    while bytes(tap.receive_any()[42:43]) != b"\x11":  # an ACK
        pass
    assert each(far.interrupt(), "state") == [("done",), ("stopped",)]
    assert each(orphan.finish(1), "state") == [("failed",)]
    assert "used up its retries" in orphan.said


def swctl_on(bed, device, *words, status):
    words = "host", device, "--address", "10.0.0.9/24", "--speed", "100M", *words
    return bed.switches.run(bed.swctl, *words, status=status).stderr


def test_a_device_that_is_too_small_down_or_alone(bed):
    cable(bed, "small", "other", mtu=1500)
    assert "a payload of 4096 needs 4160" in swctl_on(bed, "packet:small", status=2)
    fitting = "packet:small", "--set", "host mtu=1024", "--timeout", "50ms"
    assert "0 of 1 flows" in swctl_on(bed, *fitting, "--count", 1, status=1)
    bed.switches.ip("link set other down")
    assert "no carrier" in swctl_on(bed, *fitting, status=3)


def greeting(kind, number=9, operation=0, dscp=26, mtu=4096, source="10.0.0.1"):
    body = GREETING.pack(kind, 0, operation, dscp, 1, 0, mtu, 12345, 10**9, 0, 0)
    start = Ether(src=PEER_MAC, dst=HOST_MAC) / IP(src=source, dst="10.0.0.2")
    return bytes(start / UDP(sport=50000, dport=4791) / BTH(opcode=0xC4, dqpn=number) / body)


def test_a_scripted_peer_gets_arp_and_verdicts_and_damage_is_discarded(bed):
    cable(bed, "h1", "h2")
    wire = bed.switches.wire("h1")
    host = Host(bed, "packet:h2", "10.0.0.2", "--send", "10.0.0.7", "--link-timeout", "never")

    def next_where(wanted):
        while not wanted(packet := Ether(wire.receive_any())):
            pass
        return packet

    def verdict_on(frame):
        wire.send(frame)
        answer = next_where(lambda packet: BTH in packet)
        assert (answer.dst, answer[BTH].opcode, answer[IP].tos) == (PEER_MAC, 0xC5, 48 << 2)
        fields = GREETING.unpack(bytes(answer)[54:-4])
        assert fields[7] == 12345
        return fields[:2]

    asked = next_where(lambda packet: ARP in packet)
    assert (asked.dst, asked.op, asked.psrc, asked.pdst) == (
        "ff:" * 5 + "ff",
        1,
        "10.0.0.2",
        "10.0.0.7",
    )
    for source, target in (
        ("10.0.0.5", "10.0.0.8"),
        ("10.0.0.1", "10.0.0.2"),
        ("10.0.0.4", "10.0.0.2"),
    ):
        start = Ether(src=PEER_MAC, dst="ff:ff:ff:ff:ff:ff")
        wire.send(bytes(start / ARP(hwsrc=PEER_MAC, psrc=source, pdst=target)))
    reply = next_where(lambda packet: ARP in packet and packet.op == 2)
    assert (reply.dst, reply.hwsrc, reply.psrc, reply.pdst) == (
        PEER_MAC,
        HOST_MAC,
        "10.0.0.2",
        "10.0.0.1",
    )

    sound = greeting(OPEN, number=20)
    wire.send(sound[:-1] + bytes([sound[-1] ^ 1]))
    for wrong in (
        greeting(3),
        greeting(OPEN, 1),
        greeting(OPEN, operation=3),
        greeting(OPEN, dscp=64),
    ):
        wire.send(wrong)
    wire.send(greeting(OPEN, source="10.9.0.1"))
    assert verdict_on(greeting(ECHO)) == (ECHO, 0)
    assert [verdict_on(greeting(OPEN)) for _ in range(2)] == [(OPEN, 0)] * 2
    assert verdict_on(greeting(OPEN, source="10.0.0.4")) == (OPEN, 1)
    assert verdict_on(greeting(OPEN, 10, mtu=512)) == (OPEN, 2)
    assert [verdict_on(greeting(CLOSE)) for _ in range(2)] == [(CLOSE, 0)] * 2
    report = host.interrupt(-signal.SIGINT)
    assert each(report, "peer", "state") == [("10.0.0.7", "unanswered"), ("10.0.0.1", "stopped")]
    assert (report["port"]["rx_bad_icrc"], report["errors"]) == (1, {"ipv4_lpm_miss": 1})
    assert "without --gateway" in host.said


SOUND = "packet:none --address 10.0.0.1/24 --speed 1G "


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--speed 1G", "the device is missing"),
        ("packet:none --speed 1G", "--address is missing"),
        ("packet:none --address 10.0.0.1/24", "--speed is missing"),
        (SOUND + "--address 10.0.0.1", "needs its subnet's length"),
        (SOUND + "--address 10.0.0.255/24", "broadcast address"),
        (SOUND + "--address fd00::1/64", "only IPv4"),
        (SOUND + "--gateway 10.0.1.1", "on the host's subnet"),
        (SOUND + "--write 10.0.1.2", "--gateway is missing"),
        (SOUND + "--read 10.0.0.1", "own address"),
        (SOUND + "--send 224.0.0.1", "no host on a link"),
        (SOUND + "--size 1MB", "--write, --send or --read is missing"),
        (SOUND + "--write 10.0.0.2 --read 10.0.0.2 --queue-pairs 513", "1026 flows"),
        (SOUND + "--congestion cubic", "expected rtt-ecn, dcqcn, hpcc or none"),
        (SOUND + "--config missing.ini", "missing.ini"),
        (SOUND + "10.0.0.2", "a host follows --write"),
    ],
)
def test_bad_usage_is_refused_before_a_device_is_opened(words, cause):
    assert cause in swctl("host", *words.split(), status=2).stderr
