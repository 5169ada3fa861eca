"""The traffic, the switch and the checks that all workloads share."""

import contextlib
import ipaddress
import json
import os
import re
import shutil
import socket
import statistics
import struct
import subprocess
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("SLUICE_BUILD", ROOT / "build")).resolve()

FLOWS = 4096
ROUTES = 1024
UPLINKS = 4
UPLINK_NAMES = [f"out0{n}" for n in range(1, UPLINKS + 1)]  # of lane 0
FRAME_BYTES = 64
ROUTER_MAC = "02:00:00:00:00:01"
WARM_UP_S = 0.5
PATIENCE_S = 60

Json = dict[str, Any]


class BenchError(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Setup:
    """What every contender is given."""

    folder: Path
    capture: Path
    cpu: int
    other_cpu: int  # the same, if there is no other
    hugepages: bool
    seconds: float
    rounds: int
    htsim: Path | None


@dataclass(frozen=True)
class Sample:
    mpps: float
    peak_mib: float


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float
    output: str
    user_seconds: float = 0  # on the CPU, outside the kernel


def route_of(number: int) -> str:
    return str(ipaddress.IPv4Address("10.128.0.0") + 256 * number).removesuffix(".0")


def roce_frame(flow: int, first_route: int, frame_bytes: int = FRAME_BYTES) -> bytes:
    """An RC SEND, with DSCP 26, ECT(0) and the mark for adaptive routing."""
    payload = bytes((frame_bytes - 58) // 4 * 4)
    source = socket.inet_aton("10.0.0.2")
    destination = socket.inet_aton(f"{route_of(first_route + flow % ROUTES)}.{1 + flow // ROUTES}")

    def packet(tos: int, ttl: int, ip_checksum: int, udp_checksum: int, reserved: int) -> bytes:
        ip = struct.pack("!BBHHHBBH", 0x45, tos, 44 + len(payload), 0, 0x4000, ttl, 17, ip_checksum)
        udp = struct.pack("!HHHH", 49152 + flow, 4791, 24 + len(payload), udp_checksum)
        bth = struct.pack("!BBHII", 4, 0, 0xFFFF, reserved << 24 | flow + 16, 0x40 << 24)
        return ip + source + destination + udp + bth + payload

    tos = 26 << 2 | 2
    ip_checksum = -int.from_bytes(packet(tos, 64, 0, 0, 0)[:20]) % 0xFFFF
    # The ICRC takes the fields that may change on the way as all ones.
    icrc = zlib.crc32(b"\xff" * 8 + packet(0xFF, 0xFF, 0xFFFF, 0xFFFF, 0xFF))
    ethernet = bytes.fromhex(ROUTER_MAC.replace(":", "") + "020000000002" + "0800")
    frame = ethernet + packet(tos, 64, ip_checksum, 0, 0) + icrc.to_bytes(4, "little")
    return frame.ljust(frame_bytes, b"\0")


def write_frames(path: Path, frames: list[bytes], link_type: int = 1) -> None:
    header = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, link_type)
    records = (struct.pack("<IIII", 0, 0, len(frame), len(frame)) + frame for frame in frames)
    path.write_bytes(header + b"".join(records))


def write_capture(path: Path, first_route: int = 0) -> None:
    write_frames(path, [roce_frame(flow, first_route) for flow in range(FLOWS)])


def dataplane_config(setup: Setup, cpus: list[int]) -> str:
    return (
        f"[dataplane]\ncpus = {','.join(map(str, sorted(set(cpus))))}\n"
        f"hugepages = {'on' if setup.hugepages else 'off'}\n"
    )


def common_config(setup: Setup, qos: str, cpus: list[int]) -> str:
    switch = f"[switch]\nprofile = spectrum4\nqos = {qos}\nmac = {ROUTER_MAC}\n"
    return switch + dataplane_config(setup, cpus)


def routes_config(numbers: range, lane: int = 0) -> str:
    via = ", ".join(f"10.{lane}.{n}.2" for n in range(1, UPLINKS + 1))
    return "".join(
        f"[route {route_of(n)}.0/24]\nvia = {via}\nbalance = adaptive\n" for n in numbers
    )


def lane_config(lane: int, capture: Path, cpus: tuple[int, int], uplink_speed: str = "400G") -> str:
    """An input on the first CPU, and its uplinks on the second."""
    lines = [
        f"[port in{lane}]\nspeed = 400G\naddress = 10.{lane}.0.1/24\ncpu = {cpus[0]}",
        f"device = pcap-loop:{capture}",
    ]
    for n in range(1, UPLINKS + 1):
        lines += [
            f"[port out{lane}{n}]\nspeed = {uplink_speed}\naddress = 10.{lane}.{n}.1/24",
            f"device = null:\ncpu = {cpus[1]}",
            f"[neighbor 10.{lane}.{n}.2]\nmac = 02:00:00:{lane:02x}:{n:02x}:02",
        ]
    return "\n".join(lines) + "\n"


def switch_config(setup: Setup, qos: str, uplink_speed: str, routes: int = ROUTES) -> str:
    return (
        common_config(setup, qos, [setup.cpu])
        + lane_config(0, setup.capture, (setup.cpu, setup.cpu), uplink_speed)
        + routes_config(range(routes))
    )


def memory_mib(process: Path, field: str) -> float:
    """A figure of the process's resident memory, with its hugepages."""
    status = (process / "status").read_text()
    return sum(map(int, re.findall(rf"^(?:{field}|HugetlbPages):\s*(\d+)", status, re.M))) / 1024


def peak_mib(pid: int) -> float:
    return memory_mib(Path(f"/proc/{pid}"), "VmHWM")


def timed(setup: Setup, *command: str, pinned: bool = True) -> Run:
    """From its start to its exit. A direct child of this script would inherit its peak."""
    if not shutil.which("time") or not shutil.which(command[0]):
        raise BenchError(f"time or {command[0]} is missing; `tools/setup bench` installs it", 3)
    path = setup.folder / "output.txt"
    taskset = ["taskset", "--cpu-list", str(setup.cpu)] if pinned else []
    words = [*taskset, "time", "--format=\n%M %U", *command]
    with path.open("wb") as output:
        start_s = time.monotonic()
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.PIPE,
            cwd=setup.folder,
            check=False,
        )
        seconds = time.monotonic() - start_s
    said, complaints = path.read_text(errors="replace"), done.stderr.decode(errors="replace")
    if done.returncode:
        last_words = (said + complaints)[-2000:]
        raise BenchError(f"{command[0]} ended with status {done.returncode}:\n{last_words}")
    peak_kib, user_s = complaints.split()[-2:]
    return Run(seconds, int(peak_kib) / 1024, said, float(user_s))


class Switch:
    def __init__(self, setup: Setup, name: str) -> None:
        self.socket = setup.folder / f"{name}.sock"

    def swctl(self, *words: str) -> str:
        command = [str(BUILD / "swctl"), "--socket", str(self.socket), *words]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        if done.returncode:
            raise BenchError(done.stderr.strip(), done.returncode)
        return done.stdout

    def json(self, *words: str) -> Json:
        answer: Json = json.loads(self.swctl(*words, "--json"))
        return answer

    def sent_and_when(self) -> tuple[int, float]:
        before_s = time.monotonic()
        sent = self.json("status")["packets"]["sent"]
        return sent, (before_s + time.monotonic()) / 2

    def port(self, name: str) -> Json:
        port: Json = self.json("show", "ports")["ports"][name]
        return port

    def has_all_links(self) -> bool:
        ports = self.json("status")["ports"]
        return bool(ports["up"] == ports["total"])

    def peak_mib(self) -> float:
        status = self.json("status")
        return peak_mib(status["dataplane_pid"]) + peak_mib(status["control_pid"])


@contextlib.contextmanager
def running_switch(setup: Setup, config: Iterable[str], name: str = "switch") -> Iterator[Switch]:
    switch, path = Switch(setup, name), setup.folder / f"{name}.ini"
    with path.open("w") as file:
        file.writelines([config] if isinstance(config, str) else config)
    try:
        switch.swctl("up", str(path))
        yield switch
    finally:
        with contextlib.suppress(BenchError):  # there may be nothing to stop
            switch.swctl("down")


def wait_until(condition: Callable[[], object], failure: str) -> None:
    deadline_s = time.monotonic() + PATIENCE_S
    while not condition():
        if time.monotonic() > deadline_s:
            raise BenchError(failure)
        time.sleep(0.05)


def check_no_drops(switch: Switch) -> None:
    if drops := {name: n for name, n in switch.json("show", "drops")["drops"].items() if n}:
        raise BenchError(f"the switch dropped packets: {drops}")


def check_shared(loads: list[int]) -> None:
    if len(loads) != UPLINKS or min(loads) <= 0.9 * sum(loads) / UPLINKS:
        raise BenchError(f"the {UPLINKS} uplinks did not share the load: {loads}")


def check_forwarding(switch: Switch, lanes: int = 1) -> None:
    check_no_drops(switch)
    groups = switch.json("show", "ecmp")["ecmp"]
    totals = [group["packets"] for group in groups]
    if len(groups) != lanes or not min(totals):
        raise BenchError(f"the {lanes} inputs did not all forward: {totals}")
    for group in groups:
        if group["not_eligible_packets"]:
            raise BenchError(f"{group['not_eligible_packets']} packets were not routed adaptively")
        check_shared([member["packets"] for member in group["members"]])


def spread(values: list[float]) -> Json:
    figures = {"median": statistics.median(values), "min": min(values), "max": max(values)}
    return {name: round(value, 3) for name, value in figures.items()}
