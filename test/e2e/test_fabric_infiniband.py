"""InfiniBand fabrics, against what their links and credits can carry."""

import json
import re

import pytest
from fabric_runs import MB, PAYLOAD_BYTES, job, run_example, run_fabric, section, write_fabric
from packets import ERF_HEADER_BYTES, crc16, invariant_crc
from pytest import approx
from replaying import read_pcap
from support import ROOT, swctl, tshark

# A packet that may overtake others carries its own address.
IN_ORDER_BYTES, SPRAYED_BYTES = PAYLOAD_BYTES + 26, PAYLOAD_BYTES + 26 + 16
GOODPUT_GBPS = 400 * PAYLOAD_BYTES / SPRAYED_BYTES
CABLE_NS, SWITCH_NS, NIC_NS = 25, 130, 600
PAIR = job("incast", hosts=4, size="4MB")
CROWD = job("incast", "crowd", hosts="4-6", size="1GB", repeat="background")


def run(folder, *sections, **keys):
    return run_fabric(folder, *sections, **{"mode": "infiniband", "speed": "NDR"} | keys)


def refusal(folder, *sections, **keys):
    path = write_fabric(folder, *sections, mode="infiniband", **keys)
    return swctl("fabric", "run", path, status=2).stderr


def rates(report, name="j"):
    flows = report["jobs"][name]["flows"]
    return [flow["bytes"] * 8 / 1000 / (flow["end_us"] - flow["start_us"]) for flow in flows]


def link_of(report, *ends):
    (link,) = (link for link in report["links"] if tuple(link["ends"]) == ends)
    return link


def total(report, field):
    return sum(host[field] for host in report["hosts"])


def test_one_packet_takes_its_cables_switches_and_length(tmp_path):
    result = run(tmp_path, job("incast", hosts=4, size="4096B"))["jobs"]["j"]
    wire_ns = (SPRAYED_BYTES + 4) * 8 / 400
    expected_ns = NIC_NS + 4 * CABLE_NS + 3 * SWITCH_NS + wire_ns
    assert result["completion_us"] == approx(expected_ns / 1000, abs=1e-6)


@pytest.mark.parametrize(
    ("balance", "speed", "gbps", "packet_bytes"),
    [
        ("hash", "NDR", 400, IN_ORDER_BYTES),
        ("adaptive", "NDR", 400, SPRAYED_BYTES),
        ("adaptive", "hdr", 200, SPRAYED_BYTES),
        ("hash", "EDR", 100, IN_ORDER_BYTES),
    ],
)
def test_one_flow_fills_its_link(tmp_path, balance, speed, gbps, packet_bytes):
    report = run(tmp_path, PAIR, balance=balance, speed=speed, congestion="fecn-becn")
    wire_us = 4 * MB * packet_bytes / PAYLOAD_BYTES * 8 / gbps / 1000
    way_us = (NIC_NS + 4 * CABLE_NS + 3 * SWITCH_NS) / 1000
    assert report["jobs"]["j"]["completion_us"] == approx(wire_us + way_us, rel=5e-4)
    assert total(report, "becn_sent") == total(report, "credit_wait_ns") == 0
    used = sum(link_of(report, "leaf1", f"spine{n}")["tx_packets"][0] > 100 for n in range(4))
    assert used == (4 if balance == "adaptive" else 1)


@pytest.mark.parametrize(("buffer", "packets"), [("32KiB", 7), ("64KiB", 15), ("1MiB", 31)])
def test_a_long_cable_carries_one_buffer_in_a_round_trip(tmp_path, buffer, packets):
    sections = job("incast", hosts=4, size="16MB"), section("port", vl_buffer=buffer)
    report = run(tmp_path, *sections, balance="hash", leaf_cable="500m")
    loop_ns = 2 * 2500 + SWITCH_NS + IN_ORDER_BYTES * 8 / 400
    gbps = packets * PAYLOAD_BYTES * 8 / loop_ns
    assert rates(report) == [approx(gbps, rel=0.025)]
    idle_share = 1 - gbps / GOODPUT_GBPS
    waits = [link_of(report, "leaf1", f"spine{n}")["credit_wait_ns"][0] for n in range(4)]
    assert sum(waits) == approx(idle_share * report["end_us"] * 1000, rel=0.05)
    assert 0.8 * sum(waits) < report["hosts"][4]["credit_wait_ns"] < sum(waits)


@pytest.mark.parametrize("congestion", ["none", "fecn-becn", "rtt-ecn"])
@pytest.mark.parametrize("senders", [2, 8])
def test_an_incast_is_lossless_busy_and_fair(tmp_path, congestion, senders):
    crowd = job("incast", hosts=f"8-{7 + senders}", size="8MB")
    report = run(tmp_path, crowd, congestion=congestion, spines=8, hosts_per_leaf=8)
    shares = rates(report)
    busy = senders * 8 * MB * 8 / 1000 / GOODPUT_GBPS / report["jobs"]["j"]["completion_us"]
    assert report["drops"] == {}
    assert 0.9 < busy <= 1
    assert sum(shares) ** 2 / senders / sum(share**2 for share in shares) > 0.95
    marked = sum(switch["fecn_marked"] for switch in report["switches"].values())
    assert marked >= total(report, "fecn_received") >= total(report, "becn_sent")
    assert total(report, "becn_sent") >= total(report, "becn_received")
    assert (total(report, "becn_received") > 0) == (congestion != "none")


@pytest.mark.parametrize(
    ("keys", "level", "least", "most"),
    [({}, 0, 0.2, 0.45), ({}, 1, 0.95, 1), ({"congestion": "fecn-becn"}, 0, 0.9, 1)],
    ids=["sharing a lane", "on its own lane", "with congestion control"],
)
def test_a_bystander_of_an_incast(tmp_path, keys, level, least, most):
    victim = job("incast", hosts=7, target=1, size="8MB", start="300us", sl=level)
    report = run(tmp_path, CROWD, victim, **keys)
    assert least < rates(report)[0] / GOODPUT_GBPS <= most


def test_short_flows_on_a_halved_uplink_are_not_slowed_much_further(tmp_path):
    down = section("event down", link="leaf0 spine1", action="down")
    shape = {"leaves": 4, "spines": 2, "hosts_per_leaf": 2}
    pairs = job("shift", offset=2, size="1MB")
    report = run(tmp_path, pairs, down, congestion="fecn-becn", **shape)
    least_us = 2 * MB * 8 / 1000 / GOODPUT_GBPS
    assert total(report, "becn_received") > 0
    assert least_us < report["jobs"]["j"]["completion_us"] < 1.15 * least_us


def test_lanes_share_a_link_as_its_arbitration_table_says(tmp_path):
    heavy = job("incast", hosts=1, size="6MB", sl=9)
    light = job("incast", "k", hosts=2, size="1GB", repeat="background")
    report = run(tmp_path, heavy, light, section("port", vlarb_low="0:65, 1:195"))
    assert rates(report) == [approx(0.75 * GOODPUT_GBPS, rel=0.02)]


@pytest.mark.parametrize("operation", ["write", "send", "read"])
@pytest.mark.parametrize("balance", ["hash", "adaptive"])
def test_only_sprayed_packets_overtake(tmp_path, operation, balance):
    exchange = job("all-to-all", size="2MB", operation=operation)
    slow = section("event slow", link="spine0 leaf0", action="speed", speed="EDR")
    result = run(tmp_path, exchange, slow, balance=balance, spines=2)["jobs"]["j"]
    assert result["bytes"] == 8 * 7 * 2 * MB // 8
    assert result["resent_packets"] == result["discarded_packets"] == 0
    assert (result["reordered_packets"] > 0) == (balance == "adaptive" and operation != "send")


def test_planes_add_up_and_each_has_its_own_lids(tmp_path):
    report = run(tmp_path, PAIR, planes=2, speed="HDR")
    assert rates(report) == [approx(GOODPUT_GBPS, rel=0.03)]
    lids = [host["lids"][1] for host in report["hosts"]]
    lids += [switch["lid"] for name, switch in report["switches"].items() if "plane1" in name]
    assert len(set(lids) - {0}) == 8 + 6


def is_update(body):
    return not any(body[6:])


def test_a_capture_decodes_and_has_right_crcs(tmp_path):
    crowd = job("incast", hosts="1-2, 4-5", size="200001B", sl=11, partition="blue")
    blue = section("partition blue", pkey="0x12", full=0, limited="1-7")
    flags = "--out", tmp_path / "out", "--capture", "leaf0 host0"
    report = run(tmp_path, crowd, blue, flags=flags, congestion="fecn-becn")
    capture = tmp_path / "out/leaf0-host0.pcap"
    bodies = [record.frame[ERF_HEADER_BYTES:] for record in read_pcap(capture)]
    updates, packets = (
        [b[:6] for b in bodies if is_update(b)],
        [b for b in bodies if not is_update(b)],
    )
    assert all(body[-2:] == crc16(body[:-2]) for body in updates + packets[::7])
    assert all(body[-6:-2] == invariant_crc(body[:-6]) for body in packets)
    assert len(updates) == sum(link_of(report, "host0", "leaf0")["credit_updates"])
    assert sum(body[12] >> 7 for body in packets) == report["hosts"][0]["fecn_received"] > 0

    fields = "lrh.vl", "lrh.sl", "lrh.slid", "bth.p_key", "bth.opcode"
    rows = tshark(capture, *(f"infiniband.{name}" for name in fields), where="not _ws.malformed")
    seen = [[int(text, 0) for text in row] for row in rows if row[0]]
    own_lid = report["hosts"][0]["lids"][0]
    assert (len(rows), len(seen)) == (len(bodies), len(packets))
    assert {(vl, sl) for vl, sl, *_ in seen} == {(3, 11)}
    assert {(slid == own_lid, pkey) for _, _, slid, pkey, _ in seen} == {(1, 0x8012), (0, 0x12)}
    opcodes = [row[4] for row in seen]
    assert opcodes.count(0x0A) + opcodes.count(0x0B) == 4 * 49
    assert set(opcodes) == {0x0A, 0x0B, 0x11, 0x80}


def test_limited_members_cannot_reach_each_other(tmp_path):
    blue = section("partition blue", pkey="0x12", full=1, limited="0, 4")
    one = job("incast", hosts=4, size="1KB", partition="0x8012")
    report = run(tmp_path, one, blue, balance="hash", status=1)
    assert (report["end"], report["drops"]) == ("failed", {"egress_pkey_violation": 1 + 7})


@pytest.mark.parametrize("balance", ["hash", "adaptive"])
@pytest.mark.parametrize("link", ["leaf0 spine0", "host0 leaf0", "host4 leaf1"])
def test_a_link_that_returns_carries_nothing_until_the_sweep(tmp_path, balance, link):
    down = section("event down", at="20us", link=link, action="down")
    up = section("event up", at="30us", link=link, action="up")
    keys = {"spines": 1, "convergence": "100us", "interval": "10us", "balance": balance}
    report = run(tmp_path, PAIR, down, up, section("host", ack_timeout="200us"), **keys)
    result = report["jobs"]["j"]
    assert result["bytes"] == 4 * MB
    assert result["series_gbps"][1] > 390
    assert not any(result["series_gbps"][3:13])
    assert max(result["series_gbps"][13:]) > 390


def test_a_link_that_is_down_at_first_joins_later(tmp_path):
    down = section("event down", node="host0", action="down")
    up = section("event up", at="10us", node="host0", action="up")
    late = job("incast", hosts=4, size="4MB", start="31us")
    report = run(tmp_path, late, down, up, convergence="20us")
    assert report["drops"] == {}
    assert rates(report) == [approx(GOODPUT_GBPS, rel=0.02)]


def test_a_link_can_be_slowed_by_name(tmp_path):
    slow = section("event slow", at="1us", link="host4 leaf1", action="speed", speed="EDR")
    report = run(tmp_path, PAIR, slow, convergence="10us")
    assert report["drops"] == {}
    assert rates(report) == [approx(GOODPUT_GBPS / 4, rel=0.01)]


@pytest.mark.parametrize("link", ["leaf0 spine0", "host0 leaf0", "host4 leaf1"])
def test_bit_errors_lose_packets_but_no_credit(tmp_path, link):
    noise = section("event noise", link=link, action="errors", bit_error_rate="1e-5")
    report = run(tmp_path, job("incast", hosts=4, size="8MB"), noise, spines=1)
    result = report["jobs"]["j"]
    chance = 1 - (1 - 1e-5) ** (8 * SPRAYED_BYTES)
    assert result["bytes"] == 8 * MB
    assert report["drops"]["vcrc_error"] == approx(chance * result["sent_packets"], rel=0.15)
    assert set(report["drops"]) <= {"vcrc_error", "lpcrc_error"}
    assert sum(link_of(report, *link.split())["symbol_errors"]) == approx(
        1e-5 * 8 * SPRAYED_BYTES * result["sent_packets"], rel=0.15
    )


def test_the_infiniband_example(tmp_path):
    _, controlled = run_example(tmp_path, "infiniband.ini")
    assert rates(controlled, "bystander")[0] > 0.95 * GOODPUT_GBPS
    _, uncontrolled = run_example(tmp_path, "infiniband.ini", varied=True)
    assert rates(uncontrolled, "bystander")[0] < 0.5 * GOODPUT_GBPS
    assert controlled["drops"] == uncontrolled["drops"] == {}


def test_the_credit_loop_example(tmp_path):
    done, report = run_example(tmp_path, "credit-loop.ini", status=1)
    cycle = report["deadlock"]["cycle"]
    assert (report["end"], report["drops"]) == ("deadlock", {})
    assert [(step["switch"], step["paused_by"]) for step in cycle] == [
        (f"ring{n}", f"ring{(n + 1) % 5}") for n in range(5)
    ]
    assert re.search(r"ring4 ib\d VL 0 holds .*, with no credit from ring0", done.stdout)
    assert "after 1.07 s, but hosts give up after 537 ms" in done.stdout
    assert "5 queues were in a credit loop" in done.stderr
    _, report = run_example(tmp_path, "credit-loop.ini", varied=True)
    assert (report["drops"], report["deadlock"]) == ({}, None)


def ring(*settings, status):
    flags = [word for setting in settings for word in ("--set", setting)]
    words = "fabric", "run", ROOT / "conf/fabric/credit-loop.ini", "--json", *flags
    return json.loads(swctl(*words, status=status).stdout)


def test_a_credit_loop_is_seen_however_soon_the_run_ends():
    assert ring("fabric time_limit=80us", status=1)["end"] == "deadlock"


def test_a_short_lifetime_breaks_a_credit_loop_at_a_loss():
    settings = "port hoq_lifetime=200us", "host transport=selective", "job round size=2MB"
    report = ring(*settings, status=0)
    assert len(report["deadlock"]["cycle"]) == 5
    assert report["drops"]["hoq_lifetime"] >= 1


def test_a_crowded_tree_is_no_credit_loop(tmp_path):
    crowd = job("incast", hosts="1-7", size="100KB")
    report = run(tmp_path, crowd, host_speed="1G", leaf_speed="NDR")
    assert (report["end"], report["deadlock"]) == ("finished", None)


@pytest.mark.parametrize(
    ("sections", "keys", "message"),
    [
        ("", {"congestion": "hpcc"}, "hpcc needs the hop records"),
        ("", {"balance": "flowlet"}, "expected hash or adaptive"),
        ("", {"speed": "MDR"}, "speed = MDR"),
        ("[queue 3]\nalpha = 1\n", {}, "is for Ethernet, and this fabric has mode = infiniband"),
        ("[port]\nmtu = 2048\n", {}, "too small for the hosts' payloads"),
        ("[port]\npkeys = 1\n", {}, "subnet manager"),
        ("[vl 0]\nreceiver_rate = 1G\n", {}, "take packets as they come"),
        ("[fecn-becn]\nccti_min = 9\nccti_limit = 8\n", {}, "past the end of the table"),
        ("[job j]\npartition = red\n", {}, "no [partition red]"),
        ("[job j]\npartition = 0x8000\n", {}, "no P_Key"),
        ("[job j]\npartition = 7\n", {}, "host 4 is no member of partition 0x0007"),
        ("[job j]\nsl = 2\n[port]\nsl2vl = 2:15\n", {}, "could never send on sl = 2"),
    ],
)
def test_what_cannot_work_is_refused(tmp_path, sections, keys, message):
    assert message in refusal(tmp_path, PAIR, sections, **keys)


def published(name):
    """The means of an experiment's results, for one seed."""
    path = ROOT / "conf/published" / name
    done = swctl("fabric", "sweep", path, "--seeds", "1", "--json")
    assert done.stderr == ""
    return {result["name"]: result["mean"] for result in json.loads(done.stdout)["results"]}


def test_one_flow_is_within_five_percent_of_its_link():
    assert published("9-infiniband-one-flow.ini") == {
        "adaptive": approx(100 * PAYLOAD_BYTES / SPRAYED_BYTES, abs=0.2),
        "static": approx(100 * PAYLOAD_BYTES / IN_ORDER_BYTES, abs=0.2),
    }


def test_overload_loses_nothing():
    assert published("10-infiniband-lossless.ini") == {"all_to_all": 0, "incast": 0}


def test_ndr_uplinks_carry_twice_as_many_hdr_hosts():
    results = published("11-hdr-leaves.ini")
    assert 95 < results["ndr_uplinks"] < 100 and 95 < results["split_uplinks"] < 100
    assert 0.85 * 50 < results["hdr_uplinks"] < 50


def test_infiniband_and_spectrum_x_beat_plain_roce():
    results = published("12-three-fabrics.ini")
    assert min(results["pairs_infiniband"], results["pairs_spectrum_x"]) > 85
    assert results["pairs_roce"] < 50
    least_us = 8 * MB * 31 / 32 * 8 / 1000 / GOODPUT_GBPS
    assert least_us < results["exchange_infiniband"] < 1.05 * least_us
    assert results["exchange_infiniband"] < results["exchange_roce"]
    assert results["message_infiniband"] == approx(
        (NIC_NS + 4 * CABLE_NS + 3 * SWITCH_NS + (64 + 46) * 8 / 400) / 1000, abs=0.002
    )
    assert results["message_ethernet"] > 2 * results["message_infiniband"]


def test_a_ring_needs_up_down_routing():
    assert published("13-credit-loop.ini") == {"min_hop": 5, "up_down": 100}


@pytest.mark.parametrize(
    ("mode", "more", "message"),
    [
        ("infiniband", "[job j]\ndscp = 8\n", "dscp has no effect in InfiniBand"),
        ("ethernet", "[job j]\nsl = 1\n", "sl has no effect in Ethernet"),
        ("infiniband", "[host]\ncnp_gap = 3us\n", "no faster than ccti_timer lowers it"),
    ],
)
def test_what_does_nothing_draws_a_warning(tmp_path, mode, more, message):
    path = write_fabric(tmp_path, PAIR, more, mode=mode, congestion="fecn-becn")
    assert message in swctl("fabric", "run", path).stderr


def test_the_manual_has_every_field(tmp_path):
    report = run(tmp_path, PAIR)
    rows = report["hosts"][0], report["links"][0], report["switches"]["leaf0"]
    pages = "".join((ROOT / f"docs/fabric{name}.md").read_text() for name in ("", "-infiniband"))
    assert {key for row in rows for key in row} - set(re.findall(r"\w+", pages)) == set()
