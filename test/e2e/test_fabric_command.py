"""`swctl fabric run`: its files, captures, checks and examples."""

import contextlib
import functools
import json
import re
import shlex
import signal
import subprocess
import xml.etree.ElementTree as ET

import pytest
from fabric_runs import (
    GOODPUT_GBPS,
    MB,
    job,
    run_example,
    run_fabric,
    section,
    wire_us,
    write_fabric,
)
from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader
from support import CHECKSUM_GOOD, ROOT, SWCTL, swctl, tshark
from testbed import eventually

PAIR = job("shift", hosts="0, 4", size="100KB")
WRITE_OPCODES, ACK_OPCODE = range(0x06, 0x0C), 0x11


def fabric_run(*words, **options):
    return swctl("fabric", "run", *words, **options)


def files_in(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def records_of(path):
    """Each frame's time in nanoseconds, whole length, and bytes."""
    with contextlib.closing(RawPcapReader(str(path))) as reader:
        return [(about.sec * 10**9 + about.usec, about.wirelen, data) for data, about in reader]


def link_of(report, *ends):
    (link,) = (link for link in report["links"] if tuple(link["ends"]) == ends)
    return link


def test_the_same_seed_gives_the_same_bytes_and_another_does_not(tmp_path):
    jobs = (
        job("permutation", size="200KB"),
        job("poisson", "p", size="9KB", load="20%", duration="9us"),
    )
    path = write_fabric(tmp_path, *jobs, congestion="rtt-ecn")
    outputs = []
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        flags = ["--out", tmp_path / name, "--set", f"fabric seed={seed}", "--capture", "leaf0"]
        printed = fabric_run(path, *flags, "--json").stdout
        outputs.append(files_in(tmp_path / name))
        assert outputs[-1]["report.json"].decode() == printed
    assert outputs[0] == outputs[1]
    assert len(outputs[0]) == 2 + 8
    assert all(outputs[2][name] != data for name, data in outputs[0].items())
    assert fabric_run(path, "--json").stdout.encode() == outputs[0]["report.json"]


def test_a_capture_has_whole_frames_of_both_directions_in_order(tmp_path):
    out = tmp_path / "out"
    report = run_fabric(tmp_path, PAIR, flags=["--out", out, "--capture", "leaf0 host0"])
    capture = out / "leaf0-host0.pcap"
    records = records_of(capture)
    assert len(records) == sum(link_of(report, "host0", "leaf0")["tx_packets"])
    assert [time for time, _, _ in records] == sorted(time for time, _, _ in records)
    assert records[0][0] == 600
    for _, length, data in records:
        packet = Ether(data)
        packet[BTH].icrc = None
        assert (len(data), bytes(packet)) == (length, data)
    fields = "ip.src", "infiniband.bth.opcode", "infiniband.bth.psn", "ip.checksum.status"
    rows = tshark(capture, *fields, where="not _ws.malformed")
    assert [row[3] for row in rows] == [CHECKSUM_GOOD] * len(records)
    assert len({row[0] for row in rows}) == 2
    for source in {row[0] for row in rows}:
        psns = {int(row[2]) for row in rows if row[0] == source and int(row[1]) in WRITE_OPCODES}
        assert len(psns) == 25
    assert {int(row[1]) for row in rows} - set(WRITE_OPCODES) <= {ACK_OPCODE}
    assert json.loads((out / "captures.json").read_text())["captures"] == {
        "leaf0-host0": {"ends": ["leaf0", "host0"], "plane": 0, "frames": len(records)}
    }


def test_a_capture_stays_in_order_on_a_long_link_with_pauses(tmp_path):
    out = tmp_path / "out"
    sections = job("incast", hosts="1-3", size="8MB"), section("switch", buffer="8MiB")
    flags = ["--out", out, "--capture", "host1", "--snap", 60]
    report = run_fabric(tmp_path, *sections, flags=flags, speed="10G", cable="2km")
    records = records_of(out / "host1-leaf0.pcap")
    link = link_of(report, "host1", "leaf0")
    assert [time for time, _, _ in records] == sorted(time for time, _, _ in records)
    assert len(records) == sum(link["tx_packets"])
    assert sum(data[12:14] == b"\x88\x08" for _, _, data in records) == link["pfc_sent"][1] > 0
    assert link["paused_ns"][0] == report["hosts"][1]["paused_ns"] > 0


def test_a_snap_length_keeps_the_start_of_each_frame(tmp_path):
    path = write_fabric(tmp_path, PAIR)
    fabric_run(path, "--out", tmp_path / "whole", "--capture", "host0")
    fabric_run(path, "--out", tmp_path / "cut", "--capture", "host0", "--snap", 100)
    whole, cut = (records_of(tmp_path / name / "host0-leaf0.pcap") for name in ("whole", "cut"))
    assert cut == [(time, length, data[:100]) for time, length, data in whole]


def test_captures_are_named_for_their_links_and_replace_earlier_ones(tmp_path):
    out = tmp_path / "out"
    path = write_fabric(tmp_path, PAIR, planes=2, leaf_links=2, speed="200G")
    fabric_run(
        path, "--out", out, "--capture", "leaf0 spine1 plane=1", "--capture", "host4 plane=all"
    )
    (out / "mine.pcap").write_text("")
    others = {"mine.pcap", "report.json", "captures.json"}
    assert set(files_in(out)) - others == {
        "plane1-leaf0-spine1.pcap",
        "plane1-leaf0-spine1-2.pcap",
        "plane0-host4-leaf1.pcap",
        "plane1-host4-leaf1.pcap",
    }
    fabric_run(path, "--out", out)
    assert set(files_in(out)) == others


def test_links_and_switches_count_what_crossed_them(tmp_path):
    report = run_fabric(tmp_path, job("incast", hosts=1, size="4MB"))
    assert (len(report["hosts"]), len(report["links"])) == (8, 8 + 2 * 4)
    assert list(report["switches"]) == ["leaf0", "leaf1", *(f"spine{n}" for n in range(4))]
    link = link_of(report, "host1", "leaf0")
    assert (link["ports"], link["speed_bps"], link["up"]) == (["plane0", "swp2"], 400e9, True)
    busy_percent = 100 * wire_us(4 * MB) / report["end_us"]
    assert link["utilisation_percent"] == pytest.approx([busy_percent, 0], abs=0.5)
    assert link["tx_packets"][0] == report["hosts"][0]["rx_packets"] == 977
    assert report["switches"]["leaf0"]["packets"]["received"] >= 977
    assert report["switches"]["spine0"]["packets"]["received"] == 0
    # Two cables of 25 ns, the switch's 600 ns, and one full frame.
    latency = report["jobs"]["j"]["packet_latency_us"]
    assert latency["p50"] == pytest.approx(0.65 + wire_us(4096), rel=0.035)


def test_the_manual_has_every_field(tmp_path):
    jobs = job("all-reduce", size="8KB"), job("training", "k", step="all-gather 1KB")
    report = run_fabric(tmp_path, *jobs)
    stuck = fabric_run(ROOT / "conf/fabric/deadlock.ini", "--json", status=1).stdout
    keys = set(re.findall(r'"(\w+)":', json.dumps([report, json.loads(stuck)["deadlock"]])))
    documented = set(re.findall(r"\w+", (ROOT / "docs/fabric.md").read_text()))
    assert keys - {*report["jobs"], *report["switches"]} - documented == set()


@pytest.mark.parametrize(
    ("expression", "status"),
    [
        ('end == "finished" and drops.tail_drop == 0', 0),
        ("2us < jobs.j.completion_us < 10us", 0),
        ("jobs.j.completion_us < 2us", 1),
        ("jobs.j.flows[*].bytes == 100KB and count(jobs.j.flows[*]) == 2", 0),
        ("jobs.j.flows[src=4].dst == 1", 1),
        ("sum(hosts[*].tx_packets) == packets.sent and hosts[7].rx_packets == 0", 0),
        ("max(links[*].utilisation_percent[*]) > 10%", 0),
        ("switches.*.drops.tail_drop == 0", 0),
        ("jobs.j.bus_gbytes_per_s > 1", 2),
        ("jobs.k.bytes > 0", 2),
        ("switches.leaf2.pfc_sent == 0", 2),
        ('end == "done"', 2),
    ],
)
def test_expectations_decide_the_exit_status(tmp_path, expression, status):
    done = fabric_run(write_fabric(tmp_path, PAIR), "--expect", expression, status=status)
    assert ("Checks    1 passed" in done.stdout) == (status == 0)
    assert ("Job j" in done.stdout) == (status != 2)


@pytest.mark.parametrize("expectations", [[], ["--expect", "packets.dropped == 0"]])
def test_an_unfinished_job_fails_in_junit_too(tmp_path, expectations):
    path = write_fabric(tmp_path, PAIR, time_limit="1us")
    fabric_run(path, *expectations, "--junit", tmp_path / "junit.xml", status=1)
    cases = list(ET.parse(tmp_path / "junit.xml").iter("testcase"))
    (failed,) = (case for case in cases if case.find("failure") is not None)
    assert (len(cases), failed.get("name")) == (1 + len(expectations) / 2, "every job finishes")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "a verb is missing"),
        ("rnu FILE", "unknown verb 'rnu' (did you mean run?)"),
        ("run", "the fabric's file is missing"),
        ("run FILE --set fabric seed=2", "needs quotes"),
        ("run FILE --jsno", "unknown option '--jsno'"),
        ("run FILE --capture host0", "--capture needs --out"),
        ("run FILE --snap 64", "--snap needs --capture"),
        ("run FILE --out out --capture host0 --snap 13", "expected 14 to 65535 bytes"),
        ("run FILE --out out --capture ''", "expected one or two nodes"),
        ("run FILE --out out --capture 'leaf0 spine0 leaf1'", "expected one or two nodes"),
        ("run FILE --out out --capture 'leaf0 spine4'", "--capture 'leaf0 spine4': "),
        ("run FILE --out out --capture 'leaf0 leaf1'", "--capture 'leaf0 leaf1': "),
        ("run FILE --out out --capture 'host0 plane=1'", "--capture 'host0 plane=1': "),
        ("run FILE --out out --capture 'host0 plane=x'", "a plane is a number"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_written(tmp_path, words, message):
    path = write_fabric(tmp_path, PAIR)
    done = swctl("fabric", *shlex.split(words.replace("FILE", path.name)), cwd=tmp_path, status=2)
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == [path]


def test_an_interrupt_leaves_no_results(tmp_path):
    path = write_fabric(tmp_path, job("shift", size="1000000MB"))
    out = tmp_path / "out"
    words = [SWCTL, "fabric", "run", path, "--out", out, "--capture", "host0", "--snap", "14"]
    with subprocess.Popen(words, stderr=subprocess.DEVNULL) as process:
        try:
            eventually(lambda: list(out.glob(".*/*.pcap")), "it is running")
            process.send_signal(signal.SIGINT)
            assert process.wait(20) == -signal.SIGINT
        finally:
            process.kill()
    assert list(out.iterdir()) == []


@pytest.fixture
def example(tmp_path):
    return functools.partial(run_example, tmp_path)


def test_the_bisection_example(example):
    done, adaptive = example("bisection.ini")
    assert "Job bisection: shift, 32 flows, 244 MiB delivered in " in done.stdout
    assert adaptive["jobs"]["bisection"]["flow_gbps"]["min"] > 0.9 * GOODPUT_GBPS
    _, hashed = example("bisection.ini", varied=True)
    assert hashed["jobs"]["bisection"]["flow_gbps"]["min"] < 0.55 * GOODPUT_GBPS


def test_the_training_example(example):
    least_us = 150 + wire_us((2 + 2 * 4) * MB * 7 / 8)
    done, noisy = example("training.ini")
    assert re.search(r"^  Steps +3, of ", done.stdout, re.M)
    assert noisy["jobs"]["storage"]["finished_flow_count"] > 100
    _, quiet = example("training.ini", varied=True)
    assert least_us < quiet["jobs"]["model"]["step_us"] < 1.1 * least_us


def test_the_deadlock_example(example):
    done, report = example("deadlock.ini", status=1)
    ring = {(f"ring{n}", f"ring{(n + 1) % 5}") for n in range(5)}
    cycle = report["deadlock"]["cycle"]
    assert (report["end"], report["drops"]) == ("deadlock", {})
    assert {(step["switch"], step["paused_by"]) for step in cycle} == ring
    assert set(re.findall(r"(\w+) swp\d queue 3 holds .*, paused by (\w+)", done.stdout)) == ring
    assert "job round did not finish: 5 queues were in a PFC deadlock at " in done.stderr
    assert all(0 < flow["bytes"] < 20 * MB for flow in report["jobs"]["round"]["flows"])
    assert example("deadlock.ini", varied=True)[1]["deadlock"] is None
