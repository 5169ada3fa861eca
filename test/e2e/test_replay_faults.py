"""Injected storms, flaps and bit errors, the watchdog, and the events that tell of them."""

import json
import random

import pytest
import replaying_infiniband as ib
from frames import START_NS
from replaying import THROUGH_NS, dscp_of, prepare, psn_of, replay, router, stream
from support import swctl, tshark

LOSSLESS = "qos = roce-lossless\nbuffer = 4MiB"
GAP_NS, FRAME_NS = 100_000, 182
PAUSE_NS, REFRESH_NS = 65535 * 64, 32768 * 64  # at 8G

STORM = ["--inject", "pause-storm swp2 at=1050us for=10ms"]
LAST_PAUSE_NS = 1_050_000 + 4 * REFRESH_NS
RELEASED_NS = LAST_PAUSE_NS + PAUSE_NS
DETECTED_NS = 11 * GAP_NS + THROUGH_NS + 2_000_000  # frame 11 is the first to be held
RESTORED_NS = LAST_PAUSE_NS + 6_000_000


def watchdog(action):
    return f"[watchdog]\ndetect = 2ms\nrestore = 6ms\naction = {action}\n"


def times_of(run, reason):
    events = json.loads((run.folder / "events.json").read_text())["events"]
    return [event["unix_time_ns"] - START_NS for event in events if event["reason"] == reason]


def departures(run, port="swp2"):
    return {psn_of(record): record.time_ns for record in run.data(port)}


def on_time(psns):
    return {psn: psn * GAP_NS + THROUGH_NS for psn in psns}


def backlog(psns, start_ns):
    return {psn: start_ns + n * FRAME_NS for n, psn in enumerate(psns)}


ALL = on_time(range(200))
OUTCOMES = {
    "drop": on_time([*range(11), *range(155, 200)]),
    "forward": ALL | backlog(range(11, 32), DETECTED_NS),
    "alert": ALL | backlog(range(11, 137), RELEASED_NS),
    None: ALL | backlog(range(11, 137), RELEASED_NS),
}


@pytest.mark.parametrize("action", OUTCOMES)
def test_the_watchdog_acts_on_a_storm_and_restores_the_queue(tmp_path, action):
    config = router("8G", "8G", switch=LOSSLESS, more=watchdog(action) if action else "")
    run = replay(tmp_path, config, {"swp1": stream(1, 2, 200, gap_ns=GAP_NS, dscp=26)}, *STORM)
    assert departures(run) == OUTCOMES[action]
    assert run.drops == ({"pfc_watchdog": 144} if action == "drop" else {})
    assert run.ports["swp2"]["pfc_received"] == 5
    assert times_of(run, "pfc_storm_detected") == ([DETECTED_NS] if action else [])
    assert times_of(run, "pfc_storm_ended") == ([RESTORED_NS] if action else [])
    assert ("Noticed   1 pfc_storm_detected on swp2" in run.stdout) == bool(action)
    assert not run.ports["swp2"]["queues"][3]["in_storm"]


@pytest.mark.parametrize("action", ["drop", "forward"])
def test_the_watchdog_is_steady_under_storms_on_many_priorities(tmp_path, action):
    more = "".join(f"[priority {n}]\npfc = on\ngroup = {n}\n" for n in range(1, 8))
    config = router("8G", "8G", more=more + watchdog(action))
    frames = sorted(
        record for n in range(8) for record in stream(1, 2, 1000, 100, GAP_NS, n * 1000, dscp=8 * n)
    )
    storms = "pause-storm swp2 at=1050us for=30ms every=50ms count=2"
    run = replay(tmp_path, config, {"swp1": frames}, "--inject", storms)
    queues = run.ports["swp2"]["queues"]
    assert [(queue["storms"], queue["storms_ended"]) for queue in queues] == [(0, 0)] + [(2, 2)] * 7
    restored_ns = 1_050_000 + 14 * REFRESH_NS + 6_000_000
    lost = range(11, restored_ns // GAP_NS + 1) if action == "drop" else ()
    for n in range(8):
        psns = [psn_of(record) for record in run.data("swp2") if dscp_of(record) == 8 * n]
        assert psns == [psn for psn in range(1000) if not (n and psn % 500 in lost)]


def test_a_storm_spreads_to_a_victim_unless_the_watchdog_contains_it(tmp_path):
    frames = sorted(
        stream(1, 2, 1000, 4000, 10_000, dscp=26) + stream(1, 3, 1000, 100, 10_000, 5000, dscp=26)
    )

    def last_of_victim(more):
        config = router("8G", "8G", "8G", switch=LOSSLESS, more=more)
        return replay(tmp_path, config, {"swp1": frames}, *STORM).data("swp3")[-1].time_ns

    assert last_of_victim("") > RELEASED_NS
    assert last_of_victim(watchdog("drop")) == 999 * 10_000 + 5000 + THROUGH_NS


@pytest.mark.parametrize("port", ["swp1", "swp2"])
def test_a_flap_loses_just_the_frames_of_its_time(tmp_path, port):
    inputs = {"swp1": stream(1, 2, 20, gap_ns=GAP_NS)}
    run = replay(
        tmp_path, router("8G", "8G"), inputs, "--inject", f"link-flap {port} at=450us for=0.3ms"
    )
    assert departures(run) == on_time([*range(5), *range(8, 20)])
    assert sum(run.drops.values()) == 3
    assert (times_of(run, "link_lost"), times_of(run, "link_returned")) == ([450_000], [750_000])
    assert run.ports[port]["state_changes"] == 2 and run.ports[port]["link"] == "up"


def test_a_sender_forgets_its_pause_when_the_link_flaps(tmp_path):
    config = router("8G", "1M", "8G", switch=LOSSLESS)
    frames = stream(1, 2, 1000, 4000, dscp=26) + stream(1, 3, 1, start_ns=8 * 10**6, dscp=26)
    assert replay(tmp_path, config, {"swp1": frames}).data("swp3")[0].time_ns > 10**9
    # The resume that the switch owes when swp2 loses its queue is never sent.
    faults = ["--inject=link-flap swp1 at=3ms for=1us", "--inject=link-down swp2 at=3ms"]
    run = replay(tmp_path, config, {"swp1": frames}, *faults)
    assert run.pauses("swp1")[0].time_ns < 3 * 10**6 and run.report["packets"]["received"] == 1001
    assert [record.time_ns for record in run.data("swp3")] == [8 * 10**6 + THROUGH_NS]


def test_bit_errors_strike_at_their_rate_in_their_time_by_the_seed(tmp_path):
    inputs = {"swp1": stream(1, 2, 6000, gap_ns=1000)}
    fault = ["--inject", "bit-errors swp1 rate=1e-4 at=1ms for=4ms"]
    run = replay(tmp_path, router("8G", "8G"), inputs, *fault)
    lost = set(range(6000)) - set(departures(run))
    assert run.drops == {"fcs_error": len(lost)} and lost <= set(range(1000, 5000))
    assert len(lost) == pytest.approx(4000 * (1 - (1 - 1e-4) ** (8 * 162)), rel=0.15)
    assert replay(tmp_path, router("8G", "8G"), inputs, *fault).files() == run.files()
    other = replay(tmp_path, router("8G", "8G", switch="seed = 2"), inputs, *fault)
    assert departures(other) != departures(run)


@pytest.mark.parametrize("more", ["", "[port ib1-2]\nflow_control = off"], ids=["credit", "none"])
@pytest.mark.parametrize("port", ["ib1", "ib2"])
def test_infiniband_links_initialise_again_after_a_flap(tmp_path, port, more):
    inputs = {"ib1": ib.stream(1, 2, 200, gap_ns=GAP_NS)}
    fault = ["--inject", f"link-flap {port} at=450us for=300us"]
    run = ib.replay(tmp_path, ib.switch("SDR", "SDR", more=more), inputs, *fault)
    assert [ib.psn_of(record) for record in run.data("ib2")] == [*range(5), *range(8, 200)]
    assert run.drops == {"port_down": 3} and run.stderr == ""
    assert run.data("ib2")[5].time_ns == 8 * GAP_NS + ib.THROUGH_NS
    assert run.counters(port)["LinkDownedCounter"] == 1
    assert run.counters(port)["LinkErrorRecoveryCounter"] == 0
    assert run.ports[port]["state"] == "active"
    run.check_all_credit_is_back()


@pytest.mark.parametrize("seed", range(12))
def test_infiniband_under_any_faults_ends_with_all_credit_and_no_overrun(tmp_path, seed):
    pick = random.Random(seed)
    more = "".join(f"[port ib{n}]\ncable = {pick.choice((0, 3, 900))}m\n" for n in (1, 2, 3))
    more += pick.choice(["", "[vl ib3 0-1]\nreceiver_rate = 2G\n"])
    more += pick.choice(["", "[port ib1]\nflow_control = off\n"])
    inputs = {
        f"ib{n}": sorted(ib.stream(n, 3, 300, gap_ns=700) + ib.stream(n, 3, 300, 64, 900, sl=1))
        + ib.stream(n, 3, 1, start_ns=10**9, qp=7)
        for n in (1, 2)
    }
    faults = [
        f"--inject={pick.choice(('link-flap {}', 'link-flap {}', 'bit-errors {} rate=1e-4'))} "
        f"at={pick.randrange(400)}us for={pick.choice(('1ns', '30ns', '2us', '60us'))} "
        f"every={pick.randrange(61, 200)}us count=3".format(f"ib{pick.randint(1, 3)}")
        for _ in range(5)
    ]
    run = ib.replay(tmp_path, ib.switch("SDR", "SDR", "SDR", more=more), inputs, *faults)
    assert set(run.drops) <= {"port_down", "port_not_active", "vcrc_error", "icrc_error"}
    assert run.report["packets"]["received"] == 2 * 601
    assert [record.time_ns > 10**9 for record in run.data("ib3")[-2:]] == [True, True]
    run.check_all_credit_is_back()


def test_a_link_that_never_returns_lets_the_run_end(tmp_path):
    inputs = {"ib1": ib.stream(1, 2, 500)}
    faults = ["--inject", "link-down ib1 at=100us", "--inject", "bit-errors ib2 rate=1e-6"]
    run = ib.replay(tmp_path, ib.switch("SDR", "SDR"), inputs, *faults)
    assert len(run.data("ib2")) == 96 and run.drops["port_down"] == 404  # one each 1,050 ns


def test_a_buffer_drop_names_its_quota_in_every_output(tmp_path):
    config = router("8G", "1G", more="[queue 0]\nlimit = 1920B")
    run = replay(tmp_path, config, {"swp1": stream(1, 2, 100)})
    [event] = run.report["events"]
    assert (event["reason"], event["count"]) == ("tail_drop", run.drops["tail_drop"])
    assert (event["quota"]["used"], event["quota"]["limit"]) == (1920, 1920)
    assert event["psn"] == max(set(range(100)) - set(departures(run)))
    assert f"Such as   tail_drop: {event['detail']}\n" in run.stdout
    comments = tshark(run.folder / "drops.pcapng", "frame.comment")
    assert len(comments) == event["count"] and event["detail"] in comments[-1][0]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("pause-storm swp2", "a storm needs for=TIME"),
        ("link-flap swp7", "swp7"),
        ("flap swp1", "unknown fault 'flap'"),
    ],
)
def test_a_bad_fault_is_refused_before_the_run(tmp_path, fault, message):
    words = prepare(tmp_path, router("8G", "8G", switch=LOSSLESS), {"swp1": stream(1, 2, 1)})
    stderr = swctl(*words, "--inject", fault, status=2).stderr
    assert stderr.startswith(f"swctl: --inject '{fault}': ") and message in stderr
    assert not words[-1].exists()


def test_a_fault_that_misses_the_traffic_earns_a_warning(tmp_path):
    run = replay(
        tmp_path, router("8G", "8G"), {"swp1": stream(1, 2, 1)}, "--inject=link-flap swp1 at=1h"
    )
    assert "begins after the traffic, which lasts 625 ns" in run.stderr
