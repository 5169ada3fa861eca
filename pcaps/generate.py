#!/usr/bin/env python3
"""Writes the example captures."""

import argparse
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from frames import (
    ACKNOWLEDGE,
    Flow,
    Record,
    arp_request,
    echo_request,
    rdma_write,
    roce,
    udp,
    write_pcap,
)
from packets import MULTICAST_QP, Route, datagram, flow_control, write_erf_pcap, write_headers

ROUTER_MAC = "02:00:00:00:00:01"
ROCE_DSCP = 26
ROCE_HEADER_BYTES = 54  # Ethernet, IPv4, UDP and BTH
DISCARD_PORT = 9
NS_PER_MS = 10**6


def host_mac(host: int) -> str:
    return f"02:00:00:00:{host:02x}:02"


def routed(host: int, target: str) -> Flow:
    """From the host on swpN, which is 10.0.N.2 and fd00:N::2."""
    source = f"fd00:{host}::2" if ":" in target else f"10.0.{host}.2"
    return Flow(host_mac(host), ROUTER_MAC, source, target)


def bridged(host: int, peer: int, subnet: int, vlan: int | None = None) -> Flow:
    ends = (f"192.168.{subnet}.{end}" for end in (host, peer))
    return Flow(host_mac(host), host_mac(peer), next(ends), next(ends), vlan=vlan)


def each_millisecond(frames: list[bytes], start_ms: int = 0) -> list[Record]:
    return [Record(ms * NS_PER_MS, frame) for ms, frame in enumerate(frames, start_ms)]


def burst_of_headers(flow: Flow, packets: int) -> Iterable[Record]:
    """All have one timestamp, so the sender goes as fast as its wire and the pauses allow."""
    frames = rdma_write(replace(flow, dscp=ROCE_DSCP), packets)
    return (Record(0, frame[:ROCE_HEADER_BYTES], len(frame)) for frame in frames)


def router_tour() -> list[Record]:
    return each_millisecond(
        [
            arp_request(routed(1, "10.0.1.1")),
            echo_request(routed(1, "10.0.1.1"), 1),
            echo_request(routed(1, "fd00:1::1"), 2),
            *rdma_write(routed(1, "10.0.2.2"), 3, 256),
            *rdma_write(routed(1, "fd00:2::2"), 3, 256),
            udp(routed(1, "172.16.5.5"), DISCARD_PORT, b"by the static route"),
            udp(replace(routed(1, "10.0.2.2"), ttl=1), DISCARD_PORT, b"one hop too far"),
            udp(routed(1, "10.0.3.2"), DISCARD_PORT, bytes(1500)),
            udp(routed(1, "192.0.2.1"), DISCARD_PORT, b"into the blackhole"),
            udp(routed(1, "198.51.100.1"), DISCARD_PORT, b"no route"),
        ]
    )


def conversation() -> list[Record]:
    """Both directions, as tcpdump on either host would see them."""
    frames = []
    for psn, request in enumerate(rdma_write(bridged(1, 2, 10), 4, 256)):
        syndrome_and_messages = bytes([0x1F, 0, 0, psn == 3])
        frames += [request, roce(bridged(2, 1, 10), psn, syndrome_and_messages, ACKNOWLEDGE)]
    return each_millisecond(frames)


def captures() -> dict[str, Iterable[Record]]:
    return {
        "router-tour": router_tour(),
        "bridge-access": each_millisecond([arp_request(bridged(1, 4, 10))])
        + each_millisecond([echo_request(bridged(1, 4, 10), 1)], start_ms=4),
        "bridge-trunk": each_millisecond(
            [echo_request(bridged(4, peer, vlan, vlan), 1) for peer, vlan in [(1, 10), (3, 20)]]
            + [echo_request(bridged(4, 5, 30, 30), 1)],
            start_ms=1,
        ),
        "conversation": conversation(),
        **{f"incast-{n}": burst_of_headers(routed(n, "10.0.5.2"), 512) for n in range(1, 5)},
        "elephant": burst_of_headers(replace(routed(1, "10.9.0.2"), adaptive=True), 1024),
    }


def partition_tour() -> list[Record]:
    """From LID 1, a full member of partition 1 and a limited one of the default partition."""
    everyone = ("fe80::2:c903:0:1", "ff12:401b:8001::ffff:ffff")
    routes = [
        Route(1, 2, pkey=0x8001),
        Route(1, 4, pkey=0x7FFF),
        Route(1, 0xC000, pkey=0x8001, qp=MULTICAST_QP, gids=everyone),
        Route(1, 3, pkey=0x8002),
        Route(1, 3, pkey=0x7FFF),
        Route(1, 77, pkey=0x8001),
    ]
    datagrams = [datagram(route, psn, bytes(32)) for psn, route in enumerate(routes)]
    return each_millisecond([flow_control(0, 0, 512), *datagrams])


def infiniband_captures() -> dict[str, Iterable[Record]]:
    return {
        **{f"ib-incast-{n}": write_headers(Route(n, 5), 512) for n in range(1, 5)},
        **{f"ib-level-{sl}": write_headers(Route(sl + 1, 4, sl, vl=0), 128) for sl in range(3)},
        "ib-partitions": partition_tour(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(__file__).parent, help="default: pcaps/"
    )
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name, records in captures().items():
        write_pcap(folder / f"{name}.pcap", records)
    for name, records in infiniband_captures().items():
        write_erf_pcap(folder / f"{name}.pcap", records)


if __name__ == "__main__":
    main()
