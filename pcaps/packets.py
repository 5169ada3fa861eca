"""Builds InfiniBand packets and their captures with the standard library alone."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from ipaddress import IPv6Address
from pathlib import Path

from frames import (
    ADAPTIVE_MARK,
    ICRC_BYTES,
    START_NS,
    WRITE_FIRST,
    WRITE_LAST,
    WRITE_MIDDLE,
    WRITE_ONLY,
    Record,
    write_pcap,
)

LINK_TYPE_ERF = 197
ERF_PACKET, ERF_FLOW_CONTROL = 21, 25
ERF_HEADER_BYTES = 16
LRH_BYTES, GRH_BYTES, BTH_BYTES, VCRC_BYTES = 8, 40, 12, 2
FLOW_CONTROL_BYTES = 6
NEXT_BTH, NEXT_GRH = 2, 3
UD_SEND_ONLY = 0x64
MULTICAST_QP = 0xFFFFFF


@dataclass(frozen=True)
class Route:
    """The headers that a series of packets share."""

    slid: int
    dlid: int
    sl: int = 0
    vl: int | None = None  # the service level's number, if not given
    pkey: int = 0xFFFF
    qp: int = 0x100
    gids: tuple[str, str] | None = None  # source and destination, for a GRH
    adaptive: bool = False  # marks the packet as fit for adaptive routing


def crc16(data: bytes) -> bytes:
    """The VCRC, a bit at a time. Flow-control packets end with the same."""
    value = 0xFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ (0xD008 if value & 1 else 0)
    return (value ^ 0xFFFF).to_bytes(VCRC_BYTES, "little")


def invariant_crc(start: bytes) -> bytes:
    """The ICRC that follows `start`. Fields that a hop may change count as 1s."""
    covered = bytearray(start)
    covered[0] |= 0xF0
    bth = LRH_BYTES
    if start[1] & 3 == NEXT_GRH:
        covered[:12], covered[15] = b"\xff" * 8 + b"\x6f\xff\xff\xff", 0xFF
        bth += GRH_BYTES
    covered[bth + 4] = 0xFF
    return zlib.crc32(covered).to_bytes(ICRC_BYTES, "little")


def headers(route: Route, psn: int, body_bytes: int, opcode: int = WRITE_MIDDLE) -> Record:
    """A packet's start, through its BTH, as a capture of headers only would hold it."""
    flags = ADAPTIVE_MARK if route.adaptive else 0
    rest = struct.pack("!BxHIB", opcode, route.pkey, route.qp, flags) + psn.to_bytes(3)
    if route.gids:
        grh = struct.pack("!IHBB", 6 << 28, BTH_BYTES + body_bytes + ICRC_BYTES, 0x1B, 1)
        rest = grh + b"".join(IPv6Address(gid).packed for gid in route.gids) + rest
    words = (LRH_BYTES + len(rest) + body_bytes + ICRC_BYTES) // 4
    lane = route.sl if route.vl is None else route.vl
    level = route.sl << 4 | (NEXT_GRH if route.gids else NEXT_BTH)
    lrh = struct.pack("!BBHHH", lane << 4, level, route.dlid, words, route.slid)
    return Record(0, lrh + rest, 4 * words + VCRC_BYTES)


def packet(route: Route, psn: int, body: bytes, opcode: int = WRITE_MIDDLE) -> bytes:
    """`body` is all between the BTH and the ICRC, in whole words."""
    start = headers(route, psn, len(body), opcode).frame + body
    start += invariant_crc(start)
    return start + crc16(start)


def datagram(route: Route, psn: int, payload: bytes) -> bytes:
    """An unreliable SEND, which is what multicast carries."""
    return packet(route, psn, struct.pack("!II", 0x1234, 0x100) + payload, UD_SEND_ONLY)


def flow_control(lane: int, fctbs: int, fccl: int, init: bool = False) -> bytes:
    start = struct.pack("!HH", init << 12 | fctbs, lane << 12 | fccl)
    return start + crc16(start)


def write_headers(route: Route, packets: int, payload_bytes: int = 4096) -> Iterator[Record]:
    """The headers of one RDMA WRITE, all with one timestamp."""
    yield headers(route, 0, 16 + payload_bytes, WRITE_FIRST if packets > 1 else WRITE_ONLY)
    for psn in range(1, packets):
        yield headers(route, psn, payload_bytes, WRITE_MIDDLE if psn < packets - 1 else WRITE_LAST)


def erf(record: Record, start_ns: int = START_NS) -> Record:
    """Puts a packet in an ERF record. Wireshark wants flow control padded to eight bytes."""
    time_ns, stored, length = record
    is_flow_control = (length or len(stored)) == FLOW_CONTROL_BYTES
    if is_flow_control:
        stored, length = stored + bytes(2), None
    length = length or len(stored)
    stamp = -(-(start_ns + time_ns << 32) // 10**9)
    kind = ERF_FLOW_CONTROL if is_flow_control else ERF_PACKET
    header = stamp.to_bytes(8, "little")
    header += struct.pack("!BBHxxH", kind, 4, ERF_HEADER_BYTES + len(stored), length)
    return Record(time_ns, header + stored, ERF_HEADER_BYTES + length)


def write_erf_pcap(path: Path, records: Iterable[Record], start_ns: int = START_NS) -> None:
    write_pcap(path, (erf(record, start_ns) for record in records), start_ns, LINK_TYPE_ERF)
