"""The views of a live InfiniBand switch, and changes to its configuration."""

import json
import re
import struct
import time

import pytest
from frames import Record, write_pcap
from packets import Route, packet
from support import ROOT, need_root, swctl, swctl_json, tshark

CONFIG = """
[switch]
mode = infiniband

[port ib1]
speed = 1M
device = pcap-loop:in.pcap

[port ib2-3]
speed = 1G
device = null:

[port ib3]
flow_control = credit       ; which never comes

[lid 2]
via = ib2

[lid 0xc000]
via = ib2-3
"""
VIEWS = [
    "latency",
    "histograms",
    "flows",
    "notices",
    "ports",
    "queues",
    "buffer",
    "pfc",
    "routes",
    "fdb",
    "credits",
    "counters",
    "lids",
    "drops",
]


def encapsulated(dlid):
    body = packet(Route(1, dlid, sl=9, vl=1, qp=77), 1234, bytes(256))
    return (
        bytes.fromhex("03534c554942 020000000001 88b5 49 01") + struct.pack("!H", len(body)) + body
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The switch forwards one packet and drops one, over and over."""
    need_root()
    folder = tmp_path_factory.mktemp("live")
    socket = ("--socket", folder / "s.sock")
    write_pcap(folder / "in.pcap", [Record(0, encapsulated(dlid)) for dlid in (2, 99)])
    (folder / "ib.ini").write_text(CONFIG)
    try:
        swctl(*socket, "up", folder / "ib.ini")
        deadline = time.monotonic() + 30
        while swctl_json(*socket, "show", "drops")["drops"].get("dlid_unmapped", 0) < 10:
            assert time.monotonic() < deadline, "the switch takes nothing in"
            time.sleep(0.05)
        yield folder
    finally:
        swctl(*socket, "down")


@pytest.fixture(autouse=True)
def this_switch(folder, monkeypatch):
    monkeypatch.setenv("SLUICE_SOCKET", str(folder / "s.sock"))


@pytest.mark.parametrize("view", VIEWS)
def test_each_view_fits_a_terminal_and_its_fields_are_documented(view):
    last_table = swctl("show", view).stdout.split("\n\n")[-1]  # not the reasons' descriptions
    assert 0 < max(map(len, last_table.splitlines())) <= 100
    shown = swctl("show", view, "--json").stdout
    assert json.loads(shown)["mode"] == "infiniband"
    pages = "".join((ROOT / "docs" / page).read_text() for page in ("swctl.md", "wjh.md"))
    documented = set(re.findall(r"\w+", pages))
    names = {"ib1", "ib2", "ib3", "dlid_unmapped"}
    names |= set(json.loads(shown).get("notices", ()))
    assert set(re.findall(r'"([a-zA-Z]\w*)":', shown)) - names - documented == set()


def test_a_port_that_waits_for_credit_stays_in_init():
    ports = swctl_json("show", "ports")["ports"]
    assert [port["state"] for port in ports.values()] == ["active", "active", "init"]
    assert [port["vls"][0]["credit_blocks"] for port in ports.values()] == [None, None, 0]
    assert re.search(r"^ib3 +0 +init +0 ", swctl("show", "credits", "--all").stdout, re.M)
    assert re.search(r"^0xc000 +multicast +1/2 +ib2, ib3$", swctl("show", "lids").stdout, re.M)


def test_counters_agree_with_the_lane_that_the_service_level_chose():
    port = swctl_json("show", "ports")["ports"]["ib2"]
    sent = port["counters"]["PortXmitPkts"]
    assert port["vls"][9 % 8]["tx_packets"] == sent > 0
    assert port["vls"][9 % 8]["tx_bytes"] == (256 + 26) * sent
    assert re.search(r"^PortDLIDMappingErrors:\.{11}[1-9]", swctl("show", "counters").stdout, re.M)


def test_recent_drops_open_in_tshark(tmp_path):
    recent = swctl_json("show", "drops", "--pcapng", tmp_path / "d.pcapng")["recent"]
    fields = [
        f"infiniband.{name}" for name in ("lrh.slid", "lrh.dlid", "lrh.sl", "bth.destqp", "bth.psn")
    ]
    decoded = tshark(tmp_path / "d.pcapng", *fields, where='frame.comment ~ "^dlid_unmapped"')
    assert len(decoded) == len(recent) >= 10
    assert {tuple(int(value, 0) for value in row) for row in decoded} == {(1, 99, 9, 77, 1234)}
    assert re.search(
        r"ib1 +- +dlid_unmapped +1 +99 +9 +\d+ +0xffff +77 +1234 +282$",
        swctl("show", "drops").stdout,
    )


def test_changes_are_shown_compared_and_saved(folder, tmp_path):
    try:
        swctl("set", "switch name=core")
        swctl("set", "port ib2 speed=SDR width=1x")
        swctl("set", "vl ib2 1 buffer=64KiB")
        swctl("set", "lid 0x10-0x1f via=ib2-3")
        assert "is for Ethernet" in swctl("set", "queue 3 alpha=2", status=2).stderr
        assert "too few for one packet" in swctl("set", "vl 0 buffer=1KiB", status=2).stderr
        port = swctl_json("show", "ports")["ports"]["ib2"]
        assert (port["speed_bps"], port["vls"][1]["buffer_blocks"]) == (2 * 10**9, 1024)
        runs = swctl_json("show", "lids")["lids"]
        assert (runs[1]["first_lid"], runs[1]["last_lid"], runs[1]["balance"]) == (
            16,
            31,
            "adaptive",
        )
        differences = swctl_json("diff", status=1)["differences"]
        keys = {difference["section"]: difference["keys"] for difference in differences}
        assert keys["port ib2"]["speed"] == {"running": "2G", "file": "1G"}
        assert keys["vl ib2 1"]["buffer"] == {"running": "64KiB", "file": "32KiB"}
        swctl("save", tmp_path / "saved.ini")
        assert "[lid 16-31]\nvia = ib2-3\n" in (tmp_path / "saved.ini").read_text()
        swctl("diff", tmp_path / "saved.ini")
    finally:
        swctl("apply", folder / "ib.ini")
