"""sFlow from a live switch. tshark decodes all but drop notifications, which it does not know."""

import math
import socket
import struct
from dataclasses import replace
from typing import NamedTuple

import ib_testbed
from frames import Flow, arp_request, roce, udp
from monitored import IDLE, infiniband, overloaded, start
from support import tshark
from test_wjh import DOOMED, PASSING, Router, storm
from test_workers import cpus, two_workers  # noqa: F401 (cpus is a fixture)
from testbed import SO_RCVBUFFORCE, write_pcap

SFLOW = "[sflow]\ncollector = 127.0.0.1\n"
PACKET, COUNTERS, DROP = 1, 2, 5
HEADER, EGRESS_QUEUE, ACL, TRANSIT, TRAP = 1, 1036, 1037, 1039, 1041
FIELD_COUNTS = {PACKET: 7, COUNTERS: 2, DROP: 7}
ACL_CODE, NO_BUFFER_SPACE, BLACKHOLE_ROUTE = 258, 259, 269
FCS_BYTES = 4


class Sample(NamedTuple):
    fields: tuple  # the words before its records
    records: dict


def words(*numbers):
    return struct.pack(f"!{len(numbers)}I", *numbers)


def opaque(data):
    return words(len(data)) + data + bytes(-len(data) % 4)


def header(frame, protocol=1, stripped=FCS_BYTES):
    return words(protocol, len(frame) + stripped, stripped) + opaque(frame[:128])


def structures(data):
    """Splits a counted list of tags, lengths and values."""
    (count,), at = struct.unpack_from("!I", data), 4
    for _ in range(count):
        tag, length = struct.unpack_from("!II", data, at)
        yield tag, data[at + 8 : at + 8 + length]
        at += 8 + length
    assert at == len(data)


class Collector:
    def __init__(self, bed):
        bed.switches.ip("link set lo up")
        self.socket = bed.switches.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
        self.socket.bind(("127.0.0.1", 6343))
        self.folder = bed.folder
        self.datagrams = []
        self.samples = {kind: [] for kind in FIELD_COUNTS}

    def receive(self):
        self.datagrams.append(datagram := self.socket.recv(9000))
        assert len(datagram) <= 1400
        for kind, data in structures(datagram[24:]):
            count = FIELD_COUNTS[kind]
            fields = struct.unpack_from(f"!{count}I", data)
            self.samples[kind].append(Sample(fields, dict(structures(data[4 * count :]))))

    def take(self, kind, count):
        """Returns all of that kind so far, once there are so many."""
        while len(self.samples[kind]) < count:
            self.receive()
        return self.samples[kind]

    def decode(self, *fields):
        """Returns each field's values, from all datagrams."""
        flow = Flow("02:00:00:00:00:0a", "02:00:00:00:00:0b", "192.0.2.1", "192.0.2.2")
        capture = write_pcap(self.folder / "s.pcap", (udp(flow, 6343, d) for d in self.datagrams))
        columns = zip(*tshark(capture, *fields), strict=True)
        return [
            [value for cell in column if cell for value in cell.split(",")] for column in columns
        ]


def test_packets_and_counters_are_what_left(bed):
    collector = Collector(bed)
    router = Router(bed, SFLOW + "sample_rate = 1\ncounter_interval = off\nagent = 192.0.2.7\n")
    router.send(*(roce(PASSING, n, bytes(68 * n + 16)) for n in range(20)))
    left = [router.second.receive_any() for _ in range(20)]
    samples = collector.take(PACKET, 20)
    assert [sample.records[HEADER] for sample in samples] == [header(each) for each in left]

    slowest_ns = router.switch.json("show", "latency")["latency"]["swp2"]["0"]["max_ns"]
    assert max(int.from_bytes(sample.records[TRANSIT]) for sample in samples) == int(slowest_ns)

    router.switch.swctl("set", "port", "swp2", "speed=10G")
    router.switch.swctl("set", "sflow", "counter_interval=1s")
    collector.take(COUNTERS, 2)
    expected = {
        "sflow_245.agent": ["192.0.2.7"] * len(collector.datagrams),
        "sflow.flow_sample.sequence_number": range(1, 21),
        "sflow.flow_sample.sample_pool": range(1, 21),
        "sflow.flow_sample.sampling_rate": [1] * 20,
        "sflow.flow_sample.dropped_packets": [0] * 20,
        "sflow.flow_sample.input_interface": [1] * 20,
        "sflow.flow_sample.output_interface_value": [2] * 20,
        "sflow_245.header.frame_length": [len(each) + FCS_BYTES for each in left],
        "infiniband.bth.psn": range(20),
        "_ws.malformed": [],
        "sflow_245.ifindex": [1, 2],
        "sflow_245.iftype": [6, 6],
        "sflow_245.ifspeed": [router.switch.port("swp1")["speed_bps"], 10**10],
        "sflow_245.ifinpkt": [20, 0],
        "sflow_245.ifoutoct": [0, sum(len(each) + FCS_BYTES for each in left)],
    }
    for (field, values), decoded in zip(expected.items(), collector.decode(*expected), strict=True):
        assert decoded == list(map(str, values)), field


def test_the_switchs_own_frame_comes_from_the_internal_interface(bed):
    collector = Collector(bed)
    router = Router(bed, SFLOW + "sample_rate = 1\n")
    router.send(arp_request(replace(PASSING, target="10.0.1.1")))
    [sample] = collector.take(PACKET, 1)
    assert sample == ((1, 1, 1, 1, 0, 0x3FFFFFFF, 1), {HEADER: header(router.first.receive_any())})


def test_a_drop_says_why(bed):
    collector = Collector(bed)
    rule = "[acl guard 10]\nprotocol = udp\ndestination_port = 7\naction = drop\n"
    held = "[priority 0]\npfc = on\n[queue swp2 0]\nlimit = 1280B\n"
    router = Router(bed, SFLOW + rule + held)
    router.switch.swctl("set", "port", "swp1", "flow_control=off", "ingress_acl=guard")
    router.switch.swctl("inject", "pause-storm", "swp2")
    lost, denied = udp(DOOMED, 9, bytes(19)), udp(PASSING, 7, bytes(18))
    queued, refused = (roce(PASSING, psn, bytes(1000)) for psn in range(2))
    router.send(lost, denied, queued, refused)

    def records(frame, group, reason):
        return {HEADER: header(frame), TRAP: opaque(group) + opaque(reason)}

    assert collector.take(DROP, 3) == [
        ((1, 0, 0, 0, 1, 0, BLACKHOLE_ROUTE), records(lost, b"l3", b"blackhole_route")),
        (
            (2, 0, 0, 0, 1, 0, ACL_CODE),
            records(denied, b"acl", b"ingress_flow_action_drop")
            | {ACL: words(10) + opaque(b"guard") + words(1)},
        ),
        (
            (3, 0, 0, 0, 1, 2, NO_BUFFER_SPACE),
            records(refused, b"buffer", b"tail_drop") | {EGRESS_QUEUE: words(0)},
        ),
    ]


def test_one_packet_in_so_many_is_sampled(bed, cpus):  # noqa: F811
    collector = Collector(bed)
    switch = overloaded(bed, SFLOW + "sample_rate = 8\ndrops = off\n" + two_workers(cpus))
    sequence, source, rate, pool, missed, *_ = collector.take(PACKET, 400)[-1].fields
    assert (source, rate, sequence) == (2, 8, len(collector.samples[PACKET]))
    assert pool <= switch.port("swp2")["tx_packets"]
    assert abs(sequence + missed - pool / 8) < 6 * math.sqrt(pool / 8)
    assert collector.samples[DROP] == [] and switch.drops()


def test_a_storm_of_drops_is_thinned_and_counted(bed):
    collector = Collector(bed)
    switch = storm(bed, SFLOW + "[telemetry]\nrecord_rate = 5000\n")
    sequence, _, _, left_out, *_ = collector.take(DROP, 350)[-1].fields
    uptime_ms = int.from_bytes(collector.datagrams[-1][20:24])
    assert sequence == len(collector.samples[DROP]) <= 100 * (uptime_ms // 90 + 1)
    assert sequence < left_out <= switch.drops()["blackhole_route"] - sequence


def test_infiniband_is_sampled_without_its_flow_control(bed):
    collector = Collector(bed)
    switch = infiniband(bed, SFLOW + "sample_rate = 1\ncounter_interval = off\n")
    sent, [lost, *_] = ib_testbed.stream(1, 9, (1,)), ib_testbed.stream(1, 7)
    ib_testbed.Host(bed, "packet:h1", sends=[lost, *sent]).finish()
    samples = collector.take(PACKET, len(sent))
    for sample, packet in zip(samples, sent, strict=True):
        # The lane has changed, and with it the VCRC at the end.
        expected = header(b"\x10" + packet[1:], 18, 0)
        assert sample.records[HEADER][:-4] == expected[:-4]
        assert sample.records[EGRESS_QUEUE] == words(1)
    [drop] = collector.take(DROP, 1)
    trap = opaque(b"infiniband") + opaque(b"dlid_unmapped")
    assert drop.records == {HEADER: header(lost, 18, 0), TRAP: trap}

    switch.swctl("set", "sflow", "counter_interval=1s")
    collector.take(COUNTERS, 2)
    assert collector.decode("sflow_245.iftype", "sflow_245.ifoutpkt", "sflow_245.ifindisc") == [
        ["199", "199"],
        ["0", str(len(sent))],
        ["1", "0"],
    ]


def test_nothing_is_sent_while_it_is_off(bed):
    collector = Collector(bed)
    switch = start(bed, IDLE + "[sflow]\ncollector = 127.0.0.1\nagent = 192.0.2.1\nenabled = off\n")
    switch.swctl("set", "sflow", "agent=auto", "enabled=on")
    collector.receive()
    assert collector.datagrams[0][:20] == words(5, 1) + bytes([127, 0, 0, 1]) + words(0, 1)
