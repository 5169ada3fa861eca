"""What a served fabric does with datagrams that no sound tool would send it."""

import contextlib
import errno
import itertools
import os
import random
import socket
import struct

import pytest
from served import NOBODY
from support import need_root

MAGIC = 0xDEADBEEF
ERROR, CONNECT, NODE_INFO, SET_MANAGER = 0, 1, 7, 9
PERMISSIVE = 0xFFFF
BAD_VERSION, BAD_METHOD, BAD_ATTRIBUTE, BAD_VALUE = 0x04, 0x08, 0x0C, 0x1C
numbers = itertools.count(1)


def smp(attribute=0x10, modifier=0, path=(1,), method=1, version=1, kind=0x81, hops=None):
    """By default, a Get of the next node's NodeDescription."""
    hops = len(path) if hops is None else hops
    header = struct.pack(
        ">4BH2BQH2xI", version, kind, 1, method, 0, 0, hops, next(numbers), attribute, modifier
    )
    return (header + bytes(8) + b"\xff" * 4).ljust(128, b"\0") + bytes([0, *path]).ljust(128, b"\0")


def datagram(mad, length=256):
    return struct.pack(">H2xH2x3I4xQ", PERMISSIVE, PERMISSIVE, 0, 0, 0, length) + mad


class Client:
    """Speaks as the preload does."""

    def __init__(self, fabric):
        self.base = fabric.tool("printenv", "IBSIM_SOCKNAME").strip()
        self.number, self.slot = next(numbers), 0
        self.control, self.data = (self.bind(fabric, name) for name in ("ctl", "in"))
        self.control.connect(f"\0{self.base}:ctl\0")

    def bind(self, fabric, name):
        end = fabric.cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        end.bind(f"\0{self.base}:{name}{self.number}\0")
        end.settimeout(60)
        return end

    def ask(self, kind, data=b"", magic=MAGIC):
        self.control.send(struct.pack("=4I64s", magic, self.slot, kind, len(data), data))
        return struct.unpack("=8xI4x64s", self.control.recv(80))

    def connect(self, node=b"host0"):
        kind, data = self.ask(CONNECT, struct.pack("=3I32s", self.number, 0, 0, node))
        if kind == CONNECT:
            self.slot = struct.unpack_from("=I", data)[0]
            self.data.connect(f"\0{self.base}:out{self.slot}\0")
        return kind == CONNECT

    def receive(self):
        """Returns the error number, the MAD's status, and its data."""
        reply = self.data.recv(512)
        error, status, data = struct.unpack(">16xI12x4xH58x64s128x", reply)
        return error, status & 0x7FFF, data.rstrip(b"\0")

    def exchange(self, message):
        self.data.send(message)
        return self.receive()


@pytest.fixture
def client(serve):
    client = Client(serve(""))
    assert client.connect()
    return client


@contextlib.contextmanager
def as_nobody():
    """A datagram carries its sender's real user ID."""
    need_root()
    os.setresuid(NOBODY, 0, 0)
    try:
        yield
    finally:
        os.setresuid(0, 0, 0)


def test_a_malformed_datagram_gets_an_error_status(client):
    for message, expected in [
        (datagram(smp(version=2)), (0, BAD_VERSION)),
        (datagram(smp(method=0x12)), (0, BAD_METHOD)),
        (datagram(smp(attribute=0x7777)), (0, BAD_ATTRIBUTE)),
        (datagram(smp(attribute=0x11, method=2)), (0, BAD_ATTRIBUTE)),  # NodeInfo cannot be set
        (datagram(smp(attribute=0x19, path=())), (0, BAD_ATTRIBUTE)),  # an adapter has no table
        (datagram(smp(kind=0x33)), (0, BAD_ATTRIBUTE)),
        (datagram(smp(attribute=0x15, modifier=5)), (0, BAD_VALUE)),  # a leaf has four ports
        (datagram(smp(attribute=0x19, modifier=768)), (0, BAD_VALUE)),
        (datagram(smp(hops=64)), (0, BAD_VALUE)),
        (datagram(smp(path=(1, 9))), (errno.ETIMEDOUT, 0)),
        (datagram(smp(), length=257), (errno.EINVAL, BAD_VALUE)),
        (datagram(smp())[:100], (errno.EINVAL, BAD_VALUE)),
        (datagram(smp()) + b"more", (errno.EINVAL, BAD_VALUE)),
        (b"", (errno.EINVAL, BAD_VALUE)),
    ]:
        assert client.exchange(message)[:2] == expected, message[:56].hex()
    assert client.exchange(datagram(smp())) == (0, 0, b"leaf0")


def test_a_malformed_control_message_gets_an_error(serve, client):
    assert [client.ask(kind)[0] for kind in (NODE_INFO, 99)] == [NODE_INFO, ERROR]
    assert client.ask(NODE_INFO, magic=1)[0] == ERROR
    stranger = Client(serve(""))
    assert stranger.ask(NODE_INFO)[0] == ERROR
    for node in (b"host6", b"host", b"plane1-host0", b"host1x", b"leaf0", b"h" * 32):
        assert not stranger.connect(node)
    assert stranger.connect(b"")


def test_only_the_owner_is_heard(serve):
    client = Client(serve(""))
    with as_nobody():
        assert not client.connect()
    assert client.connect()
    with as_nobody():
        assert client.ask(NODE_INFO)[0] == ERROR
        client.data.send(datagram(smp(path=(1, 3))))
    assert client.exchange(datagram(smp()))[2] == b"leaf0"


def test_one_that_does_not_read_holds_nobody_up_and_loses_nothing(serve):
    fabric = serve("")
    client = Client(fabric)
    assert client.connect()
    for _ in range(2000):
        client.data.send(datagram(smp()))
    assert "leaf0" in fabric.tool("smpquery", "-D", "nodedesc", "0,1")
    assert [client.receive()[2] for _ in range(2000)] == [b"leaf0"] * 2000


def test_a_request_to_a_manager_that_hangs_times_out(serve):
    fabric = serve("")
    asker, manager = Client(fabric), Client(fabric)
    assert asker.connect()
    assert manager.connect(b"host1")
    sm_info = {"attribute": 0x20, "path": (1, 2)}
    assert asker.exchange(datagram(smp(**sm_info)))[:2] == (0, BAD_ATTRIBUTE)
    assert manager.ask(SET_MANAGER, struct.pack("=I", 1))[0] == SET_MANAGER
    assert asker.exchange(datagram(smp(**sm_info)))[:2] == (errno.ETIMEDOUT, 0)
    assert manager.receive()[:2] == (0, 0)


def test_the_jobs_can_run_after_random_writes(serve):
    fabric = serve(manager="builtin", time_limit="100us")
    client, chance = Client(fabric), random.Random(1)
    assert client.connect()
    for _ in range(3):
        for _ in range(300):
            attribute = chance.choice([0x12, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1B, 0xFFE0, 0xFFE1])
            modifier = chance.randrange(5) | chance.choice([0, 0, 1 << 8, 1 << 16, 3 << 16])
            path = chance.choice([(1,), (1, 3), (1, 4), (1, 3, 2)])
            mad = bytearray(smp(attribute, modifier, path, method=2))
            mad[72:128] = bytes(chance.choices([0, 0, 0, 1, 2, 3, 0x11, 0x80], k=56))
            client.exchange(datagram(mad))
        done = fabric.swctl("fabric", "rerun", "--json", status=None)
        assert done.returncode in (0, 1), done.stderr
        assert "packet_hops" in done.stdout, done.stderr
