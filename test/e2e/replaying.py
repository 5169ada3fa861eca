"""Sets up a replay in a folder, runs it, and reads what it wrote."""

import json
import struct
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from frames import START_NS, Record, ethernet, roce, write_pcap
from generate import ROCE_HEADER_BYTES, ROUTER_MAC, host_mac, routed
from support import swctl

# At 8G a byte takes 1 ns, so every time is a whole number.
WIRE_OVERHEAD_BYTES = 24
CABLE_NS, LATENCY_NS = 25, 600  # the defaults
THROUGH_NS = CABLE_NS + LATENCY_NS
ROCE_OVERHEAD_BYTES = 58
PAUSE_MAC = "01:80:c2:00:00:01"


def router(*speeds, switch="", more=""):
    """swpN has the Nth speed, and the host that generate.routed() sends from."""
    lines = ["[switch]", f"mac = {ROUTER_MAC}", switch]
    for n, speed in enumerate(speeds, 1):
        lines += [f"[port swp{n}]", f"speed = {speed}", f"address = 10.0.{n}.1/24, fd00:{n}::1/64"]
        lines += [f"[neighbor 10.0.{n}.2]", f"mac = {host_mac(n)}"]
        lines += [f"[neighbor fd00:{n}::2]", f"mac = {host_mac(n)}"]
    return "\n".join([*lines, more, ""])


def frame_to(source, target, psn=0, payload=100, **headers):
    """A RoCE frame from one host to another, or to an address."""
    address = target if isinstance(target, str) else f"10.0.{target}.2"
    return roce(replace(routed(source, address), **headers), psn, bytes(payload))


def stream(source, target, count, payload=100, gap_ns=0, start_ns=0, **headers):
    """Only the headers of `count` numbered RoCE frames, which are quick to make."""
    frame = frame_to(source, target, 0, payload, **headers)
    start = frame[: ROCE_HEADER_BYTES - 3]
    return [Record(start_ns + n * gap_ns, start + n.to_bytes(3), len(frame)) for n in range(count)]


def psn_of(record):
    return int.from_bytes(record.frame[ROCE_HEADER_BYTES - 3 : ROCE_HEADER_BYTES])


def dscp_of(record):
    return record.frame[15] >> 2


def is_mac_control(record):
    return record.frame[12:14] == b"\x88\x08"


def pfc_frame(host, priority, quanta):
    body = struct.pack("!HH", 0x0101, 1 << priority) + bytes(2 * priority) + quanta.to_bytes(2)
    return ethernet(host_mac(host), PAUSE_MAC, 0x8808, body)


def read_pcap(path):
    data = path.read_bytes()
    assert struct.unpack_from("=I", data) == (0xA1B23C4D,), "not a nanosecond pcap"
    records, at = [], 24
    while at < len(data):
        seconds, fraction_ns, stored, length = struct.unpack_from("=4I", data, at)
        at += 16 + stored
        records.append(
            Record(seconds * 10**9 + fraction_ns - START_NS, data[at - stored : at], length)
        )
    assert at == len(data)
    return records


@dataclass
class Results:
    folder: Path
    stdout: str = ""
    stderr: str = ""
    queued: int = 0  # that are expected to be left in the switch

    def __post_init__(self):
        self.report = json.loads((self.folder / "report.json").read_text())
        self.drops = {reason: count for reason, count in self.report["drops"].items() if count}
        self.ports = self.report["ports"]
        count = self.report["packets"]
        assert count["queued"] == self.queued
        assert count["dropped"] == sum(self.drops.values())
        assert count["received"] + count["generated"] == sum(
            count[fate] for fate in ("sent", "dropped", "consumed", "queued")
        )

    def capture(self, port):
        return self.folder / f"{port}.pcap"

    def sent(self, port):
        records = read_pcap(self.capture(port))
        assert len(records) == self.ports[port]["tx_packets"]
        return records

    def data(self, port):
        return [record for record in self.sent(port) if not is_mac_control(record)]

    def pauses(self, port):
        return [record for record in self.sent(port) if is_mac_control(record)]

    def files(self):
        return {path.name: path.read_bytes() for path in self.folder.iterdir()}


def prepare(parent, config, inputs, write=write_pcap):
    """Returns swctl's arguments, which end with the output folder.

    `inputs` pairs each port with a path, or with a list of records or of frames 1 ms apart.
    """
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / "switch.ini").write_text(config)
    words = ["replay", folder / "switch.ini"]
    for index, (port, source) in enumerate(inputs.items() if isinstance(inputs, dict) else inputs):
        if isinstance(source, list):
            records = [
                item if isinstance(item, Record) else Record(n * 10**6, bytes(item))
                for n, item in enumerate(source)
            ]
            source = folder / f"in{index}.pcap"
            write(source, records)
        words += ["--in", f"{port}={source}"]
    return [*words, "--out", folder / "out"]


def replay(parent, config, inputs, *flags, **options):
    words = prepare(parent, config, inputs)
    done = swctl(*words, *flags, **options)
    return Results(words[-1], done.stdout, done.stderr)
