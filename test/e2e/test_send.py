"""`swctl send`: its options, its report, and what it says when it cannot go on."""

import signal

import pytest
from frames import Record
from ib_testbed import (
    Host,
    by_flow,
    cable,
    capture_of,
    config,
    lanes,
    stream,
    wait_until_active,
)
from packets import Route, crc16, flow_control, headers, packet, write_erf_pcap
from support import swctl, tshark
from testbed import eventually, frame, write_pcap

LARGE = (4096,) * 10  # of 65 blocks, so that seven fit 32 KiB


@pytest.fixture
def switch(bed):
    """Between h1 and h2, which is LID 2."""
    cable(bed, "a1 h1", "a2 h2")
    return bed.start(config(["packet:a1", "packet:a2"], {2: "ib2"}))


def send(bed, *words, **options):
    return bed.switches.run(bed.swctl, "send", *words, **options)


def test_two_hosts_need_no_switch_and_tshark_reads_what_came(bed):
    cable(bed, "h1 h2")
    route = Route(1, 2, sl=12)
    whole, management = packet(route, 1, b"data"), packet(Route(1, 2, vl=15), 3, bytes(256))
    capture = capture_of(bed, [whole, flow_control(0, 1, 2), headers(route, 2, 4096), management])
    receiver = Host(bed, "packet:h2", "--count", 3, keeps=True)
    with capture.open("rb") as file:
        said = send(bed, "packet:h1", "--in", "-", stdin=file).stdout
    assert said.startswith("Sent      3 packets (4.33 KiB)\nReceived  0 packets\nStarved ")
    report = receiver.finish()
    assert (report["ended"], report["errors"]) == ("done", {})
    assert (report["received"]["packets"], report["received"]["bytes"]) == (3, 30 + 4122 + 282)
    assert sorted(receiver.packets()) == sorted([whole, packet(route, 2, bytes(4096)), management])
    assert sorted(tshark(receiver.out, "infiniband.bth.psn")) == [("1",), ("2",), ("3",)]


def test_a_stuck_lane_holds_up_no_other_and_the_timeout_says_which(bed, switch):
    receiver = Host(bed, "packet:h2", "--drain", "0=0", "--count", 7 + 50, keeps=True)
    wait_until_active(switch, "ib2")
    sender = Host(
        bed, "packet:h1", "--repeat", 5, "--timeout", "1s", sends=stream(1, 2, (0, 1), LARGE)
    )
    assert receiver.finish()["vls"][0]["used_blocks"] == 7 * 65
    report = sender.finish(status=1)
    assert "VL 0 has credit for 57 blocks, and packet 9 needs 65" in sender.said
    assert [lane["tx_packets"] for lane in report["vls"][:2]] == [14, 50]
    assert report["ended"] == "timeout"
    assert report["vls"][0]["starved_ns"] >= report["starved_ns"] > 0
    assert [lane["starved"] for lane in lanes(switch, "ib2")[:2]] == [True, False]
    assert switch.drops() == {}


def test_ignoring_credit_overruns_the_buffer_and_leaks_none(bed, switch):
    stuck = Host(bed, "packet:h2", "--drain", 0)
    wait_until_active(switch, "ib2")
    switch.swctl("set", "port", "ib1", "vl_buffer=8KiB")
    words = ("--flow-control", "ignore", "--repeat", 5, "--speed", "50M")
    report = Host(bed, "packet:h1", *words, sends=stream(1, 2, sizes=LARGE)).finish()
    assert (report["sent"]["packets"], report["starved_ns"]) == (50, 0)
    stuck.interrupt()
    receiver = Host(bed, "packet:h2")
    eventually(lambda: lanes(switch, "ib1")[0]["granted_blocks"] == 128, "all credit is back")
    assert receiver.interrupt()["received"]["packets"] == 1
    assert switch.drops() == {"credit_overrun": 50 - 7 - 1}


@pytest.mark.parametrize(
    ("sending", "receiving", "least_ms"),
    [
        (("--speed", "3297.6K"), (), 19 * 10),
        (("--timestamps",), (), 19 * 12),
        ((), ("--drain", "3328K", "--vl-buffer", "4160B"), 19 * 10),
    ],
)
def test_nothing_comes_before_its_time(bed, sending, receiving, least_ms):
    cable(bed, "h1 h2")
    packets = stream(1, 2, sizes=LARGE)
    records = [Record(12_000_000 * number, each) for number, each in enumerate(packets)]
    receiver = Host(bed, "packet:h2", "--count", 20, *receiving, keeps=True)
    sent = Host(bed, "packet:h1", "--repeat", 2, *sending, sends=records).finish()["sent"]
    assert receiver.finish()["errors"] == {}
    assert by_flow(receiver.packets()) == by_flow(packets * 2)
    assert sent["span_ns"] >= 0.9 * least_ms * 1e6


def test_a_receiver_names_what_is_wrong_with_what_comes(bed):
    cable(bed, "h1 h2")
    good = packet(Route(1, 2), 0, bytes(64))
    wrong_icrc = good[:30] + b"\1" + good[31:-2]
    packets = [good[:-1] + b"?", wrong_icrc + crc16(wrong_icrc), good[:-4], good[:3]]
    packets += [packet(Route(1, 2, 4), 0, b""), packet(Route(1, 2, 1), 0, bytes(4096))]
    receiver = Host(bed, "packet:h2", "--vls", 2, "--vl-buffer", "4KiB", "--count", 6, keeps=True)
    Host(bed, "packet:h1", "--flow-control", "ignore", sends=packets).finish()
    assert receiver.finish()["errors"] == {
        "vcrc_error": 1,
        "icrc_error": 1,
        "packet_length_error": 2,
        "vl_unknown": 1,
        "credit_overrun": 1,
    }
    assert receiver.packets() == packets


def test_a_host_has_its_interface_to_itself_until_an_interrupt_ends_it(bed, switch):
    receiver = Host(bed, "packet:h2", "--count", 1, keeps=True)
    wait_until_active(switch, "ib2")
    assert "another `swctl send`" in send(bed, "packet:h2", status=3).stderr
    assert receiver.interrupt(status=-signal.SIGINT)["ended"] == "interrupt"
    assert receiver.packets() == []


def test_it_says_why_a_link_or_a_lane_does_not_come_up(bed, switch):
    cable(bed, "x1 y1", "x2 y2")
    bed.switches.ip("link set y1 down")
    capture = capture_of(bed, stream(1, 2, (0, 9), (0,)))
    for words, cause in (
        (["packet:x1"], "the device has no carrier"),
        (["packet:x2"], "no flow control came; is the far end"),
        ([f"memif:{bed.folder}/link"], "nothing answered on the socket"),
        (["packet:h1", "--in", capture], "packet 2 is on VL 9, which did not come up"),
        (["packet:absent"], "packet:absent: there is no such interface"),
    ):
        assert cause in send(bed, *words, "--link-timeout", "200ms", status=3).stderr


def test_a_capture_that_the_device_cannot_carry_is_refused_before_anything_is_sent(bed):
    cable(bed, "h1 h2", mtu=1500)
    capture = capture_of(bed, stream(1, 2, sizes=(0, 2048)))
    said = send(bed, "packet:h1", "--in", capture, status=2).stderr
    assert "its MTU is 1500, and packet 2 needs 2078. Run `ip link set h1 mtu 4226`" in said


def test_bad_usage_and_input_are_refused_with_the_cause(tmp_path):
    good, updates, long = (tmp_path / name for name in ("good", "updates", "long"))
    write_erf_pcap(good, [Record(0, packet(Route(1, 2, sl=3), 0, b""))])
    write_erf_pcap(updates, [Record(0, flow_control(0, 0, 0))])
    write_erf_pcap(long, [Record(0, bytes(26)), Record(0, bytes(8191))])
    ethernet = write_pcap(tmp_path / "ethernet", [frame(1, 2, 100)])
    device, kept = f"memif:{tmp_path}/link", good.read_bytes()
    for words, cause in (
        ([], "the device is missing"),
        (["veth1"], "it does not start with a kind of device"),
        (["null:"], "null: has no far end"),
        ([device, good], "a capture follows --in"),
        ([device, "--vls", 16], "--vls '16'"),
        ([device, "--drain", "15=1M"], "--drain '15=1M'"),
        ([device, "--timeout"], "--timeout needs a value"),
        ([device, "--fast"], "unknown option '--fast'"),
        ([device, "--repeat", 2], "--in FILE is missing"),
        ([device, "--in", good, "--speed", 0], "--speed '0'"),
        ([device, "--in", good, "--vls", 2], "packet 1 is on VL 3"),
        ([device, "--in", good, "--out", good], "is the input"),
        ([device, "--out", tmp_path], "is not a regular file"),
        ([device, "--in", updates], "has no packets"),
        ([device, "--in", long], "packet 2: it has 8191 bytes"),
        ([device, "--in", ethernet], "Ethernet"),
        ([device, "--in", tmp_path / "absent"], "No such file"),
    ):
        assert cause in swctl("send", *words, status=2).stderr
    assert good.read_bytes() == kept
    assert swctl("help", "send").stdout.startswith("Usage: swctl send DEVICE")
