"""`swctl top`, in a terminal and as plain text."""

import fcntl
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
import time

import ib_testbed
import pytest
from monitored import HOSTILE_NAME, IDLE, infiniband, overloaded, start
from testbed import PATIENCE_S

HOME, LEAVE = "\x1b[H", "\x1b[?25h\x1b[?1049l"
ESCAPE = re.compile(r"\x1b\[[?\d]*[A-Za-z]")


class Terminal:
    def __init__(self, bed, switch, *words):
        self.master, self.slave = pty.openpty()
        for end in (self.master, self.slave):
            bed.cleanup.callback(os.close, end)
        self.usual = termios.tcgetattr(self.slave)
        self.resize(80, 24)
        self.unread = ""
        self.process = bed.switches.spawn(
            *(bed.swctl, "--socket", switch.socket, "top", "--interval", "100ms", *words),
            stdin=self.slave,
            stdout=self.slave,
            env=os.environ | {"TERM": "xterm"},
        )

    def resize(self, width, height):
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))

    def press(self, key):
        os.write(self.master, key.encode())

    def read_past(self, mark):
        while mark not in self.unread:
            assert select.select([self.master], [], [], PATIENCE_S)[0], f"{mark!r} never came"
            self.unread += os.read(self.master, 65536).decode("ascii")
        before, _, self.unread = self.unread.partition(mark)
        return before

    def screen_with(self, pattern):
        """Returns the lines of the next whole screen that matches."""
        deadline = time.monotonic() + PATIENCE_S
        while True:
            screen = ESCAPE.sub("", self.read_past(HOME)).replace("\r", "")
            if re.search(pattern, screen, re.M):
                return screen.split("\n")
            assert time.monotonic() < deadline, screen

    def check_restored(self, status):
        self.read_past(LEAVE)
        assert self.process.wait(PATIENCE_S) == status
        assert termios.tcgetattr(self.slave) == self.usual


def tables(frame):
    """Each table of a plain frame, as a list of its rows, which have the titles as keys."""
    blocks = [block.splitlines() for block in frame.strip().split("\n\n")[1:]]
    cells = [[re.split(r"  +", line.strip()) for line in block] for block in blocks]
    return [[dict(zip(titles, row, strict=True)) for row in rows] for titles, *rows in cells]


def test_keys_sort_and_the_screen_is_kept_to(bed):
    switch = overloaded(bed, "[port idle1-30]\ndevice = null:\n")
    switch.swctl("set", "switch", f"name={HOSTILE_NAME}")
    terminal = Terminal(bed, switch)
    lines = terminal.screen_with(r"^tail_drop ")
    assert len(lines) == 24 and max(map(len, lines)) <= 80
    assert lines[0].startswith('a"} 1\\n\\<??> (ethernet), up 0:00:')
    assert "[n name]" in lines[-1] and "SPEED" not in lines[3]
    shown = sum(bool(re.match(r"\w+ +up ", line)) for line in lines)
    assert f"... {32 - shown} more" in lines

    terminal.press("t")
    terminal.screen_with(r"^PORT +LINK.*\nswp2 (.*\n)*.*\[t tx\]")
    terminal.resize(120, 50)
    terminal.process.send_signal(signal.SIGWINCH)
    assert len(terminal.screen_with(r"SPEED(.*\n)*idle30 ")) == 50
    terminal.press("q")
    terminal.check_restored(0)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, -signal.SIGTERM)]
)
def test_a_signal_gives_the_terminal_back_though_the_switch_hangs(bed, number, status):
    switch = start(bed, IDLE)
    terminal = Terminal(bed, switch)
    terminal.screen_with(r"^swp2 ")
    assert not termios.tcgetattr(terminal.slave)[3] & termios.ECHO
    with switch.frozen():
        terminal.process.send_signal(number)
        terminal.check_restored(status)


def test_it_waits_for_a_switch_that_has_gone(bed):
    switch = start(bed, IDLE)
    terminal = Terminal(bed, switch)
    terminal.screen_with(r"^swp2 ")
    switch.swctl("down")
    terminal.screen_with(r"^Waiting: .*dataplane is not running")
    switch.config.write_text("[port new1]\ndevice = null:\n")
    switch.up()
    terminal.screen_with(r"^new1 ")


def test_a_pause_storm_is_seen_in_plain_text(bed):
    switch = overloaded(bed, "[priority 0]\npfc = on\n[telemetry]\nflows = 64\n")
    switch.swctl("set", "port", "swp1", "flow_control=off")
    switch.swctl("inject", "pause-storm", "swp2")
    text = switch.swctl("top", "--count", 2, "--interval", "300ms", "--sort", "pause").stdout
    _, _, last = text.split("sluice (ethernet)")
    ports, [queue], [pause], drops, flows = tables(last)
    assert [port["PORT"] for port in ports] == ["swp2", "swp1"]
    assert (ports[0]["SPEED"], ports[0]["TX b/s"], ports[0]["PAUSED"]) == ("50M", "0", "100.0%")
    # 78 frames of five cells fit in 100KB.
    assert (queue["DEPTH"], queue["P99"], queue["STATE"]) == ("97.5 KiB", "-", "paused")
    assert (pause["PORT"], pause["PRIO"], pause["PAUSED"]) == ("swp2", "0", "100.0%")
    assert [drop["DROP REASON"] for drop in drops] == ["tail_drop", "blackhole_route"]
    assert sorted(flow["TO"] for flow in flows) == ["10.0.2.2:4791", "10.9.0.1:9"]


def test_infiniband_shows_its_lanes(bed):
    switch = infiniband(bed, "[port ib2]\nspeed = 20M\n")
    ib_testbed.Host(bed, "packet:h1", "--repeat", 10**6, sends=ib_testbed.stream(1, 9, (1,)))
    lines = Terminal(bed, switch).screen_with(r"^ib2 +1 ")
    assert "(infiniband)" in lines[0] and lines[3].split()[-2:] == ["FECN/s", "WAIT"]
    assert {"VL", "CREDIT", "STARVED"} <= set(lines[7].split())


def test_a_pipe_that_closes_ends_it(bed):
    switch = start(bed, IDLE)
    words = (bed.swctl, "--socket", switch.socket, "top", "--interval", "100ms")
    process = bed.switches.spawn(*words, stdout=subprocess.PIPE)
    assert process.stdout.readline().startswith(b"sluice (ethernet)")
    process.stdout.close()
    assert process.wait(PATIENCE_S) in (3, -signal.SIGPIPE)
