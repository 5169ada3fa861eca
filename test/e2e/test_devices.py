"""Every kind of device passes frames, and says why when it cannot."""

import mmap
import os
import shutil
import signal
import socket
import struct
import subprocess
from pathlib import Path

import pytest
from support import BUILD, need
from testbed import PATIENCE_S, Switch, eventually, frame, write_pcap

LENGTHS = (60, 1514, 2048, 2049, 4200, 9230)
NOBODY = 65534


def ports(*devices):
    return "".join(f"[port swp{n}]\ndevice = {device}\n" for n, device in enumerate(devices, 1))


def check_both_ways(one, two):
    for length in LENGTHS:
        one.send(frame(1, 2, length))
        assert two.receive() == frame(1, 2, length)
        two.send(frame(2, 1, length))
        assert one.receive() == frame(2, 1, length)


def start_reflector(bed, device, *options):
    """Starts testpmd, which sends each frame back with its addresses swapped."""
    return bed.switches.spawn(
        need("dpdk-testpmd"),
        *("--no-huge", "-m128", "--no-shconf", "--no-pci", "--no-telemetry", "--vdev", device),
        f"--lcores=(0,1)@{min(os.sched_getaffinity(0))}",
        *("--", "--forward-mode=macswap", "--total-num-mbufs=4096", "--no-mlockall", *options),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        env=os.environ | {"RUNTIME_DIRECTORY": str(bed.folder)},
    )


def check_reflection(switch, wire, lengths=LENGTHS):
    switch.wait_for_link("swp2")

    def answers():
        wire.send(frame(1, 2, 61))
        return switch.port("swp2")["rx_packets"]

    eventually(answers, "testpmd has started to forward")
    for length in lengths:
        wire.send(frame(1, 2, length))
        while len(answer := wire.receive()) == 61:
            pass
        assert answer == frame(2, 1, length)


def test_tap_forwards_wherever_it_is_moved(bed):
    host, two = bed.host(quiet=True), bed.host(2, 9216, quiet=True).wire()
    switch = bed.start(ports("tap:t1", "packet:p2"))
    assert switch.port("swp1")["link"] == "up"
    bed.switches.ip(f"link set t1 netns {host.name}")
    switch.wait_for_link("swp1", "down")
    host.ip("link set t1 name eth0", "link set eth0 mtu 9216 txqueuelen 100 up")
    switch.wait_for_link("swp1")
    one = host.wire()
    check_both_ways(one, two)

    with switch.frozen():
        for _ in range(150):
            one.send(frame(1, 2, 100))
    expected = len(LENGTHS) + 150
    eventually(lambda: switch.port("swp1")["rx_packets"] == expected, "all are accounted for")
    assert list(switch.drops()) == ["host_rx_overflow"]
    switch.swctl("down")
    assert "eth0" not in host.ip("link show")


def test_memif_joins_two_switches_whichever_starts_or_dies(bed):
    one, two = (bed.host(n, 9216, quiet=True).wire() for n in (1, 2))
    path = bed.folder / "link"
    client = bed.start(ports("packet:p1", f"memif:{path}") + "role = client\n")
    one.send(frame(1, 2, 100))
    assert eventually(client.drops, "a drop") == {"port_list_is_empty": 1}
    for _ in range(2):
        assert client.port("swp2")["link"] == "down"
        server = bed.start(ports("packet:p2", f"memif:{path}"))
        server.wait_for_link("swp2")
        client.wait_for_link("swp2")
        check_both_ways(one, two)
        os.kill(server.dataplane_pid(), signal.SIGKILL)
        client.wait_for_link("swp2", "down")
    client.books()


def test_frames_wait_in_the_buffer_while_a_device_is_full(bed):
    one, two = (bed.host(n, quiet=True).wire() for n in (1, 2))
    path = bed.folder / "link"
    near = bed.start(ports("packet:p1", f"memif:{path}"))
    far = bed.start(ports("packet:p2", f"memif:{path}") + "role = client\n")
    near.wait_for_link("swp2")
    far.wait_for_link("swp2")
    frames = [frame(1, 2, 60) + struct.pack("!I", n) for n in range(3000)]
    with far.frozen():
        for each in frames:
            one.send(each)
        eventually(lambda: near.books()["received"] == len(frames), "all are read")
        # The ring has 1024 slots, and the burst that found it full is on its way too.
        assert near.books()["queued"] >= len(frames) - 1024 - 32
    assert [two.receive() for _ in frames] == frames
    assert near.drops() == far.drops() == {}


@pytest.mark.parametrize(("ours", "theirs"), [("server", "client"), ("client", "server")])
def test_memif_speaks_with_dpdk(bed, ours, theirs):
    one = bed.host(1, 9216, quiet=True).wire()
    path = bed.folder / "link"
    switch = bed.start(ports("packet:p1", f"memif:{path}") + f"role = {ours}\n")
    start_reflector(bed, f"net_memif,role={theirs},socket={path},socket-abstract=no")
    check_reflection(switch, one)


def test_memif_drops_slots_that_point_outside_the_shared_memory(bed):
    two = bed.host(2, quiet=True).wire()
    path = bed.folder / "link"
    switch = bed.start(ports(f"memif:{path}", "packet:p2"))
    peer = bed.switches.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    peer.connect(str(path))
    region, signals = os.memfd_create("region"), os.eventfd(0)
    bed.cleanup.callback(os.close, region)
    bed.cleanup.callback(os.close, signals)
    os.ftruncate(region, 4096)
    memory = bed.cleanup.enter_context(mmap.mmap(region, 4096))
    for ring in (0, 1024):
        struct.pack_into("I", memory, ring, 0x3E31F20)
    assert peer.recv(128)[0] == 2  # hello
    for message, descriptors, answer in (
        (struct.pack("=HH", 3, 0x0200), [], 1),
        (struct.pack("=HHQ", 4, 0, 4096), [region], 1),
        (struct.pack("=HHHHIB", 5, 1, 0, 0, 0, 3), [signals], 1),
        (struct.pack("=HHHHIB", 5, 0, 0, 0, 1024, 3), [signals], 1),
        (struct.pack("=H", 6), [], 7),
    ):
        socket.send_fds(peer, [message.ljust(128, b"\0")], descriptors)
        assert peer.recv(128)[0] == answer

    memory[3996:] = frame(1, 2, 100)
    slots = [(0, 100, 3997), (1, 100, 0), (0, 2**32 - 1, 2), (0, 100, 3996)]
    for n, (index, length, offset) in enumerate(slots):
        struct.pack_into("=HHII", memory, 128 + 16 * n, 0, index, length, offset)
    struct.pack_into("H", memory, 6, len(slots))
    assert two.receive() == frame(1, 2, 100)
    assert switch.drops() == {"host_rx_error": 3}


@pytest.mark.parametrize("role", ["server", "client"])
def test_vhost_serves_a_virtio_device(bed, role):
    one = bed.host(1, 9216, quiet=True).wire()
    path = bed.folder / "link"
    switch = bed.start(ports("packet:p1", f"vhost:{path}") + f"role = {role}\n")
    assert switch.port("swp2")["link"] == "down"
    device = f"net_virtio_user,path={path},server={int(role == 'client')}"
    guest = start_reflector(bed, device, "--max-pkt-len=9300", "--enable-scatter")
    check_reflection(switch, one)
    guest.kill()
    guest.wait(PATIENCE_S)
    switch.wait_for_link("swp2", "down")
    switch.books()


def test_vhost_drops_a_frame_that_no_buffer_of_its_peer_holds(bed):
    one = bed.host(1, 9216, quiet=True).wire()
    path = bed.folder / "link"
    switch = bed.start(ports("packet:p1", f"vhost:{path}"))
    start_reflector(bed, f"net_virtio_user,path={path},mrg_rxbuf=0")  # with buffers of 2 KiB
    check_reflection(switch, one, lengths=(1514, 1518))
    one.send(frame(1, 2, 4200))
    one.send(frame(1, 2, 100))
    assert one.receive() == frame(2, 1, 100)
    assert switch.drops() == {"host_tx_error": 1}
    assert switch.books()["queued"] == 0


@pytest.mark.parametrize("longest", [2048, 2049, 9000])
def test_pcap_loop_repeats_its_capture_in_order(bed, longest):
    two = bed.host(2, 9216, quiet=True).wire()
    frames = [frame(1, 2, length) for length in (60, 700, longest)]
    capture = write_pcap(bed.folder / "loop.pcap", frames)
    slow = "[port swp1]\nspeed = 10M\n"
    switch = bed.start(ports(f"pcap-loop:{capture}", "packet:p2", "null:") + slow)
    assert [two.receive() for _ in range(120)] == 40 * frames
    assert switch.port("swp3")["tx_packets"] >= 100
    assert switch.drops() == {}


def test_an_ordinary_user_runs_a_switch_that_leaves_no_files(bed):
    programs, home = bed.folder / "programs", bed.folder / "home"
    programs.mkdir()
    home.mkdir()
    for name in ("swctl", "sluice-control", "sluice-dataplane"):
        shutil.copy(BUILD / name, programs)
    for folder in (bed.folder, home):
        os.chown(folder, NOBODY, NOBODY)
    bed.swctl = programs / "swctl"
    capture = write_pcap(bed.folder / "loop.pcap", [frame(1, 2, 100)])
    config = ports(f"pcap-loop:{capture}", "null:", f"memif:{home}/m", f"vhost:{home}/v")
    as_nobody = [need("setpriv"), f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    environment = ["env", f"TMPDIR={home}", f"XDG_RUNTIME_DIR={home}"]
    switch = Switch(bed, config + "[port swp1]\nspeed = 10M\n", as_nobody + environment)
    switch.up()
    eventually(lambda: switch.port("swp2")["tx_packets"] > 100, "frames pass")
    assert sorted(path.name for path in home.iterdir()) == ["m", "v"]
    bed.host(1)
    assert "CAP_NET_RAW" in switch.swctl("set", "port", "swp5", "device=packet:p1", status=3).stderr
    switch.swctl("down")
    assert not list(home.iterdir())


def test_a_device_that_cannot_work_is_refused_with_the_cause(bed):
    folder, good = bed.folder, frame(1, 2, 100)
    write_pcap(folder / "empty", [])
    write_pcap(folder / "jumbo", [good, frame(1, 2, 16023)])
    write_pcap(folder / "cooked", [good], link_type=113)
    (folder / "cut").write_bytes(write_pcap(folder / "a,b", [good, good]).read_bytes()[:-1])
    bed.host(1)
    listener = bed.switches.socket(socket.AF_UNIX)
    listener.bind(f"{folder}/taken")
    listener.listen()
    switch = bed.start(ports("null:"))
    assert not Path("/sys/bus/pci/devices/fffe:fe:1e.6").exists()
    for device, status, cause in (
        ("pci:fffe:fe:1e.6", 3, "there is no such PCI device"),
        ("tap:p1", 3, "an interface of another kind has that name"),
        (f"pcap-loop:{folder}/absent", 2, "No such file"),
        (f"pcap-loop:{folder}/empty", 2, "it has no packets"),
        (f"pcap-loop:{folder}/jumbo", 2, "packet 2 has 16023 bytes"),
        (f"pcap-loop:{folder}/cooked", 2, "not Ethernet"),
        (f"pcap-loop:{folder}/cut", 2, "packet 2: truncated"),
        (f"pcap-loop:{folder}/a,b", 2, "','"),
        (f"memif:{folder}/empty", 3, "not a socket"),
        (f"vhost:{folder}/taken", 3, "the socket is in use"),
        (f"vhost:{folder}/absent/link", 3, "DPDK: VHOST_CONFIG"),
    ):
        said = switch.swctl("set", "port", "swp2", f"device={device}", status=status).stderr
        assert cause in said
        assert device in said
    assert (folder / "empty").exists()
    assert (folder / "taken").is_socket()
    assert list(switch.json("show", "ports")["ports"]) == ["swp1"]


def test_too_few_hugepages_are_refused_with_the_numbers(bed):
    huge = "[switch]\nbuffer = 16GiB\ncell = 32\ndescriptors = 500000000\n"
    switch = Switch(bed, huge + ports("null:") + "[dataplane]\nhugepages = on\n")
    said = switch.up(status=3).stderr
    assert "hugepages = on" in said
    assert "MiB of hugepages are needed, and " in said
