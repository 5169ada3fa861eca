"""Holds a small fabric open, and reads what the InfiniBand tools say of it."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from fabric_runs import job, write_fabric
from support import SWCTL, need, run, unavailable

NOBODY = 65534
FLOW_BYTES = 400_000
# Hosts 0 to 5 on three leaves, whose ports 3 and 4 lead to the two spines.
SHAPE = {"leaves": 3, "spines": 2, "hosts_per_leaf": 2}
SHIFT = job("shift", offset=2, size=f"{FLOW_BYTES}B")


def port_guid(host, plane=0):
    return f"0x02534c01{plane:02x}{host * 16 + 1:06x}"


def fields_of(text):
    """Of lines such as `PortRcvPkts:.....7`."""
    return dict(re.findall(r"^\s*([\w ]+?):?\.{2,}(.*)$", text, re.M))


def eventually(condition, what):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, f"never happened: {what}"
        time.sleep(0.02)


def as_user(uid):
    return [need("setpriv"), f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]


class Served:
    """By default, an InfiniBand fabric with the job SHIFT, which waits for OpenSM."""

    def __init__(self, cleanup, folder, *sections, swctl=(SWCTL,), owner=None, **keys):
        if not list(Path("/usr/lib").glob("*/umad2sim/libumad2sim.so")):
            unavailable("libumad2sim0 is not installed")
        need("opensm"), need("ibstat")
        # A socket's path must be short.
        self.home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="sluice-")))
        if owner:
            os.chown(self.home, owner, owner)
        self.socket = self.home / "s"
        self.files = self.home / "s.ib"
        self.cleanup, self.folder, self.words = cleanup, folder, [*swctl, "--socket", self.socket]
        if keys.get("mode") != "ethernet":
            keys = {"mode": "infiniband", "manager": "external"} | keys
        shape = {} if "graph" in keys else SHAPE
        self.path = write_fabric(self.home, *sections or [SHIFT], **shape | keys)
        cleanup.callback(self.swctl, "down", status=None)
        self.swctl("fabric", "serve", self.path)

    def swctl(self, *words, **options):
        return run(*self.words, *words, **{"cwd": self.folder} | options)

    def json(self, *words, **options):
        return json.loads(self.swctl(*words, "--json", **options).stdout)

    def status(self):
        return self.json("status")["fabric"]

    def tool(self, *words, host=0, plane=0, **options):
        return self.swctl(
            "ib", "exec", "--host", host, "--plane", plane, "--", *words, **options
        ).stdout

    def opensm(self, *flags, **options):
        """Runs one sweep, which must log no error, and returns the log."""
        self.tool("opensm", "--once", "--erase_log_file", *flags, **options)
        log = (self.files / "opensm.log").read_text()
        assert "SUBNET UP" in log
        assert "ERR" not in log
        return log

    def start_opensm(self, *flags, host=0):
        """Returns the process and its log's path. It never sweeps unless a trap tells it to."""
        log = self.folder / f"opensm-{host}.log"
        log.touch()
        words = [
            *self.words,
            "ib",
            "exec",
            "--host",
            host,
            "--",
            "opensm",
            "-s",
            0,
            "-d2",
            "-f",
            log,
        ]
        process = subprocess.Popen(
            [str(word) for word in (*words, *flags)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            cwd=self.folder,
        )
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)
        return process, log

    def discover(self):
        """Returns each node's LID by its name, and the far node of each (name, port)."""
        lids, cables = {}, {}
        for line in self.tool("ibnetdiscover", "--ports").splitlines():
            if found := re.match(r"\w\w +(\d+) +(\d+) .* - .*\( '(\w+)' - '(\w+)' \)", line):
                lids[found[3]] = int(found[1])
                cables[found[3], int(found[2])] = found[4]
        return lids, cables

    def table(self, lid):
        rows = re.findall(r"^0x(\w+) (\d+)", self.tool("ibroute", "-n", lid), re.M)
        return {int(destination, 16): int(port) for destination, port in rows}

    def counters(self, *words, **options):
        found = fields_of(self.tool("perfquery", *words, **options))
        return {name: int(value, 0) for name, value in found.items()}
