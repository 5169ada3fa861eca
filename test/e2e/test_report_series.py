"""The series of swctl replay --report, against arithmetic and against the run's counters."""

import random
from dataclasses import replace

import pytest
from frames import roce as roce_frame
from frames import write_pcap
from generate import bridged
from packets import write_erf_pcap
from replaying import CABLE_NS, THROUGH_NS, Record, pfc_frame, prepare, router
from reporting import (
    FRAME_BYTES,
    LOSSLESS,
    LOSSY,
    STORM,
    WATCHED,
    crowd,
    ecmp,
    report,
    roce,
    slow_receiver,
    two_into_one,
)
from support import swctl

CELLS = "cell = 128B"
HELD_BYTES = 1280  # by a frame
YEAR_NS = 365 * 86400 * 10**9
QUEUE = "queue_peak_bytes swp3 3"


def test_two_sources_into_one_fill_a_queue_at_the_rate_of_one(tmp_path):
    """For 1 ms, which leaves 1000 frames waiting, and takes another to drain."""
    result = report(tmp_path, *two_into_one(CELLS))
    slices = result.slices(QUEUE)
    assert len(slices) > 500
    for start_ns, end_ns, peak in slices:
        top_ns = min(max(start_ns, 10**6), end_ns)
        frames = min(top_ns, 2 * 10**6 - top_ns) / 1000
        assert abs(peak / HELD_BYTES - frames) <= 3, start_ns
    assert max(result.series[QUEUE]) == result.ports["swp3"]["queues"][3]["peak_bytes"]
    sent = 0
    for _, end_ns, packets in result.slices("sent_packets swp3 3"):
        sent += packets
        assert sent == min(2000, max(0, -((THROUGH_NS - end_ns) // 1000)))
    assert result.total("sent_bytes swp3 3") == 2 * result.total("received_bytes swp1")
    assert result.total("received_bytes swp1") == 1000 * FRAME_BYTES


def test_a_queues_limit_falls_as_another_takes_the_pool(tmp_path):
    """With alpha 1, a queue can have half of what the other leaves: at last, a third each."""
    config = router(*["10G"] * 2, "10M", "10M", switch=f"{CELLS}\nbuffer = 1280KiB")
    inputs = {
        "swp1": roce(1, 3, 3000),
        "swp2": roce(2, 4, 1000, start_ns=10**6),
    }
    result = report(tmp_path, config, inputs)
    pool = 1280 * 1024
    others = result.series["queue_peak_bytes swp4 3"]
    rows = zip(result.slices("queue_limit_bytes swp3 3"), others, strict=True)
    checked = [(limit, other) for (_, end, limit), other in rows if end < 3 * 10**6]
    assert all(abs(limit - (pool - other) / 2) <= HELD_BYTES for limit, other in checked if limit)
    assert max(other for _, other in checked) >= pool / 4
    assert checked[-1][0] < 0.38 * pool


def test_a_pause_is_timed_to_the_nanosecond(tmp_path):
    """At 8G a quantum is 64 ns. A pause acts at its last bit, 84 ns after its first."""
    inputs = {"swp1": [Record(0, pfc_frame(1, 3, 1000))], "swp2": roce(2, 1, 1, start_ns=1000)}
    result = report(tmp_path, router("8G", "8G", switch=LOSSLESS), inputs)
    first_ns = CABLE_NS + 84
    paused = 0
    for _, end_ns, held_ns in result.slices("paused_ns swp1 3"):
        paused += held_ns
        assert abs(paused - min(max(end_ns - first_ns, 0), 64000)) <= 1
    assert paused == 64000


def test_a_peak_far_shorter_than_a_slice_is_kept(tmp_path):
    config = router("10G", "10G", "10G", switch=CELLS)
    bursts = [(n * 10**9, 40 if n == 777 else 4) for n in range(1500)]
    inputs = {
        f"swp{n}": [r for at, count in bursts for r in roce(n, 3, count, start_ns=at)]
        for n in (1, 2)
    }
    result = report(tmp_path, config, inputs)
    start_ns, end_ns, peak = max(result.slices(QUEUE), key=lambda row: row[2])
    assert start_ns <= 777 * 10**9 + 39000 < end_ns and end_ns - start_ns > 10**8
    assert peak == result.ports["swp3"]["queues"][3]["peak_bytes"] >= 41 * HELD_BYTES


def test_years_of_silence_cost_no_detail(tmp_path):
    """Longer than the switch's own clock takes to wrap."""
    config, first = two_into_one(CELLS, count=200)
    _, second = two_into_one(count=200, start_ns=3 * YEAR_NS)
    result = report(tmp_path, config, {port: first[port] + second[port] for port in first})
    for origin_ns in (0, 3 * YEAR_NS):
        rising = [row for row in result.slices(QUEUE) if 0 <= row[1] - origin_ns < 200_000]
        assert len(rising) > 100
        for _, end_ns, peak in rising:
            assert abs(peak / HELD_BYTES - (end_ns - origin_ns) / 1000) <= 3
    chart = result.section("queues").find(".//svg")
    (band,) = chart.findall("rect[@class='squeeze']")
    assert int(band.get("width")) < 50 and band.find("title").text == "1095 days, squeezed"


def test_ecmp_members_carry_their_weights_all_along(tmp_path):
    result = report(tmp_path, *ecmp())
    heavy, light = (result.series[f"ecmp_bytes 10.9.0.0/16 via 10.0.{n}.2"] for n in (2, 3))
    assert (sum(heavy), sum(light)) == (300 * FRAME_BYTES, 100 * FRAME_BYTES)
    for end in range(len(heavy)):
        assert abs(sum(heavy[:end]) - 3 * sum(light[:end])) <= 3 * FRAME_BYTES


def test_a_slow_infiniband_receiver_starves_its_lane_three_quarters_of_the_time(tmp_path):
    result = report(tmp_path, *slow_receiver())
    steady = [row for row in result.slices("starved_ns ib3 0") if 200_000 < row[0] < 1_400_000]
    share = sum(row[2] for row in steady) / (steady[-1][1] - steady[0][0])
    assert share == pytest.approx(0.75, abs=0.02)
    for port in ("ib1", "ib2", "ib3"):
        lane = result.ports[port]["vls"][0]
        peak = max(result.series.get(f"buffer_peak_bytes {port} 0", [0]))
        assert peak == 64 * lane["peak_used_blocks"]
        assert result.total(f"starved_ns {port} 0") == lane["starved_ns"]
        assert result.total(f"marked_packets {port} 0") == lane["fecn_marked"]
    assert 31 * 1024 < max(result.series["buffer_peak_bytes ib1 0"]) <= 32 * 1024


def medley(seed):
    """Bursts of any size and class between any ports, some flooded, with reserves and WRED."""
    chance = random.Random(seed)
    config = "[switch]\nqos = roce-lossless\nbuffer = 1MiB\n[port swp1-3]\nspeed = 10G\n"
    config += (
        "[port swp4]\nspeed = 1G\n[queue 0]\nreserve = 4KiB\nwred_min = 20KB\nwred_max = 90KB\n"
    )
    inputs = {}
    for host in range(1, 5):
        inputs[f"swp{host}"], at_ns = [], 0
        for _ in range(12):
            at_ns += chance.choice([0, 10**3, 10**5, 10**7])
            flow = replace(bridged(host, chance.randint(1, 5), 1), dscp=chance.choice([0, 26, 48]))
            frame = roce_frame(flow, 0, bytes(chance.randrange(0, 1400, 4)))
            inputs[f"swp{host}"] += [Record(at_ns, frame)] * chance.choice([1, 5, 150])
    return config, inputs


RUNS = {
    **{f"medley{seed}": (*medley(seed), ()) for seed in range(3)},
    "lossless": (*two_into_one(LOSSLESS, count=2000), ()),
    "lossy": (*two_into_one(LOSSY, count=2000), ()),
    "ignored": (*two_into_one(LOSSLESS, count=3000), ("--flow-control", "ignore")),
    "storm": (*two_into_one(LOSSLESS, WATCHED, count=3000, gap_ns=3000), STORM),
    "ecmp": (*ecmp(), ()),
    "crowd": (*crowd(16), ()),
    "infiniband": (*slow_receiver(), ("--inject", "bit-errors ib1 rate=1e-5")),
    "overrun": (*slow_receiver(), ("--flow-control", "ignore")),
}


@pytest.mark.parametrize("name", RUNS)
def test_a_report_changes_no_other_output_and_agrees_with_it(tmp_path, name):
    config, inputs, flags = RUNS[name]
    result = report(tmp_path, config, inputs, *flags)
    is_infiniband = "infiniband" in config
    words = prepare(tmp_path, config, inputs, write_erf_pcap if is_infiniband else write_pcap)
    swctl(*words, *flags)
    files = result.files()
    assert files.pop("report.html") and files.pop("series.csv")
    assert files == {path.name: path.read_bytes() for path in words[-1].iterdir()}

    drops = [header.split()[1] for header in result.headers if header.startswith("dropped")]
    assert {name: result.total(f"dropped_packets {name}") for name in drops} == result.drops
    for port, counters in result.ports.items():
        assert result.total(f"received_bytes {port}") == counters["rx_bytes"]
        for n, queue in enumerate(counters.get("queues", [])):
            assert (
                max(result.series.get(f"queue_peak_bytes {port} {n}", [0])) == queue["peak_bytes"]
            )
            assert result.total(f"sent_packets {port} {n}") == queue["tx_packets"]
            assert result.total(f"marked_packets {port} {n}") == queue["ecn_marked"]
        for n, priority in enumerate(counters.get("priorities", [])):
            for key in ("pausing_ns", "paused_ns"):
                assert result.total(f"{key} {port} {n}") == priority[key]
