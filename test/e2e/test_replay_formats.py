"""gzip, pcapng and the FCS: each gives what a plain pcap does, or is refused with the cause."""

import bz2
import gzip
import lzma
import os
import struct

import pytest
from capture_forms import (
    BRIDGE,
    NULL,
    block,
    bridged,
    changes,
    interface,
    option,
    outcome,
    packet,
    saved,
    section,
    spaced,
    with_fcs,
)
from frames import START_NS, Record
from replaying import THROUGH_NS, frame_to, prepare, replay, router, stream
from support import SWCTL, need, run, swctl, tshark

FRAMES = [frame_to(1, 2, psn, 100 + 4 * psn) for psn in range(5)]
RECORDS = spaced(FRAMES)
FRAME = FRAMES[0]
DECLARES_FCS = 0x24000001  # Ethernet, with two 16-bit words of it
START = section() + interface()


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return bridged(tmp_path_factory.mktemp("clean"), RECORDS)


def refusal(tmp_path, content, *flags):
    path = saved(tmp_path, content)
    words = prepare(tmp_path, BRIDGE, {"swp1": path})
    done = swctl(*words, *flags, status=2)
    assert f"{path}: " in done.stderr and done.stdout == "" and os.listdir(words[-1]) == []
    return done.stderr


@pytest.mark.parametrize("form", ["pcap", "nsecpcap", "modpcap", "pcapng"])
def test_what_editcap_writes_gives_the_same_files_packed_or_piped(tmp_path, clean, form):
    run(need("editcap"), "-F", form, saved(tmp_path, RECORDS), tmp_path / "in")
    content = (tmp_path / "in").read_bytes()
    packed = gzip.compress(content)
    members = gzip.compress(content[:7]) + gzip.compress(b"") + gzip.compress(content[7:])
    for given in (content, packed, members + bytes(512)):
        assert bridged(tmp_path, saved(tmp_path, given)).files() == clean.files()
    assert bridged(tmp_path, "-", input=packed, text=False).files() == clean.files()


def test_a_packed_pipe_can_be_read_again_for_pauses_and_loops(tmp_path):
    config = router(
        "100G", "50G", "100G", switch="qos = roce-lossless", more="[priority-group 3]\nlimit = 50KB"
    )
    plain = saved(tmp_path, (stream(1, 2, 1, 1024, dscp=26) * 3 + stream(1, 3, 1, 1024)) * 1000)
    expected = replay(tmp_path, config, {"swp1": plain}, "--loop", "2")
    piping = {"input": gzip.compress(plain.read_bytes()), "text": False}
    assert (
        replay(tmp_path, config, {"swp1": "-"}, "--loop", "2", **piping).files() == expected.files()
    )
    assert expected.ports["swp1"]["pfc_sent"] and expected.ports["swp1"]["rx_packets"] == 8000
    assert expected.report["inputs"]["captured_packets"] == 4000


def test_the_form_of_a_file_does_not_settle_ties_with_another(tmp_path):
    plain = [saved(tmp_path, [Record(0, frame)]) for frame in FRAMES[:2]]
    expected = replay(tmp_path, BRIDGE, [("swp1", path) for path in plain]).files()
    for one, other in (plain, plain[::-1]):
        packed = saved(tmp_path, gzip.compress(one.read_bytes()))
        assert replay(tmp_path, BRIDGE, [("swp1", packed), ("swp1", other)]).files() == expected


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 0x40]) + content[at + 1 :]


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda packed: packed[:5], "gzip data is truncated"),
        (lambda packed: packed[: len(packed) // 2], "gzip data is truncated"),
        (lambda packed: packed[:-8], "gzip data is truncated"),
        (lambda packed: flipped(packed, -6), "incorrect data check"),
        (lambda packed: flipped(packed, 15 + 24 + 11), "gzip data is damaged"),  # a length
        (lambda packed: flipped(packed, 15), "gzip data is damaged"),  # pcap's magic number
        (lambda packed: packed + b"and more", "gzip data is damaged"),
        (lambda packed: gzip.compress(gzip.decompress(packed)[:-1]), "packet 1000: truncated"),
        (lambda packed: gzip.compress(b""), "holds no packets"),
        (gzip.compress, "unpack it with zcat"),
        (lzma.compress, "unpack it with xzcat"),
        (bz2.compress, "unpack it with bzcat"),
    ],
)
def test_a_spoilt_archive_is_refused(tmp_path, spoil, cause):
    """At level 0 the bytes are there as they are, after 15 of headers."""
    packed = gzip.compress(saved(tmp_path, RECORDS * 200).read_bytes(), compresslevel=0)
    assert cause in refusal(tmp_path, spoil(packed))


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (START + packet(FRAME) + struct.pack("<II", 99, 2**27 + 12), 0),
        (START + struct.pack("<II", 6, 2**27 + 12), 2),
        (struct.pack("<IHH8xII4I", 0xA1B2C3D4, 2, 4, 2**31 - 1, 1, 0, 0, 2**27, 2**27), 2),
    ],
    ids=["unknown block", "packet block", "pcap record"],
)
def test_a_bomb_takes_neither_memory_nor_disk(tmp_path, start, status):
    bomb = gzip.compress(start) + gzip.compress(bytes(2**20)) * 2**7
    bomb += gzip.compress(struct.pack("<I", 2**27 + 12))
    words = prepare(tmp_path, BRIDGE, {"swp1": "-"})

    def peak_kib(content, status):
        timed = (need("time"), "-qo", tmp_path / "peak", "-f", "%M")
        limited = (need("prlimit"), f"--fsize={2**20}", SWCTL, *words, "--loop", "1")
        run(*timed, *limited, input=content, text=False, status=status)
        return int((tmp_path / "peak").read_text())

    assert peak_kib(bomb, status) < peak_kib(START + packet(FRAME), 0) + 8192


def test_interfaces_of_other_link_types_are_left_out_and_counted(tmp_path, clean):
    local = [Record(n * 10**6 + 500, b"\2\0\0\0" + FRAME[14:]) for n in (1, 2)]
    parts = [saved(tmp_path, RECORDS[::2]), saved(tmp_path, local, NULL)]
    run(need("editcap"), "-s", "2000", saved(tmp_path, RECORDS[1::2]), tmp_path / "snapped")
    run(need("mergecap"), "-I", "none", "-w", tmp_path / "all", *parts, tmp_path / "snapped")
    assert len(set(tshark(tmp_path / "all", "frame.interface_id"))) == 3
    result = bridged(tmp_path, tmp_path / "all")
    assert outcome(result) == outcome(clean) and changes(result) == {"other_link": 2}
    assert "Left out  2 frames of another link type" in result.stdout
    assert "2 of its 7 packets" in result.stderr and "packet 3 (BSD loopback)" in result.stderr


def test_sections_and_interfaces_have_their_own_byte_orders_and_clocks(tmp_path):
    seconds = START_NS // 10**9
    content = START + block(4, bytes(70_000)) + packet(FRAMES[0], START_NS + 1)
    content += section(">") + interface(order=">", resolution=3)
    content += interface(options=option(14, seconds.to_bytes(8), ">"), order=">", resolution=12)
    content += interface(order=">", resolution=0x80 | 20)
    content += packet(FRAMES[1], seconds * 1000 + 7, 0, option(1, b"note", ">"), ">")
    content += packet(FRAMES[2], 8_000_123_000, 1, order=">")
    content += packet(FRAMES[3], (seconds << 20) + 2**19, 2, option(1, bytes(65532), ">"), ">")
    old = struct.pack(">HH4I", 0, 9, *divmod(seconds * 1000 + 600, 2**32), *[len(FRAMES[4])] * 2)
    path = saved(tmp_path, content + block(2, old + FRAMES[4], ">"))
    times_ns = [1, 7_000_000, 8_000_123, 500_000_000, 600_000_000]
    told = [int(time.replace(".", "")) - START_NS for [time] in tshark(path, "frame.time_epoch")]
    assert told == times_ns
    sent = bridged(tmp_path, path).sent("swp2")
    assert [(each.time_ns - THROUGH_NS, each.frame) for each in sent] == list(
        zip(times_ns, FRAMES, strict=True)
    )


def test_a_simple_packet_block_follows_the_packet_before(tmp_path):
    simple = block(3, struct.pack("<I", len(FRAME)) + FRAME[:70])
    content = section() + interface(snap=70) + packet(FRAME[:60]) + simple
    expected = bridged(tmp_path, [Record(0, FRAME[:60]), Record(0, FRAME[:70], len(FRAME))])
    assert bridged(tmp_path, saved(tmp_path, content)).files() == expected.files()


BAD_PCAPNG = {
    "truncated": packet(FRAME)[:6],
    "claims 0 bytes": bytes(12),
    "claims 4294967292 bytes": struct.pack("<3I", 6, 2**32 - 4, 0),
    "truncated: the file ends inside": struct.pack("<3I", 99, 2**32 - 4, 0),
    "at its start and 0 at its end": packet(FRAME)[:-4] + bytes(4),
    "interface 1, which the file has not described": packet(FRAME, number=1),
    "interface 0, which": section() + packet(FRAME),
    "claims 4294967295 captured bytes": packet(FRAME, stored=2**32 - 1),
    "option 1 of 400 bytes runs past": packet(FRAME, options=struct.pack("<HH", 1, 400)),
    "option 2 has 0 bytes": packet(FRAME, options=option(2, b"")),
    "in 10^-20 s": interface(resolution=20),
    "its time is -1 s": interface(options=option(14, b"\xff" * 8)) + packet(FRAME, 0, 1),
    "declared as 2 bytes": interface(options=option(13, b"\x10")) + packet(FRAME, number=1),
    "no byte-order mark": block(0x0A0D0D0A, bytes(16)),
    "more than 65536 interfaces": interface() * 65536,
}


@pytest.mark.parametrize("cause", BAD_PCAPNG)
def test_a_bad_pcapng_is_refused_with_the_packets_number(tmp_path, cause):
    said = refusal(tmp_path, START + packet(FRAME) + BAD_PCAPNG[cause])
    assert "packet 2: " in said and cause in said


def as_pcapng(records, of_interface=b"", of_packet=b""):
    packets = (packet(each.frame, START_NS + each.time_ns, 0, of_packet) for each in records)
    return section() + interface(options=of_interface) + b"".join(packets)


FCS_FORMS = {
    "pcap": lambda folder, records: saved(folder, records, DECLARES_FCS),
    "bits": lambda folder, records: saved(folder, as_pcapng(records, option(13, b"\x20"))),
    "bytes": lambda folder, records: saved(folder, as_pcapng(records, option(13, b"\4"))),
    "flags": lambda folder, records: saved(
        folder, as_pcapng(records, of_packet=option(2, struct.pack("<I", 4 << 5)))
    ),
    "option": saved,
}


@pytest.mark.parametrize("form", FCS_FORMS)
def test_an_fcs_is_checked_and_removed(tmp_path, clean, form):
    records = spaced(map(with_fcs, FRAMES))
    records.insert(2, Record(1_500_000, flipped(with_fcs(FRAME), 80)))
    path = FCS_FORMS[form](tmp_path, records)
    result = bridged(tmp_path, path, *(["--fcs", "swp1"] if form == "option" else []))
    assert outcome(result) == outcome(clean)
    assert changes(result) == {"fcs_removed": 5, "bad_fcs": 1}
    assert "Left out  1 frame with a wrong FCS" in result.stdout
    assert "wrong FCS; the first is packet 3" in result.stderr


def test_tshark_agrees_on_where_an_fcs_is_declared(tmp_path):
    path = FCS_FORMS["pcap"](tmp_path, spaced([with_fcs(FRAME)]))
    assert tshark(path, "eth.fcs") == [(f"0x{with_fcs(FRAME)[-4:].hex()}",)]


def test_a_frame_cut_before_the_end_of_its_fcs_is_charged_without_it(tmp_path):
    size = len(FRAME)
    records = [Record(0, with_fcs(FRAME)[:stored], size + 4) for stored in (60, size + 2)]
    sent = bridged(tmp_path, saved(tmp_path, records, DECLARES_FCS)).sent("swp2")
    assert [(each.frame, each.length) for each in sent] == [(FRAME[:60], size), (FRAME, size)]


def test_the_nics_word_on_a_crc_error_is_taken(tmp_path):
    damaged = packet(FRAME, options=option(2, struct.pack("<I", 1 << 24)))
    result = bridged(tmp_path, saved(tmp_path, START + damaged + packet(FRAME)))
    assert changes(result) == {"bad_fcs": 1}


def test_a_wrong_guess_about_the_fcs_is_pointed_out(tmp_path, clean):
    assert "add --fcs swp1" in bridged(tmp_path, spaced(map(with_fcs, FRAMES))).stderr
    assert "has none in spite of --fcs" in refusal(tmp_path, RECORDS, "--fcs", "all")
    declared = saved(tmp_path, as_pcapng(RECORDS, option(13, b"\0")))
    assert bridged(tmp_path, declared, "--fcs", "all").files() == clean.files()
    assert clean.stderr == "" and changes(clean) == {}


def test_headers_only_are_charged_in_full_and_counted(tmp_path, clean):
    run(need("editcap"), "-F", "pcap", "-s", "164", saved(tmp_path, RECORDS), tmp_path / "in")
    result = bridged(tmp_path, tmp_path / "in")
    assert outcome(result)["report.json"] == outcome(clean)["report.json"]
    assert changes(result) == {"headers_only": 3}


@pytest.mark.parametrize(("step_ns", "warns"), [(5000, False), (3600 * 10**9, True)])
def test_times_that_step_back_are_counted(tmp_path, step_ns, warns):
    times_ns = [0, 10**6, 10**6 - step_ns, 10**6 - 1, 2 * 10**6]
    result = bridged(tmp_path, [Record(*pair) for pair in zip(times_ns, FRAMES, strict=True)])
    mended = [Record(max(times_ns[: n + 1]), frame) for n, frame in enumerate(FRAMES)]
    assert outcome(result) == outcome(bridged(tmp_path, mended))
    assert changes(result) == {"stepped_back": 2} and "Delayed   2 frames" in result.stdout
    assert ("the first is packet 3" in result.stderr) == warns
