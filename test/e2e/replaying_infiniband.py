"""The same as replaying.py, for the InfiniBand mode."""

from frames import Record
from packets import (
    ERF_FLOW_CONTROL,
    ERF_HEADER_BYTES,
    ERF_PACKET,
    Route,
    headers,
    write_erf_pcap,
)
from replaying import Results, prepare
from support import swctl

# At SDR a byte takes 1 ns, so every time is a whole number.
CABLE_NS, LATENCY_NS, UPDATE_NS = 25, 100, 6
THROUGH_NS = CABLE_NS + LATENCY_NS
OVERHEAD_BYTES = 26  # LRH, BTH and the two CRCs


def switch(*speeds, more=""):
    """ibN has the Nth speed, and LID N behind it."""
    lines = ["[switch]", "mode = infiniband", f"latency = {LATENCY_NS}ns"]
    for n, speed in enumerate(speeds, 1):
        lines += [f"[port ib{n}]", f"speed = {speed}", f"[lid {n}]", f"via = ib{n}"]
    return "\n".join([*lines, more, ""])


def stream(slid, dlid, count, payload=1024, gap_ns=0, start_ns=0, **fields):
    """Only the headers of `count` numbered packets, which are quick to make."""
    _, start, length = headers(Route(slid, dlid, **fields), 0, payload)
    return [Record(start_ns + n * gap_ns, start[:-3] + n.to_bytes(3), length) for n in range(count)]


def at_once(packets):
    return [Record(0, packet) for packet in packets]


def blocks(length):
    return -(-length // 64)


def lane_of(record):
    return record.frame[0] >> 4


def slid_of(record):
    return int.from_bytes(record.frame[6:8])


def psn_of(record):
    return int.from_bytes(record.frame[17:20])


def gbps(records):
    """From the first bit of the first to the first bit of the last."""
    return 8 * sum(r.length for r in records[:-1]) / (records[-1].time_ns - records[0].time_ns)


class InfinibandResults(Results):
    def bodies(self, port, kind):
        return [
            Record(time_ns, frame[ERF_HEADER_BYTES:], length - ERF_HEADER_BYTES)
            for time_ns, frame, length in self.sent(port)
            if frame[8] == kind
        ]

    def data(self, port):
        return self.bodies(port, ERF_PACKET)

    def packets(self, port):
        return [record.frame for record in self.data(port)]

    def limits(self, port, lane=0):
        """The FCCL of each update that the switch sent."""
        fields = (int.from_bytes(r.frame[2:4]) for r in self.bodies(port, ERF_FLOW_CONTROL))
        return [field & 0xFFF for field in fields if field >> 12 == lane]

    def lane(self, port, number=0):
        return next(lane for lane in self.ports[port]["vls"] if lane["vl"] == number)

    def counters(self, port):
        return self.ports[port]["counters"]

    def check_all_credit_is_back(self):
        for port in self.ports.values():
            for lane in port["vls"][:-1] if port["state"] != "down" else []:
                assert lane["used_blocks"] == 0
                assert lane["granted_blocks"] == min(lane["buffer_blocks"], 2048)


def replay(parent, config, inputs, *flags, queued=0, **options):
    words = prepare(parent, config, inputs, write_erf_pcap)
    done = swctl(*words, *flags, **options)
    return InfinibandResults(words[-1], done.stdout, done.stderr, queued)
