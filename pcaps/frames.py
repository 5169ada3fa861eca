"""Builds Ethernet frames and nanosecond pcap files with the standard library alone."""

import struct
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

START_NS = 1_735_689_600 * 10**9  # 2025-01-01, from which a Record's time counts
LINK_TYPE_ETHERNET = 1
BROADCAST = "ff:ff:ff:ff:ff:ff"
NOT_ECT, ECT1, ECT0, CE = range(4)
ICMP, UDP, ICMPV6 = 1, 17, 58
WRITE_FIRST, WRITE_MIDDLE, WRITE_LAST, WRITE_ONLY = 0x06, 0x07, 0x08, 0x0A
ACKNOWLEDGE = 0x11

ROCE_PORT = 4791
ADAPTIVE_MARK = 0x40
ICRC_BYTES = 4


class Record(NamedTuple):
    time_ns: int
    frame: bytes
    length: int | None = None  # on the wire, if `frame` is only the start


@dataclass(frozen=True)
class Flow:
    """The headers that a series of frames share. The addresses may be IPv4 or IPv6."""

    source_mac: str
    target_mac: str
    source: str
    target: str
    dscp: int = 0
    ecn: int = ECT0
    ttl: int = 64
    source_port: int = 49152
    vlan: int | None = None
    adaptive: bool = False  # marks RoCE as fit for adaptive routing

    @property
    def is_ipv6(self) -> bool:
        return ":" in self.source

    @property
    def addresses(self) -> bytes:
        return ip_address(self.source).packed + ip_address(self.target).packed


def mac_bytes(mac: str) -> bytes:
    return bytes.fromhex(mac.replace(":", ""))


def ethernet(source: str, target: str, kind: int, body: bytes, vlan: int | None = None) -> bytes:
    tag = b"" if vlan is None else struct.pack("!HH", 0x8100, vlan)
    return (mac_bytes(target) + mac_bytes(source) + tag + kind.to_bytes(2) + body).ljust(60, b"\0")


def internet_checksum(data: bytes) -> bytes:
    """2^16 is 1 modulo 0xFFFF, so the remainder is the ones' complement sum of the words."""
    return (0xFFFF - (int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF or 0xFFFF)).to_bytes(2)


def ip_packet(flow: Flow, protocol: int, body: bytes) -> bytes:
    traffic_class = flow.dscp << 2 | flow.ecn
    if flow.is_ipv6:
        start = struct.pack("!IHBB", 6 << 28 | traffic_class << 20, len(body), protocol, flow.ttl)
        return start + flow.addresses + body
    start = struct.pack("!BBHIBB", 0x45, traffic_class, 20 + len(body), 0x4000, flow.ttl, protocol)
    return start + internet_checksum(start + flow.addresses) + flow.addresses + body


def ip_frame(flow: Flow, packet: bytes) -> bytes:
    kind = 0x86DD if flow.is_ipv6 else 0x0800
    return ethernet(flow.source_mac, flow.target_mac, kind, packet, flow.vlan)


def pseudo_header(flow: Flow, protocol: int, length: int) -> bytes:
    return flow.addresses + struct.pack("!HH", protocol, length)


def udp(flow: Flow, port: int, payload: bytes) -> bytes:
    start = struct.pack("!HHH", flow.source_port, port, 8 + len(payload))
    checksum = internet_checksum(pseudo_header(flow, UDP, 8 + len(payload)) + start + payload)
    datagram = start + (checksum if any(checksum) else b"\xff\xff") + payload
    return ip_frame(flow, ip_packet(flow, UDP, datagram))


def echo_request(flow: Flow, sequence: int) -> bytes:
    protocol, kind = (ICMPV6, b"\x80\0") if flow.is_ipv6 else (ICMP, b"\x08\0")
    rest = struct.pack("!HH", 1, sequence) + bytes(range(32))
    covered = pseudo_header(flow, protocol, 4 + len(rest)) if flow.is_ipv6 else b""
    message = kind + internet_checksum(covered + kind + rest) + rest
    return ip_frame(flow, ip_packet(flow, protocol, message))


def arp_request(flow: Flow) -> bytes:
    body = struct.pack("!HHBBH", 1, 0x0800, 6, 4, 1) + mac_bytes(flow.source_mac)
    body += flow.addresses[:4] + bytes(6) + flow.addresses[4:]
    return ethernet(flow.source_mac, BROADCAST, 0x0806, body, flow.vlan)


def invariant_crc(packet: bytes) -> bytes:
    """The ICRC for a RoCEv2 IP packet, given with it. Fields that a hop may change count as 1s."""
    covered = bytearray(packet[:-ICRC_BYTES])
    if packet[0] >> 4 == 6:
        covered[0:4], covered[7], udp_offset = b"\x6f\xff\xff\xff", 0xFF, 40
    else:
        covered[1], covered[8], covered[10:12], udp_offset = 0xFF, 0xFF, b"\xff\xff", 20
    covered[udp_offset + 6 : udp_offset + 8] = b"\xff\xff"
    covered[udp_offset + 8 + 4] = 0xFF  # the BTH's congestion bits
    return zlib.crc32(covered, zlib.crc32(b"\xff" * 8)).to_bytes(ICRC_BYTES, "little")


def roce(flow: Flow, psn: int, body: bytes, opcode: int = WRITE_MIDDLE) -> bytes:
    """`body` is all between the BTH and the ICRC, in whole words."""
    flags = ADAPTIVE_MARK if flow.adaptive else 0
    transport = struct.pack("!BxHIB", opcode, 0xFFFF, 0x100, flags) + psn.to_bytes(3) + body
    length = 8 + len(transport) + ICRC_BYTES
    datagram = struct.pack("!HHHxx", flow.source_port, ROCE_PORT, length) + transport
    packet = ip_packet(flow, UDP, datagram + bytes(ICRC_BYTES))
    return ip_frame(flow, packet[:-ICRC_BYTES] + invariant_crc(packet))


def rdma_write(flow: Flow, packets: int, payload_bytes: int = 4096) -> Iterator[bytes]:
    """One RDMA WRITE of zeros."""
    target = struct.pack("!QII", 0x7F00_0000_0000, 0x1234, packets * payload_bytes)
    payload = bytes(payload_bytes)
    yield roce(flow, 0, target + payload, WRITE_FIRST if packets > 1 else WRITE_ONLY)
    for psn in range(1, packets):
        yield roce(flow, psn, payload, WRITE_MIDDLE if psn < packets - 1 else WRITE_LAST)


def write_pcap(
    path: Path,
    records: Iterable[Record],
    start_ns: int = START_NS,
    link_type: int = LINK_TYPE_ETHERNET,
) -> None:
    with path.open("wb") as file:
        file.write(struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, 262144, link_type))
        for time_ns, frame, length in records:
            seconds, fraction_ns = divmod(start_ns + time_ns, 10**9)
            file.write(struct.pack("<4I", seconds, fraction_ns, len(frame), length or len(frame)))
            file.write(frame)
