"""Live InfiniBand switches, with `swctl send` as their hosts. All share the switches' namespace."""

import contextlib
import functools
import itertools
import json
import os
import random
import select
import signal
import struct
import subprocess
import threading

from frames import Record
from packets import ERF_HEADER_BYTES, FLOW_CONTROL_BYTES, Route, packet, write_erf_pcap
from support import unavailable
from testbed import PATIENCE_S, eventually

CARRIER_MTU = 4226
HEADER_BYTES = 18
GROUP_ADDRESS = bytes.fromhex("03534c554942")
SIGNATURE = bytes.fromhex("88b54901")
SIZES = (4096, 0, 2000, 2004, 4048, 36, 1024, 4096, 2008, 8)  # around the ends of blocks and mbufs

_serial = itertools.count()


def wrap(inside, source=bytes([2, 0, 0, 0, 9, 1])):
    return GROUP_ADDRESS + source + SIGNATURE + len(inside).to_bytes(2) + inside


def unwrap(frame):
    """The packet in a frame, or None if it has none."""
    if frame[12:16] != SIGNATURE:
        return None
    return frame[HEADER_BYTES:][: int.from_bytes(frame[16:18])]


@functools.cache
def stream(slid, dlid, levels=(0,), sizes=SIZES):
    """Packets that all differ, a run of each size on each service level in turn."""
    noise = random.Random(slid)
    pairs = enumerate(itertools.product(sizes, levels))
    return [packet(Route(slid, dlid, sl), psn, noise.randbytes(size)) for psn, (size, sl) in pairs]


def by_flow(packets):
    """Order is kept only within one source and service level."""
    flows = {}
    for each in packets:
        flows.setdefault((int.from_bytes(each[6:8]), each[1] >> 4), []).append(each)
    return flows


def read_packets(path):
    data, at, packets = path.read_bytes(), 24, []
    while at < len(data):
        (length,) = struct.unpack_from("<I", data, at + 8)
        packets.append(data[at + 16 + ERF_HEADER_BYTES : at + 16 + length])
        at += 16 + length
    return packets


def cable(bed, *pairs, mtu=CARRIER_MTU):
    """Each pair is the names of a veth's two ends, as "a1 h1"."""
    for one, other in map(str.split, pairs):
        bed.switches.ip(
            f"link add {one} mtu {mtu} up type veth peer {other} mtu {mtu}", f"link set {other} up"
        )


def config(devices, lids, more=""):
    """Ports ib1, ib2, ... with no lifetimes, so that a busy machine cannot cause a discard."""
    text = "[switch]\nmode = infiniband\nswitch_lifetime = off\nicrc_check = on\n"
    for number, device in enumerate(devices, 1):
        text += f"[port ib{number}]\ndevice = {device}\nspeed = 1G\nhoq_lifetime = off\n"
    return text + "".join(f"[lid {lid}]\nvia = {via}\n" for lid, via in lids.items()) + more


def two_workers():
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < 2:
        unavailable("this needs two CPUs")
    return f"[dataplane]\ncpus = {cpus[-2]},{cpus[-1]}\n"


def lanes(switch, port):
    """The rows of a port's data lanes."""
    return switch.port(port)["vls"][:-1]


def wait_until_active(switch, *ports):
    for port in ports:
        eventually(
            lambda port=port: all(lane["credit_blocks"] for lane in lanes(switch, port)),
            f"{port} has credit on every lane",
        )


def capture_of(bed, packets):
    """Takes packets, or Records."""
    path = bed.folder / f"in{next(_serial)}.pcap"
    write_erf_pcap(path, (Record(0, each) if isinstance(each, bytes) else each for each in packets))
    return path


class Host:
    """`swctl send`, in the background."""

    def __init__(self, bed, device, *words, sends=None, keeps=False):
        self.out = bed.folder / f"out{next(_serial)}.pcap"
        words += ("--in", capture_of(bed, sends)) if sends else ()
        words += ("--out", self.out) if keeps else ()
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = bed.switches.spawn(bed.swctl, "send", device, "--json", *words, **pipes)
        self.said = ""

    def finish(self, status=0):
        """Returns its report."""
        report, self.said = self.process.communicate(timeout=PATIENCE_S)
        assert self.process.returncode == status, self.said
        return json.loads(report)

    def interrupt(self, status=0):
        self.process.send_signal(signal.SIGINT)
        return self.finish(status)

    def packets(self):
        return read_packets(self.out)


class Relay:
    """Joins two interfaces, and loses frames at random both ways while `loss` is above 0."""

    def __init__(self, bed, one, other):
        self.loss = 0.0
        self.lost_packets = []
        self.lost_updates = 0
        self.noise = random.Random(1)
        self.is_stopping = False
        self.sockets = [bed.switches.wire(name).raw for name in (one, other)]
        thread = threading.Thread(target=self.run)
        thread.start()
        bed.cleanup.callback(thread.join)
        bed.cleanup.callback(setattr, self, "is_stopping", True)

    def run(self):
        while not self.is_stopping:
            for ready in select.select(self.sockets, [], [], 0.05)[0]:
                with contextlib.suppress(OSError):  # an interface is down
                    self.carry(ready.recv(9000), self.sockets[ready is self.sockets[0]])

    def carry(self, frame, onward):
        if self.noise.random() >= self.loss:
            onward.send(frame)
        elif len(inside := unwrap(frame)) == FLOW_CONTROL_BYTES:
            self.lost_updates += 1
        else:
            self.lost_packets.append(inside)
