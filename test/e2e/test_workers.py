"""Several workers, sleeping, and a switch that is kept off its CPU."""

import os
import struct
import subprocess
import sys
import time
from pathlib import Path

import pytest
from support import unavailable
from test_live import check_tcp, host_losses, routed_hosts
from testbed import EXPERIMENTAL_TYPE, Switch, eventually, frame, mac, write_pcap

LOOP_FRAMES = 4096
LOSSLESS = "[priority 0]\npfc = on\n[priority-group 0]\nlimit = 100KB\n[queue 0]\nalpha = inf\n"
DOUBT = "The run may not have been lossless"


@pytest.fixture
def cpus():
    usual = sorted(os.sched_getaffinity(0))
    if len(usual) < 2:
        unavailable("this needs two CPUs")
    return usual[-2:]


def two_workers(cpus):
    return f"[dataplane]\ncpus = {cpus[0]},{cpus[1]}\n"


def port(name, device, *keys):
    return "\n".join([f"[port {name}]", f"device = {device}", *keys, ""])


def numbered(source, number, length=1000):
    header = mac(99) + mac(source) + EXPERIMENTAL_TYPE + struct.pack("!I", number)
    return header.ljust(length, b"\0")


def numbered_loop(bed, source):
    frames = (numbered(source, number) for number in range(LOOP_FRAMES))
    return f"pcap-loop:{write_pcap(bed.folder / f'loop{source}.pcap', frames)}"


class Receiver:
    """Checks that the frames of each source come in order, and that none is missing."""

    def __init__(self, bed, number):
        self.wire = bed.host(number, quiet=True).wire()
        self.counts = {}

    def take(self, count):
        for _ in range(count):
            data = self.wire.receive()
            source, expected = data[11], self.counts.get(data[11], 0)
            assert data == numbered(source, expected % LOOP_FRAMES), (source, expected, data[14:18])
            self.counts[source] = expected + 1


def idle_sender(bed, device, speed):
    """A switch that, once it is fed, sends for as long as it is not paused, and obeys pauses.

    Its own queue never overflows, as no pause would stop the loop that feeds it.
    """
    config = (
        "[switch]\nbuffer = 512MB\ndescriptors = 400000\n[priority 0]\npfc = on\n"
        "[priority-group 0]\nalpha = inf\n[queue 0]\nalpha = inf\n[dataplane]\nhugepages = off\n"
    )
    keys = f"speed = {speed}"
    switch = bed.start(config + port("out", device, keys) + port("in", "null:", keys))
    switch.wait_for_link("out")
    return switch


def feed(bed, switch, source):
    switch.swctl("set", "port", "in", f"device={numbered_loop(bed, source)}")


def sender(bed, source, device, speed):
    switch = idle_sender(bed, device, speed)
    feed(bed, switch, source)
    return switch


def veth(bed, name):
    bed.switches.ip(f"link add {name}a up type veth peer {name}b", f"link set {name}b up")
    return f"packet:{name}a", f"packet:{name}b"


def ports_by_cpu(switch):
    return {worker["cpu"]: worker["ports"] for worker in switch.json("status")["workers"]}


@pytest.mark.two_workers
def test_ports_are_spread_and_keep_their_workers(bed, cpus):
    low, high = cpus
    nulls = {name: port(name, "null:") for name in "abcde"}
    pinned = port("p", "null:", f"cpu = {low}")
    switch = bed.start(two_workers(cpus) + nulls["a"] + nulls["b"] + nulls["c"] + pinned)
    assert ports_by_cpu(switch) == {low: ["b", "p"], high: ["a", "c"]}
    assert f"CPU {high}, sleeps when idle: a, c\n" in switch.swctl("status").stdout
    tasks = Path(f"/proc/{switch.dataplane_pid()}/task").iterdir()
    workers = [int(task.name) for task in tasks if "sluice-worker" in (task / "comm").read_text()]
    assert sorted(sorted(os.sched_getaffinity(each)) for each in workers) == [[low], [high]]

    switch.config.write_text(two_workers(cpus) + "".join(nulls[name] for name in "deca"))
    switch.swctl("apply", switch.config)
    assert ports_by_cpu(switch) == {low: ["d", "e"], high: ["c", "a"]}
    for cpu, reason in ((low, f"cannot move from CPU {high} to {low}"), (1000, "not among")):
        assert reason in switch.swctl("set", "port", "a", f"cpu={cpu}", status=2).stderr


def test_a_port_needs_a_worker_on_its_cpu(bed):
    switch = Switch(bed, port("a", "null:", "cpu = 1000"))
    assert "port a: cpu = 1000, but no worker polls there" in switch.up(status=2).stderr


@pytest.mark.two_workers
def test_flows_keep_their_order_across_workers_and_changes(bed, cpus):
    receiver = Receiver(bed, 1)
    switch = bed.start(
        two_workers(cpus)
        + f"[fdb {mac(99).hex(':')}]\nport = out\n"
        + port("out", "packet:p1", f"cpu = {cpus[0]}")
        + port("near", numbered_loop(bed, 1), "speed = 10M", f"cpu = {cpus[0]}")
        + port("far", numbered_loop(bed, 2), "speed = 10M", f"cpu = {cpus[1]}")
    )
    steady = switch.config.read_text()
    for turn in range(20):
        # Each change renumbers the ports.
        switch.config.write_text(("" if turn % 2 else port("extra", "null:")) + steady)
        switch.swctl("apply", switch.config)
        switch.json("show", ("ports", "buffer", "pfc", "fdb", "drops")[turn % 5])
        switch.swctl("clear", "watermarks")
        switch.books()
        receiver.take(150)
    assert min(receiver.counts[1], receiver.counts[2]) > 1000
    assert switch.drops() == {}


@pytest.mark.two_workers
def test_an_incast_across_workers_is_lossless(bed, cpus):
    receiver = Receiver(bed, 1)
    (near, near_peer), memif = veth(bed, "v"), f"memif:{bed.folder}/m"
    switch = bed.start(
        two_workers(cpus)
        + LOSSLESS
        + f"[fdb {mac(99).hex(':')}]\nport = out\n"
        + port("out", "packet:p1", "speed = 40M", f"cpu = {cpus[0]}")
        + port("near", near, "speed = 50M", f"cpu = {cpus[0]}")
        + port("far", memif, "speed = 50M", "role = client", f"cpu = {cpus[1]}")
    )
    # A switch can take longer to start than one sender alone takes for all these frames.
    senders = [idle_sender(bed, device, "50M") for device in (near_peer, memif)]
    for source, each in enumerate(senders, 1):
        feed(bed, each, source)
    receiver.take(6000)
    assert set(receiver.counts) == {1, 2}
    assert all(switch.port(name)["pfc_sent"] >= 4 for name in ("near", "far"))
    assert switch.drops() == {}
    switch.books()


@pytest.mark.two_workers
def test_the_drops_of_two_workers_are_in_order_of_time(bed, cpus):
    wires = [bed.host(n, quiet=True).wire() for n in (1, 2)]
    ports = (port(f"swp{n}", f"packet:p{n}", "mtu = 1000") for n in (1, 2))
    switch = bed.start(two_workers(cpus) + "".join(ports))
    turns = [0, 1, 1, 0, 1, 0]
    for count, turn in enumerate(turns, 1):
        wires[turn].send(frame(1 + turn, 99, 1400))
        eventually(lambda count=count: switch.books()["dropped"] == count, "it is dropped")
    recent = switch.json("show", "drops")["recent"]
    assert [drop["in_port"] for drop in recent] == [f"swp{turn + 1}" for turn in turns]


def worker_times(switch):
    """The nanoseconds for which its workers have run or waited to, and the clock."""
    tasks = Path(f"/proc/{switch.dataplane_pid()}/task").iterdir()
    workers = [task for task in tasks if "sluice-worker" in (task / "comm").read_text()]
    stats = [(task / "schedstat").read_text().split() for task in workers]
    return (
        sum(int(each[0]) for each in stats),
        sum(int(each[1]) for each in stats),
        time.monotonic_ns(),
    )


def shares_of_a_cpu(switch):
    before = worker_times(switch)
    time.sleep(0.5)
    ran, waited, passed = (a - b for a, b in zip(worker_times(switch), before, strict=True))
    return ran / passed, waited / passed


def test_an_idle_switch_sleeps_and_still_forwards(bed, cpus):
    """The frames cross a descriptor, the mail between workers, and a device that is napped on."""
    one, two = (bed.host(n, quiet=True).wire() for n in (1, 2))
    memif = f"memif:{bed.folder}/m"
    first = bed.start(two_workers(cpus) + port("a", "packet:p1") + port("b", memif))
    second = bed.start(port("a", "packet:p2") + port("b", memif, "role = client"))
    first.wait_for_link("b")
    second.wait_for_link("b")
    assert shares_of_a_cpu(first)[0] < 0.15
    for number in range(1000):
        one.send(numbered(1, number))
    assert all(two.receive() == numbered(1, number) for number in range(1000))
    assert shares_of_a_cpu(second)[0] < 0.15
    two.send(frame(2, 1, 100))
    assert one.receive() == frame(2, 1, 100)

    second.swctl("set", "dataplane", "idle=poll")
    assert [worker["sleeps"] for worker in second.json("status")["workers"]] == [False]
    assert sum(shares_of_a_cpu(second)) > 0.5


@pytest.mark.parametrize("stalled", ["receiver", "sender"])
def test_a_stall_longer_than_a_pause_loses_nothing(bed, stalled):
    """At 200M a pause lasts 168 ms. The slow way out keeps the sender paused nearly always."""
    receiver = Receiver(bed, 1)
    near, far = veth(bed, "v")
    ports = port("in", near, "speed = 200M") + port("out", "packet:p1", "speed = 100K")
    switch = bed.start(LOSSLESS + ports)
    source = sender(bed, 1, far, "200M")
    eventually(lambda: switch.port("in")["priorities"][0]["pausing"], "the sender is paused")
    eventually(lambda: source.books()["queued"] > 10_000, "the sender has enough to send")
    source.swctl("set", "port", "in", "device=null:")
    victim = switch if stalled == "receiver" else source
    with victim.frozen():
        time.sleep(0.3)

    status = victim.json("status")
    [worker] = status["workers"]
    assert worker["longest_poll_gap_ns"] > 100e6  # it may have meant to sleep for the rest
    assert worker["long_poll_gaps"] >= 1
    assert DOUBT in victim.swctl("status").stdout
    if stalled == "receiver":
        assert switch.json("show", "pfc")["ports"]["in"]["lapsed_pauses"] >= 1
        assert "of the pauses of in ran out" in switch.swctl("show", "pfc").stdout
        eventually(lambda: switch.json("show", "buffer")["ports"]["in"]["held_packets"], "held")
    switch.swctl("set", "port", "out", "speed=100M")
    receiver.take(10_000)
    assert switch.drops() == {}
    lapses = switch.json("status")["lapsed_pauses"]
    switch.swctl("set", "port", "in", "device=null:")
    assert switch.json("status")["lapsed_pauses"] >= lapses


def test_pauses_that_are_refreshed_in_time_raise_no_doubt(bed):
    """At 10M a pause lasts 3.4 s, and every change sends it again."""
    ports = port("in", numbered_loop(bed, 1), "speed = 10M") + port("out", "null:", "speed = 1K")
    switch = bed.start("[dataplane]\npoll_gap = 1s\n" + LOSSLESS + ports)
    eventually(lambda: switch.port("in")["pfc_sent"], "the sender is paused")
    switch.swctl("set", "port", "in", "mtu=2000")
    eventually(lambda: switch.port("in")["priorities"][0]["xoff_sent"] > 1, "a refresh")
    status = switch.json("status")
    assert (status["lapsed_pauses"], status["timing_warnings"]) == (0, [])


def test_a_deaf_sender_overflows_the_headroom(bed):
    ports = port("in", numbered_loop(bed, 1), "speed = 100M") + port("out", "null:", "speed = 10M")
    switch = bed.start(LOSSLESS + ports)
    assert list(eventually(switch.drops, "a drop")) == ["headroom_overflow"]
    switch.swctl("set", "port", "in", "device=null:")
    assert switch.json("show", "buffer")["ports"]["in"]["held_packets"] == 0
    switch.books()


def test_live_headroom_allows_for_the_polling_gap(bed):
    ports = port("a", "tap:a", "speed = 1G") + port("b", "null:", "speed = 1G")
    switch = bed.start("[dataplane]\npoll_gap = 1ms\n" + LOSSLESS + ports)
    a, b = switch.json("show", "buffer")["ports"].values()
    assert (a["host_delay_bytes"], b["host_delay_bytes"]) == (2 * 125_000, 0)
    live, designed = (each["priority_groups"][0] for each in (a, b))
    assert live["headroom_bytes"] - designed["headroom_bytes"] == pytest.approx(750_000, abs=20_000)
    assert live["xoff_threshold_bytes"] == pytest.approx(designed["xoff_threshold_bytes"], abs=192)

    refusal = switch.swctl("set", "port", "a", "speed=400G", status=2).stderr
    assert "with headroom for poll_gap = 1000us, the buffer" in refusal
    switch.swctl("unset", "dataplane", "poll_gap")
    before = switch.json("show", "buffer")["buffer"]["shared_bytes"]
    switch.swctl("set", "port", "a", "speed=400G")
    assert 0.9 < switch.json("show", "buffer")["buffer"]["shared_bytes"] / before < 1
    assert switch.json("status")["poll_gap_ns"] in (500_000, 1_000_000, 2_000_000)


def test_two_workers_route_by_linuxs_routes_over_xdp_ports(bed, cpus):
    """Each host's neighbor is resolved on one worker, and used on the other."""
    first, second = routed_hosts(bed)
    second.ip("link set lo up", "address add 10.9.0.1/32 dev lo")
    ports = [
        port(f"swp{n}", f"xdp:p{n}", "speed = 1G", "mtu = 1500", f"address = 10.0.{n}.1/24")
        + f"host_interface = swp{n}\ncpu = {cpu}\n"
        for n, cpu in enumerate(cpus, 1)
    ]
    switch = bed.start(two_workers(cpus) + "".join(ports))
    bed.switches.ip("route add 10.9.0.0/16 via 10.0.2.2")
    assert first.ping("10.9.0.1") and first.ping("10.0.2.1")
    check_tcp(first, second, "10.9.0.1")
    assert not host_losses(switch)
    switch.books()


def test_a_port_has_its_host_interface_from_its_first_frame(bed):
    """The host is already talking to the router when the port opens."""
    first, _ = routed_hosts(bed)
    first.ip("neighbor add 10.0.1.1 lladdr 02:00:00:00:00:01 dev eth0")
    script = (
        "import socket, time\n"
        "udp = socket.socket(type=socket.SOCK_DGRAM)\n"
        "print(flush=True)\n"
        "for _ in range(200000): udp.sendto(b'', ('10.0.1.1', 9)); time.sleep(0.0001)"
    )
    words = ["ip", "netns", "exec", first.name, sys.executable, "-c", script]
    talker = bed.cleanup.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE))
    bed.cleanup.callback(talker.kill)
    talker.stdout.readline()
    config = port("swp1", "packet:p1", "mtu = 1500", "address = 10.0.1.1/24")
    switch = bed.start("[switch]\nmac = 02:00:00:00:00:01\n" + config + "host_interface = swp1\n")
    assert first.ping("10.0.1.1")
    assert "host_tx_error" not in host_losses(switch)
