"""Runs fabrics and sweeps with --report, and reads their pages."""

import re
import tempfile
from pathlib import Path

from fabric_runs import job, run_fabric, section, write_fabric
from reporting import Markup
from support import ROOT, swctl

PAIRS = job("shift", offset=4, size="2MB")
INCAST = job("incast", hosts="0-3", target=4, size="4MB")
HASHED = {"spines": 8, "hosts_per_leaf": 8, "balance": "hash"}
CUTS = (
    section("event cut", at="10us", link="leaf1 spine0", action="down")
    + section("event slow", at="20us", link="leaf0 spine1", action="speed", speed="50%")
    + section("event never", at="1s", node="leaf0", action="down")
)


class Page(Markup):
    def __init__(self, path):
        self.read_page(path)

    def figure(self, title):
        return self.page.find(f".//svg[@aria-label='{title}']")

    def loads(self, kind="link"):
        """The style and the percentage of each half of a line, by its two nodes."""
        halves = {}
        for path in self.section("topology").iter("path"):
            classes = path.get("class").split()
            if classes[0] == kind and len(path):
                said = re.match(r"(\S+) → (\S+): [<>]?([\d.]+)%", path[0].text)
                halves[said[1], said[2]] = classes[1], float(said[3])
        return halves


def new_path(parent):
    return Path(tempfile.mkdtemp(dir=parent)) / "report.html"


def run_page(parent, *sections, **keys):
    """Returns the page and the report."""
    path = new_path(parent)
    report = run_fabric(path.parent, *sections, flags=("--report", path), **keys)
    return Page(path), report


def example_page(parent, name, status=0):
    path = new_path(parent)
    swctl("fabric", "run", ROOT / "conf/fabric" / name, "--report", path, status=status)
    return Page(path)


def sweep_page(parent, *sections, flags, status=0, **keys):
    path = new_path(parent)
    fabric = write_fabric(path.parent, *sections, **keys)
    swctl("fabric", "sweep", fabric, *flags, "--report", path, status=status)
    return Page(path)
