"""The forms that a capture may take, and those that are refused."""

import os
import resource
import struct
import threading

import pytest
from capture_forms import interface, packet, section
from frames import START_NS, Record, write_pcap
from replaying import THROUGH_NS, Results, frame_to, prepare, replay, router, stream
from support import SWCTL, need, run, swctl

TWO_PORTS = router("8G", "8G")
FRAME = frame_to(1, 2)
SECONDS = START_NS // 10**9
MICRO, NANO = 0xA1B2C3D4, 0xA1B23C4D
PAUSING = router(
    "100G", "50G", "100G", switch="qos = roce-lossless", more="[priority-group 3]\nlimit = 50KB"
)


def file_header(magic=NANO, order="<", link=1):
    return struct.pack(f"{order}IHH8xII", magic, 2, 4, 262144, link)


def record(fraction=0, order="<", frame=FRAME, stored=None, length=None):
    lengths = (len(frame) if given is None else given for given in (stored, length))
    return struct.pack(f"{order}4I", SECONDS, fraction, *lengths) + frame


def pcapng(times_ns, order="<", links=(1,)):
    interfaces = [interface(link, order=order) for link in links]
    packets = [packet(FRAME, ns, order=order) for ns in times_ns]
    return b"".join([section(order), *interfaces, *packets])


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    ("make", "time_ns"),
    [
        (lambda order: file_header(MICRO, order) + record(123_456, order), 123_456_000),
        (lambda order: file_header(MICRO, order) + record(10**6, order), 10**9),
        (lambda order: file_header(NANO, order) + record(123_456_789, order), 123_456_789),
        (lambda order: pcapng([START_NS + 123_456_789], order), 123_456_789),
    ],
    ids=["microseconds", "rounded up", "nanoseconds", "pcapng"],
)
def test_each_format_gives_the_same_frame_at_its_time(tmp_path, make, time_ns, order):
    (tmp_path / "in").write_bytes(make(order))
    [sent] = replay(tmp_path, TWO_PORTS, {"swp1": tmp_path / "in"}).sent("swp2")
    assert (sent.time_ns, sent.frame[26:]) == (time_ns + THROUGH_NS, FRAME[26:])


@pytest.mark.parametrize("snap_bytes", [0, 100, 9000, 65535, 262144])
def test_both_byte_orders_of_a_long_capture_give_the_same_results(tmp_path, snap_bytes):
    """libpcap reads all of the foreign one, and of the other only what follows an odd record."""
    lengths = [*range(60, 700), 9000, 9001, 65520, 65521, 70000, *range(60, 100)]
    outputs = []
    for order in "<>":
        folder = tmp_path / f"order{len(outputs)}"
        folder.mkdir()
        records = (
            record(10_000 * n, order, FRAME.ljust(length, b"x")[:length])
            for n, length in enumerate(lengths)
        )
        header = struct.pack(f"{order}IHH8xII", NANO, 2, 4, snap_bytes, 1)
        (folder / "in").write_bytes(header + b"".join(records))
        words = prepare(folder, "[port swp1-2]\n", {"swp1": folder / "in"})
        swctl(*words)
        sent = Results(words[-1]).sent("swp2")
        assert len(sent) == len(lengths) - 3
        outputs.append(sent)
    assert outputs[0] == outputs[1]


GOOD_START = file_header() + record() * 2
BAD_CAPTURES = {
    "empty": (b"", "holds no packets"),
    "text": (b"this is not a capture at all, but long enough", "as pcap or pcapng"),
    "cut in the file header": (file_header()[:10], "truncated"),
    "cut in a record header": (GOOD_START + record()[:9], "packet 3: truncated"),
    "cut in a frame": (GOOD_START + record()[:-1], "packet 3: truncated"),
    "cut far in": (file_header() + record() * 5000 + record()[:20], "packet 5001: truncated"),
    "cut pcapng": (pcapng([START_NS] * 2)[:-5], "packet 2: truncated"),
    "raw IP": (file_header(link=101) + record(), "(Raw IP)"),
    "raw IP in pcapng": (pcapng([START_NS], links=(101, 1)), "left out: the link type is 101"),
    "zeros at the end": (GOOD_START + bytes(64), "packet 3: its length is 0"),
    "huge stored length": (GOOD_START + record(stored=2**31), "packet 3: invalid packet capture"),
    "huge length": (GOOD_START + record(length=2**32 - 1), "packet 3: its length is 4294967295"),
    "more than the frame": (GOOD_START + record(length=60), "packet 3: 158 bytes were captured"),
    "long fraction": (GOOD_START + record(2 * 10**9), "packet 3: the fraction of a second"),
    "negative fraction": (GOOD_START + record(2**32 - 1), "packet 3: the fraction of a second"),
    "far future": (pcapng([START_NS, 2**63]), "packet 2: its time is 9223372036 s"),
}


@pytest.mark.parametrize("name", BAD_CAPTURES)
def test_a_bad_capture_is_refused_and_leaves_nothing(tmp_path, name):
    content, cause = BAD_CAPTURES[name]
    (tmp_path / "bad").write_bytes(content)
    words = prepare(tmp_path, TWO_PORTS, {"swp1": tmp_path / "bad", "swp2": [frame_to(2, 1)]})
    done = swctl(*words, status=2)
    assert f"{tmp_path / 'bad'}: " in done.stderr and cause in done.stderr
    assert done.stdout == "" and os.listdir(words[-1]) == []


@pytest.mark.parametrize("content", [file_header(), pcapng([])], ids=["pcap", "pcapng"])
@pytest.mark.parametrize("config", [TWO_PORTS, PAUSING], ids=["lossy", "lossless"])
def test_a_capture_without_packets_is_refused_only_if_all_are(tmp_path, config, content):
    idle = tmp_path / "idle"
    idle.write_bytes(content)
    alone = replay(tmp_path, config, {"swp1": [FRAME]})
    beside = replay(tmp_path, config, [("swp1", idle), ("swp1", [FRAME]), ("swp2", idle)])
    assert beside.files() == alone.files() and len(beside.sent("swp2")) == 1
    assert beside.stderr.splitlines() == [
        f"swctl: warning: {idle} holds no packets, so it adds nothing to swp1",
        f"swctl: warning: {idle} holds no packets, so nothing entered swp2",
    ]
    for inputs in ({"swp1": idle}, {"swp1": idle, "swp2": idle}):
        words = prepare(tmp_path, config, inputs)
        assert f"{idle}: holds no packets" in swctl(*words, status=2).stderr
        assert os.listdir(words[-1]) == []


def test_a_frame_that_would_leave_after_pcaps_last_second_is_refused(tmp_path):
    last = Record(2**32 * 10**9 - 1 - START_NS, FRAME)
    assert "2106" in swctl(*prepare(tmp_path, TWO_PORTS, {"swp1": [last]}), status=2).stderr


def test_jumbo_frames_pass_whole_and_larger_ones_are_named_drops(tmp_path):
    jumbo = frame_to(1, 2, payload=9216 - 44)
    too_large = [jumbo + bytes(extra) for extra in (1, 60_000, 200_000)]
    result = replay(tmp_path, TWO_PORTS, {"swp1": [*too_large, Record(0, FRAME, 10**6), jumbo]})
    assert result.drops == {"exceeds_l2_mtu": 4}
    assert [sent.frame[26:] for sent in result.sent("swp2")] == [jumbo[26:]]


def mixed_traffic(count):
    """Priority 3 is paused, and falls ever further behind the frames for swp3."""
    return (stream(1, 2, 1, 1024, dscp=26) * 3 + stream(1, 3, 1, 1024)) * (count // 4)


@pytest.mark.parametrize("flow_control", ["obey", "ignore"])
def test_pipes_give_the_same_results_as_a_file(tmp_path, flow_control):
    capture, fifo = tmp_path / "in.pcap", tmp_path / "fifo"
    write_pcap(capture, mixed_traffic(8000))
    os.mkfifo(fifo)

    def results(path, **options):
        flags = ("--flow-control", flow_control)
        return replay(tmp_path, PAUSING, {"swp1": path}, *flags, **options).files()

    expected = results(capture)
    assert results("-", input=capture.read_bytes(), text=False) == expected
    with capture.open() as file:
        assert results("-", stdin=file) == expected
    threading.Thread(target=fifo.write_bytes, args=[capture.read_bytes()], daemon=True).start()
    assert results(fifo) == expected


def test_a_pipe_cannot_feed_two_ports(tmp_path):
    words = prepare(tmp_path, TWO_PORTS, {"swp1": "-", "swp2": "-"})
    assert "standard input is given twice" in swctl(*words, input="", status=2).stderr


def peak_memory_kib(tmp_path, count, piped):
    """Through time(1), as the rusage of our own child would count our memory too."""
    capture = tmp_path / "in.pcap"
    write_pcap(capture, mixed_traffic(4))
    content = capture.read_bytes()
    capture.write_bytes(content[:24] + content[24:] * (count // 4))
    words = prepare(tmp_path, PAUSING, {"swp1": "-" if piped else capture})
    piping = {"input": capture.read_bytes(), "text": False} if piped else {}
    run(need("time"), "-o", tmp_path / "peak", "-f", "%M", SWCTL, *words, **piping)
    result = Results(words[-1])
    assert result.report["packets"]["received"] == count and not result.drops
    assert result.ports["swp1"]["pfc_sent"] > count / 1000
    return int((tmp_path / "peak").read_text())


@pytest.mark.parametrize("piped", [False, True], ids=["file", "pipe"])
def test_memory_does_not_grow_with_the_input_while_a_priority_is_paused(tmp_path, piped):
    short, long = (peak_memory_kib(tmp_path, count, piped) for count in (20_000, 600_000))
    assert long - short < 1024


def test_1024_busy_ports_need_few_file_descriptors(tmp_path):
    def frame(source, target):
        return b"\2\0\0\1" + target.to_bytes(2) + b"\2\0\0\1" + source.to_bytes(2) + FRAME[12:]

    ports = range(1024)
    config = "[port p0-1023]\n" + "".join(
        f"[fdb 02:00:00:01:{n >> 8:02x}:{n & 255:02x}]\nport = p{n}\n" for n in ports
    )
    inputs = {f"p{n}": [frame(n, n ^ 1), frame(n, n ^ 2)] for n in ports}
    result = replay(
        tmp_path,
        config,
        inputs,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    for n in ports:
        assert [sent.frame for sent in result.sent(f"p{n}")] == [frame(n ^ 1, n), frame(n ^ 2, n)]


@pytest.mark.parametrize(
    ("config", "frames", "hint"),
    [
        ("[port swp1-2]", [FRAME[6:12] + FRAME[:6] + FRAME[12:], FRAME, FRAME], "split a capture"),
        (TWO_PORTS + "[switch]\nmac = 02:00:00:00:00:09", [FRAME], "its MAC, 02:00:00:00:00:09"),
        (TWO_PORTS, [frame_to(1, "10.0.2.9")], "[neighbor]"),
    ],
    ids=["both directions", "another router", "no neighbor"],
)
def test_a_capture_that_does_not_suit_the_switch_gets_a_hint(tmp_path, config, frames, hint):
    assert hint in replay(tmp_path, config, {"swp1": frames}).stdout.partition("Hint")[2]


def test_a_few_such_drops_get_no_hint(tmp_path):
    results = replay(tmp_path, TWO_PORTS, {"swp1": [FRAME, frame_to(1, "10.0.2.9")]})
    assert results.drops == {"unresolved_neigh": 1} and "Hint" not in results.stdout
