"""Each pattern moves the bytes, and takes the time, that arithmetic gives."""

import collections
import itertools
import math
import statistics

import pytest
from fabric_runs import (
    GOODPUT_GBPS,
    MB,
    bytes_by_pair,
    job,
    run_fabric,
    run_job,
    section,
    wire_us,
    write_fabric,
)
from support import swctl

# A NIC, up to three switches and their cables, and a little queueing between them.
SLACK_US = 5
ONE_LEAF = {"leaves": 1, "spines": 1, "hosts_per_leaf": 16}


def takes(result, least_us, slack_us=SLACK_US):
    return least_us < result["completion_us"] < least_us * 1.005 + slack_us


@pytest.mark.parametrize("operation", ["write", "send", "read"])
def test_a_shift_goes_round_its_hosts_in_their_order(tmp_path, operation):
    result = run_job(tmp_path, "shift", hosts="6, 1, 3", offset=2, size="2MB", operation=operation)
    assert bytes_by_pair(result) == dict.fromkeys([(6, 3), (1, 6), (3, 1)], 2 * MB)
    assert takes(result, wire_us(2 * MB), 2 * SLACK_US)
    assert result["placed_packets"] == 3 * math.ceil(2 * MB / 4096)
    assert "bus_gbytes_per_s" not in result


def test_statistics_are_those_of_the_flows(tmp_path):
    result = run_job(tmp_path, "incast", hosts="1-7", size="300KB", start="20us")
    times = sorted(flow["end_us"] - flow["start_us"] for flow in result["flows"])
    assert {flow["start_us"] for flow in result["flows"]} == {result["start_us"]} == {20}
    assert result["completion_us"] == pytest.approx(times[-1])
    expected = {"min": times[0], "p1": times[0], "p50": times[3], "p99": times[6], "max": times[6]}
    assert result["flow_time_us"] == pytest.approx(expected | {"mean": statistics.mean(times)})
    assert result["flow_gbps"]["min"] == pytest.approx(300 * 8 / times[-1])
    assert result["flow_gbps"]["mean"] == pytest.approx(statistics.mean(2400 / t for t in times))


def test_the_series_adds_up_to_the_bytes(tmp_path):
    report = run_fabric(tmp_path, job("shift", hosts="0-1", size="2MB"), interval="10us")
    series = report["jobs"]["j"]["series_gbps"]
    assert report["interval_us"] == 10
    assert sum(series) * 10 * 1000 / 8 == pytest.approx(4 * MB)
    assert series[1:4] == pytest.approx([2 * GOODPUT_GBPS] * 3, rel=0.02)


def test_an_incast_of_all_hosts_leaves_out_the_target(tmp_path):
    result = run_job(tmp_path, "incast", target=5, size="1MB")
    assert bytes_by_pair(result) == {(host, 5): MB for host in range(8) if host != 5}
    assert takes(result, wire_us(7 * MB))


def test_permutations_are_drawn_evenly_and_leave_no_host_to_itself(tmp_path):
    jobs = [job("permutation", f"j{n}", hosts="2, 3, 5, 7", size="1B") for n in range(450)]
    drawn = collections.Counter(
        tuple(flow["dst"] for flow in result["flows"])
        for result in run_fabric(tmp_path, *jobs)["jobs"].values()
    )
    hosts = (2, 3, 5, 7)
    allowed = {p for p in itertools.permutations(hosts) if all(map(int.__ne__, p, hosts))}
    assert set(drawn) == allowed
    assert sum((count - 50) ** 2 / 50 for count in drawn.values()) < 26.1  # chi-square at 0.1%


def test_a_jobs_draws_do_not_depend_on_other_jobs(tmp_path):
    def partners(*others):
        report = run_fabric(tmp_path, *others, job("permutation", size="1KB"))
        return bytes_by_pair(report["jobs"]["j"])

    assert partners() == partners(job("permutation", "first", size="1KB"))


@pytest.mark.parametrize(
    ("pattern", "laps"), [("all-reduce", 2), ("all-gather", 1), ("reduce-scatter", 1)]
)
def test_a_ring_keeps_every_link_full(tmp_path, pattern, laps):
    result = run_job(tmp_path, pattern, size="8MiB", chunk="128KiB")
    each_bytes = laps * 7 * 2**20
    assert bytes_by_pair(result) == {(host, (host + 1) % 8): each_bytes for host in range(8)}
    assert takes(result, wire_us(each_bytes))
    algorithm = 2**23 / result["completion_us"] / 1000
    assert result["algorithm_gbytes_per_s"] == pytest.approx(algorithm)
    assert result["bus_gbytes_per_s"] == pytest.approx(algorithm * laps * 7 / 8)
    assert result["bus_gbytes_per_s"] == pytest.approx(GOODPUT_GBPS / 8, rel=0.03)


@pytest.mark.parametrize(("algorithm", "hops"), [("ring", 2 * 7), ("tree", 2 * 3)])
def test_a_host_passes_on_only_what_it_has(tmp_path, algorithm, hops):
    fabric = ONE_LEAF | {"cable": "2km"}
    hop_us = run_job(tmp_path, "shift", fabric, hosts="0-1", size="1B")["completion_us"]
    result = run_job(tmp_path, "all-reduce", fabric, hosts="0-7", size="8B", algorithm=algorithm)
    assert hop_us == pytest.approx(2 * 10, abs=2)
    assert result["completion_us"] == pytest.approx(hops * hop_us, abs=0.2)


@pytest.mark.parametrize("size", [1, 5, 1001, 70001])
@pytest.mark.parametrize("queue_pairs", [1, 3])
def test_sizes_that_do_not_divide_lose_no_byte(tmp_path, size, queue_pairs):
    keys = {"hosts": "0-6", "size": f"{size}B", "queue_pairs": queue_pairs}
    jobs = run_fabric(
        tmp_path,
        job("all-reduce", "ring", chunk="1000B", **keys),
        job("all-reduce", "tree", chunk="1000B", algorithm="tree", **keys),
        job("all-gather", "gather", chunk="1000B", **keys),
        job("all-to-all", "pairs", **keys),
    )["jobs"]
    moved = {name: result["bytes"] / size for name, result in jobs.items()}
    assert moved == {"ring": 12, "tree": 12, "gather": 6, "pairs": 6}


# Each child with its parent, as in NCCL.
TREES = {
    12: (
        {8: 0, 4: 8, 10: 8, 2: 4, 6: 4, 1: 2, 3: 2, 5: 6, 7: 6, 9: 10, 11: 10},
        {3: 11, 1: 3, 7: 3, 0: 1, 2: 1, 5: 7, 9: 7, 4: 5, 6: 5, 8: 9, 10: 9},
    ),
    13: (
        {8: 0, 4: 8, 12: 8, 2: 4, 6: 4, 10: 12, 1: 2, 3: 2, 5: 6, 7: 6, 9: 10, 11: 10},
        {9: 1, 5: 9, 0: 9, 3: 5, 7: 5, 11: 0, 2: 3, 4: 3, 6: 7, 8: 7, 10: 11, 12: 11},
    ),
}


@pytest.mark.parametrize("count", TREES)
def test_each_of_two_trees_carries_half_each_way(tmp_path, count):
    keys = {"hosts": f"0-{count - 1}", "size": "2MB", "algorithm": "tree", "chunk": "64KiB"}
    result = run_job(tmp_path, "all-reduce", ONE_LEAF, **keys)
    expected = collections.Counter()
    for child, parent in itertools.chain(*(tree.items() for tree in TREES[count])):
        expected[child, parent] += MB
        expected[parent, child] += MB
    assert bytes_by_pair(result) == expected
    assert wire_us(4 * MB) < result["completion_us"] < 1.5 * wire_us(4 * MB)


def test_all_to_all_sends_each_other_host_its_part(tmp_path):
    result = run_job(tmp_path, "all-to-all", size="4MB")
    assert bytes_by_pair(result) == dict.fromkeys(itertools.permutations(range(8), 2), MB // 2)
    assert takes(result, wire_us(3.5 * MB))
    assert result["bus_gbytes_per_s"] == pytest.approx(3500 / result["completion_us"])


def test_rounds_follow_one_another_on_the_same_flows(tmp_path):
    once = run_job(tmp_path, "all-gather", hosts="0-3", size="2MB")
    result = run_job(tmp_path, "all-gather", hosts="0-3", size="2MB", repeat=3)
    assert bytes_by_pair(result) == {pair: 3 * n for pair, n in bytes_by_pair(once).items()}
    assert result["rounds"]["times_us"] == pytest.approx([once["completion_us"]] * 3, abs=0.1)
    assert result["completion_us"] == pytest.approx(sum(result["rounds"]["times_us"]))
    assert result["bus_gbytes_per_s"] == pytest.approx(once["bus_gbytes_per_s"], rel=0.01)


def test_a_training_step_is_the_sum_of_its_phases(tmp_path):
    parts = [
        run_job(tmp_path, pattern, hosts="0-3", size=size)["completion_us"]
        for pattern, size in (("all-to-all", "400KB"), ("all-reduce", "2MB"))
    ]
    step = "compute 30us, all-to-all 400KB, all-reduce 2MB, compute 7us"
    result = run_job(tmp_path, "training", hosts="0-3", step=step, repeat=2)
    assert result["step_us"] == pytest.approx(37 + sum(parts), abs=0.5)
    assert result["completion_us"] == pytest.approx(2 * result["step_us"])
    assert bytes_by_pair(result) == {
        (a, b): 2 * (100_000 + (3 * MB if b == (a + 1) % 4 else 0))
        for a, b in itertools.permutations(range(4), 2)
    }


def test_a_background_job_goes_on_until_the_others_end(tmp_path):
    noise = job("shift", "noise", hosts="0-1", size="1MB", repeat="background")
    report = run_fabric(tmp_path, noise, job("incast", hosts=2, target=3, size="5MB"))
    end_us = report["jobs"]["j"]["completion_us"]
    result = report["jobs"]["noise"]
    round_us = result["rounds"]["time_us"]["mean"]
    assert report["end_us"] == result["completion_us"] == end_us
    assert result["rounds"]["count"] == end_us // round_us == 4
    assert result["bytes"] == pytest.approx(2 * MB * end_us / round_us, rel=0.02)
    assert [flow["end_us"] for flow in result["flows"]] == [None, None]


@pytest.mark.parametrize("queue_pairs", [1, 4])
def test_a_rate_limit_is_for_the_whole_flow(tmp_path, queue_pairs):
    keys = {"hosts": 1, "size": "1MB", "rate_limit": "100G", "queue_pairs": queue_pairs}
    assert takes(run_job(tmp_path, "incast", **keys), 4 * wire_us(MB - queue_pairs * 4096))


def test_queue_pairs_are_hashed_apart(tmp_path):
    def spines_used(queue_pairs):
        sender = job("incast", hosts=4, size="1MB", queue_pairs=queue_pairs)
        links = run_fabric(tmp_path, sender, balance="hash")["links"]
        return sum(
            link["ends"][0] == "leaf1" and link["utilisation_percent"][0] > 1 for link in links
        )

    assert (spines_used(1), spines_used(64)) == (1, 4)


def test_poisson_flows_have_the_load_sizes_and_gaps_that_were_asked_for(tmp_path):
    sizes = "1KB 0%, 3KB 75%, 23KB 100%"
    mean_bytes = 0.75 * 2000 + 0.25 * 13000
    flows = run_job(tmp_path, "poisson", sizes=sizes, load="30%", duration="400us")["flows"]
    expected = 8 * 0.3 * 400e9 / 8 * 400e-6 / mean_bytes
    assert abs(len(flows) - expected) < 4 * math.sqrt(expected)
    drawn = sorted(flow["bytes"] for flow in flows)
    assert 1000 <= drawn[0] < drawn[-1] <= 23000
    for share, size in ((0.375, 2000), (0.75, 3000), (0.875, 13000)):
        assert sum(each <= size for each in drawn) / len(drawn) == pytest.approx(share, abs=0.02)
    starts = [flow["start_us"] for flow in flows]
    gaps = [later - earlier for earlier, later in itertools.pairwise(starts)]
    assert 399 < starts[-1] < 400
    assert statistics.stdev(gaps) == pytest.approx(statistics.mean(gaps), rel=0.06)
    pairs = collections.Counter((flow["src"], flow["dst"]) for flow in flows)
    assert set(pairs) == set(itertools.permutations(range(8), 2))
    assert max(abs(n - len(flows) / 56) for n in pairs.values()) < 4.5 * math.sqrt(len(flows) / 56)


def test_poisson_rounds_each_last_their_duration(tmp_path):
    result = run_job(tmp_path, "poisson", size="4KB", load="1%", duration="100us", repeat=3)
    assert result["rounds"]["count"] == 3
    assert 290 < result["completion_us"] < 300 + 3 * SLACK_US
    assert result["completion_us"] == max(flow["end_us"] for flow in result["flows"])


CUT = section("event cut", at="10us", node="host1", action="down")


def test_a_flow_that_fails_has_the_bytes_that_came(tmp_path):
    sections = [job("incast", hosts="1", size="2MB"), job("shift", "k", hosts="2-3", size="9MB")]
    sections += [CUT, section("host", ack_timeout="20us", retries=2)]
    report = run_fabric(tmp_path, *sections, status=1)
    failed, other = report["jobs"].values()
    assert (report["end"], failed["completed"], other["completed"]) == ("failed", False, True)
    assert (failed["completion_us"], failed["failed_flow_count"]) == (None, 1)
    assert failed["flows"][0]["end_us"] is None
    assert 8.5 < wire_us(failed["bytes"]) < 10
    assert other["bytes"] == 18 * MB
    said = swctl("fabric", "run", tmp_path / "fabric.ini", status=1)
    assert "job j did not finish: the flow from host 1 to host 0 failed at " in said.stderr
    assert "NOT FINISHED" in said.stdout


def test_a_ring_stops_where_a_host_is_cut_off(tmp_path):
    sections = [job("all-reduce", hosts="0-3", size="4MB"), section("host", ack_timeout="50us")]
    result = run_fabric(tmp_path, *sections, CUT, status=1)["jobs"]["j"]
    pairs = bytes_by_pair(result)
    # Host 1 sent less than a chunk, so host 2 has only its own part, and host 3 that and its own.
    assert (pairs[2, 3], pairs[3, 0]) == (MB, 2 * MB)
    assert (result["failed_flow_count"], result["finished_flow_count"]) == (2, 0)
    assert result["bus_gbytes_per_s"] is None


def test_the_time_limit_ends_a_run(tmp_path):
    jobs = job("incast", "short", hosts=1, size="1KB"), job("shift", hosts="2-3", size="1000MB")
    report = run_fabric(tmp_path, *jobs, time_limit="50us", status=1)
    assert (report["end"], report["end_us"]) == ("time_limit", 50)
    assert [result["completed"] for result in report["jobs"].values()] == [True, False]
    assert 48 < wire_us(report["jobs"]["j"]["bytes"] / 2) < 50
    said = swctl("fabric", "run", tmp_path / "fabric.ini", status=1).stderr
    assert said == "swctl: job j did not finish: the run came to its time_limit of 50us\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "there is no job to run"),
        (job("shift", size="1MB", enabled="off"), "there is no job to run"),
        (job("shift", size="1MB", repeat="background"), "there is no other kind of job"),
        (job("shift", size="1MB", hosts="6-8"), "no host 8; the fabric has hosts 0-7"),
        (job("incast", size="1MB", target=8), "no host 8; the fabric has hosts 0-7"),
        (job("incast", size="1MB", hosts="0-3", target=2), "host 2 is the target"),
        (job("shift", size="1MB", offset=16), "would send to itself; allowed are 1-7"),
        (job("all-reduce", size="1MB", hosts=3), "at least"),
        (job("poisson", size="1B", load="90%", duration="10s"), "would not fit in memory"),
        (job("all-gather", size="16000000MB", chunk="256B"), "would not fit in memory"),
    ],
)
def test_a_job_that_cannot_run_is_refused(tmp_path, text, message):
    path = write_fabric(tmp_path, text)
    done = swctl("fabric", "run", path, "--out", tmp_path / "out", status=2)
    assert done.stderr.startswith(f"swctl: {path}:")
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_all_to_all_among_too_many_is_refused(tmp_path):
    path = write_fabric(tmp_path, job("all-to-all", size="1MB"), leaves=128, hosts_per_leaf=128)
    said = swctl("fabric", "run", path, status=2).stderr
    assert f"job j: its {16384 * 16383} flows would not fit in memory" in said
