"""Debian's opensm and infiniband-diags, on a fabric that is held open."""

import itertools
import math
import os
import re
import shutil
import signal
import tempfile
from collections import Counter

import pytest
from fabric_runs import job, section
from served import FLOW_BYTES, NOBODY, SHIFT, as_user, eventually, fields_of, port_guid
from support import BUILD, need_root, run, swctl

HOSTS = [f"host{number}" for number in range(6)]
ONE_FLOW = job("incast", hosts=0, target=5, size=f"{FLOW_BYTES}B")
FLOW_PACKETS = math.ceil(FLOW_BYTES / 4096)
# Each has an LRH, a BTH, a RETH since it may arrive out of order, and an ICRC. The last has an
# immediate value too.
FLOW_WORDS = (FLOW_BYTES + FLOW_PACKETS * (8 + 12 + 16 + 4) + 4) // 4


def flows_by_port(report):
    """How many flows' worth of packets left each port. Acknowledgements round to nothing."""
    flows = Counter()
    for link in report["links"]:
        for side, (name, port) in enumerate(zip(link["ends"], link["ports"], strict=True)):
            number = int(port.removeprefix("ib")) if port.startswith("ib") else 1
            data_packets = link["tx_packets"][side] - link["credit_updates"][side]
            flows[name, number] = round(data_packets / FLOW_PACKETS)
    return +flows


def flows_by_tables(fabric):
    """The same for SHIFT, from what ibnetdiscover and ibroute print."""
    lids, cables = fabric.discover()
    tables = {name: fabric.table(lid) for name, lid in lids.items() if name not in HOSTS}
    flows = Counter()
    for number, node in enumerate(HOSTS):
        target = HOSTS[(number + 2) % len(HOSTS)]
        while node != target:
            port = tables[node][lids[target]] if node in tables else 1
            flows[node, port] += 1
            node = cables[node, port]
    return flows


@pytest.mark.parametrize("engine", ["minhop", "updn", "ftree"])
def test_packets_take_the_paths_in_opensms_tables(serve, engine):
    fabric = serve()
    assert f"{engine} tables configured on all switches" in fabric.opensm("-R", engine, "-Q")
    report = fabric.json("fabric", "report")
    assert (report["end"], report["drops"]) == ("finished", {})
    assert report["jobs"]["j"]["bytes"] == len(HOSTS) * FLOW_BYTES
    assert flows_by_port(report) == flows_by_tables(fabric)


def test_an_edited_table_is_followed_even_after_adaptive_routing(serve, tmp_path):
    fabric = serve(ONE_FLOW, manager="builtin")
    spread = fabric.json("fabric", "report")["links"]
    assert all(link["tx_packets"][0] > FLOW_PACKETS / 4 for link in spread[6:8])
    assert [link["ends"] for link in spread[6:8]] == [["leaf0", "spine0"], ["leaf0", "spine1"]]

    # Every leaf sends everything by spine1.
    dump = re.split(r"(?m)^(?=Unicast)", fabric.tool("dump_fts"))
    edited = [
        re.sub(r" 003 (: \(Channel)", r" 004 \1", table) if "(leaf" in table else table
        for table in dump
    ]
    (tmp_path / "tables.txt").write_text("".join(edited))
    _, log = fabric.start_opensm("-p", 5, "-R", "file", "-U", "tables.txt")
    eventually(lambda: "SUBNET UP" in log.read_text(), "OpenSM's taking over")
    assert "file tables configured" in log.read_text()
    assert flows_by_port(fabric.json("fabric", "rerun")) == {
        ("host0", 1): 1,
        ("leaf0", 4): 1,
        ("spine1", 3): 1,
        ("leaf2", 2): 1,
    }


def test_nothing_flows_before_a_manager_and_everything_has_just_after(serve):
    fabric = serve(ONE_FLOW)
    before = fabric.tool("ibstat")
    assert all(part in before for part in ("Initializing", "LinkUp", "Base lid: 0", "Rate: 400"))
    assert f"Port GUID: {port_guid(4)}" in fabric.tool("ibstat", host=4)
    assert fabric.counters()["PortXmitPkts"] == 0
    assert (fabric.status()["jobs"], fabric.status()["subnet_up"]) == ("waiting", False)
    waited = fabric.swctl("fabric", "report", "--timeout", "0s", status=3)
    assert "waiting for a subnet manager" in waited.stderr

    fabric.opensm()
    sent = fabric.counters()
    assert (sent["PortXmitPkts"], sent["PortXmitData"]) == (FLOW_PACKETS, FLOW_WORDS)
    assert "State: Active" in fabric.tool("ibstat")
    assert (fabric.status()["jobs"], fabric.status()["subnet_up"]) == ("finished", True)

    lids, _ = fabric.discover()
    hops = re.findall(r'^\[(\d)\] -> .* "(\w+)"', fabric.tool("ibtracert", 1, lids["host5"]), re.M)
    assert [name[:-1] for _, name in hops] == ["leaf", "spine", "leaf", "host"]
    for (_, name), (port, _) in itertools.pairwise(hops):
        assert fabric.counters(lids[name], port)["PortXmitData"] == FLOW_WORDS
    assert fabric.counters("-G", port_guid(5))["PortRcvData"] == FLOW_WORDS
    assert fabric.counters("-a", lids["leaf1"])["PortRcvPkts"] == 0
    assert "0 ports have errors" in fabric.tool("ibqueryerrors")


def test_counters_add_up_over_runs_and_are_reset(serve):
    fabric = serve(ONE_FLOW, manager="builtin")
    fabric.swctl("fabric", "rerun")
    assert fabric.counters("-r")["PortXmitData"] == 2 * FLOW_WORDS
    assert fabric.counters()["PortXmitData"] == 0
    fabric.swctl("fabric", "rerun")
    assert fabric.counters()["PortXmitData"] == FLOW_WORDS
    extended = fabric.counters("-x", "-r")
    assert extended["PortXmitData"] == 3 * FLOW_WORDS
    assert extended["PortUnicastXmitPkts"] == 3 * FLOW_PACKETS
    assert fabric.counters("-x")["PortXmitData"] == 0


def test_ibqueryerrors_finds_the_ports_that_waited_for_credit(serve):
    fabric = serve(job("incast", hosts="0-1", target=5, size="200KB"), manager="builtin")
    waits = [fabric.counters(host=host)["PortXmitWait"] for host in (0, 1, 2)]
    assert min(waits[:2]) > 0 == waits[2]
    # This counter lies in the part of a MAD that libumad2sim loses.
    assert [fabric.counters("-x", host=host)["PortXmitWait"] for host in (0, 1, 2)] == waits
    errors = fabric.tool("ibqueryerrors", "--ca", status=1)
    found = re.findall(r'for "(\w+)"\n.*: \[PortXmitWait == (\d+)[^\]]*\]$', errors, re.M)
    assert sorted(found) == [("host0", str(waits[0])), ("host1", str(waits[1]))]


def test_partitions_keep_limited_members_apart(serve, tmp_path):
    fabric = serve(
        job("incast", "allowed", hosts=1, target=4, size="10KB", partition="0x12"),
        job("incast", "barred", hosts=2, target=3, size="10KB", partition="0x12"),
    )
    members = f"{port_guid(4)}=full, {port_guid(1)}, {port_guid(2)}, {port_guid(3)}"
    (tmp_path / "parts.conf").write_text(f"Default=0x7fff: ALL=full;\nblue=0x12: {members};\n")
    fabric.opensm("-P", "parts.conf")
    report = fabric.json("fabric", "report", status=1)
    assert [report["jobs"][name]["bytes"] for name in ("allowed", "barred")] == [10_000, 0]
    assert list(report["drops"]) == ["egress_pkey_violation"]
    assert "0xffff 0x8012 0x0000" in fabric.tool("smpquery", "-D", "pkeys", 0, host=4)
    discarded = fabric.counters(fabric.discover()[0]["leaf1"], 2)["PortXmitConstraintErrors"]
    assert discarded == report["drops"]["egress_pkey_violation"]


def test_opensms_map_of_service_levels_is_the_one_in_force(serve, tmp_path):
    fabric = serve(
        job("incast", "mapped", hosts=0, target=4, size="10KB", sl=1),
        job("incast", "dropped", hosts=1, target=5, size="10KB", sl=2),
    )
    (tmp_path / "qos.conf").write_text(
        "qos_swe_sl2vl 0,5,15,3,4,5,6,7,0,1,2,3,4,5,6,7\nqos_swe_vlarb_low 5:77,1:3\n"
    )
    fabric.opensm("-Q", "-F", "qos.conf")
    report = fabric.json("fabric", "report", status=1)
    assert [report["jobs"][name]["bytes"] for name in ("mapped", "dropped")] == [10_000, 0]
    assert list(report["drops"]) == ["sl_unmapped"]
    assert "in  1, out  3: | 0| 5|15| 3|" in fabric.tool("smpquery", "-D", "sl2vl", "0,1", 3)
    assert "WEIGHT: |0x4D|0x3 |" in fabric.tool("smpquery", "-D", "vlarb", "0,1", 3)


@pytest.mark.parametrize(
    ("speed", "rate", "link"),
    [
        ("SDR", 10, "4X 2.5"),
        ("FDR", 56, "4X 14.0625"),
        ("50G", 50, "2X 25.78125"),
        ("HDR", 200, "4X 53.125"),
        ("XDR", 800, "4X 106.25"),  # these tools are older than XDR
    ],
)
def test_speeds_are_shown(serve, speed, rate, link):
    fabric = serve("", speed=speed)
    fabric.opensm()
    assert f"Rate: {rate}\n" in fabric.tool("ibstat")
    links = re.findall(r"==\( *(\S+) +(\S+) Gbps Active/ +LinkUp\)", fabric.tool("iblinkinfo"))
    assert [" ".join(found) for found in links] == [link] * 2 * (6 + 3 * 2)


def test_a_trap_makes_opensm_route_round_a_link_and_back(serve):
    fabric = serve()
    process, log = fabric.start_opensm()
    whole = flows_by_port(fabric.json("fabric", "report"))
    assert whole["leaf0", 4]

    for sweep, action in enumerate(("down", "up"), start=2):
        fabric.swctl("fabric", "link", action, "leaf0", "spine1")
        eventually(lambda n=sweep: log.read_text().count("SUBNET UP") >= n, "another sweep")
        report = fabric.json("fabric", "rerun")
        assert report["drops"] == {}
        assert flows_by_port(report) == flows_by_tables(fabric)
        assert bool(flows_by_port(report)["leaf0", 4]) == (action == "up")
        assert fabric.tool("iblinkinfo").count("Down/ Polling") == (2 if action == "down" else 0)
    assert "num:128 (Link state change)" in log.read_text()
    assert fabric.tool("ibqueryerrors", status=1).count("port 4: [LinkDownedCounter == 1 ") == 1

    fabric.swctl("down")
    assert process.wait(60) == 0
    assert "ERR" not in log.read_text()


def test_a_port_that_a_tool_disables_carries_nothing(serve):
    fabric = serve(ONE_FLOW)
    fabric.opensm()
    lids, _ = fabric.discover()
    used = fabric.table(lids["leaf0"])[lids["host5"]]
    fabric.tool("ibportstate", "-D", "0,1", used, "disable")
    assert "Down/Disabled" in fabric.tool("iblinkinfo")
    assert fabric.json("fabric", "rerun", status=1)["jobs"]["j"]["bytes"] == 0
    fabric.opensm()
    assert flows_by_port(fabric.json("fabric", "rerun"))["leaf0", 7 - used] == 1


def test_managers_and_their_clients_hear_one_another(serve, tmp_path):
    fabric = serve()
    fabric.start_opensm("-p", 5)
    fabric.swctl("fabric", "report")
    lids, _ = fabric.discover()
    assert "priority 5 state 3 SMINFO_MASTER" in fabric.tool("sminfo", host=3)
    # Eleven records are seven MADs.
    records = [fields_of(text) for text in fabric.tool("saquery", host=3).split("NodeRecord")[1:]]
    assert {record["NodeDescription"]: int(record["lid"]) for record in records} == lids

    fabric.start_opensm("-p", 2, host=2)
    asked = ("sminfo", "-D", "0,1,3,2,1")
    eventually(lambda: "SMINFO_STANDBY" in fabric.tool(*asked, status=None), "a standby")
    # OpenSM can miss a handover that comes during its first sweep, and then takes over by polling.
    (tmp_path / "poll.conf").write_text("sminfo_polling_timeout 300\n")
    _, log = fabric.start_opensm("-F", "poll.conf", "-p", 9, host=5)
    eventually(lambda: "SUBNET UP" in log.read_text(), "a handover")
    assert f"sm lid {lids['host5']} " in fabric.tool("sminfo", host=3)


def test_the_builtin_manager_takes_over_from_one_that_was_killed(serve):
    fabric = serve(SHIFT, section("manager", poll_interval="50ms"), manager="builtin")
    builtin = fabric.tool("sminfo").split(",")[0]
    process, log = fabric.start_opensm("-p", 5, host=1)
    eventually(lambda: "SUBNET UP" in log.read_text(), "a handover")
    process.send_signal(signal.SIGKILL)
    eventually(
        lambda: re.match(f"{builtin},.*SMINFO_MASTER", fabric.tool("sminfo", status=None)),
        "the built-in manager's return",
    )
    assert fabric.status()["tools"] == 0


def test_each_plane_needs_a_manager(serve):
    fabric = serve(planes=2)
    fabric.opensm()
    assert fabric.status()["jobs"] == "waiting"
    assert "Initializing" in fabric.tool("ibstat", plane=1)
    fabric.opensm(plane=1)
    assert port_guid(3, plane=1) in fabric.tool("ibstat", host=3, plane=1)
    assert fabric.json("fabric", "report")["end"] == "finished"
    assert min(fabric.counters(plane=plane)["PortXmitPkts"] for plane in (0, 1)) > FLOW_PACKETS / 4


def test_an_m_key_keeps_out_tools_that_lack_it(serve, tmp_path):
    fabric = serve()
    (tmp_path / "key.conf").write_text("m_key 0x1234\nm_key_protection_level 2\n")
    fabric.opensm("-F", "key.conf")
    assert fabric.tool("smpquery", "-D", "nodedesc", "0,1", status=255).count("leaf0") == 0
    assert "leaf0" in fabric.tool("smpquery", "-y", "0x1234", "-D", "nodedesc", "0,1")


@pytest.fixture
def swctl_for_nobody():
    """From a copy, since the build may be closed to others, and in a folder it cannot write."""
    need_root()
    with tempfile.TemporaryDirectory() as programs:
        os.chmod(programs, 0o755)
        for name in ("swctl", "sluice-sim", "sluice-umad.so"):
            shutil.copy(BUILD / name, programs)
        yield ["env", "--chdir=/", "PATH=/usr/bin", *as_user(NOBODY), f"{programs}/swctl"]


def test_an_ordinary_user_needs_no_folder_to_write_in(swctl_for_nobody, serve):
    fabric = serve(ONE_FLOW, swctl=swctl_for_nobody, owner=NOBODY)
    fabric.opensm()
    assert fabric.counters()["PortXmitData"] == FLOW_WORDS
    assert (fabric.files / "guid2lid").stat().st_uid == NOBODY
    said = swctl("--socket", fabric.socket, "ib", "exec", "ibstat", status=3).stderr
    assert f"only the fabric's owner, user {NOBODY}" in said
    stranger = [*as_user(NOBODY - 1), swctl_for_nobody[-1], "--socket", fabric.socket]
    shut_out = run(*stranger, "status", cwd="/", status=3)
    assert (shut_out.stdout, "Permission denied" in shut_out.stderr) == ("", True)


@pytest.mark.slow
def test_opensm_brings_up_a_fat_tree_of_512_hosts(serve):
    shape = {"pods": 4, "leaves": 8, "spines": 4, "cores": 8, "hosts_per_leaf": 16}
    fabric = serve(job("shift", offset=128, size="10KB"), topology="fat-tree", **shape)
    _, log = fabric.start_opensm("-R", "ftree")
    report = fabric.json("fabric", "report")
    assert (report["end"], report["drops"]) == ("finished", {})
    assert "ftree tables configured" in log.read_text()
    assert "ERR" not in log.read_text()
    assert fabric.tool("saquery", "-t", 30000).count("NodeRecord") == 512 + 4 * (8 + 4) + 8
