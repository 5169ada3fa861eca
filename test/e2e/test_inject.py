"""`swctl inject` on a running switch."""

import pytest
from frames import udp
from test_wjh import PASSING, Router
from test_workers import cpus, two_workers  # noqa: F401 (cpus is a fixture)
from testbed import eventually

PROBE = udp(PASSING, 7, bytes(1000))
WATCHED = "[priority 0]\npfc = on\n[watchdog]\ndetect = 50ms\nrestore = 50ms\naction = drop\n"


def reasons(router, *words):
    return [event["reason"] for event in router.events(*words)]


def check_passes(router):
    router.send(udp(PASSING, 4242, b""))
    while router.second.receive_any()[36:38] != (4242).to_bytes(2):
        pass


@pytest.mark.two_workers
def test_the_watchdog_finds_an_injected_storm_and_recovers_after_it(bed, cpus):  # noqa: F811
    router = Router(bed, WATCHED + two_workers(cpus))
    router.switch.swctl("inject", "pause-storm", "swp2")
    router.send(PROBE)
    eventually(lambda: router.switch.drops() == {"pfc_watchdog": 1}, "the queue is flushed")
    [found] = router.events("--reason", "pfc_storm_detected")
    assert (found["out_port"], found["queue"], found["threshold_ns"]) == ("swp2", 0, 50_000_000)
    assert found["duration_ns"] >= 50_000_000

    router.switch.swctl("set", "port", "swp0", "device=null:", "address=10.0.0.1/24")
    heard = router.switch.port("swp2")["pfc_received"]
    eventually(lambda: router.switch.port("swp2")["pfc_received"] > heard, "the storm goes on")
    router.send(PROBE)
    eventually(lambda: router.switch.drops() == {"pfc_watchdog": 2}, "it is dropped too")

    router.switch.swctl("inject", "clear", "swp2")
    eventually(lambda: "pfc_storm_ended" in reasons(router), "the storm has ended")
    check_passes(router)
    assert router.switch.port("swp2")["queues"][0]["storms"] == 1
    assert router.switch.books()["queued"] == 0


def test_a_link_that_is_down_drops_at_once_and_stays_down_through_a_change(bed):
    router = Router(bed)
    switch = router.switch
    switch.swctl("inject", "link-down", "swp1")
    switch.swctl("set", "port", "swp1", "mtu=1400")
    router.send(PROBE)
    assert switch.port("swp1")["link"] == "down"
    assert [(e["reason"], e["wjh_id"]) for e in router.events()] == [
        ("link_lost", 10028),
        ("port_down", 10028),
    ]
    assert "1 injected" in switch.swctl("status").stdout

    assert switch.json("inject", "link-up", "swp1")["faults"] == []
    check_passes(router)
    assert switch.drops() == {"port_down": 1}


def test_no_flap_is_skipped_even_by_a_switch_that_is_late(bed):
    router = Router(bed)
    switch = router.switch
    before = switch.port("swp2")["state_changes"]
    switch.swctl("inject", "link-flap", "swp2", "at=100ms", "for=1ms", "every=3ms", "count=10")
    with switch.frozen():
        bed.switches.run("sleep", 0.2)
    eventually(lambda: not switch.json("inject")["faults"], "the flaps are over")
    assert reasons(router) == ["link_lost", "link_returned"] * 10

    [link] = switch.json("wjh", "l1", "--port", "swp2")["links"]
    assert (link["state"], link["state_changes"] - before) == ("up", 20)
    assert [link["last_down"], link["last_up"]] == router.events()[-2:]
    assert "link_lost" in switch.swctl("wjh", "l1").stdout


def test_bit_errors_damage_frames_until_they_are_cleared(bed):
    router = Router(bed)
    # A frame of 8,000 bits escapes with a probability of 0.99 ** 8000, which is 1e-35.
    [fault] = router.switch.json("inject", "bit-errors", "swp1", "rate=1e-2")["faults"]
    assert (fault["port"], fault["active"], fault["ends_in_ns"]) == ("swp1", True, None)
    router.send(*[PROBE] * 5)
    assert reasons(router, "--group", "l1") == ["fcs_error"] * 5
    assert router.switch.json("wjh", "l1")["links"][0]["crc_errors"] == 5

    router.switch.swctl("inject", "link-down", "swp2", "at=3600s")
    router.switch.swctl("inject", "clear", fault["id"])
    check_passes(router)
    [left] = router.switch.swctl("inject").stdout.splitlines()[1:]
    assert left.split()[1:3] == ["swp2", "no"] and left.endswith("link-down swp2 at=3600s")


def test_a_fault_that_would_do_nothing_is_refused_whole(bed):
    switch = Router(bed).switch
    for words, complaint in [
        ("link-down swp1-3", "there is no port 'swp3'"),
        ("pause-storm swp1", "no priority of swp1 obeys pauses"),
        ("link-flap swp1 for=10us", "at least 1ms"),
        ("clear 7", "there is no fault 7"),
        ("clear swp9", "there is no port 'swp9'"),
    ]:
        assert complaint in switch.swctl("inject", *words.split(), status=2).stderr
    assert switch.swctl("inject").stdout == "No fault is injected.\n"
