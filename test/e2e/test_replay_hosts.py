"""What tcpdump writes on a host: cooked headers, offloaded frames and unfinished checksums.

scapy makes both the host's view and the wire's, and the two must give the same results.
"""

import os
import struct

import pytest
from capture_forms import (
    BRIDGE,
    COOKED_V1,
    COOKED_V2,
    bridged,
    changes,
    outcome,
    saved,
    spaced,
)
from frames import Record, internet_checksum
from generate import ROUTER_MAC, host_mac
from replaying import prepare, replay, router
from scapy.layers.inet import IP, TCP, UDP, in4_pseudoheader
from scapy.layers.inet6 import IPv6, in6_pseudoheader
from scapy.layers.l2 import ARP, LLC, STP, CookedLinux, CookedLinuxV2, Dot1Q, Dot3, Ether
from scapy.layers.sctp import SCTP
from scapy.layers.vxlan import VXLAN
from support import swctl

HOST, PEER = host_mac(1), host_mac(2)
OUT, BACK = Ether(src=HOST, dst=PEER), Ether(src=PEER, dst=HOST)
TO_US, BROADCAST, MULTICAST, TO_OTHER, OUTGOING = range(5)
LOOPBACK, NETLINK, NO_HARDWARE = 772, 824, 0xFFFE
PAYLOAD = bytes(n * 7 % 251 for n in range(100_000))
TIMESTAMPS = [("NOP", None), ("NOP", None), ("Timestamp", (1, 2))]  # 12 bytes
versions = pytest.mark.parametrize("link", [COOKED_V1, COOKED_V2], ids=["v1", "v2"])


def ipv4(back=False, **fields):
    return IP(src=f"10.0.{1 + back}.2", dst=f"10.0.{2 - back}.2", flags="DF", **fields)


def ipv6(back=False, **_):
    return IPv6(src=f"fd00:{1 + back}::2", dst=f"fd00:{2 - back}::2")


def cook(link, frame, direction, index=2, hardware=1):
    frame = bytes(frame)
    kind = int.from_bytes(frame[12:14])
    fields = {"pkttype": direction, "lladdrtype": hardware, "proto": kind if kind > 1500 else 4}
    fields |= {"src": frame[6:12], "lladdrlen": 6} if hardware == 1 else {}
    header = CookedLinux(**fields) if link == COOKED_V1 else CookedLinuxV2(ifindex=index, **fields)
    return bytes(header) + frame[14:]


def between(source, target):
    return Ether(src=source, dst=target)


CONVERSATION = [
    (
        between(HOST, "ff:ff:ff:ff:ff:ff") / ARP(hwsrc=HOST, psrc="10.0.1.2", pdst="10.0.2.2"),
        OUTGOING,
    ),
    (BACK / ARP(op=2, hwsrc=PEER, psrc="10.0.2.2", hwdst=HOST, pdst="10.0.1.2"), TO_US),
    (OUT / ipv4() / UDP() / b"ping", OUTGOING),
    (BACK / ipv4(back=True) / UDP() / b"pong", TO_US),
    (OUT / Dot1Q(vlan=1, prio=3) / ipv4() / UDP() / b"tagged", OUTGOING),
    (between(PEER, "33:33:00:00:00:fb") / IPv6(src="fd00:2::2", dst="ff02::fb") / UDP(), MULTICAST),
    (OUT / ipv6() / UDP(), OUTGOING),
    (between(HOST, "01:00:5e:01:02:03") / IP(src="10.0.1.2", dst="239.129.2.3") / UDP(), OUTGOING),
    (between(PEER, "ff:ff:ff:ff:ff:ff") / IP(src="10.0.2.2", dst="10.0.2.255") / UDP(), BROADCAST),
    (Ether(src=PEER, dst="01:80:c2:00:00:0e", type=0x88CC) / bytes(46), MULTICAST),
    (Dot3(src=PEER, dst="01:80:c2:00:00:00") / LLC() / STP(), MULTICAST),
]


@versions
def test_a_cooked_conversation_crosses_a_bridge_as_the_ethernet_one_does(tmp_path, link):
    cooked = saved(tmp_path, spaced(cook(link, *each) for each in CONVERSATION), link)
    result = replay(tmp_path, BRIDGE, {"swp1,swp2": cooked})
    wire = replay(tmp_path, BRIDGE, {"swp1,swp2": spaced(frame for frame, _ in CONVERSATION)})
    assert outcome(result) == outcome(wire) and changes(result) == {"cooked": len(CONVERSATION)}
    assert "Changed   11 frames from a Linux cooked header" in result.stdout


@versions
def test_on_a_routed_port_cooked_frames_are_for_the_router(tmp_path, link):
    frame = bytes(between(HOST, ROUTER_MAC) / ipv4() / UDP() / PAYLOAD[:500])
    cooked = cook(link, frame, OUTGOING)
    short = saved(tmp_path, [Record(0, cooked[:-450], len(cooked))], link)
    result = replay(tmp_path, router("8G", "8G"), {"swp1": short})
    wire = replay(tmp_path, router("8G", "8G"), {"swp1": [Record(0, frame[:-450], len(frame))]})
    assert outcome(result) == outcome(wire) and len(result.sent("swp2")) == 1


@versions
def test_links_without_macs_get_stand_ins_and_what_no_wire_carried_is_left_out(tmp_path, link):
    there, back = OUT / ipv4() / UDP(), BACK / ipv4(back=True) / UDP()
    frames = [cook(link, there, OUTGOING, 5, NO_HARDWARE), cook(link, back, TO_US, 5, NO_HARDWARE)]
    frames += [cook(link, there, TO_US, 1, LOOPBACK), cook(link, bytes(60), OUTGOING, 9, NETLINK)]
    result = replay(tmp_path, BRIDGE, {"swp1,swp2": saved(tmp_path, spaced(frames), link)})
    assert changes(result) == {"cooked": 2, "loopback": 1, "other_link": 1}
    assert [each.frame[:12].hex() for port in ("swp2", "swp1") for each in result.sent(port)] == [
        "020000fe0000020000fe0001",
        "020000fe0001020000fe0002",
    ]
    for frame, cause in ((frames[2], "loopback"), (frames[3], "neither"), (b"\0" * 9, "after 9")):
        words = prepare(tmp_path, BRIDGE, {"swp1": saved(tmp_path, spaced([frame]), link)})
        assert cause in swctl(*words, status=2).stderr and os.listdir(words[-1]) == []


def test_a_frame_on_two_interfaces_is_sent_once_and_a_repeat_on_one_again(tmp_path):
    frame = OUT / ipv4() / UDP()
    seen = [(0, 2), (5, 3), (1000, 2), (1005, 3), (50_000, 3)]  # microseconds, and interface
    records = [Record(us * 1000, cook(COOKED_V2, frame, OUTGOING, index)) for us, index in seen]
    result = bridged(tmp_path, saved(tmp_path, records, COOKED_V2))
    assert [each.time_ns // 1000 for each in result.sent("swp2")] == [0, 1000, 50_000]
    assert changes(result) == {"cooked": 5, "duplicate": 2}
    assert "Left out  2 frames captured again" in result.stdout


def test_version_1_can_tell_only_a_bridges_copy(tmp_path):
    frames = [cook(COOKED_V1, OUT / ipv4() / UDP(), way) for way in (TO_OTHER, OUTGOING, TO_OTHER)]
    result = bridged(tmp_path, saved(tmp_path, spaced(frames), COOKED_V1))
    assert changes(result) == {"cooked": 3, "duplicate": 1, "repeated": 1}
    assert "LINUX_SLL2" in result.stderr


def unfinished(frame):
    """Each TCP or UDP checksum that would be computed is just the sum of its pseudo-header."""
    frame = frame.copy()
    for layer in frame.iterpayloads():
        if isinstance(layer, TCP | UDP) and layer.chksum is None:
            protocol, ip = 6 if isinstance(layer, TCP) else 17, layer.underlayer
            make = in4_pseudoheader if isinstance(ip, IP) else in6_pseudoheader
            header = bytes(make(protocol, ip.__class__(bytes(ip)), len(layer)))
            layer.chksum = int.from_bytes(internet_checksum(header)) ^ 0xFFFF
    return frame


def vxlan(back=False, checksum=None, **fields):
    tunnel = UDP(sport=50000, dport=4789, chksum=checksum) / VXLAN(vni=7, flags=8)
    return ipv4(back, **fields) / tunnel / OUT / ipv4(back, **fields)


# With the bytes that come before TCP's header in the IP packet.
CARRIERS = {
    "IPv4": (ipv4, 20),
    "IPv6": (ipv6, 40),
    "VXLAN": (vxlan, 70),
    "VXLAN without a checksum": (lambda back=False, **fields: vxlan(back, 0, **fields), 70),
}


def segments(size, each=None, carrier=ipv4, link=OUT):
    """One send of `size` bytes, as frames of `each`."""
    starts = range(0, size, each or size)
    return [
        link
        / carrier(id=100 + n)
        / TCP(seq=5000 + at, flags="PA" if at == starts[-1] else "A", options=TIMESTAMPS)
        / PAYLOAD[at : min(size, at + starts.step)]
        for n, at in enumerate(starts)
    ]


def handshake(own, peers, carrier=ipv4):
    """The answer is between other MACs, so that a bridge goes on flooding what follows."""
    return [
        OUT / carrier() / TCP(flags="S", options=[("NOP", None), ("MSS", own)]),
        bytes(
            between(host_mac(3), host_mac(4))
            / carrier(back=True)
            / TCP(sport=80, dport=20, flags="SA", options=[("MSS", peers)])
        ).ljust(60, b"\0"),
    ]


def burst(frames):
    return [Record(0, bytes(frame)) for frame in frames]


def check_same(tmp_path, on_host, on_wire, *flags):
    result = bridged(tmp_path, burst(on_host), *flags)
    wire = bridged(tmp_path, burst(on_wire), *(word for word in flags if "mtu=" in word))
    assert outcome(result) == outcome(wire) and changes(wire) == {} and not wire.drops
    return result


@pytest.mark.parametrize("name", CARRIERS)
def test_a_large_send_is_cut_to_the_hosts_mtu(tmp_path, name):
    carrier, header_bytes = CARRIERS[name]
    [large] = segments(7000, carrier=carrier)
    wire = segments(7000, 1500 - header_bytes - 32, carrier)
    result = check_same(tmp_path, [unfinished(large), large], wire * 2, "--host-mtu", "1500")
    assert changes(result) == {"segmented": 2, "segments": 2 * len(wire)} and result.stderr == ""
    assert f"2 frames of offload size into {2 * len(wire)} segments" in result.stdout


@pytest.mark.parametrize("name", CARRIERS)
@pytest.mark.parametrize("sizes", [(1400, 8960), (8960, 1400)])
def test_the_handshake_tells_the_size(tmp_path, name, sizes):
    carrier, _ = CARRIERS[name]
    start, [large] = handshake(*sizes, carrier), segments(4000, carrier=carrier)
    wire = segments(4000, 1400 - 12, carrier)
    assert check_same(tmp_path, [*start, unfinished(large)], start + wire).stderr == ""


def test_without_either_the_ports_mtu_is_taken_with_a_warning(tmp_path):
    tagged = OUT / Dot1Q(vlan=1)
    [large], wire = segments(20_000, link=tagged), segments(20_000, 4000 - 52, link=tagged)
    start = handshake(65495, 65495)  # as on the loopback interface
    given = [*start, unfinished(large), large]
    result = check_same(tmp_path, given, start + wire * 2, "--set=port swp1 mtu=4000")
    assert changes(result) == {"segmented": 2, "segments": 12, "guessed_mtu": 2}
    assert "MTU of 4000 was taken; give the host's as --host-mtu" in result.stderr


def test_a_finished_packet_is_cut_only_if_no_wire_can_have_carried_it(tmp_path):
    [jumbo], small = segments(8000), "--set=port swp1 mtu=1500"
    result = bridged(tmp_path, burst([jumbo]), small)
    assert result.drops == {"exceeds_l2_mtu": 1} and "--host-mtu" in result.stdout
    assert changes(bridged(tmp_path, burst([*handshake(1460, 8960), jumbo]))) == {}
    start = handshake(8960, 1460)
    check_same(tmp_path, [*start, jumbo], start + segments(8000, 1448))


def without_length(carrier, size):
    """As BIG TCP, or a large send of Windows, whose checksums are of no use either."""
    frame = bytes(segments(1, carrier=carrier)[0])[:-1] + PAYLOAD[:size]
    if carrier is ipv4:
        return frame[:16] + bytes(2) + frame[18:24] + bytes(2) + frame[26:]
    jumbo = struct.pack("!4BI", 6, 0, 0xC2, 4, len(frame) - 54 + 8)
    return frame[:18] + bytes(3) + frame[21:54] + jumbo + frame[54:]


@pytest.mark.parametrize(("carrier", "size"), [(ipv4, 5000), (ipv4, 90_000), (ipv6, 90_000)])
def test_a_send_that_states_no_length(tmp_path, carrier, size):
    wire = segments(size, 9000 - (52 if carrier is ipv4 else 72), carrier)
    check_same(tmp_path, [without_length(carrier, size)], wire, "--host-mtu=9000")


def test_a_large_send_of_which_only_the_start_was_captured(tmp_path):
    [large], wire = segments(4000), [bytes(each) for each in segments(4000, 1448)]
    cooked = cook(COOKED_V2, unfinished(large), OUTGOING)
    path = saved(tmp_path, [Record(0, cooked[:102], len(cooked))], COOKED_V2)
    result = bridged(tmp_path, path, "--host-mtu=1500")
    expected = bridged(tmp_path, burst(wire)).sent("swp2")
    for sent, whole, stored in zip(result.sent("swp2"), expected, (96, 66, 66), strict=True):
        assert (sent.time_ns, sent.length) == (whole.time_ns, whole.length)
        assert sent.frame[6:50] + sent.frame[52:] == whole.frame[6:50] + whole.frame[52:stored]
    assert changes(result) == {"cooked": 1, "headers_only": 1, "segmented": 1, "segments": 3}


def test_a_send_that_the_host_cut_between_two_interfaces_is_sent_once(tmp_path):
    wire = segments(4000, 1448)
    frames = [cook(COOKED_V2, unfinished(segments(4000)[0]), OUTGOING, 2)]
    frames += [cook(COOKED_V2, frame, OUTGOING, 3) for frame in wire]
    for order in (frames, frames[1:] + frames[:1]):
        result = bridged(tmp_path, saved(tmp_path, burst(order), COOKED_V2), "--host-mtu=1500")
        assert [each.frame[6:] for each in result.sent("swp2")] == [bytes(one)[6:] for one in wire]
        assert changes(result) == {"cooked": 4, "segmented": 1, "segments": 3, "duplicate": 3}


def test_unfinished_checksums_are_finished_and_wrong_ones_stay(tmp_path):
    wire = [
        OUT / carrier() / kind() / b"odd" for carrier in (ipv4, ipv6, vxlan) for kind in (TCP, UDP)
    ]
    host = [unfinished(frame) for frame in wire]
    host[0][IP].chksum = 0  # as Windows and the BSDs leave it
    host[-1][UDP].chksum = Ether(bytes(wire[-1]))[UDP].chksum  # as Linux makes a tunnel's
    wrong = [OUT / ipv4() / TCP(chksum=1), OUT / ipv4() / UDP(chksum=0)]
    sctp = [OUT / ipv4() / SCTP(chksum=checksum) / PAYLOAD[:32] for checksum in (0, None)]
    result = check_same(tmp_path, [*host, sctp[0], *wrong], [*wire, sctp[1], *wrong])
    assert changes(result) == {"checksum_finished": 7}


def test_offloads_can_be_kept(tmp_path):
    frames = [bytes(unfinished(segments(size)[0])) for size in (100, 20_000)]
    result = bridged(tmp_path, burst(frames), "--offloads", "swp1=keep")
    assert [each.frame for each in result.sent("swp2")] == frames[:1]
    assert result.drops == {"exceeds_l2_mtu": 1} and changes(result) == {}


def test_filters_and_loops_see_the_segments(tmp_path):
    flags = ("--host-mtu=1500", "--filter=len > 1200", "--loop=2")
    result = bridged(tmp_path, burst([unfinished(segments(4000)[0])]), *flags)
    assert outcome(result) == outcome(bridged(tmp_path, burst(segments(4000, 1448)), *flags))
    assert result.ports["swp1"]["rx_packets"] == 4 and "the first is packet 1 " in result.stderr


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--host-mtu=100", "from 576 to 16000"),
        ("--offloads=off", "allowed are finish and keep"),
        ("--fcs=swp2", "swp2 has no --in"),
    ],
)
def test_a_bad_option_is_explained(tmp_path, flag, cause):
    assert cause in swctl(*prepare(tmp_path, BRIDGE, {"swp1": [OUT]}), flag, status=2).stderr
