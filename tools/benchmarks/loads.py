"""The switch of `forwarding` under other loads: large tables, IPv6 and bridging."""

import ipaddress
import struct
import zlib
from collections.abc import Iterator

from benchmarks.common import (
    FLOWS,
    ROUTER_MAC,
    ROUTES,
    UPLINK_NAMES,
    UPLINKS,
    BenchError,
    Json,
    Sample,
    Setup,
    check_forwarding,
    check_no_drops,
    check_shared,
    common_config,
    roce_frame,
    running_switch,
    write_frames,
)
from benchmarks.rates import compare, describe_rates, run_sluice, run_switch, sent_mpps

LIVE_PORTS = 32
MANY = 1 << 20
FIRST_DESTINATION = ipaddress.IPv4Address("16.0.0.0")


def tables_config(setup: Setup, ports: int, routes: int, flows: int) -> Iterator[str]:
    """Five ports are an input and its uplinks. Of more, each is both, and they go by fours."""
    first_uplink = ports % UPLINKS
    prefix = f"{FIRST_DESTINATION}/{24 - (routes - 1).bit_length()}"
    lines = [common_config(setup, "roce-lossless", [setup.cpu])]
    for n in range(ports):
        generator = f"flows:dst={prefix},count={flows},src=10.0.{n}.2,dmac={ROUTER_MAC}"
        lines += [
            f"[port p{n}]\nspeed = 400G\naddress = 10.0.{n}.1/24",
            f"device = {'null:' if first_uplink and n else generator}",
            f"[neighbor 10.0.{n}.2]\nmac = 02:00:00:00:{n:02x}:02",
        ]
    groups = [
        ", ".join(f"10.0.{first + n}.2" for n in range(UPLINKS))
        for first in range(first_uplink, ports, UPLINKS)
    ]
    yield "\n".join(lines) + "\n"
    # Neighbouring routes differ, so that no table can merge them.
    top = FIRST_DESTINATION.packed[0]
    for n in range(routes):
        yield (
            f"[route {top + (n >> 16)}.{n >> 8 & 255}.{n & 255}.0/24]\n"
            f"via = {groups[n % len(groups)]}\nbalance = adaptive\n"
        )


def run_tables(setup: Setup, ports: int, routes: int, flows: int) -> Sample:
    with running_switch(setup, tables_config(setup, ports, routes, flows)) as switch:
        mpps = sent_mpps(setup, switch)
        check_forwarding(switch, ports // UPLINKS)
        count = sum(group["route_count"] for group in switch.json("show", "ecmp")["ecmp"])
        inputs = sum(bool(p["rx_packets"]) for p in switch.json("show", "ports")["ports"].values())
        if count != routes or inputs != (1 if ports % UPLINKS else ports):
            raise BenchError(f"the switch has {count} of {routes} routes, and {inputs} inputs")
        return Sample(mpps, switch.peak_mib())


def measure_tables(setup: Setup) -> Json:
    return compare(
        setup,
        {
            "small": lambda setup: run_tables(setup, 1 + UPLINKS, ROUTES, FLOWS),
            "32-ports": lambda setup: run_tables(setup, LIVE_PORTS, ROUTES, FLOWS),
            "large": lambda setup: run_tables(setup, LIVE_PORTS, MANY, MANY),
        },
    )


def describe_tables(result: Json) -> str:
    title = f"Large: {LIVE_PORTS} ports, {MANY} routes and as many flows; the target is 0.6"
    return describe_rates(title, result)


def ipv6_route_of(number: int) -> str:
    return f"2001:db8:{number >> 5:x}:{number & 31:x}::"


def ipv6_frame(flow: int) -> bytes:
    """The packet of roce_frame, over IPv6."""
    source = ipaddress.IPv6Address("fd00::2").packed
    destination = (ipaddress.IPv6Address(ipv6_route_of(flow % ROUTES)) + 1 + flow // ROUTES).packed

    def packet(first_word: int, hop_limit: int, udp_checksum: int, reserved: int) -> bytes:
        ip = struct.pack("!IHBB", first_word, 28, 17, hop_limit)
        udp = struct.pack("!HHHH", 49152 + flow, 4791, 28, udp_checksum)
        bth = struct.pack("!BBHII", 4, 0, 0xFFFF, reserved << 24 | flow + 16, 0x40 << 24)
        return ip + source + destination + udp + bth + bytes(4)

    icrc = zlib.crc32(b"\xff" * 8 + packet(0x6FFFFFFF, 0xFF, 0xFFFF, 0xFF))
    ethernet = roce_frame(flow, 0)[:12] + bytes.fromhex("86dd")
    return ethernet + packet(6 << 28 | (26 << 2 | 2) << 20, 64, 0, 0) + icrc.to_bytes(4, "little")


def ipv6_config(setup: Setup) -> str:
    capture = setup.folder / "ipv6.pcap"
    write_frames(capture, [ipv6_frame(flow) for flow in range(FLOWS)])
    lines = [
        common_config(setup, "roce-lossless", [setup.cpu]),
        f"[port in0]\nspeed = 400G\naddress = fd00::1/64\ndevice = pcap-loop:{capture}",
    ]
    for n, name in enumerate(UPLINK_NAMES, 1):
        lines += [
            f"[port {name}]\nspeed = 400G\naddress = fd00:{n}::1/64\ndevice = null:",
            f"[neighbor fd00:{n}::2]\nmac = 02:00:00:00:{n:02x}:02",
        ]
    via = ", ".join(f"fd00:{n}::2" for n in range(1, UPLINKS + 1))
    lines += [
        f"[route {ipv6_route_of(n)}/64]\nvia = {via}\nbalance = adaptive" for n in range(ROUTES)
    ]
    return "\n".join(lines) + "\n"


def station_mac(side: int, number: int) -> bytes:
    return struct.pack("!BBHH", 2, side, 0, number)


def bridged_frame(flow: int) -> bytes:
    """Each station sends to four others, and no two frames in a row share an address."""
    source = (flow + flow // ROUTES) % ROUTES
    return station_mac(2, flow % ROUTES) + station_mac(1, source) + roce_frame(flow, 0)[12:]


def bridge_config(setup: Setup) -> str:
    capture = setup.folder / "bridged.pcap"
    write_frames(capture, [bridged_frame(flow) for flow in range(FLOWS)])
    lines = [
        common_config(setup, "roce-lossless", [setup.cpu]),
        f"[port in0]\nspeed = 400G\ndevice = pcap-loop:{capture}",
        *(f"[port {name}]\nspeed = 400G\ndevice = null:" for name in UPLINK_NAMES),
        *(
            f"[fdb {station_mac(2, n).hex(':')}]\nport = {UPLINK_NAMES[n % UPLINKS]}"
            for n in range(ROUTES)
        ),
    ]
    return "\n".join(lines) + "\n"


def run_bridge(setup: Setup) -> Sample:
    with running_switch(setup, bridge_config(setup)) as switch:
        mpps = sent_mpps(setup, switch)
        check_no_drops(switch)
        if copies := switch.json("status")["packets"]["generated"]:
            raise BenchError(f"the bridge flooded, and made {copies} copies")
        ports = switch.json("show", "ports")["ports"]
        check_shared([ports[name]["tx_packets"] for name in UPLINK_NAMES])
        if (count := len(switch.json("show", "fdb")["fdb"])) != 2 * ROUTES:
            raise BenchError(f"the bridge knows {count} of the {2 * ROUTES} stations")
        return Sample(mpps, switch.peak_mib())


def measure_protocols(setup: Setup) -> Json:
    return compare(
        setup,
        {
            "ipv4": run_sluice,
            "ipv6": lambda setup: run_switch(setup, ipv6_config(setup), 1),
            "bridging": run_bridge,
        },
    )


def describe_protocols(result: Json) -> str:
    return describe_rates("IPv6 and bridging; the target for each is 0.8", result)
