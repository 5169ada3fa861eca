"""`swctl fabric check`, and fabrics that are loaded from a site's own files."""

import json
import re
import shutil

import pytest
from fabric_runs import job, section, write_fabric
from support import ROOT, swctl

EXAMPLES = ROOT / "conf/fabric"
SITE = EXAMPLES / "site"
LENIENT = ("--set", "fabric host_speed=HDR")  # so that the example's narrow link is no finding


def check(*words, status=0):
    report = json.loads(swctl("fabric", "check", *words, "--json", status=status).stdout)
    assert bool(report["finding_count"]) == bool(status)
    return report


@pytest.fixture
def site(tmp_path):
    return shutil.copytree(SITE, tmp_path / "a site")


def reroute(site, switch, lid, port):
    """Changes one entry of the dump, or with no port removes it."""
    dump = site / "opensm-lfts.dump"
    before, heading, after = dump.read_text().partition(f"('MF0;{switch}:MQM9700/U1'):\n")
    row = "" if port is None else rf"0x{lid:04x} {port:03}\1"
    dump.write_text(before + heading + re.sub(rf"0x{lid:04x} \d+(.*\n)", row, after, count=1))


def check_tables(site, status):
    tables = ("--tables", site / "opensm-lfts.dump")
    return check(site / "ibnetdiscover.txt", *tables, *LENIENT, status=status)


@pytest.mark.parametrize(("name", "lanes"), [("credit-loop", [*range(8)]), ("deadlock", [3])])
def test_a_ring_has_a_loop_each_way_and_a_run_stops_in_one_of_them(name, lanes):
    report = check(EXAMPLES / f"{name}.ini", status=1)
    assert (report["lanes"], report["unreachable"]) == (lanes, [])
    for loop, turn in zip(report["credit_loops"], (1, -1), strict=True):
        assert [
            (s["node"], s["far_node"], s["source"], s["destination"]) for s in loop["steps"]
        ] == [
            (f"ring{n % 5}", f"ring{(n + turn) % 5}", f"host{n % 5}", f"host{(n + 2 * turn) % 5}")
            for n in range(0, 5 * turn, turn)
        ]
    summary = swctl("fabric", "run", EXAMPLES / f"{name}.ini", status=1).stdout
    stuck = set(re.findall(r"(ring\d) (?:ib|swp)(\d) ", summary))
    assert stuck == {(s["node"], str(s["port"])) for s in report["credit_loops"][0]["steps"]}


def test_the_ring_passes_under_up_down():
    report = check(EXAMPLES / "credit-loop.ini", "--set", "manager routing=up-down")
    assert (report["routing"], report["credit_loops"]) == ("up-down", [])


def test_a_ring_without_pfc_has_no_loop():
    report = check(EXAMPLES / "deadlock.ini", "--set", "port flow_control=off")
    assert report["lanes"] == []


def test_a_loop_that_only_adaptive_choices_close(tmp_path):
    """Between opposite corners of a square there are two ways, and adaptive routing has both."""
    graph = "".join(f"host{n} s{n}\ns{n} s{(n + 1) % 4}\n" for n in range(4))
    path = write_fabric(
        tmp_path, section("manager", routing="min-hop"), graph=graph, mode="infiniband"
    )
    assert [len(loop["steps"]) for loop in check(path, status=1)["credit_loops"]] == [4, 4]


@pytest.mark.parametrize("mode", ["ethernet", "infiniband"])
def test_events_count_from_their_time(tmp_path, mode):
    path = write_fabric(
        tmp_path,
        section("event a", at="1ms", link="leaf0 spine1", action="speed", speed="50%"),
        section("event b", at="1ms", node="host1", action="errors", bit_error_rate="2e-5"),
        section("event c", at="2ms", node="host7", action="down"),
        mode=mode,
    )
    assert check(path)["later_event_count"] == 3
    report = check(path, "--at", "2ms", status=1)
    assert [(r["node"], r["speed_bps"], r["expected_bps"]) for r in report["slow_links"]] == [
        ("host7", 0, 400e9),
        ("leaf0", 200e9, 400e9),
    ]
    assert [(r["node"], r["verdict"]) for r in report["error_rates"]] == [
        ("host1", "bad"),
        ("leaf0", "bad"),
    ]
    assert [(r["node"], r["reason"], r["pair_count"]) for r in report["unreachable"]] == [
        ("host7", "link_down", 2 * 7)
    ]


def test_planes_are_checked_apart(tmp_path):
    down = section("event a", at="0s", link="leaf0 spine0", plane=1, action="down")
    report = check(write_fabric(tmp_path, down, spines=1, planes=2), status=1)
    assert (report["unreachable_pair_count"], report["pair_count"]) == (2 * 4 * 4, 2 * 8 * 7)
    assert {(r["node"], r["reason"]) for r in report["unreachable"]} == {
        ("plane1-leaf0", "no_route"),
        ("plane1-leaf1", "no_route"),
    }


def test_two_thousand_hosts(tmp_path):
    path = write_fabric(tmp_path, mode="infiniband", leaves=64, spines=32, hosts_per_leaf=32)
    assert check(path)["pair_count"] == 2048 * 2047


# LID 101 is gpu01-mlx5_0, on port 1 of leaf1. Each leaf has three hosts.
@pytest.mark.parametrize(
    ("port", "reason"),
    [(None, "no_route"), (9, "no_cable"), (2, "wrong_node"), (0, "wrong_node")],
)
def test_where_and_why_a_way_ends(site, port, reason):
    reroute(site, "leaf1", 101, port)
    (row,) = check_tables(site, 1)["unreachable"]
    assert (row["node"], row["port"], row["reason"], row["pair_count"]) == (
        "leaf1",
        port,
        reason,
        5,
    )
    assert (row["destination"], row["lid"], row["path"]) == ("gpu01-mlx5_0", 101, ["leaf1"])


def test_a_forwarding_loop(site):
    reroute(site, "leaf2", 101, 49)
    reroute(site, "spine2", 101, 5)
    report = check_tables(site, 1)
    (row,) = report["unreachable"]
    assert (row["reason"], row["pair_count"]) == ("forwarding_loop", 3)
    assert row["path"] == ["leaf2", "spine2", "leaf2"]
    assert [len(loop["steps"]) for loop in report["credit_loops"]] == [2]


@pytest.mark.parametrize("port", [33, 34, 49, 50])
def test_the_dump_forwards_the_jobs(site, port):
    reroute(site, "leaf2", 101, port)
    flow = "job a pattern=incast hosts=gpu01-mlx5_1 target=0x0002c90300c01000 size=40960B"
    words = ["--set", f"fabric tables='{site}/opensm-lfts.dump'", "--set", flow]
    report = json.loads(swctl("fabric", "run", site / "ibnetdiscover.txt", *words, "--json").stdout)
    sent = {
        name: count
        for link in report["links"]
        for node, name, count in zip(link["ends"], link["ports"], link["tx_packets"], strict=True)
        if node == "leaf2" and count >= 10
    }
    assert sent == {f"ib{port}": 10, "ib1": 10}  # the data, and the acknowledgements


def test_events_name_a_sites_links_and_tables_do_not_follow_them(site):
    cut = section("event cut", at="0s", link="leaf2 S-0002c90300b10000", action="down")
    keys = {"mode": "infiniband", "topology": "ibnetdiscover", "graph": "ibnetdiscover.txt"}
    path = site / "cut.ini"
    path.write_text(section("fabric", **keys) + cut + job("all-to-all", size="60KB"))
    swctl("fabric", "run", path)
    assert check(path, status=1)["unreachable"] == []
    stale = check(path, "--tables", site / "opensm-lfts.dump", status=1)["unreachable"]
    assert {row["reason"] for row in stale} == {"link_down"}


def test_a_name_that_the_site_lacks(site):
    done = swctl("check", site / "ibnetdiscover.txt")
    assert "infiniband, 6 hosts, 4 switches, 14 links" in done.stdout
    words = ["--set", "job train hosts=gpu01, gpu02-mlx5_7"]
    message = swctl("fabric", "run", site / "site.ini", *words, status=2).stderr
    assert "no node named gpu02-mlx5_7 (did you mean gpu02-mlx5_0?)" in message


def test_what_a_sites_links_are_held_to(site):
    def slow(*words):
        rows = check(site / "ibnetdiscover.txt", *words, status=1)["slow_links"]
        return [(row["node"], row["rate"], row["expected_bps"], row["basis"]) for row in rows]

    assert slow() == [("gpu02-mlx5_1", "2xNDR", 400e9, "like_links")]
    assert slow("--set", "fabric speed=NDR")[1:] == [
        ("gpu02-mlx5_1", "2xNDR", 400e9, "file"),
        ("store01-HCA-1-p2", "4xHDR", 400e9, "file"),
    ]
    topology = site / "ibnetdiscover.txt"
    topology.write_text(topology.read_text().replace("4xHDR", "1xHDR").replace("2xNDR", "4xNDR"))
    assert [row[1:] for row in slow()] == [("1xHDR", 200e9, "width")] * 2


IBDIAGNET = """# This database file was automatically generated
Ty : #   : #IB : GUID               : LID     : Sta : Raw BER : Effective BER : Node Desc
SW : 1/1 : 33  : 0x0002c90300a10000 : 11 (0xb): ACT : {}   : 1.5e-254      : "MF0;leaf1:MQM9700/U1"
SW : 1/2 : 40  : 0x0002c90300a10000 : 11 (0xb): DOWN: N/A  : N/A           : "MF0;leaf1:MQM9700/U1"
CA : 2   : 2   : 0x0002c90300d01000 : 106     : ACT : 1e-12   : 1.5e-254      : "store01 HCA-1"
"""


@pytest.mark.parametrize(
    "form", ["node,port,pre_fec_ber\nleaf1,33.0,{}\n", IBDIAGNET], ids=["csv", "ibdiagnet"]
)
@pytest.mark.parametrize(
    ("rate", "verdicts"),
    [("9.9e-7", []), ("1e-6", ["marginal"]), ("1e-5", ["marginal"]), ("1.1E-05", ["bad"])],
)
def test_the_limits_of_error_rates(site, form, rate, verdicts):
    (site / "rates").write_text(form.format(rate))
    words = [site / "ibnetdiscover.txt", "--error-rates", site / "rates", *LENIENT]
    rows = check(*words, status=int(verdicts == ["bad"]))["error_rates"]
    assert [(r["node"], r["port"], r["verdict"]) for r in rows] == [
        ("leaf1", 33, v) for v in verdicts
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("leaf1,33,1e-9\nleaf1,33,2e-9", r"rates:3: .* 2e-09, but at .*rates:2 of 1e-09"),
        ("leaf7,1,1e-9", "rates:2: the fabric has no node named leaf7"),
        ("leaf1,1,high", "rates:2: high is no error rate"),
        ("leaf1,33,1,5e-4", "rates:2: .* more fields"),
    ],
)
def test_a_faulty_table_of_rates(site, rows, message):
    (site / "rates").write_text(f"node,port,ber\n{rows}")
    words = [site / "ibnetdiscover.txt", "--error-rates", site / "rates"]
    assert re.search(message, swctl("fabric", "check", *words, status=2).stderr)


def run_site(*settings, status=0):
    words = [word for setting in settings for word in ("--set", setting)]
    return swctl("fabric", "run", SITE / "ibnetdiscover.txt", *words, "--json", status=status)


@pytest.mark.parametrize(
    ("members", "hosts"),
    [
        ("1-2", {1, 2}),
        ("gpu02", {2, 3}),
        ("gpu01-mlx5_1,store01-HCA-1-p2", {1, 5}),
        ("gpu01-02,H-0002c90300d01001", {0, 1, 2, 3, 4}),
    ],
)
def test_a_partition_names_a_sites_hosts_as_a_job_does(members, hosts):
    blue, crowd = f"partition blue pkey=0x12 full={members}", "job j pattern=all-to-all size=1KB"
    report = json.loads(run_site(blue, f"{crowd} partition=blue hosts={members}").stdout)
    assert {flow["src"] for flow in report["jobs"]["j"]["flows"]} == hosts
    for other in set(range(6)) - hosts:
        refused = run_site(blue, f"{crowd} partition=blue hosts={members},{other}", status=2)
        assert f"host {other} is no member" in refused.stderr


def test_roots_name_a_sites_switches():
    crowd = "job j pattern=all-to-all size=1KB"
    for roots, idle in [("spine1", "spine2"), ("spine2", "spine1"), ("spine1-2", None)]:
        report = json.loads(run_site(crowd, f"manager roots={roots}").stdout)
        used = {end for link in report["links"] if any(link["tx_packets"]) for end in link["ends"]}
        assert {"spine1", "spine2"} - used == {idle} - {None}
    for setting, message in [
        ("manager roots=spine1-3", "spine1-3 are not all among the fabric's switches"),
        ("manager roots=gpu01-mlx5_0", "gpu01-mlx5_0 is not a switch"),
        ("manager roots=spin1", "did you mean spine1?"),
        ("partition default full=5-6", "no host 6; its hosts are 0 to 5"),
        ("partition default limited=leaf1", "limited = leaf1: leaf1 is not a host"),
    ]:
        assert message in run_site(crowd, setting, status=2).stderr


def test_a_site_whose_ports_have_gaps_reduces_in_the_network():
    words = "job j pattern=all-reduce algorithm=in-network size=100KB"
    reduction = json.loads(run_site(words).stdout)["jobs"]["j"]["reduction"]
    assert (reduction["checked_bytes"], reduction["wrong_segments"]) == (6 * 100_000, 0)


def test_nodes_with_one_description_are_told_apart_in_a_refusal(tmp_path):
    (tmp_path / "t").write_text(
        'Switch 4 "S-00000000000000a0" # "sw"\n'
        '[1] "H-00000000000000b0"[1] # "ConnectX7" lid 2 4xNDR\n'
        '[2] "H-00000000000000c0"[1] # "ConnectX7" lid 2 4xNDR\n'
        'Ca 1 "H-00000000000000b0" # "ConnectX7"\n[1] "S-00000000000000a0"[1]\n'
        'Ca 1 "H-00000000000000c0" # "ConnectX7"\n[1] "S-00000000000000a0"[2]\n'
    )
    refusal = swctl("fabric", "check", tmp_path / "t", status=2).stderr
    assert re.search(r"t:3: .*'H-0+c0' has LID 2, but at .*t:2 so has .*'H-0+b0'", refusal)


def test_the_pages_show_what_is_printed_and_name_every_field():
    page = (ROOT / "docs/fabric-check.md").read_text()
    shown = re.findall(
        r"^\$ swctl (.*)\n((?:[^`$].*\n)+)",
        page + (ROOT / "docs/fabric-sites.md").read_text(),
        re.M,
    )
    assert len(shown) == 3
    for command, output in shown:
        printed = swctl(*command.split(), cwd=ROOT, status=None).stdout
        assert all(part in printed for part in output.split("...\n"))
    reports = [check(SITE / "site.ini", status=1), check(EXAMPLES / "credit-loop.ini", status=1)]
    reports.append(check(EXAMPLES / "planes.ini", status=1))
    fields = set(re.findall(r'"(\w+)":', json.dumps(reports)))
    assert {field for field in fields if f"`{field}`" not in page} == set()


def test_swctl_check_opens_every_variant_and_result_and_runs_nothing(tmp_path):
    assert swctl("check", EXAMPLES / "credit-loop.ini").stdout.startswith(
        f"{EXAMPLES}/credit-loop.ini is valid."
    )
    sound = job("shift", size="1MB") + section("variant a", set="fabric leaves=3")
    found = json.loads(swctl("check", write_fabric(tmp_path, sound), "--json").stdout)["fabrics"]
    assert [(row["variant"], row["host_count"], row["jobs"]) for row in found] == [("a", 12, ["j"])]
    for fault, word in [
        (section("variant b", set="job j hosts=0-8"), "no host 8"),
        (section("result r", value="a.jobs.j.nonsense"), "nonsense"),
    ]:
        assert word in swctl("check", write_fabric(tmp_path, sound, fault), status=2).stderr
