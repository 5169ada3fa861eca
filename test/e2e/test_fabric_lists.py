"""Topologies and jobs that a fabric's file lists item by item."""

import json

import pytest
from fabric_runs import MB, job, run_fabric, section, wire_us, write_fabric
from support import swctl

LIST = job("list", size="1MB")
GRAPH = "[fabric]\ntopology = graph\ncongestion = none\nspeed = 400G\n"


def flow(number, src, dst, **keys):
    return section(f"flow j {number}", src=src, dst=dst, **keys)


def flows_of(report):
    return {flow["number"]: flow for flow in report["jobs"]["j"]["flows"]}


def test_flows_keep_their_own_start_and_size_in_any_order(tmp_path):
    late, early = flow(7, 0, 1, start="100us", size="2MB"), flow(3, 0, 1)
    report = run_fabric(tmp_path, late, early, job("list", size="1MB", start="10us"))
    flows = flows_of(report)
    assert [(n, f["start_us"], f["bytes"]) for n, f in flows.items()] == [
        (7, 110, 2 * MB),
        (3, 10, MB),
    ]
    for each in flows.values():
        assert 0 < each["end_us"] - each["start_us"] - wire_us(each["bytes"]) < 2
    assert report["jobs"]["j"]["host_count"] == 2


def test_signals_are_counted_anew_in_each_round(tmp_path):
    givers = flow(1, 0, 1, signal="a"), flow(2, 2, 3, size="2MB", signal="a, b")
    waiters = flow(3, 4, 5, after="a"), flow(4, 6, 7, after="a", after_count=1)
    report = run_fabric(tmp_path, job("list", size="1MB", repeat=2), *givers, *waiters)
    flows = report["jobs"]["j"]["flows"]
    assert [each["number"] for each in flows] == [1, 2, 3, 4] * 2
    for short, long, after_both, after_one in (flows[:4], flows[4:]):
        assert after_one["start_us"] == short["end_us"] < long["end_us"] == after_both["start_us"]
    assert flows[4]["start_us"] == flows[2]["end_us"]


def test_a_flow_has_its_own_class(tmp_path):
    """DSCP 48 is strict, so that flow goes as if alone."""
    report = run_fabric(tmp_path, LIST, flow(1, 0, 2), flow(2, 1, 2, dscp=48))
    ends = [each["end_us"] for each in flows_of(report).values()]
    assert ends == [pytest.approx(wire_us(size), abs=2) for size in (2 * MB, MB)]


def test_what_waits_for_a_failed_flow_never_starts(tmp_path):
    cut = section("event cut", node="host1", action="down") + section("host", ack_timeout="10us")
    report = run_fabric(
        tmp_path, LIST, flow(1, 0, 1, signal="a"), flow(2, 2, 3, after="a"), cut, status=1
    )
    assert (report["end"], list(flows_of(report))) == ("failed", [1])


def test_link_sections_make_a_graph_that_a_setting_can_change(tmp_path):
    path = tmp_path / "fabric.ini"
    between = section("link a b", links=2) + section("link a b 2", speed="100G", cable="1km")
    path.write_text(GRAPH + "[link host0 a]\n[link b host1]\n" + between + job("shift", size="1KB"))
    done = swctl("fabric", "run", path, "--json", "--set", "link b a speed=200G")
    links = [(*link["ends"], link["speed_bps"] / 1e9) for link in json.loads(done.stdout)["links"]]
    assert links == [("host0", "a", 400), ("host1", "b", 400)] + [
        ("a", "b", gbps) for gbps in (200, 200, 100)
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LIST, "pattern = list needs flows"),
        (flow(1, 0, 1), "needs a section [job j]"),
        (job("list") + flow(1, 0, 1), "needs size"),
        (LIST + flow(1, 1, 1), "host 1 would send to itself"),
        (LIST + flow(9, 0, 8), "flow 9: there is no host 8"),
        (LIST + flow(1, 0, 1, start="60s"), "after the run has stopped"),
        (LIST + flow(1, 0, 1, after_count=1), "after_count needs after"),
        (LIST + flow(1, 0, 1, after="a", signal="a"), "would never start"),
        (LIST + flow(1, 0, 1, signal="a") + flow(2, 0, 1, after="a", after_count=2), "give it 1"),
        (job("list", hosts="0-1") + flow(1, 0, 1), "hosts has no meaning"),
        ("[link host0 a]\n", "needs topology = graph"),
    ],
)
def test_refused_lists(tmp_path, text, message):
    assert message in swctl("fabric", "run", write_fabric(tmp_path, text), status=2).stderr


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ("", "f.ini:2: topology = graph needs graph"),
        ("[link host0 a]\n[link host0 b]\n", "f.ini:6: host0 may have one link, and f.ini:5 gave"),
        ("[link host0 a]\n[link host2 a]\n", "f.ini:6: there is a host2, but no host1"),
        ("graph = g\n[link host0 a]\n", "f.ini:6: [fabric] has a graph file too"),
    ],
)
def test_refused_links(tmp_path, links, message):
    (tmp_path / "f.ini").write_text(GRAPH + links)
    assert message in swctl("fabric", "check", "f.ini", cwd=tmp_path, status=2).stderr
