"""`swctl capture`, read back by tshark."""

import os
import re
import signal
import subprocess

import ib_testbed
import pytest
from frames import udp
from packets import Route, packet
from support import SWCTL, need, run, tshark
from test_wjh import PASSING, Router, line_of, spawn, storm
from test_workers import cpus, two_workers  # noqa: F401 (cpus is a fixture)
from testbed import PATIENCE_S, eventually

INBOUND, OUTBOUND = "0x00000001", "0x00000002"


def start(bed, switch, *words):
    process = spawn(bed, switch, "capture", *words)
    assert line_of(process.stderr).startswith("Capturing on ")
    return process


def finish(process):
    """Returns its output, and how many packets it captured and missed."""
    output, said = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0, said
    return output, *map(int, re.findall(rb"\d+", said))


@pytest.mark.two_workers
def test_frames_are_captured_as_they_came_and_as_they_left(bed, tmp_path, cpus):  # noqa: F811
    router = Router(bed, two_workers(cpus))
    path = tmp_path / "both.pcapng"
    both = start(bed, router.switch, "all", "udp", "port", 7, "--pcapng", path)
    sent = start(bed, router.switch, "swp1-2", "--direction", "out", "--snap", 42, "--count", 3)
    for port in (7, 8):
        router.send(udp(PASSING, port, bytes(1000)))
        router.second.receive_any()
    router.switch.swctl("set", "port", "swp0", "device=null:", "address=10.0.0.1/24")
    router.send(udp(PASSING, 7, bytes(100)))
    router.second.receive_any()
    both.send_signal(signal.SIGINT)

    assert finish(both) == (b"", 4, 0)
    fields = ("frame.interface_name", "frame.packet_flags_direction", "frame.cap_len", "ip.ttl")
    assert sorted(tshark(path, *fields, where="udp.checksum.status == 1")) == [
        *(("swp1", INBOUND, length, "64") for length in ("1042", "142")),
        *(("swp2", OUTBOUND, length, "63") for length in ("1042", "142")),
    ]
    path.write_bytes(finish(sent)[0])
    assert tshark(path, "frame.len", "frame.cap_len", "udp.dstport") == [
        ("1042", "42", "7"),
        ("1042", "42", "8"),
        ("142", "42", "7"),
    ]
    assert router.switch.json("status")["captures"] == 0


def test_a_capture_that_cannot_start_spoils_no_file(bed, tmp_path):
    switch = Router(bed).switch
    kept = tmp_path / "kept"
    kept.write_text("precious")
    for words, complaint in [
        ("swp1 udp and and tcp", "at character 9"),
        ("swp1 port 70000", "illegal port number 70000"),
        ("spw1", "did you mean swp1?"),
        ("swp1 --direction up", "in, out or both"),
        ("swp1 --snap 0", "1 to 65000"),
        ("swp1 --duration 5", "duration"),
    ]:
        done = switch.swctl("capture", *words.split(), "--pcapng", kept, status=2)
        assert complaint in done.stderr
    assert kept.read_text() == "precious"
    assert "No space" in switch.swctl("capture", "all", "--pcapng", "/dev/full", status=3).stderr
    assert switch.json("status")["captures"] == 0

    switch.swctl("capture", "all", "--duration", "20ms", "--pcapng", kept)
    assert tshark(kept, "frame.len") == []


def test_a_reader_that_stalls_costs_the_capture_frames_and_the_switch_none(bed, tmp_path):
    switch = storm(bed)
    before = switch.port("swp1")["rx_packets"]
    stalled = start(bed, switch, "swp1")
    began = switch.port("swp1")["rx_packets"]
    # The ring holds 4 MiB, at 80 bytes for each of these frames.
    eventually(lambda: switch.port("swp1")["rx_packets"] > began + 120_000, "the ring is full")
    switch.swctl("set", "port", "swp1", "device=null:")
    after = switch.port("swp1")["rx_packets"]
    path = tmp_path / "c.pcapng"
    with path.open("wb") as file:
        reader = subprocess.Popen([need("cat")], stdin=stalled.stdout, stdout=file)
        eventually(lambda: path.stat().st_size > 4 << 20, "the pipe is being read")
        stalled.send_signal(signal.SIGINT)
        captured, missed = map(int, re.findall(r"\d+", line_of(stalled.stderr)))
        assert stalled.wait(PATIENCE_S) == reader.wait(PATIENCE_S) == 0
    assert missed > 0 and after - began <= captured + missed <= after - before
    assert run(need("capinfos"), "-TMrc", path).stdout.split()[-1] == str(captured)


def test_a_capture_ends_with_its_reader_or_its_client(bed):
    switch = Router(bed).switch
    clients = [start(bed, switch, "all") for _ in range(4)]
    assert "the limit" in switch.swctl("capture", "all", status=3).stderr
    clients[0].stdout.close()
    assert clients[0].wait(PATIENCE_S) == 0
    assert switch.json("status")["captures"] == 3
    clients[1].kill()
    clients[2].kill()
    eventually(lambda: switch.json("status")["captures"] == 1, "the dead clients are noticed")
    clients[3].terminate()
    assert finish(clients[3])[1:] == (0, 0)


def test_infiniband_is_captured_without_its_encapsulation(bed, tmp_path):
    ib_testbed.cable(bed, "a1 h1")
    switch = bed.start(ib_testbed.config(["packet:a1"], {}))
    path = tmp_path / "c.pcapng"
    data = start(bed, switch, "ib1", "dlid", 7, "--count", 2, "--pcapng", path)
    sent = [packet(Route(1, dlid, 0), psn, bytes(4000)) for psn, dlid in enumerate((7, 8, 7))]
    ib_testbed.Host(bed, "packet:h1", sends=sent)
    assert finish(data) == (b"", 2, 0)
    fields = ("infiniband.lrh.dlid", "infiniband.bth.psn", "frame.len", "_ws.malformed")
    assert tshark(path, *fields) == [("7", psn, str(len(sent[0])), "") for psn in "02"]

    switch.swctl("capture", "ib1", "credit", "--direction", "out", "--count", 1, "--pcapng", path)
    assert tshark(path, "frame.protocols", "_ws.malformed") == [("erf:infiniband_link", "")]


def test_wireshark_lists_and_captures_the_ports_through_extcap(bed, tmp_path):
    switch = storm(bed)
    (tmp_path / "extcap").mkdir()
    (tmp_path / "extcap" / "sluice").symlink_to(SWCTL)
    env = os.environ | {"WIRESHARK_CONFIG_DIR": str(tmp_path), "SLUICE_SOCKET": str(switch.socket)}
    words = ("-n", "-i", "sluice-swp1", "-f", "src port 1005", "-c", 2, "-Tfields", "-eudp.srcport")
    assert bed.switches.run(need("tshark"), *words, env=env).stdout.split() == ["1005", "1005"]

    asked = ("--extcap-interface", "sluice-swp1", "--extcap-capture-filter")
    assert run(SWCTL, *asked, "udp", env=env).stdout == ""
    assert "syntax error" in run(SWCTL, *asked, "udp udp", env=env).stdout
