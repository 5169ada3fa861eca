"""Imports HPCC, htsim and DOT files, and runs the fabrics that they give."""

import configparser
import json
import re

import pytest
from importing import VERDICTS
from support import ROOT, swctl

# Hosts 1 and 2 are on switch 0, and host 4 on switch 3.
TOPOLOGY = """5 2 4
0 3
0 1 100Gbps 0.001ms 0
2 0 100Gbps 1000ns 0.000000
0 3 25Gbps 10us 0
3 4 100Gbps 1us 0
0 5 100Gbps 1us 0
Prose after the rows.
"""
FLOWS = """2
1 2 3 100 1024000 2
2 4 5 100 2048000 2.0005
1 4 3 100 5 3
"""
CONFIG = """CC_MODE 1
PACKET_PAYLOAD_SIZE 1000
RATE_AI 50Mb/s
RP_TIMER 900 {microseconds}
U_TARGET 0.9
BUFFER_SIZE 12
KMIN_MAP 2 25000000000 100 100000000000 3000
KMAX_MAP 2 25000000000 4000 100000000000 4000
FCT_OUTPUT_FILE fct.txt
NEW_IDEA 1
"""
MATRIX = """Nodes 16
Connections 6
Triggers 3
# Two flows, and four that wait.
0->1 id 1 start 5000000 size 409600 send_done_trigger 1 recv_done_trigger 2
2->15 id 2 start 5e6 size 819200 send_done_trigger 1 recv_done_trigger 2
4->5 id 3 trigger 1 size 4096 send_done_trigger 3
6->7 id 4 trigger 2 size 4096
8->9 id 5 trigger 2 size 4096 prio 7
10->11 trigger 3 size 4096
trigger id 1 barrier count 2
trigger id 2 multishot
trigger id 3 oneshot
"""
TREE = """Nodes 16
Tiers 2
Podsize 16
Tier 0
Downlink_speed_Gbps 200
Radix_Down 4
Radix_Up 4
Downlink_Latency_ns 500
Queue_Up 9000
Tier 1
Downlink_speed_Gbps 400
Radix_Down 8
Bundle 2
Downlink_Latency_ns 1000
"""
DOT = """strict graph "lab" {
  "leaf 1" [function="leaf" memory="768"]
  "leaf2" [function="leaf"]
  "server10" [function="host"] "server9" [function="server"]
  "oob" [function="oob-switch"]
  /* Cables. */
  "leaf 1":"swp49" -- "leaf2":"swp49" [speed="100G"]
  "leaf 1":"swp50" -- "leaf2":"swp50" [cable="2km"]

  "leaf2":"swp49" -- "leaf 1":"swp49"
  "server10":"eth1" -- "leaf 1":"swp1"
  "server10":"eth2" -- "leaf2":"swp1"
  "server9":"eth1" -- "leaf2":"swp2"
  "server9":"eth0" -- "oob":"swp1"
  "leaf2":"swp3" -- "leaf2":"swp4"
  "server9":"eth2" -- "server10":"eth3"
  "far1":"swp1" -- "far2":"swp1"
}
"""


def convert(folder, format, *texts, status=0):
    """The files are named 0, 1 and on."""
    for index, text in enumerate(texts):
        (folder / str(index)).write_bytes(text.encode() if isinstance(text, str) else text)
    names = map(str, range(len(texts)))
    done = swctl("import", format, *names, "--json", cwd=folder, status=status)
    return done.stderr if status else json.loads(done.stdout)


def run(folder, imported, *settings, check_status=0):
    path = folder / "fabric.ini"
    path.write_text(imported["config"])
    swctl("fabric", "check", path, status=check_status)
    flags = [word for setting in settings for word in ("--set", setting)]
    return json.loads(swctl("fabric", "run", path, "--json", *flags).stdout)


def sections(imported):
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    parser.read_string(imported["config"])
    return parser


def lines(imported, verdict, file=0):
    return {note["line"] for note in imported[verdict] if note["file"] == str(file)}


def wire_us(size, payload, gbps):
    return size / payload * (payload + 58 + 24) * 8 / gbps / 1000


def links_of(report):
    return sorted((*link["ends"], link["speed_bps"] // 10**9) for link in report["links"])


@pytest.mark.parametrize(
    ("format", "texts"),
    [("hpcc", (TOPOLOGY, FLOWS, CONFIG)), ("htsim", (MATRIX, TREE)), ("dot", (DOT,))],
)
def test_every_line_is_reported_however_the_file_was_saved(tmp_path, format, texts):
    imported = convert(tmp_path, format, *texts)
    for file, text in enumerate(texts):
        said = {n for n, line in enumerate(text.splitlines(), 1) if line.strip(" }")}
        assert set().union(*(lines(imported, verdict, file) for verdict in VERDICTS)) == said
    saved = [text.replace("\n", "\u00a0\r\n\t").encode("utf-16") for text in reversed(texts)]
    assert convert(tmp_path, format, *saved)["config"] == imported["config"]


def test_the_manuals_commands(tmp_path):
    files = {"topology.txt": TOPOLOGY, "flow.txt": FLOWS, "config.txt": CONFIG}
    for name, text in (files | {"incast.cm": MATRIX, "topology.dot": DOT}).items():
        (tmp_path / name).write_text(text)
    manual = (ROOT / "docs/import.md").read_text()
    commands = re.findall(r"^swctl (import .* --out fabric\.ini)$", manual, re.M)
    assert len(commands) == 3
    for command in commands:
        swctl(*command.split(), cwd=tmp_path)
        swctl("fabric", "run", "fabric.ini", cwd=tmp_path)


def test_hpcc_flows_take_as_long_as_their_links_say(tmp_path):
    imported = convert(tmp_path, "hpcc", TOPOLOGY, FLOWS, CONFIG)
    assert (lines(imported, "ignored"), lines(imported, "ignored", 1)) == ({7, 8}, {4})
    report = run(tmp_path, imported, "fabric congestion=none")
    near, far = report["jobs"]["flows"]["flows"]
    assert (near["src"], near["dst"], near["start_us"]) == (0, 1, 2_000_000)
    assert (far["src"], far["dst"], far["start_us"]) == (1, 2, 2_000_500)
    # The cables, and 0.6 us for the NIC.
    for flow, us in (
        (near, wire_us(1024000, 1024, 100) + 2.6),
        (far, wire_us(2048000, 1024, 25) + 12.6),
    ):
        assert flow["end_us"] - flow["start_us"] == pytest.approx(us, abs=0.3)


def test_hpcc_settings(tmp_path):
    imported = convert(tmp_path, "hpcc", TOPOLOGY, FLOWS, CONFIG)
    config = sections(imported)
    assert config["fabric"]["congestion"] == "dcqcn"
    assert dict(config["dcqcn"]) == {"increase_period": "900us", "additive_increase": "0.05%"}
    assert dict(config["queue 3,5"]) == {"ecn_min": "3MB", "ecn_max": "4MB"}
    assert config["switch"]["buffer"] == "12MiB"
    assert lines(imported, "unsupported", 2) == {2, 7, 10}
    assert lines(imported, "ignored", 2) == {4, 5, 9}


@pytest.mark.parametrize("priority", [0, 1, 3, 6])
def test_every_hpcc_priority_is_lossless(tmp_path, priority):
    flows = f"2\n1 4 {priority} 3000000 0\n2 4 {priority} 3000000 0\n"
    imported = convert(
        tmp_path, "hpcc", TOPOLOGY, flows, "BUFFER_SIZE 4\nUSE_DYNAMIC_PFC_THRESHOLD 1"
    )
    report = run(tmp_path, imported, "fabric congestion=none")
    assert report["drops"] == {} and report["switches"]["switch0"]["pfc_sent"] > 0


def test_hpcc_pauses_at_an_eighth_of_the_whole_free_buffer(tmp_path):
    config = "BUFFER_SIZE 16\nUSE_DYNAMIC_PFC_THRESHOLD 0\nL2_ACK_INTERVAL 4000"
    imported = convert(tmp_path, "hpcc", TOPOLOGY, "1\n1 4 3 100 8000000 0", config)
    assert imported["unsupported"] == [] and sections(imported)["host"]["ack_packets"] == "1"
    switch = run(tmp_path, imported, "fabric congestion=none")["switches"]["switch0"]
    # One group of alpha 1/8 settles at a ninth. Headroom and the lossy pool take a little.
    assert switch["peak_queue_bytes"] == pytest.approx(16 * 2**20 / 9, rel=0.05)


def test_hpcc_gives_faster_links_a_larger_alpha(tmp_path):
    topology = TOPOLOGY.replace("25Gbps", "400Gbps")
    imported = convert(tmp_path, "hpcc", topology, "USE_DYNAMIC_PFC_THRESHOLD 1")
    assert lines(imported, "unsupported", 1) == {1}


def test_hpcc_errors_lose_that_share_of_packets(tmp_path):
    topology = "3 1 2\n2\n0 2 100Gbps 1us 0.02\n1 2 100Gbps 1us 0\n"
    imported = convert(tmp_path, "hpcc", topology, "1\n0 1 3 100 20000000 0")
    report = run(tmp_path, imported, "fabric congestion=none", "host transport=selective")
    assert report["packets"]["dropped"] / report["jobs"]["flows"]["sent_packets"] == pytest.approx(
        0.02, rel=0.3
    )


def test_hpcc_events_and_second_links(tmp_path):
    topology = "4 2 4\n2 3\n0 2 1Gbps 1us 0\n0 3 1Gbps 1us 0\n1 3 1Gbps 0 0\n2 3 1Gbps 1us 0\n"
    imported = convert(tmp_path, "hpcc", topology, "LINK_DOWN 50 3 2\nERROR_RATE_PER_LINK 1e-9")
    assert lines(imported, "unsupported") == {4, 5}
    down = {"at": "2000.05ms", "link": "switch3 switch2", "action": "down"}
    assert dict(sections(imported)["event down"]) == down
    assert len(run(tmp_path, imported)["links"]) == 3


def test_htsim_triggers(tmp_path):
    imported = convert(tmp_path, "htsim", MATRIX)
    assert [note["item"] for note in imported["unsupported"]] == ["prio 7"]
    report = run(tmp_path, imported, "fabric congestion=none")
    assert (len(report["hosts"]), len(report["switches"])) == (16, 20)
    flows = {flow["number"]: flow for flow in report["jobs"]["flows"]["flows"]}
    starts = [flows[number]["start_us"] for number in (1, 2, 3, 4, 5, 6)]
    assert starts == [5, 5, *(flows[number]["end_us"] for number in (2, 1, 2, 3))]
    # Six cables and the NIC.
    assert flows[2]["end_us"] - 5 == pytest.approx(wire_us(819200, 4096, 100) + 6 + 0.6, abs=1)


def test_htsim_takes_a_trigger_after_a_start(tmp_path):
    both = MATRIX.replace("id 3 trigger", "id 3 start 7 trigger")
    assert (
        convert(tmp_path, "htsim", both)["config"] == convert(tmp_path, "htsim", MATRIX)["config"]
    )


def test_htsim_warns_of_starts_that_look_like_microseconds(tmp_path):
    (warning,) = convert(tmp_path, "htsim", *with_row("0->1 start 20 size 9"))["warnings"]
    assert "the last is only 20;" in warning["detail"]


def test_htsim_switches_have_no_latency_unless_it_is_given(tmp_path):
    assert sections(convert(tmp_path, "htsim", TREE))["switch"]["latency"] == "0ns"
    imported = convert(tmp_path, "htsim", TREE + "Switch_Latency_ns 300\n")
    assert sections(imported)["switch"]["latency"] == "300ns"
    assert "tier 0 gets 300ns" in imported["warnings"][0]["detail"]


def test_htsim_tree(tmp_path):
    links = links_of(run(tmp_path, convert(tmp_path, "htsim", TREE, MATRIX)))
    assert links[0] == ("host0", "leaf0", 200)
    assert links[16:] == [(f"leaf{n // 4}", f"spine{n // 2 % 2}", 400) for n in range(16)]


def test_htsim_failures_endless_flows_and_miscounted_triggers(tmp_path):
    head = "Nodes 15\nConnections 1\nTriggers 1\nFailures 1\n"
    rows = "0->14 start 0 size 0\nfailure switch_type AGG switch_id 3 link_id 1\n"
    imported = convert(tmp_path, "htsim", head + rows)
    assert (lines(imported, "warnings"), lines(imported, "unsupported")) == ({3}, {5})
    links = run(tmp_path, imported, check_status=1)["links"]
    assert [link["ends"] for link in links if not link["up"]] == [["spine3", "core3"]]


def test_dot(tmp_path):
    imported = convert(tmp_path, "dot", DOT)
    assert links_of(run(tmp_path, imported)) == [
        ("host0", "leaf2", 400),
        ("host1", "leaf-1", 400),
        ("host2", "leaf2", 400),
        ("leaf-1", "leaf2", 100),
        ("leaf-1", "leaf2", 400),
    ]
    assert sections(imported)["link leaf-1 leaf2 2"]["cable"] == "2km"
    links = [note["line"] for note in imported["applied"] if note["detail"] == "a link"]
    assert links == [7, 8, 11, 12, 13]
    assert lines(imported, "unsupported") == {16, 17}
    assert "lab" in [note["item"] for note in imported["ignored"]]


def test_dot_of_switches_alone_gets_hosts(tmp_path):
    imported = convert(tmp_path, "dot", "graph { spine1 -- { leaf1 leaf2 } }")
    assert "two were added to each leaf" in imported["warnings"][-1]["detail"]
    assert len(run(tmp_path, imported)["hosts"]) == 4


def test_dot_without_functions_goes_by_ports(tmp_path):
    imported = convert(tmp_path, "dot", "graph { x:eth1 -- a:swp1; x:eth2 -- a:swp2 }")
    assert [note["item"] for note in imported["warnings"]] == ["x"]
    assert links_of(run(tmp_path, imported)) == [("host0", "a", 400), ("host1", "a", 400)]


def with_flow(row):
    return TOPOLOGY, f"1\n{row}\n"


def with_row(row):
    return (f"Nodes 4\nConnections 1\nTriggers 0\n{row}\n",)


def graph(body):
    return (f"graph {{\n{body}\n}}\n",)


CROWD = "subgraph s {" + " ".join(f"n{n}" for n in range(999)) + "}\n"
REFUSALS = [
    ("hpcc", (FLOWS,), "0: give a topology file too"),
    ("hpcc", (TOPOLOGY, TOPOLOGY), "1:1: this starts a topology, and 0 is one already"),
    ("hpcc", ("",), "0: it is empty"),
    ("hpcc", ("9999999999 1 1\n",), "0:1: the count of nodes is 9999999999: it must be from"),
    ("hpcc", ("1000000 1 4000000\n0\n",), "0:2: the file ends after 0 of the 4000000 links"),
    ("hpcc", ("3 2 2\n0\n0 1 1Gbps 1us 0\n",), "0:3: switch 0 is listed twice"),
    ("hpcc", ("3 1 2\n0\n0 3 1Gbps 1us 0\n",), "0:3: a link's second node is 3"),
    ("hpcc", ("3 1 2\n0\n0 1 1GBps 1us 0\n",), "0:3: the rate is 1GBps: GBps would be bytes"),
    ("hpcc", (TOPOLOGY, "4000000\n1 2 3 100 5 0\n"), "1:2: the file ends after 1 of the 4000000"),
    (
        "hpcc",
        with_flow("0 1 3 100 5 0"),
        "1:2: the source is 0, which the topology has as a switch",
    ),
    ("hpcc", with_flow("1 2 3 100 5 2,5"), "a point for decimals"),
    ("hpcc", (TOPOLOGY, "U_TARGET 7\nCC_MODE 3\n"), "1:1: utilisation = 700%"),
    (
        "htsim",
        ("Nodes 4\nConnections 4000000\n",),
        "0:2: Connections is 4000000, but the file ends",
    ),
    ("htsim", with_row("0->4 start 0 size 1"), "0:4: the destination is 4: it must be from 0 to 3"),
    ("htsim", with_row("0->1 size 1"), "0:4: 0->1 size 1: a connection has either a start or"),
    ("htsim", with_row("0->1 start 0 size"), "size is missing"),
    ("htsim", with_row("0->1 start 0\n1->0 start 0"), "0:5: this is one more than line 2"),
    ("htsim", with_row("0->1 trigger 1 size 1"), "0:4: no line defines trigger id 1"),
    ("htsim", with_row("0->1 trigger 1\ntrigger id 1 oneshot"), "0:4: the flow would never start"),
    ("htsim", (TREE.replace("Down 8", "Down 6"),), "0:12: Radix_Down is 6, but"),
    ("htsim", ("Nodes 1048576\nConnections 0\n",), "0:1: the tree is too large"),
    ("dot", ("",), "0: it has no graph"),
    ("dot", graph("a -- ;"), "0:2: this is not DOT: syntax error"),
    ("dot", graph("leaf-01 -- b"), "0:2: leaf-01 needs quotes"),
    ("dot", graph('"a -- b'), "0:2: the text in quotes that starts here never ends"),
    ("dot", graph("a:swp1 -- b:swp1\na:swp1 -- c:swp1"), "0:3: a:swp1 has another link already"),
    ("dot", graph("{a b} -- {c d}"), "0:2: a link starts at one node"),
    ("dot", graph("{" * 99 + "}" * 99), "0:2: there may be at most 16 braces"),
    ("dot", graph("\n".join(f"a [k{n}=1]" for n in range(999))), "at most 64 names of attributes"),
    (
        "dot",
        graph("\n".join(f"spine -- h{n}" for n in range(1025))),
        "0:1026: switch spine has more",
    ),
    ("dot", (DOT + "@" + DOT,), "0:19: @ needs quotes"),
    ("dot", graph(CROWD + "x -- subgraph s {}\n" * 999), "more links than the file has bytes"),
    ("dot", (DOT + DOT,), "a second graph"),
]


@pytest.mark.parametrize(("format", "texts", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_refusals(tmp_path, format, texts, message):
    assert message in convert(tmp_path, format, *texts, status=2)
