"""A `flows:` port makes the frames that its keys describe, as scapy would."""

import collections

import pytest
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from support import swctl


def expected_frame(destination, length):
    packet = Ether(dst="02:00:00:00:00:77", src="02:00:00:00:01:02")
    packet /= IP(src="10.9.8.7", dst=destination, tos=48 << 2 | 2, id=0, flags="DF")
    packet /= UDP(sport=49152, dport=4791, chksum=0) / BTH(opcode=4, dqpn=0x11, resv7=0x40)
    return bytes(packet / bytes((length - 58) // 4 * 4)).ljust(length, b"\0")


@pytest.mark.parametrize(
    ("keys", "length", "destinations"),
    [
        # A third of 2^28 is 0x5555555, so every byte of the address varies.
        ("dst=16.0.0.0/4,count=3", 64, ["16.0.0.1", "21.85.85.86", "26.170.170.171"]),
        ("dst=10.1.1.254/31, count=2, frame=2048", 2048, ["10.1.1.254", "10.1.1.255"]),
        ("frame=60,dst=0.0.0.0/0", 60, ["0.0.0.1"]),
    ],
)
def test_frames_are_right_and_flows_share_alike(bed, keys, length, destinations):
    wire = bed.host(2, 9216, quiet=True).wire()
    switch = bed.start(
        f"[port load]\ndevice = flows:{keys},src=10.9.8.7,dmac=02:00:00:00:00:77,dscp=48\n"
        f"speed = {length * 50}K\n[port out]\ndevice = packet:p2\n"
    )
    seen = collections.Counter(wire.receive_any() for _ in range(600))
    assert set(seen) == {expected_frame(each, length) for each in destinations}
    assert min(seen.values()) > 0.75 * 600 / len(destinations)
    assert switch.drops() == {}


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("", "dst is missing"),
        ("count=2", "dst is missing"),
        ("10.0.0.0/8", "'10.0.0.0/8' is not KEY=VALUE"),
        ("dst=10.0.0.0", "needs a prefix length"),
        ("dst=fd00::/64", "dst=fd00::/64: it must be IPv4"),
        ("dst=10.0.0.0/24,count=257", "a /24 has only 256 addresses"),
        ("dst=10.0.0.0/24,count=0", "from 1 to 4294967295"),
        ("dst=10.0.0.0/24,frame=2049", "from 60 to 2048"),
        ("dst=10.0.0.0/24,dscp=64", "from 0 to 63"),
        ("dst=10.0.0.0/24,cuont=2", "did you mean count?"),
        ("dst=10.0.0.0/24,dst=10.0.0.0/8", "dst is given twice"),
    ],
)
def test_wrong_keys_are_refused(tmp_path, keys, cause):
    path = tmp_path / "load.ini"
    path.write_text(f"[port load]\ndevice = flows:{keys}\n")
    said = swctl("check", path, status=2).stderr
    assert "load.ini:2" in said
    assert cause in said
