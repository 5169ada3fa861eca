"""`swctl wjh`, on a running switch and on a replay's output."""

import json
import select
import signal
import subprocess
from dataclasses import replace

import ib_testbed
import pytest
from frames import Flow, roce, udp
from packets import Route, packet
from support import ROOT, swctl, swctl_json, tshark
from test_workers import cpus, two_workers  # noqa: F401 (cpus is a fixture)
from testbed import PATIENCE_S, eventually, write_pcap

ROUTER = """
[switch]
mac = 02:00:00:00:00:01
cell = 256
[port swp1]
device = packet:p1
address = 10.0.1.1/24
[port swp2]
device = packet:p2
address = 10.0.2.1/24
[neighbor 10.0.2.2]
mac = 02:00:00:00:09:02
[route 10.9.0.0/16]
via = blackhole
"""
PASSING = Flow("02:00:00:00:09:01", "02:00:00:00:00:01", "10.0.1.2", "10.0.2.2")
DOOMED = replace(PASSING, target="10.9.0.1")


class Router:
    def __init__(self, bed, more=""):
        self.bed = bed
        self.first, self.second = (bed.host(number, quiet=True).wire() for number in (1, 2))
        self.switch = bed.start(ROUTER + more)
        for port in ("swp1", "swp2"):
            self.switch.wait_for_link(port)
        self.switch.swctl("clear", "events")

    def send(self, *frames):
        """Returns once the switch has them all."""
        goal = self.switch.port("swp1")["rx_packets"] + len(frames)
        for each in frames:
            self.first.send(each)
        eventually(lambda: self.switch.port("swp1")["rx_packets"] == goal, "they have come")

    def events(self, *words):
        return self.switch.json("wjh", *words)["events"]

    def spawn(self, *words):
        return spawn(self.bed, self.switch, *words)


def spawn(bed, switch, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "bufsize": 0}
    return bed.switches.spawn(bed.swctl, "--socket", switch.socket, *words, **pipes)


def line_of(stream):
    assert select.select([stream], [], [], PATIENCE_S)[0], "no line came"
    return stream.readline().decode()


def storm(bed, more=""):
    """A switch that drops 5000 flows without end."""
    frames = (udp(replace(DOOMED, source_port=1000 + n), 9, bytes(18)) for n in range(5000))
    loop = write_pcap(bed.folder / "storm.pcap", frames)
    return bed.start(
        ROUTER.replace("packet:p1", f"pcap-loop:{loop}\nspeed = 100M").replace("packet:p2", "null:")
        + more
    )


def test_a_buffer_drop_names_its_quota_and_its_queue_pair(bed, tmp_path):
    # Two frames of 1058 bytes take five cells each, and fill the queue, which a storm holds.
    router = Router(bed, "[priority 0]\npfc = on\n[queue swp2 0]\nlimit = 2560B\n")
    router.switch.swctl("set", "port", "swp1", "flow_control=off")
    router.switch.swctl("inject", "pause-storm", "swp2")
    router.send(*(roce(PASSING, psn, bytes(1000)) for psn in range(5)))

    events = router.events()
    assert [event["psn"] for event in events] == [2, 3, 4]
    expected = {
        "kind": "drop",
        "reason": "tail_drop",
        "wjh_id": 503,
        "group": "buffer",
        "severity": "warning",
        "in_port": "swp1",
        "out_port": "swp2",
        "destination_ip": "10.0.2.2",
        "destination_qp": 256,
        "detail": "queue 0 of swp2 held 2560 of 2560 bytes; QP 256, PSN 2",
        "quota": {"kind": "queue", "port": "swp2", "number": 0, "pool": "egress"}
        | {"unit": "bytes", "used": 2560, "limit": 2560},
    }
    assert {key: events[0][key] for key in expected} == expected
    assert router.switch.json("show", "drops")["recent"] == events

    [row] = router.switch.json("wjh", "aggregate")["aggregates"]
    times = [event["unix_time_ns"] for event in events]
    assert (row["count"], row["first_unix_time_ns"], row["unix_time_ns"]) == (3, times[0], times[2])

    text = router.switch.swctl("wjh", "--pcapng", tmp_path / "d.pcapng").stdout
    assert expected["detail"] in text and events[0]["advice"] in text
    fields = ("frame.interface_name", "frame.len", "infiniband.bth.psn", "frame.comment")
    assert tshark(tmp_path / "d.pcapng", *fields) == [
        (
            "swp1",
            "1058",
            str(event["psn"]),
            f"tail_drop to swp2 at priority 0: {event['description']}; {event['detail']}",
        )
        for event in events
    ]


def test_each_filter_selects_its_events(bed):
    router = Router(bed)
    router.send(udp(DOOMED, 7, b""), udp(DOOMED, 8, b""), udp(replace(PASSING, ttl=1), 9, b""))
    router.send(udp(replace(PASSING, source_mac="03:00:00:00:00:05"), 10, b""))
    for words, ports in [
        ((), [7, 8, 9, 10]),
        (("--group", "l2"), [10]),
        (("--group", "l3,acl", "--count", 2), [8, 9]),
        (("--reason", "blackhole_route,209"), [7, 8, 10]),
        (("--severity", "error"), [10]),
        (("--severity", "warning", "--filter", "udp dst portrange 8-9"), [8, 9]),
        (("--port", "swp2"), []),
        (("--port", "swp1-2", "--since", "600s"), [7, 8, 9, 10]),
        (("--since", "1us"), []),
    ]:
        events = [each for each in router.events(*words) if each["in_port"] == "swp1"]
        assert [each["destination_port"] for each in events] == ports, words
    for words, complaint in [
        (("--reason", "tail_dorp"), "did you mean tail_drop?"),
        (("--port", "swp1-3"), "there is no port 'swp3'"),
        (("--filter", "udp and and"), "syntax error"),
    ]:
        assert complaint in router.switch.swctl("wjh", *words, status=2).stderr

    router.switch.swctl("clear", "all")
    assert router.switch.swctl("wjh").stdout == "No events.\n"
    assert router.switch.drops()["blackhole_route"] == 2


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("agregate", "did you mean aggregate?"),
        ("--group l4", "use l1, l2, l3, buffer"),
        ("--severity bad", "use notice, warning or error"),
        ("--since 5", "--since 5: "),
        ("--count 0", "above 0"),
        ("aggregate --follow", "--follow does not go with aggregate"),
        ("--follow --pcapng f", "--pcapng does not go with --follow"),
        ("raw .", "cannot read ./events.json"),
    ],
)
def test_bad_usage_is_refused_before_a_switch_is_asked(words, complaint, tmp_path):
    done = swctl("--socket", tmp_path / "none", "wjh", *words.split(), status=2, cwd=tmp_path)
    assert complaint in done.stderr


def test_a_follower_sees_each_new_event_once_and_ends_cleanly(bed):
    router = Router(bed)
    router.send(udp(DOOMED, 1, b""))
    follower = router.spawn("wjh", "--follow")
    assert line_of(follower.stdout).split()[:4] == ["TIME", "IN", "OUT", "REASON"]
    for port in (2, 3):
        router.send(udp(DOOMED, port, b""))
        assert line_of(follower.stdout).split()[-2] == f"10.9.0.1:{port}"
    follower.send_signal(signal.SIGINT)
    assert (*follower.communicate(timeout=PATIENCE_S), follower.returncode) == (b"", b"", 0)

    unread = router.spawn("wjh", "--follow")
    unread.stdout.close()
    assert (unread.wait(PATIENCE_S), unread.stderr.read()) == (0, b"")


def test_in_a_storm_every_drop_is_recorded_or_counted_as_left_out(bed):
    switch = storm(bed, "[telemetry]\nrecord_rate = 10000\n")
    follower = spawn(bed, switch, "wjh", "--follow", "--json")
    lines = [json.loads(line_of(follower.stdout))]
    follower.send_signal(signal.SIGSTOP)
    narrow = spawn(bed, switch, "wjh", "--follow", "--filter", "tcp")
    assert "blackhole_route comes too fast to record each" in line_of(narrow.stderr)
    narrow.terminate()

    def totals():
        return switch.json("wjh", "--reason", "blackhole_route", "--count", 1)["totals"][0]

    goal = totals()["recorded"] + 6000
    eventually(lambda: totals()["recorded"] > goal, "the log has been overwritten")
    switch.swctl("inject", "link-flap", "swp2", "for=1ms")
    switch.swctl("set", "route", "10.9.0.0/16", "via=10.0.2.2")
    follower.send_signal(signal.SIGCONT)

    page, total = switch.json("wjh"), totals()
    assert total["total"] == switch.drops()["blackhole_route"]
    assert total["left_out"] == total["total"] - total["recorded"] > total["recorded"]
    drops = [each for each in page["events"] if each["reason"] == "blackhole_route"]
    assert (len(drops), page["overwritten"]) == (1024, total["recorded"] - 1024)
    assert "link_lost" in {each["reason"] for each in page["events"]}

    rows = switch.json("wjh", "aggregate", "--group", "l3")["aggregates"]
    assert sum(row["count"] for row in rows if row["wjh_id"] == 302) == total["recorded"]
    assert len(rows) <= 4096 + 2

    # Each sequence number is shown, or is in a gap that is announced.
    while lines[-1].get("sequence") != page["events"][-1]["sequence"]:
        lines.append(json.loads(line_of(follower.stdout)))
    shown = [each["sequence"] for each in lines if each["kind"] != "gap"]
    lost = sum(each["overwritten"] for each in lines if each["kind"] == "gap")
    assert shown == sorted(set(shown)) and lost > 0
    assert len(shown) + lost in range(shown[-1] - shown[0] + 1, shown[-1] + 1)


def test_an_access_list_long_enough_for_rte_acl_names_its_rule(bed):
    rules = "".join(
        f"[acl guard {n}]\nprotocol = udp\ndestination_port = {n}\naction = drop\n"
        for n in range(1, 201)
    )
    router = Router(
        bed, rules + "[acl guard]\ndefault = permit\n[port swp1]\ningress_acl = guard\n"
    )
    router.send(*(udp(PASSING, port, b"") for port in (150, 201)))
    assert router.switch.swctl("set", "acl", "guard", "default=drop").stderr == ""
    router.send(*(udp(PASSING, port, b"") for port in (202, 1)))
    assert [(e["wjh_id"], e["acl"], e["acl_rule"], e["detail"]) for e in router.events()] == [
        (601, "guard", 150, "rule 150 of list guard"),
        (601, "guard", None, "the default of list guard"),
        (601, "guard", 1, "rule 1 of list guard"),
    ]


@pytest.mark.two_workers
def test_the_events_of_two_workers_outlast_a_renumbering_of_the_ports(bed, cpus):  # noqa: F811
    router = Router(bed, two_workers(cpus))
    for port in range(1, 21):
        (router.first, router.second)[port % 2].send(udp(DOOMED, port, b""))
    eventually(lambda: len(router.events()) == 20, "all are recorded")
    router.switch.swctl("unset", "port", "swp1")
    events = router.events()
    assert sorted((e["destination_port"], e["in_port"]) for e in events[:20]) == [
        (port, f"swp{1 + port % 2}") for port in range(1, 21)
    ]
    assert [(e["reason"], e["out_port"]) for e in events[20:]] == [("port_disabled", "swp1")]


def test_a_replays_events_agree_with_its_capture_of_drops(tmp_path):
    tour = f"swp1={ROOT / 'pcaps/router-tour.pcap'}"
    report = swctl_json("replay", ROOT / "conf/router.ini", "--in", tour, "--out", tmp_path / "out")
    rows = swctl_json("wjh", "aggregate", tmp_path / "out")["aggregates"]
    assert sum(row["count"] for row in rows) == report["packets"]["dropped"] > 0

    swctl("wjh", tmp_path / "out", "--pcapng", tmp_path / "out/events.json", status=2)
    swctl("wjh", tmp_path / "out", "--pcapng", tmp_path / "d.pcapng")
    fields = ("frame.time_epoch", "frame.interface_name", "frame.len", "frame.comment")
    assert tshark(tmp_path / "d.pcapng", *fields) == tshark(tmp_path / "out/drops.pcapng", *fields)


def test_infiniband_events_are_filtered_by_lid(bed):
    ib_testbed.cable(bed, "a1 h1")
    switch = bed.start(ib_testbed.config(["packet:a1"], {}))
    sent = [packet(Route(1, dlid, 2), psn, bytes(8)) for psn, dlid in enumerate((7, 8, 7))]
    host = ib_testbed.Host(bed, "packet:h1", sends=sent)
    eventually(lambda: switch.drops().get("dlid_unmapped") == 3, "they are dropped")
    host.process.kill()
    events = switch.json("wjh", "--filter", "dlid 7 and sl 2")["events"]
    assert [(e["reason"], e["slid"], e["psn"]) for e in events] == [
        ("dlid_unmapped", 1, psn) for psn in (0, 2)
    ]
    assert "slid N" in switch.swctl("wjh", "--filter", "udp", status=2).stderr
