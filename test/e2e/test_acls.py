"""Access lists, from the file's keys to the frames that leave."""

import pytest
from generate import ROUTER_MAC, host_mac
from replaying import frame_to, replay, router
from scapy.layers.inet import ICMP, IP, TCP, UDP
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether
from support import ROOT, swctl_json

ETHER = Ether(src=host_mac(1), dst=host_mac(2))
V4 = IP(src="10.0.1.2", dst="10.0.2.2")


def bth(opcode, queue_pair):
    return bytes([opcode, 0, 0xFF, 0xFF]) + queue_pair.to_bytes(4) + bytes(8)


FRAMES = {
    "arp": Ether(src="0a:00:00:00:00:01", dst="ff:ff:ff:ff:ff:ff")
    / ARP(hwsrc="0a:00:00:00:00:01", psrc="10.0.1.2", pdst="10.0.1.3"),
    "ping": ETHER / IP(src="10.0.1.2", dst="10.0.3.2", ttl=3) / ICMP(),
    "syn": ETHER / V4 / TCP(sport=1000, dport=22, flags="S"),
    "synack": ETHER / V4 / TCP(sport=22, dport=1000, flags="SA"),
    "tagged": ETHER / Dot1Q(vlan=10, prio=5) / V4 / UDP(sport=7, dport=53),
    "fragment": ETHER / IP(src="10.0.1.2", dst="10.0.2.2", proto=6, frag=9) / bytes([0, 22] * 16),
    "write": ETHER
    / IP(src="10.1.0.1", dst="10.0.2.2", tos=26 << 2 | 2)
    / UDP(sport=7, dport=4791)
    / bth(0x0A, 300),
    "cnp6": ETHER
    / IPv6(src="fd00::1", dst="fd01::1", tc=48 << 2 | 3, hlim=3)
    / UDP(sport=7, dport=4791)
    / bth(0x81, 5),
}


@pytest.mark.parametrize(
    ("keys", "fitting"),
    [
        ("source_mac = 0a:00:00:00:00:00/ff:00:00:00:00:00", "arp"),
        ("destination_mac = multicast", "arp"),
        ("ethertype = arp, ipv6", "arp cnp6"),
        ("tagged = on", "tagged"),
        ("vlan = 0-10\npcp = 5", "tagged"),
        ("source = 10.1.0.0/16, fd00::/16", "write cnp6"),
        ("destination = 10.0.3.2", "ping"),
        ("protocol = icmp, roce", "ping write cnp6"),
        ("protocol = tcp", "syn synack fragment"),
        ("dscp = 0", "ping syn synack tagged fragment"),
        ("dscp = af31, cs6\necn = ect", "write"),
        ("ttl = 0-3", "ping cnp6"),
        ("fragment = on", "fragment"),
        ("source_port = ssh", "synack"),
        ("destination_port = 0-53", "syn tagged"),
        ("tcp_flags = syn, !ack", "syn"),
        ("opcode = write", "write"),
        ("opcode = cnp, send", "cnp6"),
        ("queue_pair = 0-299", "cnp6"),
    ],
)
def test_each_key_picks_its_frames(tmp_path, keys, fitting):
    config = (
        "[port swp1-2]\ntagged_vlans = 10\n[port swp1]\ningress_acl = a\n[acl a]\ndefault = drop\n"
    )
    frames = {name: bytes(frame).ljust(60, b"\0") for name, frame in FRAMES.items()}
    results = replay(
        tmp_path, f"{config}[acl a 1]\naction = permit\n{keys}\n", {"swp1": list(frames.values())}
    )
    wanted = [frames[name] for name in fitting.split()]
    assert [record.frame for record in results.sent("swp2")] == wanted
    assert results.drops == {"ingress_flow_action_drop": len(frames) - len(wanted)}
    rules = results.report["acls"]["a"]["rules"]
    assert (rules["1"]["packets"], rules["1"]["bytes"]) == (len(wanted), sum(map(len, wanted)))
    assert rules["default"]["packets"] == len(frames) - len(wanted)


# swp1 and swp2 are routed, swp3 is the mirror, and swp4 and swp5 are routed through VLANs.
VLANS = f"""
[port swp4]
untagged_vlan = 4
[port swp5]
untagged_vlan = 5
[vlan 4]
address = 10.0.4.1/24
[vlan 5]
address = 10.0.5.1/24
[neighbor 10.0.5.2]
mac = {host_mac(5)}
[fdb {host_mac(5)} 5]
port = swp5
"""
POINTS = [
    ("port swp1", "ingress", 1, 2),
    ("port swp2", "egress", 1, 2),
    ("port swp1", "router_ingress", 1, 2),
    ("port swp2", "router_egress", 1, 2),
    ("vlan 4", "router_ingress", 4, 5),
    ("vlan 5", "router_egress", 4, 5),
]


def through(tmp_path, point, actions):
    """Sends two frames that fit the rule, and one that does not."""
    section, side, source, target = point
    rule = f"[{section}]\n{side}_acl = a\n[acl a 10]\ndscp = 8\n{actions}\n"
    frames = [frame_to(source, target, dscp=dscp) for dscp in (8, 0, 8)]
    results = replay(
        tmp_path, router("8G", "8G", "8G", more=VLANS + rule), {f"swp{source}": frames}
    )
    shown = results.report["acls"]["a"]
    assert shown["bound"] == [f"{section.removeprefix('port ').replace(' ', '')} {side}"]
    assert [rule["packets"] for rule in shown["rules"].values()] == [2, 1]
    return results, frames, f"swp{target}"


@pytest.mark.parametrize("point", POINTS, ids=str)
def test_a_dropped_frame_is_still_mirrored(tmp_path, point):
    results, _, out = through(tmp_path, point, "action = drop\nmirror = swp3")
    assert results.drops == {f"{point[1].removeprefix('router_')}_flow_action_drop": 2}
    assert (len(results.sent(out)), len(results.sent("swp3"))) == (1, 2)


@pytest.mark.parametrize("point", POINTS, ids=str)
def test_a_mirror_has_the_frame_as_it_came_or_as_it_leaves(tmp_path, point):
    results, frames, out = through(tmp_path, point, "mirror = swp3")
    left = [record.frame for record in results.sent(out)]
    assert len(left) == 3
    model = frames if point[1].endswith("ingress") else left
    assert [record.frame for record in results.sent("swp3")] == model[::2]


@pytest.mark.parametrize("point", POINTS[::2], ids=str)
def test_a_set_priority_chooses_the_queue(tmp_path, point):
    results, _, out = through(tmp_path, point, "set_priority = 6")
    assert [queue["tx_packets"] for queue in results.ports[out]["queues"]] == [
        1,
        0,
        0,
        0,
        0,
        0,
        2,
        0,
    ]


@pytest.mark.parametrize(
    ("more", "source", "target", "reason"),
    [
        ("[vlan 4]\nenabled = off", 4, 5, "irif_disabled"),
        ("[vlan 5]\nenabled = off", 4, 5, "erif_disabled"),
        ("[neighbor 10.0.2.2]\nmac = blackhole", 1, 2, "blackhole_nexthop"),
        ("[switch]\ninterface_loopback = drop", 1, "10.0.1.3", "uc_loopback"),
        ("[port swp1]\nbit_error_rate = 0.01", 1, 2, "fcs_error"),
    ],
)
def test_other_keys_that_drop(tmp_path, more, source, target, reason):
    config = router("8G", "8G", "8G", more=f"{VLANS}[neighbor 10.0.1.3]\nmac = {host_mac(9)}\n")
    frames = {f"swp{source}": [frame_to(source, target, payload=1000)]}
    assert replay(tmp_path, config, frames).report["packets"]["sent"] == 1
    assert replay(tmp_path, config + more, frames).drops == {reason: 1}


def test_the_example_does_what_its_comments_say(tmp_path):
    example = ROOT / "conf" / "acl.ini"
    assert swctl_json("check", example)["warnings"] == []
    ssh = Ether(src=host_mac(1), dst=ROUTER_MAC) / V4 / TCP(dport=22, flags="S")
    frames = [frame_to(1, 2), frame_to(9, 2), ssh]
    results = replay(tmp_path, example.read_text(), {"swp1": frames})
    assert results.drops == {"ingress_flow_action_drop": 2}
    assert results.ports["swp2"]["queues"][3]["tx_packets"] == 1
    assert len(results.sent("swp3")) == 1
