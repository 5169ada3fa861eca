"""InfiniBand captures: what replay reads and refuses, and what tshark makes of its own."""

import struct

import pytest
from frames import START_NS, Record, write_pcap
from packets import LINK_TYPE_ERF, Route, crc16, erf, flow_control, packet, write_erf_pcap
from replaying import frame_to, prepare, router
from replaying_infiniband import THROUGH_NS, at_once, replay, stream, switch
from support import need, run, swctl, tshark

CONFIG = switch("SDR", "SDR")
LINK_TYPE_INFINIBAND = 247
PACKETS = [packet(Route(1, 2), psn, bytes(4 * psn)) for psn in range(4)]
TIMES_NS = [0, 1_000_001, 2_000_777, 999_999_999]
RECORDS = [*map(Record, TIMES_NS, PACKETS), Record(10**9 + 500, flow_control(0, 1, 2))]


def rewrapped(record, kind=None, interface=0, extensions=b"", padding=0, claimed_padding=0):
    time_ns, frame, _ = erf(record)
    kind = (frame[8] if kind is None else kind) | (0x80 if extensions else 0)
    length = len(frame) + len(extensions) + padding + claimed_padding
    header = frame[:8] + struct.pack("!BBH", kind, 4 | interface, length) + frame[12:16]
    return Record(time_ns, header + extensions + frame[16:] + b"\xee" * padding)


def in_pcap(change):
    def write(path):
        write_pcap(path, [change(*item) for item in enumerate(RECORDS)], link_type=LINK_TYPE_ERF)

    return write


def bare(path):
    records = [rewrapped(record, padding=-len(record.frame) % 8) for record in RECORDS]
    records.insert(2, rewrapped(Record(0, bytes(8)), kind=48))  # padding
    records.insert(0, rewrapped(Record(0, bytes(8)), kind=27))  # provenance
    path.write_bytes(b"".join(record.frame for record in records))


def in_microseconds(path):
    """As ibdump writes it: only the ERF header has the finer time."""
    with path.open("wb") as file:
        file.write(struct.pack(">IHH8xII", 0xA1B2C3D4, 2, 4, 65535, LINK_TYPE_ERF))
        for time_ns, frame, length in map(erf, RECORDS):
            time = divmod((START_NS + time_ns) // 1000, 10**6)
            file.write(struct.pack(">4I", *time, length, length) + frame)


def as_pcapng(form):
    def write(path):
        FORMS[form](path.with_suffix(".first"))
        run(need("editcap"), "-F", "pcapng", path.with_suffix(".first"), path)

    return write


FORMS = {
    "plain": in_pcap(lambda _, record: erf(record)),
    "two interfaces": in_pcap(lambda n, record: rewrapped(record, interface=n % 2)),
    "padded": in_pcap(lambda _, record: rewrapped(record, padding=6)),
    "padding not stored": in_pcap(lambda _, record: rewrapped(record, claimed_padding=6)),
    "extensions": in_pcap(
        lambda n, record: rewrapped(record, extensions=b"\x91secondx" * n + b"\x10the end")
    ),
    "raw": lambda path: write_pcap(path, RECORDS, link_type=LINK_TYPE_INFINIBAND),
    "bare": bare,
    "microseconds": in_microseconds,
    "pcapng": as_pcapng("two interfaces"),
    "pcapng from bare": as_pcapng("bare"),
}


def check_all_came_through(result, shift_ns=0):
    assert [(r.time_ns - THROUGH_NS - shift_ns, r.frame) for r in result.data("ib2")] == [
        *zip(TIMES_NS, PACKETS, strict=True)
    ]
    assert (result.report["packets"]["consumed"], result.drops) == (1, {})


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_capture_gives_the_same_packets(tmp_path, form):
    FORMS[form](tmp_path / "in")
    check_all_came_through(replay(tmp_path, CONFIG, {"ib1": tmp_path / "in"}))


@pytest.mark.parametrize("mode", ["obey", "ignore"])
def test_a_bare_file_can_be_piped_in(tmp_path, mode):
    bare(tmp_path / "in")
    options = {"input": (tmp_path / "in").read_bytes(), "text": False}
    check_all_came_through(
        replay(tmp_path, CONFIG, {"ib1": "-"}, "--flow-control", mode, **options)
    )


def test_tshark_can_split_the_two_directions(tmp_path):
    FORMS["two interfaces"](tmp_path / "both")
    run(need("tshark"), "-r", tmp_path / "both", "-Y", "erf.flags.cap == 1", "-w", tmp_path / "in")
    assert replay(tmp_path, CONFIG, {"ib1": tmp_path / "in"}).packets("ib2") == PACKETS[1::2]


def test_a_capture_can_be_shifted_with_editcap(tmp_path):
    FORMS["plain"](tmp_path / "first")
    run(need("editcap"), "-t", "0.000002", tmp_path / "first", tmp_path / "in")
    check_all_came_through(replay(tmp_path, CONFIG, {"ib1": tmp_path / "in"}), shift_ns=2000)


def test_a_snapped_packet_is_charged_in_full_and_written_short(tmp_path):
    whole = packet(Route(1, 2), 0, bytes(1000))
    write_erf_pcap(tmp_path / "whole", at_once([whole] * 2))
    run(need("editcap"), "-s", "48", tmp_path / "whole", tmp_path / "in")
    result = replay(tmp_path, CONFIG, {"ib1": tmp_path / "in"})
    assert result.data("ib2") == [
        Record(THROUGH_NS + n * len(whole), whole[:48], len(whole)) for n in range(2)
    ]


def test_packets_snapped_inside_their_headers_are_dropped(tmp_path):
    offered = [Record(0, PACKETS[3][:stored], 1026) for stored in (0, 1, 7, 19)] * 100
    result = replay(tmp_path, CONFIG, {"ib1": offered + at_once(PACKETS)})
    assert (result.drops, result.packets("ib2")) == ({"packet_length_error": 400}, PACKETS)


def test_one_runs_output_is_anothers_input(tmp_path):
    inputs = {"ib1": stream(1, 2, 100), "ib2": stream(2, 1, 100)}
    first = replay(tmp_path, CONFIG, inputs)
    second = replay(tmp_path, CONFIG, {"ib1": first.capture("ib2")})
    assert second.data("ib2") == [
        record._replace(time_ns=record.time_ns + THROUGH_NS) for record in first.data("ib2")
    ]
    assert second.report["packets"]["consumed"] == first.counters("ib2")["PortXmitFlowPkts"] > 0


def test_tshark_decodes_packets_flow_control_and_drops(tmp_path):
    inputs = {"ib1": RECORDS[:4], "ib2": [packet(Route(2, 1, sl=13, vl=1), 9, b"")]}
    inputs["ib2"] += [packet(Route(2, 77, sl=12, vl=1), 0, b""), b"\0\0\0\0no"]
    result = replay(tmp_path, CONFIG, inputs)
    fields = ["infiniband.lrh.vl", "infiniband.bth.psn", "infiniband_link.fctbs"]
    fields += ["infiniband_link.vl", "infiniband_link.fccl", "_ws.malformed"]
    rows = tshark(result.capture("ib1"), "frame.time_epoch", *fields)
    assert [int(row[0].replace(".", "")) - START_NS for row in rows] == [
        record.time_ns for record in result.sent("ib1")
    ]
    assert [row[1:] for row in rows if row[1]] == [("0x05", "9", "", "", "", "")]
    # Each packet took one block, and the switch has sent one block on lane 5 alone.
    updates = [row[3:] for row in rows if not row[1]]
    assert sorted({row for row in updates if row[1] == "0"}) == [
        ("0", "0", str(512 + n), "") for n in range(1, 5)
    ]
    for record in result.bodies("ib1", 25):
        assert record.frame[4:] == crc16(record.frame[:4]) + bytes(2)
    fields = ["frame.interface_name", "frame.comment", "frame.protocols", "_ws.malformed"]
    rows = tshark(result.folder / "drops.pcapng", *fields)
    assert [(port, comment.split(":")[0], *rest) for port, comment, *rest in rows] == [
        ("ib2", "dlid_unmapped at service level 12", "erf:infiniband", ""),
        ("ib2", "lpcrc_error at service level 0", "erf:infiniband_link", ""),
    ]


def test_tshark_decodes_flow_control_whatever_its_fctbs(tmp_path):
    # Packets of 17 blocks go both ways, one at a time, so FCTBS takes every value modulo 4.
    spoiled = [flow_control(0, blocks, 0)[:4] + b"no" for blocks in range(4)]
    inputs = {
        "ib1": stream(1, 2, 8, gap_ns=10_000, start_ns=5_000),
        "ib2": [*at_once(spoiled), *stream(2, 1, 8, gap_ns=10_000)],
    }
    result = replay(tmp_path, CONFIG, inputs)
    for capture in (result.capture("ib1"), result.folder / "drops.pcapng"):
        fields = "infiniband_link.fctbs", "erf.wlen", "_ws.malformed"
        rows = [row for row in tshark(capture, *fields) if row[0] or row[2]]
        assert {(int(blocks) % 4, *rest) for blocks, *rest in rows} == {
            (0, "8", ""),
            (1, "8", ""),
            (2, "48", ""),
            (3, "48", ""),
        }


def refusal(tmp_path, config, port):
    words = prepare(tmp_path, config, {port: tmp_path / "in"})
    message = swctl(*words, status=2).stderr
    assert not any(words[-1].iterdir())
    return message


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (rewrapped(RECORDS[0], kind=2).frame, "its ERF type is 2; allowed: 21"),
        (erf(RECORDS[0]).frame[:15], "it ends after 15 of its ERF header's 16 bytes"),
        (rewrapped(RECORDS[0], extensions=b"\x80" * 8).frame[:30], "it ends inside an ERF exten"),
        (erf(RECORDS[0]).frame[:14] + bytes(2), "its ERF wire length is 0 bytes"),
        (rewrapped(RECORDS[0], kind=25).frame, "it is a flow-control record of 26 bytes"),
    ],
    ids=["type", "header", "extension", "empty", "flow control"],
)
def test_a_bad_record_is_refused_with_its_number(tmp_path, bad, cause):
    write_pcap(tmp_path / "in", [erf(RECORDS[0]), Record(0, bad)], link_type=LINK_TYPE_ERF)
    assert f"in: packet 2: {cause}" in refusal(tmp_path, CONFIG, "ib1")


@pytest.mark.parametrize(
    ("tail", "cause"),
    [
        (erf(RECORDS[0]).frame[:5], "the file ends after 5 of its record's 16 bytes"),
        (erf(RECORDS[0]).frame[:-1], "the file ends after 41 of its record's 42 bytes"),
        (bytes(16), "it ends after 0 of its ERF header's 16 bytes"),
    ],
    ids=["header", "body", "no length"],
)
def test_a_bare_file_that_ends_badly_is_refused(tmp_path, tail, cause):
    (tmp_path / "in").write_bytes(erf(RECORDS[0]).frame + tail)
    assert f"in: packet 2: {cause}" in refusal(tmp_path, CONFIG, "ib1")


def test_a_raw_packet_that_erf_could_not_hold_is_refused(tmp_path):
    write_pcap(tmp_path / "in", [Record(0, PACKETS[0], 65536)], link_type=LINK_TYPE_INFINIBAND)
    assert "its length is 65536 bytes; allowed: 1 to 65535" in refusal(tmp_path, CONFIG, "ib1")


def test_an_ethernet_capture_is_refused_by_an_infiniband_switch(tmp_path):
    write_pcap(tmp_path / "in", [Record(0, frame_to(1, 2))])
    assert "is 1 (Ethernet), and an InfiniBand link takes only" in refusal(tmp_path, CONFIG, "ib1")


@pytest.mark.parametrize("form", ["plain", "raw", "bare"])
def test_an_infiniband_capture_is_refused_by_an_ethernet_switch(tmp_path, form):
    FORMS[form](tmp_path / "in")
    assert "without 'mode = infiniband'" in refusal(tmp_path, router("8G"), "swp1")
