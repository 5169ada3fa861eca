"""Topologies, routes and events of `swctl fabric run`, against what their links allow."""

import re
import resource

import pytest
from fabric_runs import (
    GOODPUT_GBPS,
    MB,
    SPEED_GBPS,
    job,
    run_example,
    run_fabric,
    run_job,
    section,
    wire_us,
    write_fabric,
)
from support import BUILD, ROOT, swctl, tshark

PAYLOAD_SHARE = GOODPUT_GBPS / SPEED_GBPS
FAT_TREE = {"topology": "fat-tree", "pods": 2, "leaves": 2, "spines": 2, "hosts_per_leaf": 2}
DRAGONFLY = FAT_TREE | {"topology": "dragonfly-plus", "pods": 3}
RAIL = {"topology": "rail", "leaves": 4, "rails": 2, "spines": 1, "hosts_per_leaf": 2}
ONE_EACH = {"leaves": 2, "spines": 2, "hosts_per_leaf": 1}
ENDS = "host0 a\nhost1 b\n"
TWO_WAYS = ENDS + "a x\nx b speed=50G\na y speed=200G\ny b"
ONE_WAY = job("incast", hosts=0, target=1, size="10MB")
QUICK_REPAIR = section("host", ack_timeout="100us")


def event(name="e", **keys):
    return section(f"event {name}", **keys)


def sent(report, source, target):
    """Packets, over all the links from one to the other."""
    return sum(
        link["tx_packets"][link["ends"].index(source)]
        for link in report["links"]
        if set(link["ends"]) == {source, target}
    )


def line_gbps(report, from_us, to_us):
    """What job j took of the wire in that time."""
    first, last = (round(us / report["interval_us"]) for us in (from_us, to_us))
    rates = report["jobs"]["j"]["series_gbps"][first:last]
    assert len(rates) == last - first
    return sum(rates) / len(rates) / PAYLOAD_SHARE


def assert_took(result, size, gbps, slack_us=6):
    """Never less than the narrowest links need, and no more than the way there and a few ACKs."""
    least_us = wire_us(size) * SPEED_GBPS / gbps
    assert least_us < result["completion_us"] < least_us * 1.03 + slack_us


@pytest.mark.parametrize(
    ("shape", "offset", "gbps"),
    [
        ({}, 4, 400),
        ({"spines": 1}, 4, 100),
        ({"spines": 1, "leaf_links": 3}, 4, 300),
        ({"spines": 2, "leaf_speed": "800G"}, 4, 400),
        ({"leaf_speed": "100G"}, 4, 100),
        ({"host_speed": "100G", "spines": 1}, 4, 100),
        ({"leaves": 1, "spines": 0}, 1, 400),
        ({"planes": 4, "speed": "100G"}, 4, 400),
        ({"planes": 2, "spines": 1}, 4, 200),
        (FAT_TREE, 4, 400),
        (FAT_TREE | {"cores": 2}, 4, 200),
        (FAT_TREE | {"cores": 2, "core_links": 2}, 4, 400),
        (FAT_TREE | {"core_speed": "100G"}, 4, 100),
        (DRAGONFLY, 4, 200),
        (DRAGONFLY | {"core_links": 2}, 4, 400),
        (RAIL, 4, 200),
        ({"graph": ENDS + "a b speed=100G links=3"}, 1, 300),
        ({"graph": ENDS + "a b speed=100G\na b speed=200G"}, 1, 300),
        ({"graph": TWO_WAYS, "balance": "round-robin"}, 1, 250),
        ({"graph": ENDS + "a b speed=100G\na detour\ndetour b"}, 1, 100),
    ],
    ids=str,
)
def test_each_flow_has_its_share_of_the_narrowest_links(tmp_path, shape, offset, gbps):
    assert_took(run_job(tmp_path, "shift", shape, offset=offset, size="4MB"), 4 * MB, gbps)


@pytest.mark.parametrize(
    ("shape", "target", "switches"),
    [
        ({}, 1, "leaf0"),
        ({"spines": 1}, 5, "leaf0 leaf1 spine0"),
        (FAT_TREE, 2, "leaf0 leaf1 spine0 spine1"),
        (FAT_TREE | {"spines": 1, "cores": 1}, 7, "leaf0 leaf3 spine0 spine1 core0"),
        (DRAGONFLY, 8, "leaf0 leaf4 spine0 spine1 spine4 spine5"),
        (RAIL, 2, "leaf0"),
        (RAIL, 1, "leaf0 leaf1 spine0"),
        (RAIL, 4, "leaf0 leaf2 spine0"),
    ],
    ids=str,
)
def test_a_flow_takes_all_the_shortest_paths_and_no_other(tmp_path, shape, target, switches):
    report = run_fabric(tmp_path, job("incast", hosts=0, target=target, size="200KB"), **shape)
    used = [name for name, switch in report["switches"].items() if switch["packets"]["sent"]]
    assert used == switches.split()


@pytest.mark.parametrize(
    ("shape", "host", "address"),
    [({}, 5, "10.0.1.2"), (FAT_TREE | {"leaves": 3}, 6, "10.0.4.1"), (RAIL, 3, "10.0.1.2")],
    ids=str,
)
def test_addresses_follow_the_leaves_and_pods(tmp_path, shape, host, address):
    flags = ("--out", tmp_path / "out", "--capture", "host0")
    run_fabric(tmp_path, job("incast", hosts=0, target=host, size="1KB"), flags=flags, **shape)
    frames = tshark(tmp_path / "out/host0-leaf0.pcap", "eth.src", "ip.src", "ip.dst")
    assert frames[0] == ("02:00:00:00:00:00", "10.0.0.1", address)


def test_a_long_cable_adds_5_ns_a_metre(tmp_path):
    near, far = (
        run_job(tmp_path, "shift", {"graph": f"{ENDS}a b cable={cable}"}, size="1KB")
        for cable in ("5m", "80005m")
    )
    assert far["completion_us"] - near["completion_us"] == pytest.approx(400, abs=0.002)


def test_headroom_keeps_a_long_cable_lossless(tmp_path):
    """A pause takes 25 us to cross, and so 0.6 MB comes after it."""
    sites = {"graph": "host0 a\nhost1 b speed=10G\na b cable=5km", "speed": "100G"}
    small = section("switch", buffer="4MiB")
    report = run_fabric(tmp_path, ONE_WAY, small, **sites)
    assert report["drops"] == {} and report["switches"]["b"]["pfc_sent"] > 0
    assert_took(report["jobs"]["j"], 10 * MB, 10, slack_us=30)

    short = section("priority-group 3", headroom="200KB")
    report = run_fabric(tmp_path, ONE_WAY, small, short, QUICK_REPAIR, status=None, **sites)
    assert report["switches"]["b"]["drops"]["headroom_overflow"] > 0


def test_the_rate_follows_a_link_that_slows_fails_and_comes_back(tmp_path):
    where = {"link": "leaf0 spine0"}
    events = (
        event("slow", at="100us", action="speed", speed="25%", **where),
        event("cut", at="200us", action="down", **where),
        event("mend", at="400us", action="up", **where),
        event("fast", at="500us", action="speed", speed="100%", **where),
    )
    shape = ONE_EACH | {"leaf_speed": "100G", "interval": "10us", "convergence": "1us"}
    stream = job("incast", hosts=0, target=1, size="16MB")
    report = run_fabric(tmp_path, stream, section("switch", buffer="2MiB"), *events, **shape)
    for start_us, gbps in [(20, 200), (140, 125), (320, 100), (440, 125), (540, 200)]:
        assert line_gbps(report, start_us, start_us + 50) == pytest.approx(gbps, rel=0.04)


def test_a_switch_avoids_its_own_dead_link_at_once(tmp_path):
    """One of two links side by side, so that it is local to the answers as well."""
    cut = event(at="50us", link="a b", share="50%", action="down")
    shape = {"graph": ENDS + "a b links=2", "convergence": "1s", "interval": "10us"}
    report = run_fabric(tmp_path, ONE_WAY, cut, **shape)
    assert [link["up"] for link in report["links"]].count(False) == 1
    assert report["packets"]["dropped"] == report["drops"]["port_down"] < 10
    assert line_gbps(report, 60, 190) == pytest.approx(400, rel=0.01)


@pytest.mark.parametrize("convergence_us", [20, 60])
def test_a_far_dead_link_is_avoided_only_after_convergence(tmp_path, convergence_us):
    """Until then, spine0 is sent every other packet of a flow of 400G."""
    cut = event(at="50us", link="spine0 leaf1", action="down")
    shape = ONE_EACH | {"convergence": f"{convergence_us}us"}
    report = run_fabric(tmp_path, ONE_WAY, cut, QUICK_REPAIR, **shape)
    packets_per_us = 1 / wire_us(4096) / 2
    lost = report["switches"]["spine0"]["drops"]["l3_egress_link_down"]
    assert lost == pytest.approx(convergence_us * packets_per_us, abs=12)
    assert sent(report, "leaf0", "spine0") - lost == pytest.approx(50 * packets_per_us, abs=12)


def test_routes_have_converged_on_an_event_at_the_start(tmp_path):
    report = run_fabric(tmp_path, ONE_WAY, event(link="spine0 leaf1", action="down"), **ONE_EACH)
    assert (report["drops"], sent(report, "leaf0", "spine0")) == ({}, 0)


def test_a_mended_link_is_used_only_after_convergence(tmp_path):
    where = {"link": "leaf0 spine0"}
    events = event("cut", action="down", **where), event("mend", at="50us", action="up", **where)
    shape = ONE_EACH | {"leaf_speed": "100G", "interval": "10us", "convergence": "100us"}
    report = run_fabric(tmp_path, ONE_WAY, *events, **shape)
    assert line_gbps(report, 60, 140) == pytest.approx(100, rel=0.02)
    assert line_gbps(report, 170, 250) == pytest.approx(200, rel=0.02)


@pytest.mark.parametrize(("weighted", "share"), [("on", 1 / 5), ("off", 1 / 2)])
def test_weights_follow_what_is_left_beyond_the_next_hop(tmp_path, weighted, share):
    slow = event(link="spine0 leaf1", action="speed", speed="100G")
    report = run_fabric(tmp_path, ONE_WAY, slow, weighted=weighted, **ONE_EACH)
    by_spine0 = sent(report, "leaf0", "spine0") / sent(report, "host0", "leaf0")
    assert by_spine0 == pytest.approx(share, abs=0.01)


def test_a_longer_path_is_taken_when_no_short_one_is_left(tmp_path):
    groups = event("a", link="spine0 spine2", action="down")
    groups += event("b", link="spine1 spine3", action="down")
    report = run_fabric(tmp_path, job("incast", hosts=0, target=4, size="4MB"), groups, **DRAGONFLY)
    assert_took(report["jobs"]["j"], 4 * MB, 400)
    assert sent(report, "spine4", "spine2") + sent(report, "spine5", "spine3") >= 4 * MB / 4096


def test_notifications_steer_round_a_far_queue_that_weights_do_not_know(tmp_path):
    slow = event(link="spine0 leaf1", action="speed", speed="40G")
    deaf, told = (
        run_fabric(tmp_path, ONE_WAY, slow, weighted="off", notifications=on, **ONE_EACH)
        for on in ("off", "on")
    )
    assert_took(deaf["jobs"]["j"], 5 * MB, 40)
    assert told["jobs"]["j"]["completion_us"] < 1.25 * wire_us(10 * MB)
    assert sent(told, "leaf0", "spine0") < 0.15 * sent(told, "host0", "leaf0")


def test_a_share_is_drawn_by_the_seed_from_the_links_between_switches(tmp_path):
    def lost(seed):
        loss = event(share="12.5%", action="down")
        report = run_fabric(tmp_path, job("shift", size="1KB"), loss, leaves=4, spines=8, seed=seed)
        return [tuple(link["ends"]) for link in report["links"] if not link["up"]]

    assert len(lost(1)) == len(lost(2)) == 4 and lost(1) != lost(2)
    assert "host" not in str(lost(1) + lost(2))


def test_a_host_that_an_event_cuts_off_fails_its_job(tmp_path):
    cut = event(at="20us", node="host1", action="down")
    report = run_fabric(tmp_path, ONE_WAY, cut, QUICK_REPAIR, status=1, **ONE_EACH)
    assert report["end"] == "failed"
    assert 17 < wire_us(report["jobs"]["j"]["bytes"]) < 20


@pytest.mark.parametrize(
    ("shape", "more", "message"),
    [
        ({"spines": 0}, "", "disconnected: with spines = 0, nothing joins the 2 leaves"),
        ({"graph": ENDS}, "", "fabric.graph: the fabric is disconnected: no way leads from host0"),
        ({"graph": ENDS + "a b\nhost3 b"}, "", "graph:4: there is a host3, but no host2"),
        ({"graph": ENDS + "a b\nhost0 b"}, "", "graph:4: host0 may have one link"),
        ({"graph": ENDS + "a b sped=1G"}, "", "graph:3: .*speed"),
        ({}, event(link="leaf0 spine4", action="down"), "no node named spine4; .* is spine3"),
        ({}, event(link="leaf0 leaf1", action="down"), "no link joins leaf0 and leaf1"),
        ({}, event(node="host8", action="down"), "no host8; its last host is host7"),
        ({}, event(plane=1, action="down"), "plane = 1: the fabric has 1"),
        ({}, event(share="1%", action="down"), "1% of 8 links is none"),
        (FAT_TREE | {"cores": 3}, "", "cores = 3 must be a multiple of spines = 2"),
        (RAIL | {"rails": 3}, "", "leaves = 4 must be a multiple of rails = 3"),
        ({"leaves": 1025}, "", "each spine would have 1025 ports"),
        ({"spines": 513}, "", "a route with 513 next hops, and the limit is 512"),
        (FAT_TREE | {"pods": 1000, "leaves": 100}, "", "switches, and the limit is 65536"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_fabric_that_cannot_be_built_is_refused(tmp_path, shape, more, message):
    path = write_fabric(tmp_path, ONE_WAY, more, **shape)
    done = swctl("fabric", "run", path, "--out", tmp_path / "out", status=2)
    assert re.search(message, done.stderr), done.stderr
    assert not (tmp_path / "out").exists()


def test_a_fabric_that_would_not_fit_in_memory_is_refused(tmp_path):
    if b"san_init" in (BUILD / "sluice-sim").read_bytes():
        pytest.skip("a sanitizer maps terabytes, and cannot start under the limit")
    huge = FAT_TREE | {"pods": 64, "leaves": 32, "spines": 32, "hosts_per_leaf": 32}
    done = swctl(
        *("fabric", "run", write_fabric(tmp_path, ONE_WAY, **huge)),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20)),
        status=2,
    )
    assert re.search(r"needs about \d+ MiB of memory, and 512 MiB are available", done.stderr)


@pytest.mark.parametrize(
    ("name", "hosts", "most_gib"),
    [("permutation-16384.ini", 16384, 8), ("planes-128000.ini", 128000, 20)],
)
def test_the_largest_examples_lack_nothing_but_memory(name, hosts, most_gib):
    if b"san_init" in (BUILD / "sluice-sim").read_bytes():
        pytest.skip("a sanitizer maps terabytes, and cannot start under the limit")
    done = swctl(
        *("check", ROOT / "conf/fabric" / name),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20)),
        status=2,
    )
    needed = re.fullmatch(rf".* needs about (\d+) MiB .* for {hosts} hosts .*\n", done.stderr)
    assert int(needed[1]) < most_gib * 1024


@pytest.mark.parametrize(
    ("name", "gbps", "varied_gbps"),
    [
        ("fat-tree.ini", 400, 200),
        ("rail.ini", 400, 200),
        ("dragonfly-plus.ini", 400, 200),
        ("planes.ini", 600, 800),
        ("two-sites.ini", 50, 100),
    ],
)
def test_the_examples(tmp_path, name, gbps, varied_gbps):
    for varied, most_gbps in [(False, gbps), (True, varied_gbps)]:
        _, report = run_example(tmp_path, name, varied)
        [result] = report["jobs"].values()
        assert 0.75 < result["flow_gbps"]["min"] / PAYLOAD_SHARE / most_gbps < 1
        assert report["drops"] == {}


def test_the_files_in_the_manual_run(tmp_path):
    manual = (ROOT / "docs/fabric-topologies.md").read_text()
    [graph] = re.findall(r"```text\n(.*?)```", manual, re.S)
    [events] = re.findall(r"```ini\n(\[event.*?)```", manual, re.S)
    run_fabric(tmp_path, job("shift", size="1KB"), graph=graph)
    run_fabric(tmp_path, job("shift", size="1KB"), events, leaves=4, spines=8)
