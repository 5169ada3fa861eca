"""The built-in subnet manager in fabrics: its routes, its standbys, and OpenSM beside it."""

import re
from collections import Counter

import pytest
from fabric_runs import job, run_example, run_fabric, section, wire_us, write_fabric
from served import SHIFT, eventually
from support import ROOT, swctl

MANUAL = (ROOT / "docs/subnet-manager.md").read_text()
SMALL = job("shift", offset=4, size="4KB")
RING = "".join(f"s{n} s{(n + 1) % 5}\nhost{n} s{n}\n" for n in range(5))


def run(folder, *sections, **keys):
    return run_fabric(folder, *sections, mode="infiniband", **keys)


def story(report, plane=0):
    return [(e["at_us"], e["node"], e["event"]) for e in report["subnets"][plane]["history"]]


@pytest.mark.parametrize(
    ("shape", "engine"),
    [
        ({}, "fat-tree"),
        ({"topology": "fat-tree", "pods": 3, "spines": 2, "hosts_per_leaf": 2}, "fat-tree"),
        ({"topology": "rail", "leaves": 4, "rails": 2}, "fat-tree"),
        ({"topology": "dragonfly-plus", "pods": 3, "spines": 2, "hosts_per_leaf": 2}, "up-down"),
        ({"graph": RING}, "up-down"),
    ],
)
def test_the_default_engine_carries_all_to_all_on_each_topology(tmp_path, shape, engine):
    report = run(tmp_path, job("all-to-all", size="400KB"), **shape)
    assert (report["end"], report["drops"], report["deadlock"]) == ("finished", {}, None)
    assert report["subnets"][0]["routing"] == engine


@pytest.mark.parametrize("offset", [1, 7, 16, 29])
def test_a_shift_on_a_full_tree_goes_at_line_rate_without_adaptive_routing(tmp_path, offset):
    shape = {"topology": "fat-tree", "pods": 3, "leaves": 4, "spines": 4, "hosts_per_leaf": 4}
    report = run(tmp_path, job("shift", offset=offset, size="1MB"), balance="hash", **shape)
    assert report["jobs"]["j"]["completion_us"] < 1.15 * wire_us(10**6)


def test_a_fallback_is_told(tmp_path):
    sections = SMALL, section("manager", routing="fat-tree")
    path = write_fabric(tmp_path, *sections, mode="infiniband", graph=RING)
    said = swctl("fabric", "run", path).stdout
    assert "by up-down" in said
    assert "a link joins two switches of the same level" in said


def test_the_example_is_as_the_manual_shows_it(tmp_path):
    done, report = run_example(tmp_path, "standby.ini")
    assert re.search(r"```text\n(.*?)```", MANUAL, re.S)[1] in done.stdout
    # The polls at 500 and 1,000 us have no answer.
    assert story(report)[-2:] == [(1500, "host7", "master"), (1500, "host7", "sweep")]
    assert report["subnets"][0]["master"] == "host7"
    _, tended = run_example(tmp_path, "standby.ini", varied=True)
    assert story(tended)[-1] == (400, "spine0", "sweep")
    assert tended["drops"]["port_down"] < report["drops"]["port_down"] / 3
    (subnet,) = report["subnets"]
    for field in [*subnet, *subnet["managers"][0], *subnet["history"][-1]]:
        assert f"`{field}`" in MANUAL


def test_the_manuals_first_file_runs(tmp_path):
    (tmp_path / "f.ini").write_text(re.search(r"```ini\n(.*?)```", MANUAL, re.S)[1])
    assert swctl("fabric", "run", tmp_path / "f.ini").stderr == ""


def test_nothing_flows_until_a_manager_starts(tmp_path):
    report = run(tmp_path, SMALL, section("manager", start="3ms"), planes=2)
    assert all(3000 < flow["end_us"] < 3010 for flow in report["jobs"]["j"]["flows"])
    assert story(report, 1) == [(3000, "leaf0", "master"), (3000, "leaf0", "sweep")]


def test_a_master_that_is_cut_off_is_replaced_and_then_handed_the_subnet_back(tmp_path):
    report = run(
        tmp_path,
        section("manager", poll_interval="1ms", poll_retries=1),
        section("manager host0", priority=9),
        section("manager spine1"),
        section("event cut", at="500us", node="host0", action="down"),
        section("event mend", at="5ms", node="host0", action="up"),
        job("shift", offset=4, size="4KB", start="6ms"),
        convergence="10us",
    )
    states = [step for step in story(report) if step[0] and step[2] != "sweep"]
    assert states == [
        (2000, "spine1", "discovering"),
        (2000, "spine1", "master"),
        (5010, "spine1", "standby"),
    ]
    assert report["subnets"][0]["history"][-1]["cause"] == "handover"
    assert (report["subnets"][0]["master"], report["drops"]) == ("host0", {})


def test_the_default_manager_is_not_on_a_switch_that_fails(tmp_path):
    cut = section("event cut", at="0us", node="leaf0", action="down")
    report = run(tmp_path, cut, job("shift", hosts="4-11", offset=4, size="4KB"), leaves=3)
    assert report["subnets"][0]["master"] == "leaf1"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[manager spine9]", "[manager spine9]: the fabric has no such node"),
        ("[manager]\nstart = 2ms\nstop = 1ms", "must be later than start, which is 2ms"),
        ("[manager]\npriority = 16", "from 0 to 15"),
        ("[manager]\nbalance = hash", "belongs in [fabric]"),
        ("[manager]\nroots = host0", "host0, but that is not one of the fabric's switches"),
        ("[partition a]\nfull = 0", "[partition a] needs pkey"),
        ("[partition a]\npkey = 0xffff", "[partition default] has 0x7fff"),
        ("[partition a]\npkey = 1\n[partition b]\npkey = 0x8001", "has the P_Key 0x0001 too"),
        ("[partition a]\npkey = 1\nfull = 4-8", "4-8, but those are not all among the fabric"),
        ("[partition a]\npkey = 1\nlimited = 0 1", "limited = 0 1"),
        ("[switch]\nmanaged = on", "every switch of an InfiniBand fabric is managed"),
    ],
)
def test_what_cannot_work_is_refused_with_its_line(tmp_path, text, message):
    path = write_fabric(tmp_path, SMALL, text + "\n", mode="infiniband")
    said = swctl("fabric", "run", path, status=2).stderr
    assert message in said
    assert re.search(r"fabric\.ini:\d+", said)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[manager]\n[lid 9]\nvia = ib1", "sets the forwarding table"),
        ("[switch]\nmanaged = on\nlid = 3", "sets its lid"),
        ("[manager]\n[port ib1]\npkeys = 0x8001", "sets pkeys"),
        ("[manager]\n[port ib1]\nstate = active", "only down can be given"),
        ("[manager]\n[sl2vl ib1 ib2]\nmap = 0:1", "use a port's sl2vl"),
        ("[manager]\n[switch]\nmanaged = off", "a switch with a [manager] is managed"),
        ("[manager leaf0]", "write [manager]"),
        ("[manager]\nstop = 1s", "stop is for a fabric's file"),
        ("[partition a]\npkey = 1", "this switch has no [manager]"),
        ("[manager]\n[switch]\nmode = ethernet", "there is no subnet manager"),
    ],
)
def test_a_managed_switch_cannot_also_be_set_by_hand(tmp_path, text, message):
    (tmp_path / "s.ini").write_text(f"[switch]\nmode = infiniband\n[port ib1-2]\n{text}\n")
    assert message in swctl("check", tmp_path / "s.ini", status=2).stderr


def master_of(fabric):
    """The LID of the manager that host 5 has been told of, if that one is master."""
    found = re.search(r"sm lid (\d+) .*SMINFO_MASTER", fabric.tool("sminfo", host=5, status=None))
    return found and int(found[1])


@pytest.mark.parametrize("priority", [4, 6])
def test_opensm_stands_by_or_is_handed_the_subnet_by_its_priority(serve, priority):
    fabric = serve(SHIFT, section("manager spine0", priority=5), manager="builtin")
    lids, _ = fabric.discover()
    _, log = fabric.start_opensm("--priority", priority)
    state = "MASTER" if priority > 5 else "STANDBY"
    eventually(lambda: f"Entering {state} state" in log.read_text(), f"OpenSM is {state}")
    master = lids["host0" if priority > 5 else "spine0"]
    eventually(lambda: master_of(fabric) == master, "the nodes know their master")
    assert ("SMINFO_STANDBY" in fabric.tool("sminfo", lids["spine0"])) == (priority > 5)
    assert fabric.discover()[0] == lids
    assert fabric.json("fabric", "rerun")["end"] == "finished"


@pytest.mark.slow
def test_opensm_hands_over_to_a_better_manager_that_starts_later(serve):
    later = section("manager spine0", priority=9, start="3s", poll_interval="100ms")
    fabric = serve(later, manager="builtin")
    _, log = fabric.start_opensm("--priority", 1)
    eventually(lambda: "Entering STANDBY state" in log.read_text(), "OpenSM stands by")
    lids, _ = fabric.discover()
    eventually(lambda: master_of(fabric) == lids["spine0"], "the built-in one is master")


def paths_of(fabric):
    """For each pair of hosts, the links between switches that the tables lead along."""
    lids, cables = fabric.discover()
    hosts = [name for name in lids if name.startswith("host")]
    tables = {name: fabric.table(lid) for name, lid in lids.items() if name not in hosts}
    paths = {}
    for source in hosts:
        for destination in hosts:
            at, path = cables[source, 1], []
            while at != cables[destination, 1]:
                path.append((at, tables[at][lids[destination]]))
                at = cables[path[-1]]
            paths[source, destination] = path
    return paths


MESH = RING + "s0 s2\ns2 s5\ns5 s6\ns6 s4\nhost5 s5\nhost6 s6\n"
TREE = {"topology": "fat-tree", "pods": 3, "leaves": 2, "spines": 2, "hosts_per_leaf": 2}


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["minhop", "updn", "ftree"])
def test_routes_are_as_short_as_opensms_and_a_tree_as_well_balanced(serve, tmp_path, engine):
    shape = TREE if engine == "ftree" else {"graph": MESH}
    roots, flags = {}, ()
    if engine == "updn":
        (tmp_path / "roots").write_text("0x02534c0200000000\n")  # the first switch
        roots, flags = {"roots": "s0"}, ("--root_guid_file", tmp_path / "roots")
    ours = paths_of(serve(section("manager", routing=engine, **roots), manager="builtin", **shape))
    fabric = serve("", **shape)
    assert f"{engine} tables configured" in fabric.opensm("-R", engine, *flags)
    theirs = paths_of(fabric)
    assert {pair: len(path) for pair, path in ours.items()} == {
        pair: len(path) for pair, path in theirs.items()
    }
    if engine == "ftree":
        loads = [
            Counter(link for path in each.values() for link in path) for each in (ours, theirs)
        ]
        assert sorted(loads[0].values()) == sorted(loads[1].values())
