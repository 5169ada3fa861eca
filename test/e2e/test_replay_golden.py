"""Golden captures. Scapy makes the differences, so the fields' names are checked against it."""

import resource

import pytest
import replaying_infiniband as ib
from frames import Record, write_pcap
from packets import Route, flow_control, packet, write_erf_pcap
from replaying import THROUGH_NS, frame_to, pfc_frame, prepare, replay, router, stream
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1Q, Ether
from support import BUILD, swctl
from test_replay_expect import cases_in

BRIDGE = "[port swp1-2]\nspeed = 8G\ntagged_vlans = 5\n"
ROUTER = router("8G", "8G")
MACS = {"src": "02:00:00:00:01:02", "dst": "02:00:00:00:02:02"}


def tcp(ether=None, vlan=None, ip=None, payload=b"0123456789", **fields):
    return bytes(
        Ether(**MACS | (ether or {}))
        / Dot1Q(**{"vlan": 5} | (vlan or {}))
        / IP(**{"src": "10.0.0.1", "dst": "10.0.0.2"} | (ip or {}))
        / TCP(**fields)
        / payload
    )


def roce(ip=None, sport=7, **fields):
    header = IPv6(**{"src": "fd00::1", "dst": "fd00::2"} | (ip or {}))
    bth = BTH(**{"opcode": 4, "icrc": 1} | fields)
    return bytes(Ether(**MACS) / header / UDP(sport=sport, dport=4791) / bth / bytes(8))


def against(tmp_path, sent, golden, *flags, status=1):
    """Bridges frames, 1 ms apart, and returns what is said of the golden ones."""
    records = [
        item if isinstance(item, Record) else Record(n * 10**6 + THROUGH_NS, item)
        for n, item in enumerate(golden)
    ]
    write_pcap(tmp_path / "golden.pcap", records)
    words = ["--golden", f"swp2={tmp_path / 'golden.pcap'}", *flags]
    run = replay(tmp_path, BRIDGE, {"swp1": sent}, *words, status=status)
    return [line.strip() for line in run.stdout.partition("golden capture\n")[2].splitlines()]


CHANGES = {
    "ethernet.source is 02:00:00:00:01:02; the golden has 02:00:00:00:01:03": (
        tcp(),
        tcp(ether={"src": "02:00:00:00:01:03"}),
    ),
    "vlan.pcp is 0; the golden has 3": (tcp(), tcp(vlan={"prio": 3})),
    "vlan.id is 5; the golden has 6": (tcp(), tcp(vlan={"vlan": 6})),
    "ip.ttl is 64; the golden has 63": (tcp(), tcp(ip={"ttl": 63})),
    "ip.dscp is 0; the golden has 26": (tcp(), tcp(ip={"tos": 26 << 2})),
    "ip.destination is 10.0.0.2; the golden has 10.0.0.3": (tcp(), tcp(ip={"dst": "10.0.0.3"})),
    "ip.checksum is 0x66c3; the golden has 0x0001": (tcp(), tcp(ip={"chksum": 1})),
    "tcp.sequence is 0; the golden has 4000000000": (tcp(), tcp(seq=4 * 10**9)),
    "tcp.flags is 0x002; the golden has 0x012": (tcp(), tcp(flags="SA")),
    "payload at offset 3 (byte 61 of the frame) is 0x33; the golden has 0x78": (
        tcp(),
        tcp(payload=b"012x456789"),
    ),
    "ip.ecn is 0; the golden has 3": (roce(), roce(ip={"tc": 3})),
    "ip.source is fd00::1; the golden has fd00::9": (roce(), roce(ip={"src": "fd00::9"})),
    "udp.source_port is 7; the golden has 8": (roce(), roce(sport=8)),
    "bth.psn is 0; the golden has 70000": (roce(), roce(psn=70000)),
    "bth.queue_pair is 0; the golden has 9": (roce(), roce(dqpn=9)),
    "bth.becn is 0; the golden has 1": (roce(), roce(becn=1)),
}


@pytest.mark.parametrize("message", CHANGES, ids=lambda text: text.split()[0])
def test_the_first_packet_and_field_are_named_and_can_be_ignored(tmp_path, message):
    frame, changed = CHANGES[message]
    lines = against(tmp_path, [frame] * 3, [frame, changed, changed])
    assert lines[0] == f"packet 2: {message}" and lines[1].startswith("the packet has ")
    against(tmp_path, [frame], [changed], "--golden-ignore", message.split()[0], status=0)
    against(tmp_path, [frame], [changed], "--golden-ignore", "time,ip.id,icmp.*")


def test_missing_extra_and_swapped_packets(tmp_path):
    a, b, c, d = (roce(psn=psn) for psn in range(4))
    lines = against(tmp_path, [a, d], [a, b, c, d])
    assert lines[0].startswith("packet 2 of the golden is missing (") and "bth.psn 1)" in lines[0]
    assert lines[1] == "the run has 2 packets, and the golden 4"
    assert against(tmp_path, [a, b], [a, b, c])[0].startswith("packet 3 of the golden is missing")
    assert against(tmp_path, [a, b, c], [a, c])[0].startswith("packet 2 is extra (")
    assert against(tmp_path, [a], [])[0].startswith("packet 1 is extra (")
    assert "the order may have changed" in against(tmp_path, [a, b, c], [a, c, b])[1]
    assert "vlan is there, and not in the golden" in str(against(tmp_path, [tcp()], [roce()]))


def test_times_can_be_tolerated_shifted_or_ignored(tmp_path):
    frames = [roce(), roce()]
    golden = [Record(THROUGH_NS + 100, roce()), Record(THROUGH_NS + 10**6 + 103, roce())]
    assert against(tmp_path, frames, golden)[0] == (
        "packet 1: time is 100 ns early: 1735689600.000000625; the golden has 1735689600.000000725"
    )
    assert (
        "packet 2: time is 103" in against(tmp_path, frames, golden, "--golden-tolerance=102ns")[0]
    )
    assert "packet 2: time is 3 ns" in against(tmp_path, frames, golden, "--golden-ignore=start")[0]
    against(tmp_path, frames, golden, "--golden-tolerance", "103ns", status=0)
    against(tmp_path, frames, golden, "--golden-ignore", "time", status=0)


def test_a_field_can_be_tolerated_and_a_golden_may_keep_only_headers(tmp_path):
    against(tmp_path, [roce(psn=5)], [roce(psn=7)], "--golden-tolerance", "bth.psn=2", status=0)
    against(tmp_path, [roce(psn=5)], [roce(psn=8)], "--golden-tolerance", "bth.psn=2")
    against(tmp_path, [tcp()], [Record(THROUGH_NS, tcp()[:40], len(tcp()))], status=0)
    lines = against(tmp_path, [Record(0, tcp()[:60], len(tcp()))], [tcp()])
    assert lines[0] == "packet 1: length: only 60 bytes are stored; the golden stores 68"


def test_pause_frames_are_compared_or_passed_over(tmp_path):
    config = router("8G", "1G", switch="qos = roce-lossless\nbuffer = 1MiB")
    inputs = {"swp1": stream(1, 2, 400, 4000, dscp=26)}
    first = replay(tmp_path, config, inputs).pauses("swp1")[0]
    frame = first.frame[:12] + pfc_frame(1, 3, 77)[12:]
    write_pcap(tmp_path / "g", [Record(first.time_ns, frame)])
    golden = ["--golden", f"swp1={tmp_path / 'g'}"]
    run = replay(tmp_path, config, inputs, *golden, status=1)
    assert "packet 1: pfc.quanta3 is 65535; the golden has 77" in run.stdout
    replay(tmp_path, config, inputs, *golden, "--golden-ignore", "flow-control")


def test_infiniband_fields(tmp_path):
    config, inputs = ib.switch("SDR", "SDR"), {"ib1": [packet(Route(1, 2), 0, bytes(64))]}

    def said(port, golden, *flags, status=1):
        write_erf_pcap(tmp_path / "g", [Record(0, golden)])
        words = ["--golden", f"{port}={tmp_path / 'g'}", "--golden-ignore", "time", *flags]
        return ib.replay(tmp_path, config, inputs, *words, status=status).stdout

    other = packet(Route(3, 2), 0, bytes(64))
    assert "packet 1: lrh.slid is 1; the golden has 3\n" in said("ib2", other)
    said("ib2", other, "--golden-ignore", "lrh.slid", status=0)
    assert "packet 1: vcrc is 0x" in said("ib2", inputs["ib1"][0][:-2] + b"xx")
    [limit] = ib.replay(tmp_path, config, inputs).limits("ib1")
    assert f"flow_control.fccl is {limit}; the golden has 9" in said("ib1", flow_control(0, 0, 9))


@pytest.mark.parametrize("mode", ["ethernet", "infiniband"])
def test_a_folder_is_made_compared_and_updated(tmp_path, mode):
    if mode == "ethernet":
        play, config, port = replay, ROUTER, "swp2"
        inputs = {"swp1": [frame_to(1, 2), frame_to(1, 2, ttl=1)]}
    else:
        play, config, port = ib.replay, ib.switch("SDR", "SDR"), "ib2"
        inputs = {"ib1": ib.stream(1, 2, 2) + ib.stream(1, 9, 1)}
    folder, junit = tmp_path / "a" / "golden", tmp_path / "junit.xml"
    golden, slower = ["--golden", folder], ["--set", "switch latency=900ns"]
    first = play(tmp_path, config, inputs, *golden, "--update-golden")
    kept = {path.name: path.read_bytes() for path in folder.iterdir()}
    assert kept == {name: data for name, data in first.files().items() if ".pcap" in name}
    assert "Checks    3 passed" in play(tmp_path, config, inputs, *golden).stdout

    play(tmp_path, config, inputs, *golden, *slower, "--junit", junit, status=1)
    failure = cases_in(junit)[f"{port} is as its golden capture"].find("failure")
    assert failure.get("message").startswith("packet 1: time is ")

    update = [*golden, *slower, "--update-golden"]
    run = play(tmp_path, config, inputs, *update, "--expect", "packets.dropped == 0", status=1)
    assert "not updated" in run.stdout
    assert kept == {path.name: path.read_bytes() for path in folder.iterdir()}
    assert "2 of 3 updated" in play(tmp_path, config, inputs, *update).stdout
    play(tmp_path, config, inputs, *golden, *slower)

    (folder / f"{port}.pcap").unlink()
    assert "so nothing was expected" in play(tmp_path, config, inputs, *golden, status=1).stdout


def test_what_would_pass_quietly_or_lose_a_file_is_refused(tmp_path):
    words = prepare(tmp_path, ROUTER, {"swp1": [frame_to(1, 2)]})
    out, capture, folder = words[-1], words[3].partition("=")[2], tmp_path / "golden"
    swctl(*words)

    def refusal(*flags):
        message = swctl(*words, *flags, status=2).stderr
        assert (out / "report.json").exists()
        return message

    assert "no such folder" in refusal("--golden", folder)
    folder.mkdir()
    assert "holds no PORT.pcap" in refusal("--golden", folder)
    (folder / "swp1.pcap").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "swp1.pcap: cannot be read as pcap" in refusal("--golden", folder)
    (folder / "swp9.pcap").touch()
    assert "swp9.pcap is of no port" in refusal("--golden", folder)
    assert "did you mean swp1?" in refusal("--golden", f"spw1={capture}")
    assert "which is its golden" in refusal("--golden", out)
    assert "would replace the input" in refusal("--golden", f"swp2={capture}", "--update-golden")
    assert "did you mean ip.ttl?" in refusal("--golden", out, "--golden-ignore", "time,ip.tll")
    assert "needs a unit" in refusal("--golden", out, "--golden-tolerance", "5")
    assert "need --golden" in refusal("--update-golden")


def test_captures_larger_than_memory_are_compared(tmp_path):
    sanitized = b"san_init" in (BUILD / "sluice-sim").read_bytes()  # which maps terabytes

    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (40 << 20,) * 2)

    words = prepare(tmp_path, ROUTER, {"swp1": [frame_to(1, 2, payload=9000)] * 100})
    words += ["--loop", "60", "--golden", f"swp2={tmp_path / 'g'}"]
    swctl(*words, "--update-golden")
    assert (tmp_path / "g").stat().st_size > 50 << 20
    done = swctl(*words, "--loop", "61", status=1, preexec_fn=None if sanitized else limit)
    assert "packet 6001 is extra" in done.stdout
