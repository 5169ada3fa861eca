"""The shipped P4 programs but the router, against frames that scapy builds and arithmetic."""

import re
import struct
from collections import Counter
from dataclasses import replace
from itertools import chain

import pytest
from frames import Record, rdma_write, udp
from generate import ROUTER_MAC, host_mac, routed
from p4_examples import CONF, example, frames_of, replay_as_shown, with_entries, without_program
from replaying import CABLE_NS, LATENCY_NS, Results, psn_of, read_pcap, replay, stream
from scapy.contrib.mpls import MPLS
from scapy.contrib.roce import BTH
from scapy.layers.inet import IP, TCP, UDP, IPOption_Router_Alert
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import Dot1AD, Dot1Q, Ether
from support import CHECKSUM_GOOD, ROOT, swctl, tshark

TOUR = ROOT / "pcaps/router-tour.pcap"
TO_ROUTER = Ether(src=host_mac(1), dst=ROUTER_MAC)
DATA = b"a payload that is long enough to need no padding"
CELL_BYTES = 192


def to_host(host):
    return Ether(src=ROUTER_MAC, dst=host_mac(host))


def ipv4(target, ttl=9, **fields):
    return IP(src="10.0.1.2", dst=target, ttl=ttl, **fields)


def test_every_program_has_an_example():
    programs = {path.stem.replace("_", "-") for path in (ROOT / "p4/programs").glob("*.p4")}
    assert programs == {path.stem for path in CONF.glob("*.ini")}


@pytest.mark.parametrize("path", sorted(CONF.glob("*.ini")), ids=lambda path: path.stem)
def test_the_command_that_an_example_shows(tmp_path, path):
    [command] = re.findall(r"^;   swctl (.*) out$", path.read_text(), re.MULTILINE)
    assert f" conf/p4/{path.name} " in command
    assert swctl(*command.split(), tmp_path, cwd=ROOT).stderr == ""
    assert Results(tmp_path).report["packets"]["sent"]


class TestPatchPanel:
    def test_the_example(self, tmp_path):
        result = replay_as_shown(tmp_path, "patch-panel")
        assert frames_of(result, "swp2") == [record.frame for record in read_pcap(TOUR)]

    def test_the_way_back_and_a_port_with_no_cord(self, tmp_path):
        frame = bytes(TO_ROUTER / DATA)
        result = replay(tmp_path, example("patch-panel"), {"swp2": [frame], "swp3": [frame]})
        assert frames_of(result, "swp1") == [frame]
        assert result.drops == {"p4_drop": 1}


class TestLabels:
    CONFIG = example("labels")
    TO_MIDDLE = Ether(src=ROUTER_MAC, dst="02:00:00:00:00:02")
    TO_LAST = Ether(src="02:00:00:00:00:02", dst=ROUTER_MAC)

    def test_a_path_of_three_switches(self, tmp_path):
        def packet(ttl):
            return ipv4("10.0.2.2", ttl, tos=26 << 2) / UDP() / DATA

        first = replay(tmp_path, self.CONFIG, {"swp1": [TO_ROUTER / packet(9)]})
        pushed = self.TO_MIDDLE / MPLS(label=100, cos=3, s=1, ttl=255) / packet(8)
        assert frames_of(first, "swp2") == [bytes(pushed)]
        middle = replay(tmp_path, self.CONFIG, {"swp1": first.capture("swp2")})
        swapped = self.TO_LAST / MPLS(label=200, cos=3, s=1, ttl=254) / packet(8)
        assert frames_of(middle, "swp3") == [bytes(swapped)]
        last = replay(tmp_path, self.CONFIG, {"swp1": middle.capture("swp3")})
        assert frames_of(last, "swp4") == [bytes(to_host(2) / packet(7))]

    def test_the_example(self, tmp_path):
        result = replay_as_shown(tmp_path, "labels")
        rows = tshark(result.capture("swp2"), "mpls.label", "ip.ttl", "ip.checksum.status")
        assert rows == [("100", "63", CHECKSUM_GOOD)] * 3
        assert len(result.sent("swp1")) == 3  # the fixed stages answered ARP and two pings

    def test_the_fixed_parser_does_not_know_labels(self, tmp_path):
        frame = TO_ROUTER / MPLS(label=100, ttl=9) / ipv4("10.0.2.2")
        assert replay(tmp_path, without_program(self.CONFIG), {"swp1": [frame]}).drops == {
            "non_ip": 1
        }

    def test_a_swap_changes_only_the_top_label(self, tmp_path):
        def stack(macs, label, ttl):
            return bytes(macs / MPLS(label=label, cos=5, s=0, ttl=ttl) / MPLS(label=7) / DATA)

        entries = "match 1048575 action swap value 699050 port 2"
        config = with_entries(tmp_path, self.CONFIG, "labels", entries)
        result = replay(tmp_path, config, {"swp1": [stack(self.TO_MIDDLE, 0xFFFFF, 2)]})
        assert frames_of(result, "swp3") == [stack(self.TO_LAST, 0xAAAAA, 1)]

    def test_the_label_chooses_the_queue(self, tmp_path):
        """Priority 6 is strict in this preset, so it overtakes the frames that wait."""
        frames = [TO_ROUTER / MPLS(label=100, cos=cos, ttl=9) / bytes(999) for cos in [0] * 9 + [6]]
        records = [Record(0, bytes(frame)) for frame in frames]
        result = replay(tmp_path, self.CONFIG + "[port swp3]\nspeed = 1G\n", {"swp1": records})
        assert [Ether(frame).cos for frame in frames_of(result, "swp3")] == [0, 6] + [0] * 8

    @pytest.mark.parametrize(
        ("packet", "reason"),
        [
            (MPLS(label=101, ttl=9) / DATA, "label_unknown"),
            (MPLS(label=100, ttl=1) / DATA, "label_expired"),
            (MPLS(label=200, ttl=9, s=0) / MPLS() / DATA, "label_not_last"),
            (MPLS(label=200, ttl=9) / DATA, "ip_header_corrupted"),
            (ipv4("10.0.2.2", ttl=1), "ttl_value_is_too_small"),
        ],
        ids=lambda value: value if isinstance(value, str) else "",
    )
    def test_a_drop_has_its_name(self, tmp_path, packet, reason):
        assert replay(tmp_path, self.CONFIG, {"swp1": [TO_ROUTER / packet]}).drops == {reason: 1}


class TestBalancer:
    CONFIG = example("balancer")
    UPLINKS = ("swp3", "swp4", "swp5", "swp6")

    def shares(self, result):
        """The numbers of swp1's packets on each uplink."""
        source = bytes([10, 0, 1, 2])
        return [
            [psn_of(record) for record in result.data(port) if record.frame[26:30] == source]
            for port in self.UPLINKS
        ]

    def test_it_avoids_the_congested_uplink(self, tmp_path):
        result = replay_as_shown(tmp_path, "balancer")
        shares = self.shares(result)
        assert sorted(chain(*shares)) == [*range(1024)]
        third = pytest.approx(1024 / 3, abs=12)
        assert [*map(len, shares)] == [third, third, pytest.approx(0, abs=8), third]
        # So the flow takes no longer than its 200G wire does.
        last_ns = max(result.data(port)[-1].time_ns for port in ("swp3", "swp4", "swp6"))
        assert last_ns == pytest.approx(1024 * (4096 + 58 + 24) * 8 / 200, rel=0.02)

    def test_without_congestion_it_uses_all_alike(self, tmp_path):
        result = replay(tmp_path, self.CONFIG, {"swp1": ROOT / "pcaps/elephant.pcap"})
        assert [*map(len, self.shares(result))] == [pytest.approx(256, abs=16)] * 4

    def test_it_reads_the_queue_of_the_packets_own_priority(self, tmp_path):
        """Every uplink is busy throughout, and only on swp5 with another priority."""
        config = self.CONFIG + "[port swp3-6]\nspeed = 1G\n"
        config += "".join(f"[neighbor 10.0.{n}.2]\nmac = {host_mac(n)}\n" for n in (3, 4, 6))
        crowd = [stream(2, n, 20, 1000, dscp=0 if n == 5 else 26) for n in (3, 4, 5, 6)]
        probes = stream(1, "10.9.0.1", 5, start_ns=20_000, dscp=26)
        result = replay(tmp_path, config, {"swp1": probes, "swp2": [*chain(*crowd)]})
        assert self.shares(result) == [[], [], [0, 1, 2, 3, 4], []]

    @pytest.mark.parametrize(("pause_ns", "uplinks"), [(49_999, 1), (50_000, 2)])
    def test_a_flow_moves_only_after_its_gap(self, tmp_path, pause_ns, uplinks):
        config = self.CONFIG + "[port swp3-6]\nspeed = 1G\n"
        frames = stream(1, "10.8.0.1", 21, 1000, gap_ns=1000)
        frames[20] = frames[20]._replace(time_ns=frames[19].time_ns + pause_ns)
        shares = self.shares(replay(tmp_path, config, {"swp1": frames}))
        assert max(shares, key=len)[:20] == [*range(20)]
        assert sum(map(bool, shares)) == uplinks

    def test_it_skips_uplinks_that_are_down(self, tmp_path):
        def run(down):
            config = self.CONFIG + f"[port {down}]\nenabled = off\n"
            return replay(tmp_path, config, {"swp1": stream(1, "10.9.0.1", 8)})

        assert self.shares(run("swp3-5")) == [[], [], [], [*range(8)]]
        assert run("swp3-6").drops == {"l3_egress_link_down": 8}

    def test_it_routes(self, tmp_path):
        frames = [TO_ROUTER / ipv4("10.9.0.1", ttl) / TCP() / DATA for ttl in (2, 1)]
        result = replay(tmp_path, self.CONFIG, {"swp1": frames})
        assert frames_of(result, "swp3") == [bytes(to_host(3) / ipv4("10.9.0.1", 1) / TCP() / DATA)]
        assert result.drops == {"ttl_value_is_too_small": 1}


def hop_record(in_port, out_port, priority, queue_bytes, arrival_ns, utilization, node=7):
    queue = priority << 24 | queue_bytes
    return struct.pack("!IHHIQI", node, in_port, out_port, queue, arrival_ns, utilization)


def with_telemetry(*records, hops_left=7, flags="", udp_port=4791, words=None, instructions=None):
    """A UDP header and INT-MD, by the diagrams of INT 2.1."""
    shim = 1 << 28 | 1 << 26 | (3 + 6 * len(records) if words is None else words) << 16 | udp_port
    first = 2 << 28 | sum(1 << 27 - "DEM".index(flag) for flag in flags) | 6 << 8 | hops_left
    bitmap = sum(1 << 15 - bit for bit in instructions or (0, 1, 3, 4, 7))
    header = struct.pack("!IIH6x", shim, first, bitmap)
    return UDP(sport=5, dport=1022, chksum=0) / (header + b"".join(records))


class TestTelemetry:
    CONFIG = example("telemetry")
    EARLIER = hop_record(1, 2, 3, 4, 5, 6, node=99)
    OURS = hop_record(0, 2, 0, 0, CABLE_NS, 0)

    def through(self, folder, datagram, config=CONFIG):
        return replay(folder, config, {"swp1": [TO_ROUTER / ipv4("10.0.5.2") / datagram]})

    def sent_as(self, datagram):
        return [bytes(to_host(5) / ipv4("10.0.5.2", 8) / datagram)]

    def test_the_first_switch_starts_it(self, tmp_path):
        result = self.through(tmp_path, UDP(sport=5, dport=4791) / DATA)
        assert frames_of(result, "swp3") == self.sent_as(with_telemetry(self.OURS) / DATA)

    def test_the_next_puts_its_record_first(self, tmp_path):
        result = self.through(tmp_path, with_telemetry(self.EARLIER) / DATA)
        expected = with_telemetry(self.OURS, self.EARLIER, hops_left=6) / DATA
        assert frames_of(result, "swp3") == self.sent_as(expected)

    def test_the_last_restores_the_packet(self, tmp_path):
        """Twice through a switch that sends to one like itself, and then through the example."""
        flow = routed(1, "10.0.4.2")
        route = f"match 0.0.0.0/0 action forward port 2 mac {ROUTER_MAC} mtu 9216"
        middle = with_entries(tmp_path, self.CONFIG, "routes", route)
        source = [*rdma_write(flow, 3, 256)]
        for hops in (1, 2):
            result = replay(tmp_path, middle, {"swp1": source})
            source = result.capture("swp3")
            assert len(result.sent("swp3")[1].frame) == 58 + 256 + 16 + 24 * hops
        arrived = replace(flow, source_mac=ROUTER_MAC, target_mac=host_mac(4), ttl=61)
        result = replay(tmp_path, self.CONFIG, {"swp1": source})
        assert frames_of(result, "swp4") == [*rdma_write(arrived, 3, 256)]

    def test_the_records_tell_of_a_growing_queue(self, tmp_path):
        """A 1G port sends frames of 1,000 bytes and 24 of overhead; they come in twice as fast."""
        wire_ns = 1024 * 8
        flow = replace(routed(2, "10.0.5.2"), dscp=26)
        frame = udp(flow, 4791, bytes(1000 - 40 - 42))
        records = [Record(n * wire_ns // 2, frame) for n in range(400)]
        config = self.CONFIG + "[port swp3]\nspeed = 1G\n[queue 3]\necn_probability = 0%\n"
        result = replay(tmp_path, config, {"swp2": records})
        sent = result.data("swp3")
        assert len(sent) == 400
        for number, record in enumerate(sent):
            arrival_ns = records[number].time_ns + CABLE_NS
            waiting = sum(other.time_ns > arrival_ns for other in sent[:number])
            assert waiting == number // 2
            cells = -(-1000 // CELL_BYTES)
            expected = hop_record(1, 2, 3, waiting * cells * CELL_BYTES, arrival_ns, 0)
            assert record.frame[58:78] == expected[:20], number
        utilizations = [int.from_bytes(record.frame[78:82]) for record in sent]
        assert utilizations[0] == 0 and utilizations[-1] == pytest.approx(1000, abs=15)
        assert sent[0].time_ns == CABLE_NS + LATENCY_NS

    def test_the_example(self, tmp_path):
        """Two senders fill one port, so the queue ends with about half of what they sent."""
        frames = frames_of(replay_as_shown(tmp_path, "telemetry"), "swp3")
        assert Counter(frame[62:64] for frame in frames) == {b"\0\0": 512, b"\0\1": 512}
        deepest = max(int.from_bytes(frame[67:70]) for frame in frames)
        assert deepest == pytest.approx(512 * -(-(4154 + 40) // CELL_BYTES) * CELL_BYTES, rel=0.03)

    def test_other_traffic_is_only_routed(self, tmp_path):
        datagrams = [UDP(sport=5, dport=53) / DATA, TCP(dport=4791) / DATA]
        frames = [TO_ROUTER / ipv4("10.0.5.2") / datagram for datagram in datagrams]
        result = replay(tmp_path, self.CONFIG, {"swp1": frames})
        assert frames_of(result, "swp3") == [*chain(*map(self.sent_as, datagrams))]

    @pytest.mark.parametrize(("hops", "hops_left"), [(1, 0), (16, 9)])
    def test_too_many_hops_are_flagged(self, tmp_path, hops, hops_left):
        def datagram(flags):
            return with_telemetry(*[self.EARLIER] * hops, hops_left=hops_left, flags=flags) / DATA

        assert frames_of(self.through(tmp_path, datagram("")), "swp3") == self.sent_as(
            datagram("E")
        )

    def test_it_keeps_within_the_mtu(self, tmp_path):
        def sized(datagram, ip_bytes):
            return datagram / bytes(ip_bytes - 20 - len(datagram))

        plain, carrying = UDP(sport=5, dport=4791), with_telemetry(self.EARLIER)
        for before, after in [
            (sized(plain, 9216 - 40), sized(with_telemetry(self.OURS), 9216)),
            (sized(plain, 9216 - 39), sized(plain, 9216 - 39)),
            (sized(carrying, 9193), sized(with_telemetry(self.EARLIER, flags="M"), 9193)),
        ]:
            assert frames_of(self.through(tmp_path, before), "swp3") == self.sent_as(after)

    def test_what_it_drops(self, tmp_path):
        packets = [
            ipv4("10.0.5.2", chksum=1) / UDP(),
            ipv4("10.0.5.2", ttl=1) / UDP(),
            ipv4("10.0.4.2") / with_telemetry(flags="D"),
            ipv4("10.0.5.2") / with_telemetry(words=2),
            ipv4("10.0.5.2") / with_telemetry(*[self.EARLIER] * 17),
            ipv4("10.0.5.2") / with_telemetry(self.EARLIER, instructions=[0, 1, 2, 4, 7]),
            ipv4("10.0.4.2", len=20 + 8 + 16 + 23) / with_telemetry(self.EARLIER),
        ]
        result = replay(tmp_path, self.CONFIG, {"swp1": [TO_ROUTER / each for each in packets]})
        assert result.drops == {
            "ip_header_corrupted": 1,
            "ttl_value_is_too_small": 1,
            "telemetry_probe": 1,
            "telemetry_parsing": 4,
        }


def roce(opcode, queue_pair, ip=None, macs=TO_ROUTER):
    bth = BTH(opcode=opcode, dqpn=queue_pair, icrc=0)
    return bytes(macs / (ip or ipv4("10.0.2.2")) / UDP(sport=5, dport=4791) / bth / DATA)


class TestRoceFilter:
    CONFIG = example("roce-filter")
    # The reliable connection's opcodes, by the InfiniBand specification's table.
    OPERATIONS = (
        (1, [*range(0x00, 0x06), 0x16, 0x17]),
        (2, range(0x06, 0x0C)),
        (3, range(0x0C, 0x11)),
        (4, range(0x12, 0x15)),
        (5, [0x11]),
    )

    def test_the_example(self, tmp_path):
        """Its six writes are denied, and all else fares as without a program."""
        result = replay_as_shown(tmp_path, "roce-filter")
        fixed = replay(tmp_path, without_program(self.CONFIG), {"swp1": TOUR})
        assert len(fixed.sent("swp2")) == 6 and not result.sent("swp2")
        assert result.sent("swp1") == fixed.sent("swp1")
        assert result.drops == fixed.drops | {"roce_denied": 6}
        write_bytes = sum(len(record.frame) for record in fixed.sent("swp2"))
        counters = result.report["p4"]["counters"]
        assert counters["denied"]["cells"] == [{"index": 2, "packets": 6, "bytes": write_bytes}]
        assert counters["permitted"]["cells"] == []

    def test_the_rules_of_the_example(self, tmp_path):
        denied = [(0x0A, 256), (0x2A, 256), (0x13, 256), (0x00, 4096), (0x0C, 8191), (0x24, 5000)]
        passed = [(0x0C, 256), (0x04, 256), (0x0A, 257), (0x0A, 4095), (0x0A, 8192)]
        passed += [(0x04, 5000), (0x81, 5000), (0x0A, 0x010100)]
        frames = [roce(*each) for each in denied + passed]
        from_swp2 = roce(0x0A, 256, IP(src="10.0.2.2", dst="10.0.1.2"))
        result = replay(tmp_path, self.CONFIG, {"swp1": frames, "swp2": [from_swp2]})
        routed_on = ipv4("10.0.2.2", 8), to_host(2)
        assert frames_of(result, "swp2") == [roce(*each, *routed_on) for each in passed]
        assert len(result.sent("swp1")) == 1
        assert result.drops == {"roce_denied": len(denied)}
        permitted = result.report["p4"]["counters"]["permitted"]["cells"]
        assert {cell["index"]: cell["packets"] for cell in permitted} == {1: 2, 2: 5, 3: 1, 6: 1}

    def test_every_opcode_has_its_operation(self, tmp_path):
        """Queue pair N takes only operation N."""
        rules = [f"match * {n} * {n} priority 1 action permit\n" for n in range(7)]
        config = with_entries(
            tmp_path, self.CONFIG, "rules", "".join(rules) + "default action deny"
        )
        expected = dict.fromkeys(range(256), 0) | {0x81: 6}
        for operation, opcodes in self.OPERATIONS:
            for transport in (0x00, 0x20, 0x40, 0x60, 0xA0):
                expected |= {transport | opcode: operation for opcode in opcodes}
        start = roce(0, 0, IP(src="10.0.1.2", dst="10.0.2.2"))
        frames = [
            start[:42] + bytes([opcode]) + start[43:49] + bytes([n]) + start[50:]
            for opcode in range(256)
            for n in range(7)
        ]
        sent = frames_of(replay(tmp_path, config, {"swp1": frames}), "swp2")
        assert [(frame[42], frame[49]) for frame in sent] == [*expected.items()]

    def test_it_sees_through_tags_and_options(self, tmp_path):
        def frames(queue_pair):
            alert = ipv4("10.0.2.2", options=[IPOption_Router_Alert()] * 10)
            return [
                roce(0x0A, queue_pair, alert),
                roce(0x0A, queue_pair, ipv4("10.0.2.2", flags="MF")),
                roce(0x0A, queue_pair, IPv6(src="fd00:1::2", dst="fd00:2::2")),
                roce(0x0A, queue_pair, macs=TO_ROUTER / Dot1Q(vlan=0)),
                roce(0x0A, queue_pair, macs=TO_ROUTER / Dot1AD(vlan=5) / Dot1Q(vlan=6)),
            ]

        assert replay(tmp_path, self.CONFIG, {"swp1": frames(256)}).drops == {"roce_denied": 5}
        # What only looks like the denied write passes as well.
        others = [*frames(257), roce(0x0A, 256, ipv4("10.0.2.2", frag=1))]
        result = replay(tmp_path, self.CONFIG, {"swp1": others})
        fixed = replay(tmp_path, without_program(self.CONFIG), {"swp1": others})
        assert result.sent("swp2") == fixed.sent("swp2") and len(fixed.sent("swp2")) == 5
