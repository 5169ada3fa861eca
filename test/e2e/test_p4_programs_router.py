"""The router in P4 against the fixed one: each frame fares alike, but for stated differences."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from functools import reduce
from ipaddress import ip_network
from itertools import product
from operator import truediv
from random import Random

import pytest
from frames import Record, internet_checksum, ip_frame, ip_packet, mac_bytes, udp
from generate import ROUTER_MAC, host_mac, routed
from p4_examples import drops_of, example, frames_of, replay_as_shown, with_entries, without_program
from random_frames import IPV6_EXTENSIONS, SPECIAL, FrameMaker
from replaying import replay, stream
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_Router_Alert, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether
from support import ROOT

FRAMES = 6000
SLOT_NS = 10**6  # each frame has one to itself, so its time tells what became of it
PORTS = ["swp1", "swp2", "swp3", "swp4"]
NO_ICMP = "[switch]\nicmp_rate = 0\n"
TO_ROUTER = Ether(src=host_mac(1), dst=ROUTER_MAC)
IN_P4 = example("router")


def fixed_router(*ecmp_hosts):
    """What the example's entries say, in the fixed router's words."""
    lines = [without_program(IN_P4), f"[fdb {host_mac(4)} 40]\nport = swp4"]
    for host in (2, 3, 4):
        for address in (f"10.0.{host}.2", f"fd00:{host}::2"):
            lines += [f"[neighbor {address}]\nmac = {host_mac(host)}"]
    routes = {
        "10.9.0.0/16": ", ".join(f"10.0.{host}.2" for host in ecmp_hosts),
        "172.16.0.0/12": "10.0.3.2",
        "172.20.0.0/14": "10.0.4.2",
        "192.0.2.0/24": "blackhole",
        "fd00:9::/32": ", ".join(f"fd00:{host}::2" for host in ecmp_hosts),
        "fd00:1000::/24": "fd00:3::2",
        "fd00:1000:4::/48": "fd00:4::2",
        "2001:db8::/32": "blackhole",
    }
    return "\n".join([*lines, *(f"[route {to}]\nvia = {via}" for to, via in routes.items()), ""])


def fates(folder, config, arrivals):
    """For each slot: the reasons of its drops, and the ports and bytes of what was sent in it."""
    inputs = defaultdict(list)
    for slot, (port, frame) in enumerate(arrivals):
        inputs[f"swp{port}"].append(Record(slot * SLOT_NS, frame))
    result = replay(folder, config + NO_ICMP, dict(inputs))
    slots = defaultdict(set)
    for time_ns, reason in drops_of(result):
        slots[time_ns // SLOT_NS].add(reason)
    for port in PORTS:
        for record in result.sent(port):
            slots[record.time_ns // SLOT_NS].add((port, record.frame))
    return slots


def random_arrivals(seed):
    random = Random(seed)
    maker = FrameMaker(random)
    return [(port, maker.frame(port)) for port in random.choices([1, 2, 3, 4], k=FRAMES)]


def has_extension_header(frame):
    ip = frame[18:] if frame[12:14] == b"\x81\x00" else frame[14:]
    return len(ip) >= 40 and ip[0] >> 4 == 6 and ip[6] in IPV6_EXTENSIONS


def declared_reasons():
    source = (ROOT / "p4/programs/router.p4").read_text()
    return set(re.findall(r"^SLUICE_DROP_REASON\((\w+)\)", source, re.MULTILINE))


def compare(folder, arrivals):
    """Requires the same fate of both routers, and returns the program's."""
    in_p4 = fates(folder, IN_P4, arrivals)
    # The two hash differently, so a frame for ECMP may fare as by either member.
    by_2, by_3 = (fates(folder, fixed_router(host), arrivals) for host in (2, 3))
    unchecked = {
        slot
        for slot, (_, frame) in enumerate(arrivals)
        if has_extension_header(frame)
        and by_2[slot] & {"ip_1_parsing", "tcp_parsing", "udp_parsing"}
    }
    for slot in sorted((in_p4.keys() | by_2.keys()) - unchecked):
        assert in_p4[slot] in (by_2[slot], by_3[slot]), (slot, arrivals[slot : slot + 1])
    assert len(unchecked) < len(arrivals) / 50
    return in_p4


def count_sent(slots):
    return sum(isinstance(event, tuple) for events in slots.values() for event in events)


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3, 4))])
def test_random_frames_fare_as_in_the_fixed_router(tmp_path, seed):
    arrivals = random_arrivals(seed)
    in_p4 = compare(tmp_path, arrivals)

    # That would also hold if the program handed everything on. It is still so, for many frames of
    # each fate, once the fixed stages have another MAC and refuse what the program hands them.
    alone = fates(tmp_path, IN_P4 + "[switch]\nmac = 02:00:00:00:00:77\n", arrivals)
    seen = Counter(
        event if isinstance(event, str) else (event[0], len(event[1]) - len(frame))
        for slot, (_, frame) in enumerate(arrivals)
        if frame.startswith(mac_bytes(ROUTER_MAC))
        for event in alone[slot] & in_p4[slot]
    )
    growths = {*((port, n) for port in PORTS[:3] for n in (0, -4)), ("swp4", 0), ("swp4", 4)}
    expected = declared_reasons() - {"unresolved_neigh"} | growths
    assert {fate for fate in expected if seen[fate] < 3} == set()


def test_frames_cut_at_every_length_fare_as_in_the_fixed_router(tmp_path):
    """Also with a second fault, which shows the order of the checks."""
    packets = [
        IP(src="10.0.1.2", dst="10.0.2.2") / TCP(),
        IP(src="10.0.1.2", dst="10.0.2.2", options=[IPOption_Router_Alert()], proto=253),
        IP(src="10.0.1.2", dst="10.0.2.2", proto=253) / b"abcd",
        IPv6(src="fd00:1::2", dst="fd00:2::2") / UDP(),
        IPv6(src="fd00:1::2", dst="fd00:2::2"),
    ]
    own = Dot1Q(vlan=0)
    starts = [
        reduce(truediv, tags, Ether(src=source, dst=ROUTER_MAC))
        for source in (host_mac(1), "00:00:00:00:00:00")
        for tags in ([], [own], [Dot1AD(vlan=0)], [own, Dot1Q()], [own, Dot1AD()])
    ]
    frames = [bytes(start / packet) for start in starts for packet in packets]
    arrivals = [(1, frame[: end + 1]) for frame in frames for end in range(len(frame))]
    assert count_sent(compare(tmp_path, arrivals)) == 2 * len(packets)


def test_frames_on_each_side_of_a_limit_fare_as_in_the_fixed_router(tmp_path):
    frames = []
    for version, target in [(4, "172.16.0.1"), (6, "fd00:1000::1")]:
        flow = routed(1, target)
        for network in map(ip_network, SPECIAL[version].split()):
            first, last = int(network[0]), int(network[-1])
            for number in (first - 1, first, last, last + 1):
                address = str(type(network[0])(number % 2**network.max_prefixlen))
                flows = replace(flow, source=address), replace(flow, target=address)
                frames += [udp(each, 9, b"") for each in flows]
        for protocol, size in product((6, 17), (7, 8, 19, 20)):
            frames += [ip_frame(flow, ip_packet(flow, protocol, bytes(size)))]
    for protocol, size in product((6, 17), (7, 8, 19, 20)):
        ip = IP(src="10.0.1.2", dst="172.16.0.1", proto=protocol, options=[IPOption_Router_Alert()])
        frames += [bytes(TO_ROUTER / ip / bytes(size))]
    # The identification makes each checksum right. The TTL's change carries from 0xfeff on.
    for target, checksum in product(("172.16.0.1", "10.9.0.1"), (0, 0xFEFE, 0xFEFF, 0xFFFF)):
        ip = IP(src="10.0.1.2", dst=target, id=0, chksum=checksum)
        ip.id = int.from_bytes(internet_checksum(bytes(ip)))
        frames += [bytes(TO_ROUTER / ip)]
    slots = compare(tmp_path, [(1, frame) for frame in frames])
    assert all(isinstance(event, tuple) for n in range(1, 9) for event in slots[len(frames) - n])


def test_congestion_looks_the_same_behind_both_routers(tmp_path):
    """Every time, mark, pause and drop, while one of the senders' frames lose a tag."""
    more = "[switch]\nqos = roce-lossless\nbuffer = 2MiB\n"
    tagged = udp(replace(routed(4, "10.0.3.2"), dscp=26, vlan=40), 9, bytes(1000))
    inputs = {
        "swp1": stream(1, 3, 1500, 1000, dscp=26),
        "swp2": stream(2, 3, 1500, 1000),
        "swp4": [Record(0, tagged)] * 1500,
    }
    fixed, in_p4 = (replay(tmp_path, text + more, inputs) for text in (fixed_router(2), IN_P4))
    assert fixed.drops["tail_drop"] and fixed.ports["swp3"]["ecn_marked"] and fixed.pauses("swp4")
    assert in_p4.drops == fixed.drops
    for port in PORTS:
        assert in_p4.sent(port) == fixed.sent(port), port


def test_the_example(tmp_path):
    result = replay_as_shown(tmp_path, "router")
    # An ARP reply and two echo replies go back, from the fixed stages.
    assert [port["tx_packets"] for port in result.ports.values()] == [3, 6, 1, 0]
    assert result.drops == dict.fromkeys(
        ["ttl_value_is_too_small", "mtu_value_is_too_small", "blackhole_route", "ipv4_lpm_miss"], 1
    )


def test_routing_into_a_vlan_and_out_of_it(tmp_path):
    def packet(macs, source, target, ttl):
        return bytes(macs / IP(src=source, dst=target, ttl=ttl, tos=26 << 2) / UDP() / bytes(40))

    into = packet(TO_ROUTER, "10.0.1.2", "10.0.4.2", 9)
    out_of = packet(
        Ether(src=host_mac(4), dst=ROUTER_MAC) / Dot1Q(vlan=40), "10.0.4.2", "10.0.1.2", 9
    )
    result = replay(tmp_path, IN_P4, {"swp1": [into], "swp4": [out_of]})
    tagged = Ether(src=ROUTER_MAC, dst=host_mac(4)) / Dot1Q(vlan=40, prio=26 // 8)
    assert frames_of(result, "swp4") == [packet(tagged, "10.0.1.2", "10.0.4.2", 8)]
    untagged = Ether(src=ROUTER_MAC, dst=host_mac(1))
    assert frames_of(result, "swp1") == [packet(untagged, "10.0.4.2", "10.0.1.2", 8)]


@pytest.mark.parametrize("target", ["10.9.0.1", "fd00:9::1"])
def test_ecmp_spreads_flows_evenly_and_keeps_each_whole(tmp_path, target):
    flows = [replace(routed(1, target), source_port=49152 + n) for n in range(400)]
    frames = [udp(flow, 9, bytes([turn]) * 30) for turn in range(2) for flow in flows]
    result = replay(tmp_path, IN_P4, {"swp1": frames})
    left, right = ({frame[-38:-36] for frame in frames_of(result, port)} for port in PORTS[1:3])
    assert not left & right
    assert [len(left), len(right)] == [pytest.approx(200, abs=40)] * 2  # four standard deviations


def test_ecmp_sees_ports_behind_options_but_not_in_fragments(tmp_path):
    def ports_used(packets):
        result = replay(tmp_path, IN_P4, {"swp1": [TO_ROUTER / packet for packet in packets]})
        assert not result.drops
        return sum(bool(result.sent(port)) for port in PORTS)

    ip = {"src": "10.0.1.2", "dst": "10.9.0.1"}
    alert = IP(**ip, options=[IPOption_Router_Alert()])
    assert ports_used([alert / TCP(sport=n) for n in range(32)]) == 2
    wholes = [IP(**ip) / UDP(sport=n) / Random(n).randbytes(200) for n in range(16)]
    assert ports_used([part for whole in wholes for part in fragment(whole, 64)]) == 1


def test_a_route_to_a_missing_next_hop(tmp_path):
    config = with_entries(tmp_path, IN_P4, "next_hops", "")
    result = replay(tmp_path, config, {"swp1": [udp(routed(1, "10.0.2.2"), 9, b"")]})
    assert result.drops == {"unresolved_neigh": 1}


# The differences that docs/p4-programs.md lists.


def both(folder, frames, more=""):
    return (replay(folder, text + more, {"swp1": frames}) for text in (fixed_router(2, 3), IN_P4))


def test_it_sends_no_icmp_errors(tmp_path):
    expiring = TO_ROUTER / IP(src="10.0.1.2", dst="172.16.0.1", ttl=1) / UDP()
    large = TO_ROUTER / IP(src="10.0.1.2", dst="172.16.0.1", flags="DF") / UDP() / bytes(1500)
    fixed, in_p4 = both(tmp_path, [expiring, large])
    assert [Ether(frame)[ICMP].type for frame in frames_of(fixed, "swp1")] == [11, 3]
    assert not in_p4.sent("swp1")
    assert in_p4.drops == fixed.drops == {"ttl_value_is_too_small": 1, "mtu_value_is_too_small": 1}


def test_it_does_not_read_ipv6_extension_headers(tmp_path):
    def packet(macs, hops):
        ip = IPv6(src="fd00:1::2", dst="fd00:2::2", hlim=hops)
        return bytes(macs / ip / IPv6ExtHdrDestOpt(len=9))

    fixed, in_p4 = both(tmp_path, [packet(TO_ROUTER, 9)])
    assert fixed.drops == {"ip_1_parsing": 1}
    assert frames_of(in_p4, "swp2") == [packet(Ether(src=ROUTER_MAC, dst=host_mac(2)), 8)]


def test_it_does_not_steer_around_a_port_that_is_down(tmp_path):
    frames = [udp(replace(routed(1, "10.9.0.1"), source_port=n), 9, b"") for n in range(32)]
    fixed, in_p4 = both(tmp_path, frames, "[port swp3]\nenabled = off\n")
    assert len(fixed.sent("swp2")) == 32
    assert in_p4.drops == {"port_down": 32 - len(in_p4.sent("swp2"))}


def test_it_teaches_the_bridge_nothing(tmp_path):
    """The host on the trunk speaks to the router, and then another host speaks to it."""
    more = "[port swp5-6]\nuntagged_vlan = 40\n"
    speaker = "02:00:00:00:04:09"
    to_router = (
        Ether(src=speaker, dst=ROUTER_MAC) / Dot1Q(vlan=40) / IP(src="10.0.4.9", dst="10.0.1.2")
    )
    to_speaker = Ether(src="02:00:00:00:05:09", dst=speaker) / IP(src="10.0.4.10", dst="10.0.4.9")
    inputs = {"swp4": [to_router], "swp5": [Record(SLOT_NS, bytes(to_speaker))]}
    runs = (replay(tmp_path, text + more, inputs) for text in (fixed_router(2, 3), IN_P4))
    assert [len(run.sent("swp6")) for run in runs] == [0, 1]
