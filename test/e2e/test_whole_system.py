"""Seeded random configurations, traffic, changes and faults, in replay, in a fabric and live."""

import random
import time

import pytest
import replaying_infiniband as ib
from fabric_runs import job, run_fabric, section
from generate import ROUTER_MAC
from replaying import dscp_of, replay, router, stream
from testbed import eventually

LOSSLESS, LOSSLESS_DSCP = 3, 26
DSCPS = (0, 10, LOSSLESS_DSCP, LOSSLESS_DSCP, 48)
PORTS = range(1, 6)
FAR_HOST = "10.9.0.9"  # behind the last two ports
SENDERS_MAC, SENDER_SPEED = "02:00:00:00:00:02", "50M"
FAULT_DROPS = {"port_down", "l3_egress_link_down", "fcs_error"}
LINK_DROPS = {"port_down", "port_not_active", "vcrc_error", "lpcrc_error"}  # in InfiniBand


def random_tuning(pick):
    """A section's header and keys. Any number of them go together, and keep RoCE lossless."""
    queue = pick.choice((0, LOSSLESS, 6))
    ecn_kb = pick.randint(2, 200)
    return pick.choice(
        [
            (f"queue {queue}", {"ecn_min": f"{ecn_kb}KB", "ecn_max": f"{2 * ecn_kb}KB"}),
            (f"queue {queue}", pick.choice([{"weight": pick.randint(1, 100)}, {"strict": "on"}])),
            (f"queue {queue}", {"reserve": f"{pick.randint(0, 20)}KB"}),
            ("queue 0", {"alpha": pick.choice(("1/64", "1/4", "8"))}),
            (f"priority-group {LOSSLESS}", {"alpha": pick.choice(("1/128", "1/16", "2"))}),
            (f"priority-group {LOSSLESS}", {"limit": f"{pick.randint(10, 100)}KB"}),
            (f"priority-group {LOSSLESS}", {"reserve": f"{pick.randint(0, 20)}KB"}),
            ("switch", {"cell": pick.choice((96, 144, 192, 256))}),
            ("switch", {"latency": pick.choice(("0", "300ns", "2us"))}),
        ]
    )


def random_buffer(pick):
    tunings = [("priority-group 3", {"alpha": "1/32"})]
    tunings += [random_tuning(pick) for _ in range(pick.randint(0, 8))]
    first = section("switch", qos="roce-lossless", buffer=f"{pick.randint(8, 16)}MB")
    return first + "".join(section(header, **keys) for header, keys in tunings)


def random_router(pick, speeds):
    balance = pick.choice(("hash", "adaptive", "flowlet", "round-robin"))
    more = random_buffer(pick) + section(f"route {FAR_HOST}/32", via="10.0.4.2, 10.0.5.2")
    more += f"balance = {balance}\n"
    more += "".join(section(f"port swp{n}", cable=f"{pick.choice((0, 5, 300))}m") for n in PORTS)
    return router(*(pick.choice(speeds) for _ in PORTS), more=more)


def random_fault(pick, kinds):
    kind = pick.choice(kinds)
    return [kind, f"swp{pick.choice(PORTS)}", *(["rate=1e-5"] if kind == "bit-errors" else [])]


def held_bytes(buffer, ports):
    accounts = [*buffer["pools"]]
    for port in ports.values():
        accounts += port["queues"] + port["priority_groups"] + port["pools"]
    return sum(
        each["used_bytes"] + each["used_descriptors"] + each.get("headroom_used_bytes", 0)
        for each in accounts
    )


def random_streams(pick, source):
    records = []
    for _ in range(pick.randint(2, 5)):
        records += stream(
            source,
            pick.choice((4, 5, 5, FAR_HOST)),
            pick.randint(100, 600),
            payload=pick.choice((8, 256, 1024, 4096)),
            start_ns=pick.randrange(50_000),
            dscp=pick.choice(DSCPS),
            adaptive=True,
        )
    return sorted(records)


def random_replay(folder, seed, *flags):
    """Returns the run, and how many lossless frames did not come out. Odd seeds break links."""
    pick = random.Random(seed)
    inputs = {f"swp{n}": random_streams(pick, n) for n in (1, 2, 3)}
    kinds = ["pause-storm", *(["link-flap", "bit-errors"] if seed % 2 else [])]
    faults = [
        f"--inject={' '.join(random_fault(pick, kinds))} "
        f"at={pick.randrange(300)}us for={pick.randint(1, 100)}us"
        for _ in range(4)
    ]
    config = random_router(pick, ("10G", "25G", "100G", "400G"))
    run = replay(folder, config, inputs, *faults, *flags)

    assert run.report["packets"]["received"] == sum(map(len, inputs.values()))
    assert held_bytes(run.report["buffer"], run.ports) == 0
    offered = sum(dscp_of(each) == LOSSLESS_DSCP for own in inputs.values() for each in own)
    sent = sum(dscp_of(each) == LOSSLESS_DSCP for port in run.ports for each in run.data(port))
    return run, offered - sent


@pytest.mark.parametrize("seed", range(16))
def test_a_replay_loses_lossless_frames_only_to_broken_links(tmp_path, seed):
    run, lost = random_replay(tmp_path, seed)
    assert set(run.drops) <= {"tail_drop"} | (FAULT_DROPS if seed % 2 else set())
    assert 0 <= lost <= sum(run.drops.get(reason, 0) for reason in FAULT_DROPS)
    assert not any(port["queues"][LOSSLESS]["tail_dropped"] for port in run.ports.values())


def test_only_pauses_keep_those_replays_lossless(tmp_path):
    """Were the traffic too light to need them, the test above would prove nothing."""
    runs = [random_replay(tmp_path, seed, "--flow-control=ignore") for seed in range(0, 16, 2)]
    assert all(lost == run.drops.get("headroom_overflow", 0) for run, lost in runs)
    assert sum(lost > 0 for _, lost in runs) >= 3


def random_lanes(pick):
    sections = [section(f"lid {len(PORTS) + 1}", via="ib4-5")]
    for n in PORTS:
        keys = {
            "vls": pick.choice((1, 2, 4, 8)),
            "vl_buffer": f"{pick.choice((5, 8, 32))}KiB",
            "cable": f"{pick.choice((0, 5, 300))}m",
            "vlarb_high": pick.choice(("none", "0:16")),
            "vlarb_low": f"0-7:{pick.randint(1, 255)}",
        }
        # A sender uses the lane in its packets, so its port must have them all.
        sections.append(section(f"port ib{n}", **keys | ({"vls": 8} if n <= 3 else {})))
    return ib.switch(*(pick.choice(("QDR", "EDR", "NDR")) for _ in PORTS), more="".join(sections))


@pytest.mark.parametrize("seed", range(12))
def test_an_infiniband_replay_loses_packets_only_to_broken_links(tmp_path, seed):
    pick = random.Random(seed)
    inputs = {f"ib{n}": [] for n in (1, 2, 3)}
    for n, records in enumerate(inputs.values(), 1):
        for lane in pick.sample(range(8), 3):
            shape = pick.choice((4, 5, 6)), pick.randint(50, 300), pick.choice((8, 1024, 4096))
            records += ib.stream(n, *shape, start_ns=pick.randrange(20_000), sl=lane)
        records.sort()
    faults = [
        f"--inject={' '.join(random_fault(pick, ('link-flap', 'bit-errors'))).replace('swp', 'ib')}"
        f" at={pick.randrange(100)}us for={pick.randint(1, 50)}us"
        for _ in range(3 * (seed % 2))
    ]
    run = ib.replay(tmp_path, random_lanes(pick), inputs, *faults)

    lost = sum(map(len, inputs.values())) - sum(len(run.data(port)) for port in run.ports)
    assert set(run.drops) <= (LINK_DROPS if faults else set())
    assert 0 <= lost <= sum(run.drops.values())
    lanes = [lane for port in run.ports.values() for lane in port["vls"][:-1]]
    assert not any(lane["used_blocks"] or lane["queued_blocks"] for lane in lanes)
    assert any(lane["peak_used_blocks"] > 64 for lane in lanes), "no queue built"


def random_events(pick):
    """Spine 0 is spared, so that no host is cut off for good."""
    events = []
    for number in range(pick.randint(1, 6)):
        change = pick.choice(
            [
                {"action": "down"},
                {"action": "up"},
                {"action": "speed", "speed": pick.choice(("10%", "50%", "100%"))},
                {"action": "errors", "bit_error_rate": "1e-7"},
            ]
        )
        link = f"leaf{pick.randrange(3)} spine{pick.randint(1, 2)}"
        events.append(
            section(f"event e{number}", at=f"{pick.randrange(60)}us", link=link, **change)
        )
    return events


@pytest.mark.parametrize("seed", range(12))
def test_a_fabric_delivers_every_byte_and_drops_only_on_broken_links(tmp_path, seed):
    pick = random.Random(seed)
    sizes = {name: pick.randint(1, 400_000) for name in ("a", "b")}
    report = run_fabric(
        tmp_path,
        random_buffer(pick),
        job("incast", "a", size=f"{sizes['a']}B"),
        job("permutation", "b", size=f"{sizes['b']}B"),
        *random_events(pick),
        leaves=3,
        spines=3,
        hosts_per_leaf=3,
        seed=seed,
        convergence="30us",
        balance=pick.choice(("hash", "adaptive")),
        congestion=pick.choice(("none", "dcqcn", "hpcc", "rtt-ecn")),
    )
    assert report["end"] == "finished"
    assert report["jobs"]["a"]["bytes"] == 8 * sizes["a"]
    assert report["jobs"]["b"]["bytes"] == 9 * sizes["b"]
    assert set(report["drops"]) <= FAULT_DROPS
    for count in (switch["packets"] for switch in report["switches"].values()):
        assert count["received"] + count["generated"] == sum(
            count[fate] for fate in ("sent", "dropped", "consumed", "queued")
        )


def start_senders(bed, pick):
    """A second switch, as generators obey no pause. It plays the hosts on swp1 to swp3."""
    config = section("switch", qos="roce-lossless", mac=SENDERS_MAC, buffer="16MB")
    config += section("dataplane", poll_gap="1ms")
    for n, target in enumerate((FAR_HOST, "10.0.4.2", "10.0.5.2"), 1):
        dscp = LOSSLESS_DSCP if n < 3 else pick.choice(DSCPS)
        keys = f"dst={target}/32,src=10.0.{n}.2,dmac={SENDERS_MAC},dscp={dscp}"
        device = f"flows:{keys},frame={pick.choice((64, 300, 1500))}"
        config += section(
            f"port in{n}", device=device, address=f"10.1.{n}.1/24", speed=SENDER_SPEED
        )
        link = {"device": f"memif:{bed.folder}/{n}", "role": "client", "speed": SENDER_SPEED}
        config += section(f"port out{n}", address=f"10.0.{n}.2/24", **link)
        config += section(f"neighbor 10.0.{n}.1", mac=ROUTER_MAC)
        config += section(f"route {target}/32", via=f"10.0.{n}.1")
    return bed.start(config)


def live_held_bytes(switch):
    return held_bytes(
        switch.json("show", "buffer")["buffer"], switch.json("show", "ports")["ports"]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_live_switch_stays_lossless_through_changes_and_ends_empty(bed, seed):
    pick = random.Random(seed)
    config = random_router(pick, ("10M", "20M")) + section("dataplane", poll_gap="1ms")
    config += section("port swp4-5", device="null:")
    for n in (1, 2, 3):
        config += section(f"port swp{n}", device=f"memif:{bed.folder}/{n}", speed=SENDER_SPEED)
    switch = bed.start(config)
    senders = start_senders(bed, pick)
    eventually(lambda: switch.port("swp2")["pfc_sent"], "a sender is paused")
    assert live_held_bytes(switch) > 0
    for _ in range(25):
        header, keys = random_tuning(pick)
        keys.pop("cell", None)
        if keys and pick.random() < 0.7:
            switch.swctl("set", *header.split(), *(f"{key}={keys[key]}" for key in keys))
        else:
            fault = random_fault(pick, ("pause-storm", "link-flap", "bit-errors"))
            switch.swctl("inject", *fault, f"for={pick.randint(2, 40)}ms")
        time.sleep(0.01)
        switch.books()
    switch.swctl("inject", "clear")
    senders.swctl("down")
    switch.swctl("set", "port", "swp4-5", "speed=1G")
    eventually(lambda: switch.books()["queued"] == 0, "the queues are empty")
    assert switch.books()["sent"] > 0
    assert switch.books()["dropped"] == sum(switch.drops().values())
    assert live_held_bytes(switch) == 0
    assert set(switch.drops()) <= {"tail_drop"} | FAULT_DROPS
    assert not any(switch.port(f"swp{n}")["queues"][LOSSLESS]["tail_dropped"] for n in PORTS)
