"""How fast the InfiniBand mode forwards with both CRCs checked, and in how much memory."""

import functools
import json
import struct
import time
import zlib
from pathlib import Path

from benchmarks.common import (
    BUILD,
    FLOWS,
    FRAME_BYTES,
    ROUTES,
    UPLINKS,
    WARM_UP_S,
    BenchError,
    Json,
    Sample,
    Setup,
    Switch,
    check_no_drops,
    check_shared,
    dataplane_config,
    running_switch,
    timed,
    wait_until,
    write_frames,
)
from benchmarks.rates import compare, describe_rates, measure_memory, run_sluice

ENCAPSULATION = bytes.fromhex("03534c554942 020000000001 88b5 49 01")
ENCAPSULATION_BYTES = len(ENCAPSULATION) + 2
OVERHEAD_BYTES = 26  # LRH, BTH, ICRC and VCRC
FIRST_LID = 0x100

# Lengths are 2 more than a multiple of 4, so these are the nearest to 64 bytes on either side.
ONE_BLOCK_BYTES = 62
SMALL_BYTES = 66
LARGE_BYTES = 4096 + OVERHEAD_BYTES
LARGE_PACKETS = 64  # few enough for the processor's cache, where rte_net_crc is at its best

LIVE_PORTS = 32
LANES = 8


@functools.cache
def vcrc_entry(remainder: int) -> int:
    for _ in range(8):
        remainder = remainder >> 1 ^ (0xD008 if remainder & 1 else 0)
    return remainder


def vcrc(data: bytes) -> int:
    remainder = 0xFFFF
    for byte in data:
        remainder = remainder >> 8 ^ vcrc_entry(remainder & 0xFF ^ byte)
    return remainder ^ 0xFFFF


def packet(flow: int, length: int, lane: int = 0) -> bytes:
    """An RC SEND, with the lane's number for its service level."""

    def start(first_byte: int, congestion: int) -> bytes:
        dlid = FIRST_LID + flow % ROUTES
        lrh = struct.pack("!BBHHH", first_byte, lane << 4 | 2, dlid, length // 4, 1)
        bth = struct.pack("!BBHII", 4, 0, 0xFFFF, congestion << 24 | flow + 16, 0)
        return lrh + bth + bytes([flow % 256]) * (length - OVERHEAD_BYTES)

    # The ICRC takes the fields that may change on the way as all ones.
    data = start(lane << 4, 0) + zlib.crc32(start(0xF0, 0xFF)).to_bytes(4, "little")
    return data + vcrc(data).to_bytes(2, "little")


def write_packets(path: Path, packets: list[bytes]) -> Path:
    write_frames(path, [ENCAPSULATION + len(each).to_bytes(2) + each for each in packets])
    return path


def switch_config(setup: Setup, capture: Path, port_keys: str) -> str:
    return (
        "[switch]\nmode = infiniband\nicrc_check = on\n"
        + dataplane_config(setup, [setup.cpu])
        + f"[port in0]\ndevice = pcap-loop:{capture}\n{port_keys}"
        + f"[port out1-{UPLINKS}]\ndevice = null:\n{port_keys}"
        + f"[lid {FIRST_LID}-{FIRST_LID + ROUTES - 1}]\nvia = out1-{UPLINKS}\nbalance = adaptive\n"
    )


def forwarded_and_when(switch: Switch) -> tuple[list[int], float]:
    """By each uplink. Flow-control packets do not count."""
    before_s = time.monotonic()
    ports = switch.json("show", "ports")["ports"]
    loads = [ports[f"out{n}"]["counters"]["PortXmitPkts"] for n in range(1, UPLINKS + 1)]
    return loads, (before_s + time.monotonic()) / 2


def run_infiniband(setup: Setup, config: str) -> Sample:
    with running_switch(setup, config) as switch:
        time.sleep(WARM_UP_S)
        first, start_s = forwarded_and_when(switch)
        time.sleep(setup.seconds)
        last, end_s = forwarded_and_when(switch)
        check_no_drops(switch)
        check_shared(last)
        if not switch.port("in0")["counters"]["PortXmitFlowPkts"]:
            raise BenchError("the input was given no credit back")
        return Sample((sum(last) - sum(first)) / (end_s - start_s) / 1e6, switch.peak_mib())


def run_net_crc(setup: Setup, capture: Path, packets: list[bytes], *options: str) -> Sample:
    program = BUILD / "tools/benchmarks/net-crc"
    if not program.exists():
        raise BenchError(f"{program} is not built; it needs a DPDK from before 25.03", 3)
    run = timed(
        setup, str(program), str(capture), str(ENCAPSULATION_BYTES), str(setup.seconds), *options
    )
    result = json.loads(run.output)
    if result["sum_of_crcs"] != sum(map(zlib.crc32, packets)) % 2**32:
        raise BenchError("rte_net_crc and zlib disagree about the packets' CRCs")
    return Sample(result["packets_per_s"] / 1e6, run.peak_mib)


def measure_small(setup: Setup) -> Json:
    packets = [packet(flow, SMALL_BYTES) for flow in range(FLOWS)]
    capture = write_packets(setup.folder / "small.pcap", packets)
    config = switch_config(setup, capture, "speed = 400G\n")
    return compare(
        setup, {"ethernet": run_sluice, "infiniband": lambda setup: run_infiniband(setup, config)}
    )


def measure_large(setup: Setup) -> Json:
    packets = [packet(flow, LARGE_BYTES) for flow in range(LARGE_PACKETS)]
    capture = write_packets(setup.folder / "large.pcap", packets)
    # The input reads no credits, so its buffer must hold whole bursts.
    config = switch_config(setup, capture, "speed = 800G\nvl_buffer = 512KiB\n")
    return compare(
        setup,
        {
            "rte_net_crc": lambda setup: run_net_crc(setup, capture, packets),
            "crc-stock": lambda setup: run_net_crc(setup, capture, packets, "stock"),
            "copy-and-crc": lambda setup: run_net_crc(setup, capture, packets, "copy"),
            "infiniband": lambda setup: run_infiniband(setup, config),
        },
    )


def has_full_inputs(switch: Switch) -> bool:
    ports = switch.json("show", "ports")["ports"]
    lanes = [lane for name, port in ports.items() if name != "out" for lane in port["vls"][:LANES]]
    return all(lane["used_blocks"] == lane["buffer_blocks"] for lane in lanes)


def measure_full_buffers(setup: Setup) -> Json:
    """Every port but one that crawls fills all its lanes, with a packet to each block."""
    packets = [packet(0, ONE_BLOCK_BYTES, lane) for lane in range(LANES)]
    capture = write_packets(setup.folder / "lanes.pcap", packets)
    config = (
        "[switch]\nmode = infiniband\nswitch_lifetime = off\n"
        + dataplane_config(setup, [setup.cpu])
        + f"[port in1-{LIVE_PORTS - 1}]\ndevice = pcap-loop:{capture}\nvls = {LANES}\n"
        + "[port out]\ndevice = null:\nspeed = 1K\nhoq_lifetime = off\n"
        + f"[lid {FIRST_LID}]\nvia = out\n"
    )
    with running_switch(setup, config) as switch:
        wait_until(lambda: has_full_inputs(switch), "the buffers never filled")
        queued = switch.json("status")["packets"]["queued"]
        drops = [name for name, n in switch.json("show", "drops")["drops"].items() if n]
        if drops != ["credit_overrun"]:
            raise BenchError(f"the modelled buffers were not the limit: {drops}")
        return {"queued_packets": queued, "peak_memory_mib": round(switch.peak_mib())}


def measure_infiniband(setup: Setup) -> Json:
    return {
        "small": measure_small(setup),
        "large": measure_large(setup),
        "full": {"ethernet": measure_memory(setup), "infiniband": measure_full_buffers(setup)},
    }


def describe_infiniband(result: Json) -> str:
    small = f"InfiniBand, {SMALL_BYTES} bytes, beside Ethernet, {FRAME_BYTES}; the target is 0.5"
    large = f"InfiniBand, {LARGE_BYTES} bytes, beside one CRC-32 of each; the target is 0.5"
    full = "; ".join(
        f"{mode} {own['peak_memory_mib']} MiB ({own['queued_packets']} packets)"
        for mode, own in result["full"].items()
    )
    return "\n\n".join(
        [
            describe_rates(small, result["small"]),
            describe_rates(large, result["large"]),
            f"With full buffers: {full}",
        ]
    )
