"""Inputs that are aligned, shifted, looped, sped up, filtered and split."""

import struct

import pytest
import replaying_infiniband as ib
from capture_forms import outcome
from frames import START_NS, Flow, Record, roce, write_pcap
from generate import host_mac
from replaying import THROUGH_NS, prepare, psn_of, replay, router, stream
from support import swctl

ROUTER = router("8G", "8G", "8G", "8G")
BRIDGE = "[port swp1-3]\nspeed = 8G\n"
DAY_NS = 86400 * 10**9


def starts(run, port):
    """When the senders started what the port sent."""
    return [record.time_ns - THROUGH_NS for record in run.data(port)]


def test_three_packets_in_three_loops_keep_their_spacing(tmp_path):
    inputs = {"swp1": stream(1, 2, 3, gap_ns=5000)}
    run = replay(tmp_path, ROUTER, inputs, "--loop", "3")
    assert starts(run, "swp2") == list(range(0, 45000, 5000))
    assert [psn_of(record) for record in run.sent("swp2")] == [0, 1, 2] * 3
    run = replay(tmp_path, ROUTER, inputs, "--loop", "2", "--loop-period", "1ms", "--speed", "2")
    assert starts(run, "swp2") == [0, 2500, 5000, 500000, 502500, 505000]


def test_time_never_goes_back_in_a_loop_of_disordered_frames(tmp_path):
    frames = [r._replace(time_ns=t) for r, t in zip(stream(1, 2, 3), (1000, 9000, 0), strict=True)]
    run = replay(tmp_path, ROUTER, {"swp1": frames}, "--loop", "2")
    assert starts(run, "swp2") == [1000, 9000, 9182, 13000, 21000, 21182]


def test_a_million_packets_do_not_drift(tmp_path):
    inputs = {"swp1": stream(1, 2, 1000, gap_ns=1000)}
    run = replay(tmp_path, ROUTER, inputs, "--loop", "1000", "--speed", "3")
    data = run.capture("swp2").read_bytes()
    assert len(data) == 24 + 70 * 10**6
    for n in [*range(0, 10**6, 997), 10**6 - 1]:
        seconds, fraction_ns = struct.unpack_from("=2I", data, 24 + 70 * n)
        assert seconds * 10**9 + fraction_ns == START_NS + THROUGH_NS + n * 1000 // 3
    run.capture("swp2").unlink()


@pytest.mark.parametrize(
    ("flags", "first", "second"),
    [
        ("--align", [0, 1000], [0, 1000]),
        ("--align --offset swp3=2us", [0, 1000], [2000, 3000]),
        (
            "--offset swp3=-71h --offset 1s",
            [10**9, 10**9 + 1000],
            [3600 * 10**9, 3600 * 10**9 + 1000],
        ),
        ("--align --speed swp3=0.25x", [0, 1000], [0, 4000]),
        ("--speed 4", [0, 250], [DAY_NS * 3 // 4, DAY_NS * 3 // 4 + 250]),
        ("--align --loop swp1=2", [0, 1000, 2000, 3000], [0, 1000]),
    ],
)
def test_captures_of_different_days_are_put_in_time(tmp_path, flags, first, second):
    inputs = {
        "swp1": stream(1, 2, 2, gap_ns=1000),
        "swp3": stream(3, 4, 2, gap_ns=1000, start_ns=3 * DAY_NS),
    }
    run = replay(tmp_path, ROUTER, inputs, *flags.split())
    assert (starts(run, "swp2"), starts(run, "swp4"), run.stderr) == (first, second, "")


def test_a_loop_is_read_again_for_a_priority_that_is_held(tmp_path):
    config = router("8G", "1G", "8G", switch="qos = roce-lossless\nbuffer = 1MiB")
    pair = stream(1, 2, 1, 4000, dscp=26) + stream(1, 3, 1, 4000)
    looped = replay(tmp_path, config, {"swp1": pair}, "--loop", "500")
    assert looped.ports["swp1"]["pfc_sent"] and not looped.drops
    assert outcome(looped) == outcome(replay(tmp_path, config, {"swp1": pair * 500}))


def both_ways(one=None, two=None, stray=True):
    """As tcpdump on one host has it: a stranger's broadcast, and then a conversation."""
    one, two = one or host_mac(1), two or host_mac(2)
    there, back = Flow(one, two, "10.0.1.2", "10.0.2.2"), Flow(two, one, "10.0.2.2", "10.0.1.2")
    frames = [
        roce(Flow(host_mac(9), "ff:ff:ff:ff:ff:ff", "10.9.9.9", "10.9.9.255"), 9, b"")
    ] * stray
    frames += [roce((there, back)[n % 2], n, bytes(8)) for n in range(6)]
    return [Record((n - stray) * 10000, frame) for n, frame in enumerate(frames)]


def received(run):
    return [port["rx_packets"] for port in run.ports.values()]


def test_a_file_is_split_between_its_busiest_senders(tmp_path):
    run = replay(tmp_path, BRIDGE, {"swp2,swp1": both_ways()})
    assert received(run) == [3, 3, 0] and not run.drops
    assert [psn_of(record) for record in run.sent("swp1")] == [0, 2, 4]
    assert starts(run, "swp2") == [10000, 30000, 50000]
    assert f"Split     swp2 takes 'ether src {host_mac(1)}'" in run.stdout
    assert "Left out  1 frame that no port took" in run.stdout
    assert "no port takes 1 of its 7 packets; the first is packet 1 (" in run.stderr
    assert "ip.source 10.9.9.9" in run.stderr
    assert [run.report["inputs"][f"{name}_packets"] for name in ("unmatched", "doubled")] == [1, 0]


def test_filters_split_a_file_or_a_pipe_and_both_parts_stay_in_step(tmp_path):
    path = tmp_path / "both.pcap"
    write_pcap(path, both_ways(stray=False))
    one = ["--filter", "swp1=src host 10.0.1.2", "--loop", "2", "--align"]
    two = ["--filter", "swp2=ip[14] == 2"]
    run = replay(tmp_path, BRIDGE, {"swp1": path, "swp2": path}, *one, *two)
    assert starts(run, "swp2") == list(range(0, 120000, 20000)) and run.stderr == ""
    assert starts(run, "swp1") == list(range(10000, 120000, 20000))
    piped = replay(tmp_path, BRIDGE, {"swp1-2": "-"}, *one, input=path.read_bytes(), text=False)
    assert piped.files() == run.files()


def test_overlaps_and_idle_filters_are_told(tmp_path):
    filters = ["swp1=udp", "swp2=src net 10.9", "swp3=tcp"]
    run = replay(tmp_path, BRIDGE, {"swp1-3": both_ways()}, *(f"--filter={f}" for f in filters))
    assert received(run) == [7, 1, 0] and run.report["inputs"]["doubled_packets"] == 1
    assert "more than one filter takes 1 of its 7" in run.stderr
    assert "has no packet for swp3" in run.stderr


@pytest.mark.parametrize(
    "macs",
    [
        ("0a:00:00:00:00:01", "0a:00:00:00:00:02"),
        (None, "02:00:00:00:00:01"),
        ("00:" * 5 + "00",) * 2,
    ],
    ids=["foreign", "the router's own", "loopback"],
)
def test_frames_with_the_macs_of_another_network_are_routed(tmp_path, macs):
    inputs = {"swp1,swp2": both_ways(*macs, stray=False)}
    split = ["--filter", "swp1=src host 10.0.1.2"]
    assert replay(tmp_path, ROUTER, inputs, *split).drops
    run = replay(tmp_path, ROUTER, inputs, *split, "--to-router", "all")
    assert not run.drops
    assert [[psn_of(r) for r in run.sent(port)] for port in ("swp2", "swp1")] == [
        [0, 2, 4],
        [1, 3, 5],
    ]


@pytest.mark.parametrize("flags", [[], ["--filter", "ib1=slid 1"], ["--filter", "ib2=dlid 1"]])
def test_infiniband_is_split_and_looped(tmp_path, flags):
    both = sorted(ib.stream(1, 2, 2, gap_ns=8000) + ib.stream(2, 1, 2, gap_ns=8000, start_ns=4000))
    run = ib.replay(tmp_path, ib.switch("SDR", "SDR"), {"ib1,ib2": both}, "--loop", "2", *flags)
    assert not run.drops
    assert [r.time_ns - ib.THROUGH_NS for r in run.data("ib1")] == [4000, 12000, 20000, 28000]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("udp and and port 1", 9),
        ("udp and port", 13),
        ("tcp port 99999 and ip", 10),
        ("ip host 1.2.3.4 adn udp", 17),
        ("(vlan 5 and ip[8] > 3) or ether src 1:2:3", 37),
    ],
)
def test_a_bad_filter_is_refused_at_its_place(tmp_path, text, column):
    words = prepare(tmp_path, BRIDGE, {"swp1": both_ways()})
    first, shown, mark = swctl(*words, "--filter", f"swp1={text}", status=2).stderr.splitlines()
    assert first.startswith("swctl: --filter swp1: ") and f"at character {column}," in first
    assert (shown, mark) == (f"    {text}", "^".rjust(4 + column))
    assert not words[-1].exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--loop 0", "from 1 to 1000000000"),
        ("--speed 0", "a factor above 0"),
        ("--speed swp7=2", "swp7"),
        ("--offset swp2=1us", "swp2 has no --in"),
        ("--offset 5", "needs a unit"),
        ("--loop 2 --loop-period 10us", "it lasts 60us, which is longer than"),
        ("--loop-period 1s", "needs --loop"),
        ("--loop 1000000000 --loop-period 1h", "after February 2106"),
        ("--filter tcp", "no filter takes any packet"),
        ("--filter udp --filter swp1=ip", "has a filter already"),
    ],
)
def test_a_bad_treatment_is_refused(tmp_path, flags, message):
    words = prepare(tmp_path, BRIDGE, {"swp1": both_ways()})
    assert message in swctl(*words, *flags.split(), status=2).stderr
    assert not (words[-1] / "report.json").exists()
