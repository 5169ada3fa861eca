"""What `swctl trace` says is what the switch does."""

import json
import random
import shlex
from dataclasses import replace
from itertools import groupby
from pathlib import Path

import pytest
from frames import udp
from replaying import CABLE_NS, prepare, psn_of, replay, router, stream
from support import swctl, swctl_json
from test_wjh import DOOMED, PASSING, Router
from test_workers import cpus, two_workers  # noqa: F401 (cpus is a fixture)
from testbed import eventually

ROOT = Path(__file__).parents[2]
SMALL = "[queue 0]\nlimit = 40KB\necn_min = 5KB\necn_max = 30KB\necn_probability = 100%\n"


def described(config, port, packet, *more):
    return swctl_json("trace", port, packet, "--config", ROOT / config, *more)


def text_of(trace):
    return "\n".join(f"{step['stage']}: {step['text']}" for step in trace["steps"])


def fates(trace):
    return [(each["fate"], each.get("reason") or each["port"]) for each in trace["outcomes"]]


def test_a_real_packet_meets_the_fate_that_the_replay_gives_it(tmp_path):
    config = router("8G", "8G", "8G", more=SMALL)
    inputs = {f"swp{n}": stream(n, 3, 120, payload=942, dscp=0, ecn=2) for n in (1, 2)}
    sent = {
        psn_of(record): record
        for record in replay(tmp_path, config, inputs).sent("swp3")
        if record.frame[28] == 1
    }
    words = prepare(tmp_path, config, inputs)[1:-2]
    seen = set()
    for psn in [0, *random.Random(1).sample(range(120), 24)]:
        trace = swctl_json("trace", "swp1", "--packet", psn + 1, "--replay", *words)
        [outcome] = trace["outcomes"]
        seen.add((outcome["fate"], outcome.get("marked")))
        if psn not in sent:
            assert (outcome["reason"], outcome["port"]) == ("tail_drop", "swp3")
            assert "Refused by the queue quota (swp3, number 0)" in text_of(trace)
            continue
        # A frame of 1000 bytes holds the wire for 1024 ns.
        assert outcome["after_ns"] == sent[psn].time_ns - CABLE_NS - 1024 * psn
        assert (outcome["port"], outcome["marked"]) == ("swp3", sent[psn].frame[15] & 3 == 3)
    assert seen == {("sent", False), ("sent", True), ("dropped", None)}


def test_a_filter_chooses_the_packet_and_no_packet_is_a_failure(tmp_path):
    inputs = {"swp1": stream(1, 2, 3) + stream(1, "10.77.0.1", 1, start_ns=10**6)}
    words = prepare(tmp_path, router("8G", "8G"), inputs)[1:-2]
    trace = swctl_json("trace", "swp1", "--filter", "dst net 10.77.0.0/16", "--replay", *words)
    assert fates(trace) == [("dropped", "ipv4_lpm_miss")]
    assert "no such" in swctl("trace", "swp1", "--packet", 5, "--replay", *words, status=1).stderr


@pytest.mark.parametrize(
    ("config", "port", "packet", "expected", "step"),
    [
        ("router", "swp1", "roce", [("sent", "swp2")], "edit: TTL becomes 63"),
        ("router", "swp1", "udp dst=10.0.1.1", [("consumed", None)], "is the router's own"),
        ("router", "swp1", "pfc", [("consumed", None)], "MAC control"),
        ("router", "swp1", "udp dst=10.0.2.77", [("dropped", "unresolved_neigh")], "waits for"),
        ("router", "swp1", "hex 0102", [("dropped", "runt_frame")], "2 bytes come in"),
        ("acl", "swp1", "tcp dport=22", [("sent", "swp2")], "acl: Rule 40 of tenant permits"),
        ("p4/labels", "swp1", "udp", [("sent", "swp2")], "p4: The program sends it to port 1"),
        ("infiniband/incast", "ib1", "infiniband", [("dropped", "dlid_unmapped")], "17 blocks"),
        (
            "bridge",
            "swp1",
            "ethernet dmac=ff:ff:ff:ff:ff:ff",
            [("sent", "swp2"), ("sent", "swp4")],
            "edit: It is tagged with VLAN 10",
        ),
    ],
)
def test_a_described_packet(config, port, packet, expected, step):
    trace = described(f"conf/{config}.ini", port, packet)
    assert fates(trace) == expected
    assert step in text_of(trace)


ONLY_BY_ROUTER = ["port swp1 ingress_acl=none router_ingress_acl=tenant"]
BOTH_WAYS = ["acl tenant 30 set_priority=none action=permit", "port swp2 egress_acl=tenant"]
NOISY = ["port swp1 bit_error_rate=1e-2"]
WALLED = ["port ib1 state=init"]


@pytest.mark.parametrize(
    ("config", "packet", "settings", "expected"),
    [
        ("acl", "udp src=10.9.9.9", [], "classify, acl, drop"),
        ("acl", "udp src=10.9.9.9", ONLY_BY_ROUTER, "classify, acl, drop"),
        ("acl", "udp", ONLY_BY_ROUTER, "classify, acl, route, next hop, admit, queue, edit, send"),
        ("acl", "udp", BOTH_WAYS, "classify, acl, route, next hop, acl, admit, queue, edit, send"),
        ("acl", "udp", NOISY, "drop"),
        ("infiniband/incast", "infiniband dlid=5", WALLED, "credit, drop"),
    ],
)
def test_steps_are_in_the_order_of_the_checks_and_end_at_the_drop(
    config, packet, settings, expected
):
    port = "ib1" if "infiniband" in config else "swp1"
    trace = described(f"conf/{config}.ini", port, packet, *(f"--set={each}" for each in settings))
    stages = [stage for stage, _ in groupby(step["stage"] for step in trace["steps"])]
    assert stages == ["receive", "parse", *expected.split(", ")]


def test_a_priority_from_a_list_holds_for_the_later_steps():
    text = text_of(described("conf/acl.ini", "swp1", "roce dscp=0"))
    assert text.count("gives it priority 3: group 3, queue 3, lossless") == text.count("acl: ") == 1
    assert "queue 3 of swp2 holds 0 bytes" in text


def test_a_traced_replay_refuses_what_it_would_not_check_or_write(tmp_path):
    words = prepare(tmp_path, router("8G", "8G"), {"swp1": stream(1, 2, 1)})[1:-2]
    before = set(tmp_path.iterdir())
    for flag in ("--expect=packets.sent == 9", "--junit=j.xml", "--report=r.html", "--golden=."):
        done = swctl("trace", "swp1", "--replay", *words, flag, cwd=tmp_path, status=2)
        assert "writes and checks nothing" in done.stderr
    assert set(tmp_path.iterdir()) == before


def test_every_copy_of_an_infiniband_multicast_is_followed(tmp_path):
    config = tmp_path / "ib.ini"
    config.write_text("[switch]\nmode=infiniband\n[port ib1-3]\n[lid 0xc001]\nvia=ib1-3\n")
    trace = described(config, "ib1", "infiniband dlid=0xc001", "--set", "port ib3 sl2vl=0:5")
    assert {each["port"]: each["queue"] for each in trace["outcomes"]} == {"ib2": 0, "ib3": 5}
    assert {each["after_ns"] for each in trace["outcomes"]} == {130}


def test_the_manuals_example_is_real():
    example = (ROOT / "docs/trace.md").read_text().split("```console\n$ swctl ")[1]
    command, output = example.split("```")[0].split("\n", 1)
    assert swctl(*shlex.split(command), cwd=ROOT).stdout == output


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("swq1 udp --config conf/router.ini", "no port 'swq1' (did you mean swp1?)"),
        ("swp1 infiniband --config conf/router.ini", "in the Ethernet mode"),
        ("swp1 --config conf/router.ini", "needs a described packet"),
        ("swp1 --timeout 1s --replay conf/router.ini", "does not go with --replay"),
        ("swp1 udp --packet 3", "takes no --filter"),
    ],
)
def test_a_mistake_is_refused(words, message):
    assert message in swctl("trace", *words.split(), cwd=ROOT, status=2).stderr


def test_a_described_packet_sees_the_running_switch_and_leaves_no_mark_on_it(bed):
    switch = Router(bed).switch
    packet = f"udp src={PASSING.source} dst={PASSING.target}"
    before = switch.books()
    assert fates(switch.json("trace", "swp1", packet)) == [("queued", "swp2")]
    switch.swctl("inject", "link-down", "swp2")
    assert fates(switch.json("trace", "swp1", packet)) == [("dropped", "l3_egress_link_down")]
    assert switch.books() == before


@pytest.mark.parametrize(
    ("path", "expected"), [(PASSING, ("sent", "swp2")), (DOOMED, ("dropped", "blackhole_route"))]
)
def test_a_real_packet_is_followed_on_the_running_switch(bed, path, expected):
    live = Router(bed)
    tracing = live.spawn("trace", "swp1", "--filter", "udp port 4242", "--json")

    def has_ended():
        live.send(udp(PASSING, 7, b""), udp(path, 4242, b""))
        return tracing.poll() is not None

    eventually(has_ended, "the packet has been traced")
    trace = json.loads(tracing.stdout.read())
    assert fates(trace) == [expected]
    assert "> 4242" in text_of(trace)
    assert "no such" in live.switch.swctl("trace", "swp2", "--timeout", "50ms", status=1).stderr


@pytest.mark.two_workers
def test_a_trace_says_so_if_another_worker_may_take_a_waiting_packet(bed, cpus):  # noqa: F811
    live = Router(bed, two_workers(cpus))
    tracing = live.spawn("trace", "swp1", "--json")
    hosts = iter(range(3, 255))

    def has_ended():
        live.send(udp(replace(PASSING, target=f"10.0.2.{next(hosts)}"), 7, b""))
        return tracing.poll() is not None

    eventually(has_ended, "the packet has been traced")
    trace = json.loads(tracing.stdout.read())
    assert fates(trace) == [("queued", None)]
    assert trace["steps"][-1]["text"].endswith("so the trace ends here")
