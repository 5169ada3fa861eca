"""InfiniBand in virtual time: credits, lanes, lifetimes, FECN and bit errors."""

import random
from collections import Counter
from itertools import pairwise

import pytest
from frames import Record
from packets import Route, crc16, flow_control, headers, packet, write_erf_pcap
from replaying import prepare
from replaying_infiniband import (
    CABLE_NS,
    LATENCY_NS,
    OVERHEAD_BYTES,
    THROUGH_NS,
    UPDATE_NS,
    InfinibandResults,
    at_once,
    blocks,
    gbps,
    lane_of,
    psn_of,
    replay,
    slid_of,
    stream,
    switch,
)
from support import SWCTL, need, run, tshark

NO_LIFETIMES = "[switch]\nswitch_lifetime = off\n[port ib1-2]\nhoq_lifetime = off\n"
GBPS = {"SDR": 8, "QDR": 32, "FDR": 54.545, "EDR": 100, "HDR": 200, "NDR": 400, "XDR": 800}


def times(records):
    return [record.time_ns for record in records]


def test_a_packet_holds_the_wire_for_its_length(tmp_path):
    offered = stream(1, 2, 3, 100) + stream(1, 2, 1, 100, start_ns=5000)
    result = replay(tmp_path, switch("SDR", "SDR"), {"ib1": offered})
    assert times(result.data("ib2")) == [THROUGH_NS + ns for ns in (0, 126, 252, 5000)]
    assert result.report["senders"] == {"ib1": {"credit_wait_ns": 0, "unsent_packets": 0}}


@pytest.mark.parametrize(
    ("senders", "speed", "payload", "kib", "cable"),
    [
        (3, "NDR", 2048, 32, "5m"),
        (15, "XDR", 4096, 16, "1m"),
        (2, "SDR", 256, 5, "0m"),
        (4, "FDR", 1024, 512, "300m"),
    ],
)
def test_an_incast_loses_nothing_and_fills_the_link(tmp_path, senders, speed, payload, kib, cable):
    sink, count = senders + 1, 900
    more = f"[port ib1-{sink}]\nvl_buffer = {kib}KiB\ncable = {cable}"
    inputs = {f"ib{n}": stream(n, sink, count, payload) for n in range(1, sink)}
    result = replay(tmp_path, switch(*[speed] * sink, more=more), inputs)
    out = result.data(f"ib{sink}")
    assert not result.drops
    assert 0.99 * GBPS[speed] < gbps(out) < 1.0001 * GBPS[speed]
    for n in range(1, sink):
        assert [psn_of(record) for record in out if slid_of(record) == n] == [*range(count)]
        limits = [min(kib * 16, 2048), *result.limits(f"ib{n}")]
        granted = sum((b - a) % 4096 for a, b in pairwise(limits))
        assert granted == count * blocks(payload + OVERHEAD_BYTES)
        assert result.lane(f"ib{n}")["peak_used_blocks"] <= kib * 16
    shares = Counter(map(slid_of, out[: len(out) // 2]))
    assert max(shares.values()) < 1.05 * min(shares.values())
    result.check_all_credit_is_back()


def test_deaf_senders_overrun_and_leak_no_credit(tmp_path):
    inputs = {f"ib{n}": stream(n, 3, 1000) for n in (1, 2)}
    result = replay(tmp_path, switch(*["SDR"] * 3), inputs, "--flow-control", "ignore")
    # As many leave as one sender sends, and then what the two buffers hold.
    held = 2 * (512 // blocks(1050))
    assert result.drops == {"credit_overrun": pytest.approx(1000 - held, abs=3)}
    overruns = sum(result.counters(port)["PortBufferOverrunErrors"] for port in inputs)
    assert overruns == result.drops["credit_overrun"]
    result.check_all_credit_is_back()


def test_a_long_cable_in_allows_one_buffer_for_each_round_trip(tmp_path):
    more = "[port ib1]\ncable = 4km\nvl_buffer = 16KiB"
    result = replay(tmp_path, switch("SDR", "SDR", more=more), {"ib1": stream(1, 2, 30, 4096)})
    out, window = times(result.data("ib2")), 256 // 65
    # A packet's credit returns once it has left the switch, and the update has crossed the cable.
    round_trip_ns = 20000 + LATENCY_NS + 4122 + UPDATE_NS + 20000
    assert out[:window] == [20000 + LATENCY_NS + n * 4122 for n in range(window)]
    for earlier, later in zip(out, out[window:], strict=False):
        assert 0 <= later - earlier - round_trip_ns <= 2 * 8 * UPDATE_NS + 1  # periodic updates
    waited_ns = out[-1] - out[0] - 29 * 4122
    assert result.report["senders"]["ib1"]["credit_wait_ns"] == pytest.approx(waited_ns, abs=100)
    assert "Held      senders waited for 2" in result.stdout


@pytest.mark.parametrize(("size", "window"), [("16KiB", 256 // 65), ("1MiB", 2048 // 65)])
def test_a_long_cable_out_starves_the_lane(tmp_path, size, window):
    """Twelve bits cannot grant more than 2,048 blocks, however large the buffer."""
    more = f"[port ib2]\ncable = 4km\n[vl ib2 0]\nreceiver_buffer = {size}"
    rounds, packet_ns = 10, 4122 / 12.5
    offered = stream(1, 2, rounds * window + 1, 4096)
    result = replay(tmp_path, switch("EDR", "EDR", more=more), {"ib1": offered})
    round_trip_ns = 20000 + packet_ns + 20000
    assert gbps(result.data("ib2")) == pytest.approx(8 * window * 4122 / round_trip_ns, rel=1e-3)
    idle_ns = rounds * (round_trip_ns - window * packet_ns)
    assert result.lane("ib2")["starved_ns"] == pytest.approx(idle_ns, rel=1e-3)
    # A tick is a symbol time: a byte on each of four wires.
    assert result.counters("ib2")["PortXmitWait"] == pytest.approx(idle_ns * 12.5 / 4, rel=1e-3)
    assert "Starved   lane 0 of ib2 lacked credit for " in result.stdout
    assert f"PortXmitWait {result.counters('ib2')['PortXmitWait']} on ib2\n" in result.stdout


@pytest.mark.parametrize(("first", "second"), [("NDR", "QDR"), ("QDR", "NDR"), ("FDR", "XDR")])
def test_mixed_rates_run_at_the_slower(tmp_path, first, second):
    result = replay(tmp_path, switch(first, second), {"ib1": stream(1, 2, 500, 2048)})
    out = result.data("ib2")
    assert not result.drops
    assert gbps(out) == pytest.approx(min(GBPS[first], GBPS[second]), rel=1e-3)
    # Cutting through, the last bit cannot leave before it has come.
    wait_ns = max(0, 2074 * 8 / GBPS[first] - 2074 * 8 / GBPS[second])
    assert out[0].time_ns == int(THROUGH_NS + wait_ns)


def test_a_receiver_sets_the_pace(tmp_path):
    more = "[vl ib2 0]\nreceiver_rate = 7G"
    result = replay(tmp_path, switch("NDR", "NDR", more=more), {"ib1": stream(1, 2, 300)})
    out, window = result.data("ib2"), 512 // blocks(1050)
    assert gbps(out[:window]) == pytest.approx(400, rel=0.01)
    assert gbps(out[window:]) == pytest.approx(7, rel=1e-4)
    assert result.lane("ib2")["credit_blocks"] == 512


@pytest.mark.parametrize(
    ("tables", "payloads", "shares"),
    [
        ("", (4096, 256, 1024), (1, 1, 1)),
        ("vlarb_low = 0:170, 1:51, 2:17", (1024,) * 3, (10, 3, 1)),
        ("vlarb_high = 0:17\nvlarb_low = 1-2:17\nhigh_limit = 0", (1024,) * 3, (2, 1, 1)),
        ("vlarb_high = 0:17\nvlarb_low = 1-2:17\nhigh_limit = 2", (1024,) * 3, (16, 1, 1)),
        ("vlarb_high = 0:17\nvlarb_low = 1-2:17\nhigh_limit = 255", (1024,) * 3, (1, 0, 0)),
    ],
)
def test_arbitration_shares_the_bytes(tmp_path, tables, payloads, shares):
    inputs = {
        f"ib{sl + 1}": stream(sl + 1, 4, 2**20 // payload, payload, sl=sl)
        for sl, payload in enumerate(payloads)
    }
    result = replay(tmp_path, switch(*["SDR"] * 4, more=f"[port ib4]\n{tables}"), inputs)
    sent = Counter()
    for record in result.data("ib4"):
        sent[lane_of(record)] += record.length * (20_000 < record.time_ns < 10**6)
    assert [sent[lane] / sent.total() for lane in range(3)] == [
        pytest.approx(share / sum(shares), abs=0.01) for share in shares
    ]


def test_fifteen_lanes_of_one_sender_each_keep_their_order(tmp_path):
    offered = sorted((r for sl in range(15) for r in stream(1, 2, 80, sl=sl)), key=psn_of)
    more = "[port ib1-2]\nvls = 15\nvl_buffer = 5KiB"
    result = replay(tmp_path, switch("NDR", "SDR", more=more), {"ib1": offered})
    out = result.data("ib2")
    for lane in range(15):
        assert [psn_of(record) for record in out if lane_of(record) == lane] == [*range(80)]
    result.check_all_credit_is_back()


def test_a_starved_lane_holds_up_no_other(tmp_path):
    """Nor does it hold up the run, which ends with packets in the switch and in the sender."""
    more = NO_LIFETIMES + "[vl ib2 1]\nreceiver_rate = 0"
    window = 512 // blocks(1050)
    offered = stream(1, 2, 100, sl=1) + stream(1, 2, 200) + at_once([flow_control(1, 0, 0)])
    result = replay(tmp_path, switch("SDR", "SDR", more=more), {"ib1": offered}, queued=window)
    out = result.data("ib2")
    assert [lane_of(record) for record in out] == [1] * window + [0] * 200
    assert gbps(out[window:]) == pytest.approx(8, rel=1e-3)
    assert out[window].time_ns == THROUGH_NS + 2 * window * 1050
    unsent = 100 - 2 * window
    assert result.report["packets"]["received"] == len(offered) - unsent
    assert result.report["senders"]["ib1"]["unsent_packets"] == unsent
    assert f"the sender on ib1 never got credit for {unsent} of its packets" in result.stderr
    assert f"Unsent    {unsent} packets" in result.stdout
    assert "Starved   lane 1 of ib2 is still without credit" in result.stdout


def test_flow_control_in_an_input_is_only_counted(tmp_path):
    noise = [flow_control(0, 77, 0, init=True), flow_control(0, 2000, 0), flow_control(3, 5, 9)]
    inputs = {"ib1": at_once(noise) + stream(1, 2, 100), "ib2": at_once(noise)}
    result = replay(tmp_path, switch("SDR", "SDR"), inputs)
    assert result.report["packets"]["received"] == 106
    assert result.report["packets"]["consumed"] == 6
    assert times(result.data("ib2")) == [THROUGH_NS + 3 * 6 + n * 1050 for n in range(100)]


def drop_times(result):
    rows = tshark(result.folder / "drops.pcapng", "frame.time_epoch", "frame.comment")
    return [(int(time[-9:]), comment.split()[0]) for time, comment in rows]


def test_the_head_of_queue_lifetime_drops_and_then_stalls(tmp_path):
    more = "[port ib2]\nhoq_lifetime = 100us\nvl_stall_count = 3\n[vl ib2 0]\nreceiver_rate = 0"
    # The far buffer takes seven. The stall starts 300 us after the eighth is ready, for 800 us.
    offered = stream(1, 2, 12, 4096)
    offered += [offered[0]._replace(time_ns=us * 1000) for us in (1120, 1140)]
    result = replay(tmp_path, switch("SDR", "SDR", more=more), {"ib1": offered})
    ready_ns = THROUGH_NS + 7 * 4122
    assert drop_times(result) == [
        *[(ready_ns + n * 100_000, "hoq_lifetime") for n in (1, 2, 3)],
        *[(ready_ns + 300_000, "vl_stalled")] * 2,
        (1_120_000 + CABLE_NS, "vl_stalled"),
        (1_240_000 + THROUGH_NS, "hoq_lifetime"),
    ]
    assert result.counters("ib2")["PortSwHOQLifetimeLimitDiscards"] == 7
    assert "and stalled 1 time\n" in result.stdout
    assert "PortXmitDiscards 7 on ib2" in result.stdout
    result.check_all_credit_is_back()


def test_the_switch_lifetime_counts_for_each_packet(tmp_path):
    more = NO_LIFETIMES + "[switch]\nswitch_lifetime = 50us\n[vl ib2 0]\nreceiver_rate = 0"
    result = replay(tmp_path, switch("SDR", "SDR", more=more), {"ib1": stream(1, 2, 10, 4096)})
    assert drop_times(result) == [
        (THROUGH_NS + n * 4122 + 50_000, "switch_lifetime") for n in (7, 8, 9)
    ]


@pytest.mark.parametrize("errors", ["0", "1e-12"])
def test_waiting_and_idle_years_cost_nothing(tmp_path, errors):
    """With the default lifetimes, a stopped receiver's packets each wait for a second."""
    year_ns = 365 * 86400 * 10**9
    more = f"[port ib1-2]\nbit_error_rate = {errors}\n[vl ib2 1]\nreceiver_rate = 0"
    offered = stream(1, 2, 100, 4096, sl=1) + stream(1, 2, 3, gap_ns=year_ns, start_ns=year_ns)
    result = replay(tmp_path, switch("NDR", "NDR", more=more), {"ib1": offered}, timeout=20)
    assert result.report["packets"]["dropped"] == 100 - 7
    assert times(result.data("ib2"))[7:] == [n * year_ns + THROUGH_NS for n in (1, 2, 3)]
    assert result.report["packets"]["generated"] < 5000


def marked(records):
    return [record for record in records if record.frame[12] & 0x80]


def test_a_root_of_congestion_sets_fecn_and_renews_the_vcrc(tmp_path):
    inputs = {f"ib{n}": at_once([packet(Route(n, 3), 0, bytes(256))] * 200) for n in (1, 2)}
    result = replay(tmp_path, switch(*["SDR"] * 3, more="[switch]\nfecn_threshold = 8"), inputs)
    out = result.data("ib3")
    # The queue grows by a packet for each that leaves, and is long above 256 blocks.
    calm = 256 // blocks(282)
    assert not marked(out[: calm - 1] + out[-calm:])
    assert len(marked(out)) == pytest.approx(400 - 2 * calm, abs=3)
    for record in marked(out)[::50]:
        start = bytearray(inputs[f"ib{slid_of(record)}"][0].frame[:-2])
        start[12] |= 0x80
        assert record.frame == start + crc16(start)
    assert f"FECN      {len(marked(out))} packets marked on ib3\n" in result.stdout


@pytest.mark.parametrize("victims_mark", ["off", "on"])
def test_a_victim_sets_fecn_only_if_told_to(tmp_path, victims_mark):
    more = f"[switch]\nfecn_threshold = 8\n[port ib2]\nfecn_victim = {victims_mark}\n"
    more += "[vl ib2 0]\nreceiver_rate = 1G"
    result = replay(tmp_path, switch("SDR", "SDR", more=more), {"ib1": stream(1, 2, 300)})
    assert result.lane("ib2")["peak_queued_blocks"] > 256
    count = len(marked(result.data("ib2")))
    assert count > 200 if victims_mark == "on" else count == 0


@pytest.mark.parametrize(("rate", "payload"), [(1e-5, 1024), (1e-3, 64), (1e-2, 0)])
def test_bit_errors_lose_packets_and_no_credit(tmp_path, rate, payload):
    count, length = 2000, payload + OVERHEAD_BYTES
    more = f"[port ib1-2]\nbit_error_rate = {rate:.0e}\nvl_buffer = 5KiB"
    inputs = {"ib1": stream(1, 2, count, payload), "ib2": stream(2, 1, count, payload, sl=1)}
    result = replay(tmp_path, switch("HDR", "HDR", more=more), inputs)
    chance = 1 - (1 - rate) ** (8 * length)
    spread = (2 * count * chance * (1 - chance)) ** 0.5
    assert result.drops == {"vcrc_error": pytest.approx(2 * count * chance, abs=4 * spread)}
    assert result.report["packets"]["received"] == 2 * count
    healed = result.lane("ib1", 0)["healed_blocks"] + result.lane("ib2", 1)["healed_blocks"]
    assert healed == result.drops["vcrc_error"] * blocks(length)
    assert f"Healed    {healed} blocks" in result.stdout
    assert result.lane("ib2", 0)["credit_blocks"] == result.lane("ib1", 1)["credit_blocks"] == 80
    result.check_all_credit_is_back()


def test_a_link_without_flow_control_waits_for_no_receiver(tmp_path):
    more = "[port ib1-2]\nflow_control = off\n[port ib2]\ncable = 10km"
    result = replay(tmp_path, switch("NDR", "EDR", more=more), {"ib1": stream(1, 2, 500)})
    assert not result.drops
    assert gbps(result.data("ib2")) == pytest.approx(100, rel=1e-3)


def test_the_same_seed_gives_the_same_bytes(tmp_path):
    more = "[switch]\nfecn_threshold = 12\nfecn_marking_rate = 3\n[port ib1-4]\n"
    more += "bit_error_rate = 1e-6\n[lid 9]\nvia = ib3-4\neligible = all"
    config = switch("NDR", "NDR", "EDR", "FDR", more=more)
    inputs = [(f"ib{n}", stream(n, 9, 400, sl=sl)) for n in (1, 2) for sl in (0, 5)]
    files = replay(tmp_path, config, inputs).files()
    assert replay(tmp_path, config, inputs[::-1]).files() == files
    other = replay(tmp_path, config, inputs, "--set", "switch seed=2").files()
    assert all(other[name] != files[name] for name in files)


def test_simultaneous_packets_favour_no_port(tmp_path):
    inputs = {f"ib{n}": stream(n, 4, 600, 0, gap_ns=1000) for n in (1, 2, 3)}
    out = replay(tmp_path, switch(*["SDR"] * 4), inputs).data("ib4")
    assert Counter(map(slid_of, out[::3])) == dict.fromkeys((1, 2, 3), pytest.approx(200, abs=45))


@pytest.mark.parametrize("length", [5200, 40_000, 65_535])
def test_packets_that_no_credit_could_cover_reach_the_switch(tmp_path, length):
    """Many in a row on a long cable would wrap the counters, and cost later packets their room."""
    more = "[port ib1]\nvl_buffer = 5KiB\ncable = 20km"
    [huge] = stream(1, 2, 1)
    offered = [Record(0, huge.frame, length)] * 40 + stream(1, 2, 20, 4096)
    result = replay(tmp_path, switch("NDR", "SDR", more=more), {"ib1": offered})
    assert result.drops == {"packet_length_error": 40}
    assert [psn_of(record) for record in result.data("ib2")] == [*range(20)]
    result.check_all_credit_is_back()


def random_switch(chance, ports):
    lines = [f"[switch]\nseed = {chance.randrange(1000)}\n[lid 0xc000]\nvia = ib1-{ports}"]
    for n in range(1, ports + 1):
        lanes = chance.choice([1, 2, 8, 15])
        lines += [
            f"[port ib{n}]\nvls = {lanes}\ncable = {chance.choice([0, 1, 5, 300, 9000])}m",
            f"vl_buffer = {chance.choice(['4224B', '9KiB', '128KiB', '300KiB'])}",
            f"bit_error_rate = {chance.choice(['0', '0', '1e-5', '1e-3'])}",
            f"[vl ib{n} {chance.randrange(lanes)}]",
            f"receiver_rate = {chance.choice(['unlimited', '900M', '33G'])}",
            f"receiver_buffer = {chance.choice(['4224B', '200KiB'])}",
        ]
    return switch(*chance.choices([*GBPS], k=ports), more="\n".join(lines))


def random_traffic(chance, source, ports):
    records, time_ns = [], 0
    for psn in range(400):
        time_ns += chance.choice([0] * 30 + [100, 10**4, 10**9])
        dlid = chance.choice([1, 1, 0xC000, *range(1, ports + 1)])
        route = Route(source, dlid, chance.randrange(16), chance.choice([0, 0, 0, 1, 7, 14]))
        payload = chance.choice([0, 36, 40, 1024, 4096, 4096, 6000])
        records.append(headers(route, psn, payload)._replace(time_ns=time_ns))
    return records


@pytest.mark.parametrize("seed", range(8))
def test_random_switches_lose_no_packet_to_load_and_no_credit(tmp_path, seed):
    chance = random.Random(seed)
    ports = chance.randrange(2, 7)
    inputs = {f"ib{n}": random_traffic(chance, n, ports) for n in range(1, ports + 1)}
    result = replay(tmp_path, random_switch(chance, ports), inputs)
    assert result.report["packets"]["received"] == 400 * ports
    assert set(result.drops) <= {"vcrc_error", "packet_length_error", "vl_unknown", "dlid_looping"}
    result.check_all_credit_is_back()
    for name, port in result.ports.items():
        assert all(lane["credit_blocks"] >= 66 for lane in port["vls"][:-1])
        last_psn = {}
        for record in result.data(name):
            offered = inputs[f"ib{slid_of(record)}"][psn_of(record)]
            assert record.frame[1:] == offered.frame[1:] and record.time_ns > offered.time_ns
            flow = slid_of(record), lane_of(offered), lane_of(record)
            assert psn_of(record) > last_psn.get(flow, -1)
            last_psn[flow] = psn_of(record)
        for earlier, later in pairwise(result.data(name)):
            assert later.time_ns - earlier.time_ns > earlier.length * 8e9 / port["speed_bps"] - 1.01


def peak_memory_kib(tmp_path, count):
    """Through time(1), as the rusage of our own child would count our memory too."""
    capture = tmp_path / "in.pcap"
    write_erf_pcap(capture, stream(1, 2, 1, sl=1) + stream(1, 2, 1))
    content = capture.read_bytes()
    capture.write_bytes(content[:24] + content[24:] * (count // 2))
    config = switch("NDR", "NDR", more="[vl ib2 1]\nreceiver_rate = 10G")
    words = prepare(tmp_path, config, {"ib1": capture})
    run(need("time"), "-o", tmp_path / "peak", "-f", "%M", SWCTL, *words)
    result = InfinibandResults(words[-1])
    assert [result.lane("ib2", lane)["tx_packets"] for lane in (0, 1)] == [count // 2] * 2
    return int((tmp_path / "peak").read_text())


def test_memory_does_not_grow_with_the_input_while_a_lane_lags(tmp_path):
    assert peak_memory_kib(tmp_path, 150_000) - peak_memory_kib(tmp_path, 10_000) < 1024
