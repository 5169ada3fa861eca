"""swctl's own part: its command line, help, summaries, and the views of a live switch."""

import json
import os
import re
import shlex
import shutil
import time

import pytest
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether
from scapy.utils import wrpcap
from support import ROOT, SWCTL, need_root, run, swctl, swctl_json, tshark

COMMANDS = [
    "check",
    "headroom",
    "replay",
    "gen",
    "trace",
    "send",
    "host",
    "doctor",
    "up",
    "down",
    "status",
    "show",
    "top",
    "wjh",
    "capture",
    "inject",
    "set",
    "unset",
    "apply",
    "diff",
    "save",
    "clear",
    "probe",
    "p4",
]
VIEWS = [
    "watchdog",
    "latency",
    "histograms",
    "flows",
    "notices",
    "acl",
    "ports",
    "queues",
    "buffer",
    "pfc",
    "routes",
    "ecmp",
    "fdb",
    "neighbors",
    "drops",
]

CONFIG = """
[switch]
name = leaf1
mac = 02:00:00:00:00:01
qos = roce-lossless
buffer = 8MiB
cell = 256

[port swp1]
speed = 1M
address = 10.0.1.1/24
device = pcap-loop:in.pcap

[port swp2]
speed = 1G
address = 10.0.2.1/24
device = null:

[port swp3]
speed = 1G
address = 10.0.3.1/24
device = null:

[neighbor 10.0.2.2]
mac = 02:00:00:00:02:02

[neighbor 10.0.3.2]
mac = 02:00:00:00:03:02

[route 10.9.0.0/16]
via = 10.0.2.2, 10.0.3.2
balance = round-robin
eligible = all

[route 10.8.0.0/16]
via = blackhole
"""


def udp_to(address):
    ether = Ether(src="02:00:00:00:01:02", dst="02:00:00:00:00:01")
    return ether / IP(src="10.0.1.2", dst=address) / UDP(sport=1234, dport=5678) / bytes(258)


def write_config(folder):
    wrpcap(str(folder / "in.pcap"), [udp_to("10.9.0.1"), udp_to("10.8.0.1")])
    (folder / "leaf.ini").write_text(CONFIG)
    return folder / "leaf.ini"


@pytest.fixture
def config(tmp_path):
    return write_config(tmp_path)


@pytest.fixture(autouse=True)
def no_switch(tmp_path_factory, monkeypatch):
    """Keeps every test away from a switch that the user may have running."""
    monkeypatch.setenv("SLUICE_SOCKET", str(tmp_path_factory.mktemp("none") / "s.sock"))


def test_help_lists_every_command():
    overview = swctl("--help").stdout
    listed = set(re.findall(r"^  (\w+) ", overview.split("Options:")[0], re.M))
    manual = (ROOT / "docs/swctl.md").read_text().split("## Views")[0]
    assert {*COMMANDS, "help"} <= listed <= set(re.findall(r"(?:^\| |, )`(\w+)", manual, re.M))
    assert overview == swctl("help").stdout == swctl("-h").stdout == swctl().stdout
    assert max(map(len, overview.splitlines())) <= 100


@pytest.mark.parametrize("command", [*COMMANDS, "help"])
def test_each_command_has_help(command):
    text = swctl("help", command).stdout
    assert text == swctl(command, "--help").stdout
    assert text.startswith(f"Usage: swctl {command}")
    assert f"  swctl {command}" in text.split("Example")[1]
    assert max(map(len, text.splitlines())) <= 100


def test_version_is_the_projects():
    version = re.search(r"version: '([\d.]+)'", (ROOT / "meson.build").read_text())[1]
    assert swctl("--version").stdout == f"swctl (Sluice) {version}\n"


def test_the_page_of_drop_reasons_is_fresh():
    page = (ROOT / "docs/reference/drops.md").read_text()
    assert swctl("help", "drops").stdout == page, "run: swctl help drops > docs/reference/drops.md"
    tables = "".join(
        (ROOT / "pipeline/drop" / name).read_text() for name in ("reasons.h", "notices.h")
    )
    reasons = re.findall(r'X\(\w+, "(\w+)"', tables)
    assert sorted(re.findall(r"^\| `(\w+)`", page, re.M)) == sorted(reasons)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("chekc a.ini", "unknown command 'chekc' (did you mean check?)"),
        ("ports", "did you mean show ports?"),
        ("xyzzy", "use check, headroom, import, replay,"),
        ("show neighbours", "did you mean neighbors?"),
        ("show xyzzy", "drops or config"),
        ("show ports --jsno", "did you mean --json?"),
        ("--sockte a status", "did you mean --socket?"),
        ("help confg", "did you mean config?"),
        ("clear watermark", "did you mean watermarks?"),
        ("--json status", "--json goes after the command"),
        ("down --json", "down does not take --json"),
        ("status --json=yes", "--json takes no value"),
        ("--socket", "--socket needs a PATH"),
        ("--socket= status", "--socket needs a PATH"),
        ("show drops --pcapng --json", "--pcapng needs a FILE"),
        ("--socket a status --socket b", "--socket is given twice"),
        ("show ports --pcapng a", "--pcapng is for 'show drops'"),
        ("top --sort dorps", "did you mean drops?"),
        ("top --interval 10ms", "from 100ms to 3600s"),
        ("top --count 0", "a whole number from 1"),
        ("check", "check needs CONF"),
        ("set", "set needs SECTION KEY=VALUE"),
        ("check a.ini b.ini", "'b.ini' is one argument too many"),
        ("check -- --json", "--json"),
    ],
)
def test_bad_usage_is_explained(line, message):
    done = swctl(*line.split(), status=2)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize(
    "line",
    ["status", "show ports --json", "show config", "set switch seed=2", "clear watermarks", "top"],
)
def test_without_a_switch_the_system_says_no(line):
    done = swctl(*line.split(), status=3)
    assert os.environ["SLUICE_SOCKET"] in done.stderr
    assert done.stdout == ""


def test_a_failed_write_is_an_error(config):
    for words in (
        ["--version"],
        ["help", "config"],
        ["check", config],
        ["check", config, "--json"],
    ):
        with open("/dev/full", "w") as full:
            assert "No space left" in swctl(*words, stdout=full, status=3).stderr
        closed = run("sh", "-c", '"$@" >&-', "sh", SWCTL, *words, status=3)
        assert "cannot write" in closed.stderr


def test_a_missing_simulator_is_named(tmp_path):
    alone = shutil.copy(SWCTL, tmp_path)
    assert f"{tmp_path}/sluice-sim" in run(alone, "replay", "--help", status=3).stderr


def test_check_shows_how_the_buffer_is_divided(config):
    design = swctl_json("check", config)
    buffer = design["buffer"]
    assert (design["name"], design["port_count"], design["route_count"]) == ("leaf1", 3, 2)
    assert buffer["size_bytes"] == 8 << 20
    assert sum(buffer[f"{part}_bytes"] for part in ("headroom", "reserved", "shared")) == 8 << 20
    assert [row["ports"] for row in design["headroom"]] == [["swp1"], ["swp2", "swp3"]]
    assert buffer["headroom_bytes"] == sum(
        row["headroom_bytes"] * len(row["ports"]) for row in design["headroom"]
    )
    text = swctl("check", config).stdout
    assert text.startswith(f"{config} is valid")
    assert re.search(r"^8.00 MiB .* 256 B ", text, re.M)
    assert re.search(r" 1G +5 m +9216 +swp2, swp3$", text, re.M)


def test_check_prints_warnings_and_still_succeeds(config):
    config.write_text(CONFIG + "[priority-group 3]\nheadroom = 10KB\n")
    done = swctl("check", config, "--json")
    warnings = json.loads(done.stdout)["warnings"]
    assert any("headroom" in warning for warning in warnings)
    assert done.stderr == "".join(f"swctl: warning: {warning}\n" for warning in warnings)


class TestLive:
    """One switch, which forwards one frame and drops one, over and over."""

    @pytest.fixture(scope="class")
    def folder(self, tmp_path_factory):
        need_root()
        folder = tmp_path_factory.mktemp("live")
        socket = ("--socket", folder / "s.sock")
        try:
            swctl(*socket, "up", write_config(folder))
            deadline = time.monotonic() + 30
            while swctl_json(*socket, "show", "ports")["packets"]["sent"] < 20:
                assert time.monotonic() < deadline, "the switch forwards nothing"
                time.sleep(0.05)
            yield folder
        finally:
            swctl(*socket, "down")

    @pytest.fixture(autouse=True)
    def this_switch(self, folder, no_switch, monkeypatch):
        monkeypatch.setenv("SLUICE_SOCKET", str(folder / "s.sock"))
        yield
        swctl("apply", folder / "leaf.ini")

    def test_bare_swctl_is_the_status(self):
        status = swctl_json("status")
        text = swctl().stdout
        assert re.search(r"^Switch +leaf1, healthy$", text, re.M)
        assert re.search(rf"^Dataplane +pid {status['dataplane_pid']},", text, re.M)
        assert re.search(r"^Ports +3 of 3 up$", text, re.M)
        assert "?" not in text

    @pytest.mark.parametrize("view", VIEWS)
    def test_each_view_fits_a_terminal_and_its_fields_are_documented(self, view):
        assert 0 < max(map(len, swctl("show", view).stdout.splitlines())) <= 100
        shown = swctl("show", view, "--json").stdout
        assert json.loads(shown)["version"] == 1
        pages = "".join((ROOT / "docs" / page).read_text() for page in ("swctl.md", "wjh.md"))
        documented = set(re.findall(r"\w+", pages))
        names = {"swp1", "swp2", "swp3", "blackhole_route"}
        names |= set(json.loads(shown).get("notices", ()))
        assert set(re.findall(r'"([a-zA-Z]\w*)":', shown)) - names - documented == set()

    def test_idle_rows_need_all(self):
        assert len(swctl("show", "queues").stdout.splitlines()) == 1 + 2
        first_table = swctl("show", "queues", "--all").stdout.split("\n\n")[0]
        assert len(first_table.splitlines()) == 1 + 3 * 8

    def test_round_robin_is_seen_to_share_evenly(self):
        (group,) = swctl_json("show", "ecmp")["ecmp"]
        first, second = group["members"]
        assert (group["routes"], first["port"], second["port"]) == (["10.9.0.0/16"], "swp2", "swp3")
        assert abs(first["packets"] - second["packets"]) <= 1
        assert group["bytes"] == 300 * group["packets"] > 0

    def test_recent_drops_open_in_tshark(self, tmp_path):
        recent = swctl_json("show", "drops", "--pcapng", tmp_path / "d.pcapng")["recent"]
        fields = ("frame.time_epoch", "frame.interface_name", "frame.len", "ip.dst", "udp.dstport")
        assert len(recent) >= 10
        assert tshark(
            tmp_path / "d.pcapng", *fields, where='frame.comment ~ "^blackhole_route"'
        ) == [
            (
                "{}.{:09}".format(*divmod(drop["unix_time_ns"], 10**9)),
                "swp1",
                "300",
                "10.8.0.1",
                "5678",
            )
            for drop in recent
        ]
        assert re.search(
            r"swp1 +- +blackhole_route +10.0.1.2:1234 +10.8.0.1:5678 +300$",
            swctl("show", "drops").stdout,
        )
        assert "No space left" in swctl("show", "drops", "--pcapng", "/dev/full", status=3).stderr

    def test_a_setting_may_be_quoted_or_not(self):
        swctl("set", "route", "10.7.0.0/16", "via=10.0.2.2")
        swctl("set", "route 10.6.0.0/16 via=blackhole")
        swctl("unset", "route", "10.8.0.0/16")
        routes = swctl_json("show", "routes")["routes"]
        assert [(route["prefix"], route["type"]) for route in routes] == [
            *((f"10.0.{n}.0/24", "connected") for n in (1, 2, 3)),
            ("10.6.0.0/16", "blackhole"),
            ("10.7.0.0/16", "static"),
            ("10.9.0.0/16", "static"),
        ]

    def test_the_examples_of_set_and_unset_run(self):
        swctl("set", "port", "swp4", "device=null:", "speed=1G", "address=10.0.4.1/24")
        for command in ("set", "unset"):
            for example in swctl("help", command).stdout.split("Examples:\n")[1].splitlines():
                before = swctl("show", "config").stdout
                swctl(*shlex.split(example)[1:])
                assert swctl("show", "config").stdout != before, example

    def test_the_shown_configuration_loads_again(self, folder, tmp_path):
        text = swctl("show", "config").stdout
        (tmp_path / "copy.ini").write_text(text)
        assert swctl_json("show", "config")["config"] == text
        copy, original = (
            swctl_json("check", f) for f in (tmp_path / "copy.ini", folder / "leaf.ini")
        )
        assert copy | {"warnings": []} == original | {"warnings": []}

    def test_clearing_lowers_the_watermarks(self):
        def peaks():
            return [pool["peak_bytes"] for pool in swctl_json("show", "buffer")["buffer"]["pools"]]

        swctl("set", "route", "10.9.0.0/16", "via=blackhole")
        assert max(peaks()) >= 512
        swctl("clear", "watermarks")
        assert max(peaks()) == 0

    def test_a_table_of_many_pages_arrives_whole(self, folder):
        prefixes = [f"11.{n >> 8}.{n & 255}.0/24" for n in range(20_000)]
        routes = "".join(f"[route {prefix}]\nvia = 10.0.2.2\n" for prefix in reversed(prefixes))
        (folder / "many.ini").write_text(CONFIG + routes)
        swctl("apply", folder / "many.ini")
        assert [route["prefix"] for route in swctl_json("show", "routes")["routes"]][5:] == prefixes
        assert [row.split()[0] for row in swctl("show", "routes").stdout.splitlines()][
            6:
        ] == prefixes

        # A reader that leaves early ends swctl quietly, and the switch carries on.
        first = run("sh", "-c", '"$0" show routes --json | head -n 1', SWCTL)
        assert (first.stdout, first.stderr) == ("{\n", "")
        assert swctl_json("status")["healthy"]
