"""In-network reduction, against sums made here from what the hosts put on their links."""

import json
import re
import struct
from functools import reduce

import pytest
from fabric_runs import MB, PAYLOAD_BYTES, job, run_example, run_fabric, section, write_fabric
from packets import ERF_HEADER_BYTES, ERF_PACKET, crc16, invariant_crc
from pytest import approx
from replaying import read_pcap
from support import ROOT, swctl, tshark

CONTRIBUTION, RESULT = 0xD0, 0xD1
OVERHEAD_BYTES = 42
GOODPUT_GBYTES = 50 * PAYLOAD_BYTES / (PAYLOAD_BYTES + OVERHEAD_BYTES)
CABLE_NS, SWITCH_NS, NIC_NS = 25, 130, 600
FORMATS = {"int32": "i", "uint32": "I", "int64": "q", "uint64": "Q", "float32": "f"}
LEAVES = [0, 1, 3], [4, 6]
HOSTS = [4, 0, 6, 3, 1]  # in an order that is not the tree's
SUBSET = ", ".join(map(str, HOSTS))


def in_network(pattern="all-reduce", name="j", **keys):
    return job(pattern, name, algorithm="in-network", **keys)


def run(folder, *sections, **keys):
    return run_fabric(folder, *sections, **{"mode": "infiniband", "speed": "NDR"} | keys)


def complaint(folder, *sections, status=2, **keys):
    path = write_fabric(folder, *sections, **{"mode": "infiniband"} | keys)
    return swctl("fabric", "run", path, status=status).stderr


def captured(folder, *sections, **keys):
    flags = ["--out", folder / "out"]
    for host in HOSTS:
        flags += "--capture", f"host{host} leaf{host // 4}"
    return run(folder, *sections, flags=flags, **keys)


def packets_of(folder, host):
    records = read_pcap(folder / f"out/host{host}-leaf{host // 4}.pcap")
    return [r.frame[ERF_HEADER_BYTES:] for r in records if r.frame[8] == ERF_PACKET]


def vector_of(folder, host, kind, datatype):
    """Of the last tree that the host was on. A segment that was sent again must be the same."""
    packets = [packet for packet in packets_of(folder, host) if packet[8] == kind]
    last_tree, pieces = max(packet[13:16] for packet in packets), {}
    for packet in (packet for packet in packets if packet[13:16] == last_tree):
        data = packet[36 : len(packet) - 6 - (packet[9] >> 4 & 3)]
        assert pieces.setdefault(packet[20:28], data) == data
    data = b"".join(piece for _, piece in sorted(pieces.items()))
    if datatype == "bfloat16":
        data = b"".join(b"\0\0" + data[at : at + 2] for at in range(0, len(data), 2))
    return [value for (value,) in struct.iter_unpack("<" + FORMATS.get(datatype, "f"), data)]


def rounded(value, digits):
    """To the nearest, with ties to even. A double holds these sums exactly."""
    numerator, denominator = value.as_integer_ratio()
    step = 2 ** max(abs(numerator).bit_length() - digits, 0)
    return round(numerator / step) * step / denominator


def expected_of(folder, datatype, op):
    inputs = {host: vector_of(folder, host, CONTRIBUTION, datatype) for host in HOSTS}
    assert len({tuple(vector) for vector in inputs.values()}) == len(HOSTS)
    columns = list(zip(*(inputs[host] for host in sorted(HOSTS)), strict=True))
    if op != "sum":
        return [{"min": min, "max": max}[op](column) for column in columns]
    if "int" in datatype:
        span = 2 ** int(datatype[-2:])
        least = 0 if datatype[0] == "u" else -span // 2
        return [(sum(column) - least) % span + least for column in columns]

    def total(values):
        return reduce(lambda a, b: rounded(a + b, 24 if datatype == "float32" else 8), values)

    by_leaf = [total([total(c[: len(LEAVES[0])]), total(c[len(LEAVES[0]) :])]) for c in columns]
    assert by_leaf != [total(column) for column in columns], "the order must matter"
    assert by_leaf == approx([sum(c) for c in columns], abs=1e-5 if datatype == "float32" else 0.1)
    return by_leaf


def check_all_reduce(folder, datatype, op="sum"):
    expected = expected_of(folder, datatype, op)
    for host in HOSTS:
        assert vector_of(folder, host, RESULT, datatype) == expected
    return expected


@pytest.mark.parametrize("op", ["sum", "min", "max"])
@pytest.mark.parametrize("datatype", [*FORMATS, "bfloat16"])
def test_every_host_receives_what_python_works_out(tmp_path, datatype, op):
    one = in_network(hosts=SUBSET, size="5000B", datatype=datatype, reduce_op=op)
    result = captured(tmp_path, one)["jobs"]["j"]
    element_bytes = int(datatype[-2:]) // 8
    assert len(check_all_reduce(tmp_path, datatype, op)) == 5000 // element_bytes
    assert result["reduction"]["checked_bytes"] == 5 * 5000
    assert result["reduction"]["trees"] == [{"root": "spine0", "switch_count": 3, "depth": 2}]
    assert set(result["host_sent_bytes"].values()) == {5000}


@pytest.mark.parametrize("elements", [3, 5 * 2048 + 2])
def test_a_reduce_scatter_gives_each_rank_its_part(tmp_path, elements):
    keys = {"hosts": SUBSET, "size": f"{2 * elements}B", "datatype": "bfloat16", "reduce_op": "max"}
    captured(tmp_path, in_network("reduce-scatter", **keys))
    parts = [vector_of(tmp_path, host, RESULT, "bfloat16") for host in HOSTS]
    assert [value for part in parts for value in part] == expected_of(tmp_path, "bfloat16", "max")
    assert list(map(len, parts)) == [elements // 5 + (rank < elements % 5) for rank in range(5)]


def test_a_reduce_gives_the_first_host_all_and_the_others_nothing(tmp_path):
    captured(tmp_path, in_network("reduce", hosts=SUBSET, size="9000B"))
    results = [vector_of(tmp_path, host, RESULT, "float32") for host in HOSTS]
    assert results == [expected_of(tmp_path, "float32", "sum"), [], [], [], []]


def test_packets_have_right_crcs_and_their_jobs_level_and_key(tmp_path):
    blue = section("partition blue", pkey="0x12", full=0, limited="1-7")
    keys = {"size": "8194B", "datatype": "bfloat16", "sl": 11, "partition": "blue"}
    captured(tmp_path, in_network(hosts=SUBSET, **keys), blue)
    packets = packets_of(tmp_path, 4)
    assert sorted(map(len, packets)) == [46] * 2 + [4096 + OVERHEAD_BYTES] * 4
    assert all(p[-2:] == crc16(p[:-2]) and p[-6:-2] == invariant_crc(p[:-6]) for p in packets)
    fields = [f"infiniband.{name}" for name in ("lrh.vl", "lrh.sl", "bth.p_key", "bth.opcode")]
    rows = tshark(tmp_path / "out/host4-leaf1.pcap", *fields, where="not _ws.malformed")
    seen = sorted(tuple(int(text, 0) for text in row) for row in rows if row[0])
    assert seen == [(3, 11, 0x12, CONTRIBUTION)] * 3 + [(3, 11, 0x8012, RESULT)] * 3


def test_bit_errors_and_a_slow_host_change_no_bit_of_a_float_sum(tmp_path):
    one = in_network(hosts=SUBSET, size="64KB", slots=5)
    captured(tmp_path, one)
    calm = check_all_reduce(tmp_path, "float32")
    noise = section("event noise", action="errors", bit_error_rate="4e-6", plane=0)
    slow = section("event slow", action="speed", speed="3%", node="host0")
    report = captured(tmp_path, one, noise, slow)
    assert report["drops"]["vcrc_error"] > 10 and report["drops"]["reduction_repeat"] > 0
    assert check_all_reduce(tmp_path, "float32") == calm
    assert report["jobs"]["j"]["bytes"] == 5 * 64_000


@pytest.mark.parametrize(
    ("shape", "planes", "depth"),
    [
        ({"leaves": 1}, 1, 1),
        ({"planes": 2}, 2, 2),
        ({"balance": "hash"}, 1, 2),
        ({"topology": "fat-tree", "pods": 2, "cores": 4, "hosts_per_leaf": 2}, 1, 3),
    ],
)
def test_one_tree_keeps_a_hosts_link_full(tmp_path, shape, planes, depth):
    report = run(tmp_path, in_network(size=f"{8 * planes}MB"), **shape)
    result = report["jobs"]["j"]
    assert 0.97 < result["algorithm_gbytes_per_s"] / (planes * GOODPUT_GBYTES) < 1
    assert [tree["depth"] for tree in result["reduction"]["trees"]] == [depth] * planes
    assert report["drops"] == {}


def test_slots_allow_so_many_segments_in_a_round_trip(tmp_path):
    round_trip_ns = NIC_NS + SWITCH_NS + 2 * (CABLE_NS + (PAYLOAD_BYTES + OVERHEAD_BYTES) / 50)
    result = run(tmp_path, in_network(hosts="0-3", size="1600KiB", slots=4))["jobs"]["j"]
    assert result["completion_us"] == approx(100 * round_trip_ns / 1000, rel=0.01)


def test_a_barrier_takes_one_trip_up_and_down(tmp_path):
    result = run(tmp_path, in_network("barrier", repeat=3))["jobs"]["j"]
    trip_ns = NIC_NS + 3 * SWITCH_NS + 4 * (CABLE_NS + OVERHEAD_BYTES / 50)
    assert result["rounds"]["times_us"] == approx([trip_ns / 1000] * 3, abs=0.002)


def test_a_slow_host_holds_its_tree_back_and_nothing_else(tmp_path):
    slow = section("event slow", action="speed", speed="10%", node="host5")
    beside = job("incast", "beside", hosts=0, target=4, size="4MB", start="20us")
    report = run(tmp_path, in_network(hosts="0-5", size="1MB", slots=16), beside, slow)
    result = report["jobs"]["j"]
    assert (report["drops"], result["resent_packets"]) == ({}, 0)
    assert result["algorithm_gbytes_per_s"] == approx(GOODPUT_GBYTES / 10, rel=0.03)
    assert result["reduction"]["peak_open_slots"] in (15, 16)
    assert report["jobs"]["beside"]["flow_gbps"]["min"] > 0.86 * 400


def test_what_slots_hold_when_the_run_ends_is_still_in_the_network(tmp_path):
    slow = section("event slow", action="speed", speed="1%", node="host3")
    endless = in_network(hosts="0-3", size="1GB", slots=8, repeat="background")
    report = run(tmp_path, endless, job("incast", "k", hosts=5, target=4, size="200KB"), slow)
    leaf = report["switches"]["leaf0"]
    # Seven slots wait for host 3, and the first one's four results wait for its last bit.
    assert (report["drops"], leaf["drops"], leaf["packets"]["queued"]) == ({}, {}, 7 * 3 + 4)
    assert report["jobs"]["j"]["host_sent_bytes"]["max"] == 8 * PAYLOAD_BYTES


def test_waiting_for_a_rate_limit_is_no_failure(tmp_path):
    """Each segment takes 33 us, and the hosts give up after 20 us of silence."""
    hasty = section("host", ack_timeout="10us", retries=1)
    result = run(tmp_path, in_network(size="40KiB", rate_limit="1G"), hasty)["jobs"]["j"]
    assert result["completion_us"] == approx(9 * (4096 + OVERHEAD_BYTES) * 8 / 1000, rel=0.01)


def test_jobs_take_different_roots_and_share_a_hosts_link(tmp_path):
    jobs = [in_network(name=name, size="2MB") for name in "ab"]
    report = run(tmp_path, *jobs, job("shift", size="1GB", offset=1, repeat="background"))
    first, second = report["jobs"]["a"], report["jobs"]["b"]
    assert first["reduction"]["trees"][0]["root"] != second["reduction"]["trees"][0]["root"]
    for result in first, second:
        assert result["algorithm_gbytes_per_s"] == approx(GOODPUT_GBYTES / 3, rel=0.08)


def test_a_switch_has_room_for_64_trees_and_gets_it_back(tmp_path):
    jobs = [in_network("barrier", f"b{number}", hosts="0-1") for number in range(64)]
    said = complaint(tmp_path, *jobs, in_network("barrier", start="1ns"), status=1)
    assert "job j did not finish" in said and "is on 64 trees, which is the most" in said
    run(tmp_path, *jobs, in_network("barrier", start="1ms"))


def test_a_tree_that_loses_a_link_is_built_anew(tmp_path):
    cut = section("event cut", at="2us", action="down", link="leaf1 spine0")
    report = captured(tmp_path, in_network(hosts=SUBSET, size="80KB"), cut, convergence="100us")
    result = report["jobs"]["j"]
    assert (result["reduction"]["rebuilds"], result["bytes"]) == (1, 5 * 80_000)
    assert result["reduction"]["trees"][0]["root"] == "spine1"
    assert 102 < result["completion_us"] < 110
    assert len(check_all_reduce(tmp_path, "float32")) == 20_000


def test_a_host_that_is_cut_off_fails_its_job_unless_it_comes_back(tmp_path):
    one, cut = in_network(size="1MB"), section("event cut", at="5us", action="down", node="host6")
    said = complaint(tmp_path, one, cut, status=1)
    assert "host 6 gave up" in said and "the link from host6 to leaf1 is down" in said
    result = run(tmp_path, one, cut, status=1)["jobs"]["j"]
    assert not result["completed"] and result["reduction"]["failure"] in said
    back = section("event back", at="30ms", action="up", node="host6")
    assert run(tmp_path, one, cut, back)["jobs"]["j"]["bytes"] == 8 * MB
    late = in_network(size="1MB", start="1ms")
    assert "host 6 has no active link" in complaint(tmp_path, late, cut, status=1)


@pytest.mark.parametrize("engine", ["minhop", "ftree"])
def test_a_tree_follows_opensms_routes(serve, engine):
    fabric = serve(in_network(size="100KB"))
    fabric.opensm("-R", engine)
    for command in "report", "rerun":
        report = fabric.json("fabric", command)
        assert (report["end"], report["drops"]) == ("finished", {})
        assert report["jobs"]["j"]["bytes"] == len(report["hosts"]) * 100_000


def test_a_training_step_mixes_the_switches_work_with_flows(tmp_path):
    step = "compute 10us, reduce-scatter 80KB, all-gather 80KB, barrier, reduce 8KB, all-reduce 4KB"
    result = run(tmp_path, in_network("training", step=step, repeat=2))["jobs"]["j"]
    assert result["reduction"]["checked_bytes"] == 2 * (80_000 + 8000 + 8 * 4000)
    assert set(result["host_sent_bytes"].values()) == {2 * (80_000 + 70_000 + 8000 + 4000)}


@pytest.mark.parametrize("mode", ["ethernet", "infiniband"])
@pytest.mark.parametrize("algorithm", ["ring", "tree"])
def test_hosts_can_reduce_and_wait_without_the_switches(tmp_path, mode, algorithm):
    keys = {"hosts": "2-6, 0", "algorithm": algorithm}
    jobs = job("reduce", size="1MB", chunk="32KB", **keys), job("barrier", "b", start="1ms", **keys)
    results = run_fabric(tmp_path, *jobs, mode=mode)["jobs"]
    flows = results["j"]["flows"]
    assert sum(flow["bytes"] for flow in flows if flow["dst"] == 2) == MB
    sent = {host: sum(f["bytes"] for f in flows if f["src"] == host) for host in (0, *range(3, 7))}
    assert set(sent.values()) == {MB}
    assert max(flows, key=lambda flow: flow["end_us"])["dst"] == 2
    assert results["b"]["bytes"] == (6 * 5 if algorithm == "ring" else 2 * 5)
    assert results["b"]["completion_us"] > 5 * NIC_NS / 1000


def test_what_cannot_be_done_is_refused_with_its_reason(tmp_path):
    said = complaint(tmp_path, in_network(size="1KB"), mode="ethernet")
    assert "needs mode = infiniband" in said and "Ethernet switches do not reduce" in said
    for refused, reason in [
        (in_network(size="1002B"), "1002 bytes are not a whole number of float32"),
        (in_network("training", step="reduce 12B", datatype="int64"), "a multiple of 8"),
        (in_network("all-gather", size="1KB"), "algorithm has no meaning"),
        (in_network("barrier", size="1KB"), "size has no meaning"),
        (in_network(size="1KB", slots=4097), "4096"),
        (job("reduce-scatter", size="1KB", algorithm="tree"), "expected ring or in-network"),
        (job("training", step="barrier 1KB"), "a barrier has no size"),
    ]:
        assert reason in complaint(tmp_path, refused)


def test_the_example_runs_and_the_manual_has_its_output_and_fields(tmp_path):
    done, report = run_example(tmp_path, "reduction.ini")
    manual = (ROOT / "docs/reduction.md").read_text()
    assert re.search(r"```text\n(Job .*?)```", manual, re.S)[1] in done.stdout
    reduction = report["jobs"]["gradients"]["reduction"]
    assert all(f"`{field}`" in manual for field in [*reduction, *reduction["trees"][0]])


def test_hosts_send_half_as_much_as_round_a_ring():
    path = ROOT / "conf/published/14-in-network-reduction.ini"
    done = swctl("fabric", "sweep", path, "--seeds", "1", "--json")
    results = {result["name"]: result["mean"] for result in json.loads(done.stdout)["results"]}
    assert results["sent"] == approx(100 * 32 / 62, abs=0.5)
    assert results["network_time"] == approx(2**23 / GOODPUT_GBYTES / 1000, rel=0.02)
    assert results["network_time"] < 0.53 * results["ring_time"]
