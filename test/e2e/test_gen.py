"""`swctl gen`, against scapy, tshark and zlib."""

import zlib

import pytest
from scapy.all import IP, TCP, UDP, Dot1Q, Ether, IPv6, Raw, rdpcap
from scapy.contrib.roce import BTH
from support import swctl, tshark

ETHER = Ether(src="02:00:00:00:01:02", dst="02:00:00:00:00:01")


def gen(folder, words):
    path = folder / "made.pcap"
    swctl("gen", *words.split(), "--out", path)
    return path


def frames(path):
    return [bytes(frame) for frame in rdpcap(str(path))]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (
            "udp size=31 dscp=46 ecn=1 ttl=9 sport=7 dport=8",
            IP(src="10.0.1.2", dst="10.0.2.2", tos=185, ttl=9, id=0, flags="DF")
            / UDP(sport=7, dport=8)
            / Raw(bytes(31)),
        ),
        (
            "tcp dst=fd00:9::1 vlan=12 pcp=5 size=7 flags=2",
            Dot1Q(vlan=12, prio=5)
            / IPv6(src="fd00:1::2", dst="fd00:9::1")
            / TCP(sport=49152, dport=9, flags="S", window=65535)
            / Raw(bytes(7)),
        ),
        (
            "roce size=64 qp=5 psn=77 pkey=0x8001",
            IP(src="10.0.1.2", dst="10.0.2.2", tos=106, id=0, flags="DF")
            / UDP(sport=49152, dport=4791, chksum=0)
            / BTH(opcode=7, pkey=0x8001, dqpn=5, psn=77)
            / Raw(bytes(64)),
        ),
    ],
)
def test_a_frame_is_what_scapy_makes(tmp_path, words, expected):
    assert frames(gen(tmp_path, words)) == [bytes(ETHER / expected)]


def test_the_icrc_of_roce_over_ipv6_masks_what_may_change(tmp_path):
    [frame] = frames(gen(tmp_path, "roce dst=fd00:2::2 size=5"))
    masked = bytearray(frame[14:-4])
    masked[0] |= 0x0F
    for at in (1, 2, 3, 7, 46, 47, 52):
        masked[at] = 0xFF
    assert len(frame) == 14 + 40 + 8 + 12 + 8 + 4
    assert frame[-4:] == zlib.crc32(b"\xff" * 8 + masked).to_bytes(4, "little")


def test_messages_are_cut_and_each_flow_has_its_own_psns(tmp_path):
    path = gen(tmp_path, "roce size=4096 psn=0xffffff --message 10KB --flows 2 --rate 8G")
    fields = ("bth.opcode", "bth.destqp", "bth.psn", "reth.dmalen")
    rows = tshark(path, *(f"infiniband.{field}" for field in fields), "frame.len")
    assert rows == [
        (opcode, queue_pair, psn, length, str(size))
        for opcode, psn, length, size in (
            ("6", "16777215", "10000", 58 + 16 + 4096),
            ("7", "0", "", 58 + 4096),
            ("8", "1", "", 58 + 1808),
        )
        for queue_pair in ("0x000011", "0x000012")
    ]
    # At 8G a byte takes 1 ns.
    assert round(rdpcap(str(path))[2].time * 10**9) == 2 * (4170 + 24)


@pytest.mark.parametrize("grh", ["on", "off"])
def test_infiniband_passes_a_switch_that_checks_both_crcs(tmp_path, grh):
    path = gen(tmp_path, f"infiniband dlid=9 sl=10 size=1001 grh={grh} --count 3")
    fields = ("lrh.dlid", "lrh.vl", "bth.padcnt", "bth.psn")
    assert tshark(path, *(f"infiniband.{field}" for field in fields)) == [
        ("9", "0x02", "3", str(psn)) for psn in range(3)
    ]
    config = tmp_path / "ib.ini"
    config.write_text("[switch]\nmode=infiniband\nicrc_check=on\n[port ib1-2]\n[lid 9]\nvia=ib2\n")
    expectation = "ports.ib2.counters.PortXmitPkts == 3"
    swctl("replay", config, "--in", f"ib1={path}", "--out", tmp_path / "o", "--expect", expectation)


def test_a_storm_refreshes_each_pause_half_way(tmp_path):
    path = gen(tmp_path, "pfc priority=1-2,7 quanta=1000 --rate 8G --duration 100us --start 1s")
    fields = ("frame.time_epoch", "macc.cbfc.enbv", "macc.cbfc.pause_time.c7")
    assert tshark(path, *fields) == [(f"1.0000{n * 32:02}000", "0x0086", "1000") for n in range(4)]


def test_headers_only_keeps_the_length(tmp_path):
    path = gen(tmp_path, "roce size=4KiB --headers-only")
    assert tshark(path, "frame.cap_len", "frame.len") == [("54", "4154")]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("roce dts=1", "column 6, at 'dts=1': roce has no such key (did you mean dst?)"),
        ("udp ttl=3 dscp=64", "column 11, at 'dscp=64': allowed are 0 to 63"),
        ("udp ttl=3 ttl=4", "ttl is given twice"),
        ("udp src=10.0.0.1 dst=::1", "both be IPv4, or both IPv6"),
        ("rocky", "column 1"),
        ("pfc priority=3-", "allowed are priorities"),
        ("hex 0011z2", "column 9"),
        ("infiniband size=4097", "at most 4096"),
        ("udp --message 1MB", "--message needs roce"),
        ("roce --message 1M", "--message '1M': M is ambiguous"),
        ("udp --count 0", "--count '0': expected 1 to"),
        ("udp --count 2 --duration 1s", "not both"),
    ],
)
def test_a_mistake_is_refused_and_the_file_is_kept(tmp_path, words, message):
    path = tmp_path / "kept.pcap"
    path.write_text("old")
    assert message in swctl("gen", *words.split(), "--out", path, status=2).stderr
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("kept.pcap", "old")]
