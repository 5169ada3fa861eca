"""What the page of swctl replay --report says, and how its file comes to be."""

import re
import resource
import signal
import subprocess

import pytest
import replaying_infiniband as ib
from replaying import frame_to, prepare, router, stream
from reporting import (
    HOSTILE,
    LOSSLESS,
    LOSSY,
    PAYLOAD,
    STORM,
    WATCHED,
    crowd,
    ecmp,
    hostile_names,
    report,
    slow_receiver,
    text_of,
    two_into_one,
)
from support import SWCTL, swctl
from test_replay_p4 import register, spec, with_program

ONE_FRAME = (router("8G", "8G"), {"swp1": [frame_to(1, 2)]})


def the_one(findings, start):
    (text,) = (text for headline, text in findings.items() if headline.startswith(start))
    return text


def test_a_lossless_incast_is_not_a_fault(tmp_path):
    result = report(
        tmp_path, *two_into_one(LOSSLESS, count=2000), "--expect", "packets.dropped == 0"
    )
    assert result.verdict() == "Nothing went wrong" and not result.findings()
    assert "1 check passed" in text_of(result.section("findings"))
    assert "The switch paused its senders" in result.findings("note")
    assert "ECN min 146 KiB" in text_of(result.section("queues"))
    assert "XOFF" in text_of(result.section("buffers"))
    assert "The far end paused the switch never" in text_of(result.section("pauses"))
    assert result.section("marks") and result.section("latency") and not result.section("drops")
    assert f"{result.path}, and its numbers in series.csv" in result.stdout


def test_a_failed_check_comes_first_and_then_the_quota_that_refused(tmp_path):
    config, inputs = two_into_one("cell = 128B", "[queue swp3 3]\nlimit = 125KiB", count=300)
    result = report(tmp_path, config, inputs, "--expect", "drops.tail_drop == 0", status=1)
    dropped = result.drops["tail_drop"]
    findings = result.findings()
    assert result.verdict() == "What went wrong"
    assert list(findings) == [
        "Expectation failed: drops.tail_drop == 0",
        f"{dropped} packets were dropped as tail_drop",
    ]
    assert str(dropped) in the_one(findings, "Expectation")
    drops = the_one(findings, str(dropped))
    assert "queue 3 of swp3" in drops and "held 125 KiB, against a limit of 125 KiB" in drops
    assert re.search(r"from 9\d\.\d µs to 299 µs", drops) and "What to do" in drops


def test_a_golden_that_differs_is_told_with_its_field(tmp_path):
    golden = report(tmp_path, ONE_FRAME[0], {"swp1": [frame_to(1, 2, ttl=9)]}).folder
    result = report(tmp_path, *ONE_FRAME, "--golden", golden, status=1)
    assert "ip.ttl" in the_one(result.findings(), "Differs from its golden")


def test_a_port_that_pauses_its_whole_link_has_one_row(tmp_path):
    more = "[port swp1-3]\nflow_control = pause\n[priority-group 0]\nalpha = 1/8"
    result = report(tmp_path, *two_into_one("buffer = 2MiB", more))
    rows = result.section("pauses").findall(".//text[@class='end name']")
    assert [row.text for row in rows] == ["swp1", "swp2"]


def test_the_group_that_refused_is_charted_before_those_that_paused(tmp_path):
    config, inputs = two_into_one(LOSSLESS, "[port swp2]\nflow_control = off", count=2000)
    result = report(tmp_path, config, inputs)
    caption = text_of(result.section("buffers").find(".//figcaption"))
    assert caption.startswith("swp2 priority group 3")
    assert caption.endswith(f"{result.drops['tail_drop']:,} refused")


def test_the_chart_draws_the_depth_to_scale(tmp_path):
    """The queue rises for half of the run and falls for the other, past a mark at half its peak."""
    more = "[queue swp3 3]\ncongestion_threshold = 640000B"
    chart = report(tmp_path, *two_into_one("cell = 128B", more)).section("queues").find(".//svg")
    steps = re.findall(r"H(\d+)V([\d.]+)", chart.find("path[@class='area depth']").get("d"))
    floor = float(re.match(r"M0 ([\d.]+)", chart.find("path[@class='grid']").get("d"))[1])
    half = float(re.match(r"M0 ([\d.]+)", chart.find("path[@class='level load']").get("d"))[1])
    assert len(steps) > 300
    for x, y in steps:
        assert (floor - float(y)) / (floor - half) == pytest.approx(
            2 - abs(int(x) - 350) / 175, abs=0.03
        )


def test_a_storm_and_a_lost_link_are_told(tmp_path):
    result = report(tmp_path, *two_into_one(LOSSLESS, WATCHED, count=3000, gap_ns=3000), *STORM)
    findings = result.findings()
    storm = findings["The PFC watchdog found 1 storm"]
    assert (
        "at 1.10 ms" in storm and "swp3 queue 3 had a storm once, and the watchdog dropped" in storm
    )
    assert "swp1 lost its link once, and was up at the end" in findings["A link went down"]
    assert "without a break" in findings["The far end paused the switch for long"]
    assert any(headline.endswith("as pfc_watchdog") for headline in findings)
    assert "10.0.1.2" in text_of(result.section("flows"))
    assert next(iter(findings)) == "The PFC watchdog found 1 storm"
    assert result.page.find(".//rect[@class='squeeze']") is None, "the drops are not a lull"


def test_reordering_is_told_or_said_not_to_be_measured(tmp_path):
    config, inputs = ecmp()
    slow = ("--set", "port swp3 speed=1G")
    assert "Reordering was not measured" in report(tmp_path, config, inputs, *slow).findings("note")
    result = report(tmp_path, config, inputs, *slow, "--set", "telemetry flows=16")
    count = result.report["flows"][0]["reordered_packets"]
    assert count > 90 and f"{count} packets left out of order" in result.findings()
    assert re.search(r"10\.0\.2\.2 .* \(75%\).* \(25%\)", text_of(result.section("paths")))


def test_infiniband_has_its_own_counterparts(tmp_path):
    result = report(tmp_path, *slow_receiver())
    assert "ib3 VL 0" in result.findings()["Lanes were starved of credit"]
    assert "buffer 32.0 KiB" in text_of(result.section("buffers"))
    assert "FECN 16.0 KiB" in text_of(result.section("queues"))
    assert "FECN" in text_of(result.section("marks"))


def test_infiniband_ports_that_share_a_lid_are_compared(tmp_path):
    config = ib.switch("QDR", "SDR", "SDR", more="[lid 9]\nvia = ib2, ib3\nbalance = adaptive")
    result = report(tmp_path, config, {"ib1": ib.stream(1, 9, 400)})
    assert re.search(
        r"LID 9 .* \((49|50|51)%\).* \((49|50|51)%\)", text_of(result.section("paths"))
    )


def test_packets_that_can_never_leave_are_told(tmp_path):
    config = ib.switch("SDR", "SDR", more="[vl ib2 0]\nreceiver_rate = 0")
    flags = ("--set", "port ib2 hoq_lifetime=off", "--set", "switch switch_lifetime=off")
    result = report(tmp_path, config, {"ib1": ib.stream(1, 2, 100)}, *flags, queued=30)
    assert {"30 packets never left the switch", "Senders never got credit for 40 packets"} <= set(
        result.findings("error")
    )


def test_a_programs_reasons_and_a_lists_rules_are_named(tmp_path):
    text = spec("regwr sluice_drop_too_deep 0 1", register("sluice_drop_too_deep"))
    result = report(tmp_path, with_program(tmp_path, text), ONE_FRAME[1])
    assert "came in on swp1" in result.findings()["1 packet was dropped as too_deep"]
    assert result.total("dropped_packets too_deep") == 1

    acl = "[acl guard 10]\nprotocol = udp\naction = drop\n[port swp1]\ningress_acl = guard"
    result = report(tmp_path, router("8G", "8G", more=acl), ONE_FRAME[1])
    assert "rule 10 of list guard" in the_one(result.findings(), "1 packet")


def test_hundreds_of_queues_make_a_small_page_that_says_what_it_left_out(tmp_path):
    result = report(tmp_path, *crowd())
    assert sum(header.startswith("queue_peak") for header in result.headers) == 256
    assert len(result.section("queues").findall("figure")) == 6
    assert "These are the 6 worst of 256 queues" in text_of(result.section("queues"))
    assert "These are the 12 slowest of 256 queues" in text_of(result.section("latency"))
    assert result.path.stat().st_size < 200_000


def test_the_same_run_gives_the_same_bytes_wherever_its_files_are(tmp_path):
    first, second = (report(tmp_path, *two_into_one(LOSSY, count=1500)) for _ in range(2))
    assert first.files() == second.files()
    assert str(tmp_path) not in first.path.read_text()


def test_names_stay_text(tmp_path):
    result = hostile_names(tmp_path)
    assert not {"script", "img", "i", "u"} & {element.tag for element in result.page.iter()}
    text = text_of(result.page)
    for name in (HOSTILE, "<img src=x>.ini", "<u>\ufffd\ufffd.pcap", "</code><i>"):
        assert name in text
    assert all(header[0].isalpha() for header in result.headers)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("in0.pcap", "must end in .html"),
        ("link.html", "would replace the input"),
        ("folder.html", "is not a plain file"),
        ("switch.ini/page.html", "Not a directory"),
    ],
)
def test_a_bad_path_is_refused_before_the_run(tmp_path, name, message):
    words = prepare(tmp_path, *ONE_FRAME)
    folder = words[1].parent
    (folder / "link.html").symlink_to("in0.pcap")
    (folder / "folder.html").mkdir()
    before = sorted(folder.iterdir())
    assert message in swctl(*words, "--report", folder / name, status=2).stderr
    assert sorted(folder.iterdir()) == before


def test_a_run_without_a_report_removes_the_last_ones_series(tmp_path):
    words = prepare(tmp_path, *ONE_FRAME)
    swctl(*words, "--report", tmp_path / "new" / "page.html")
    assert (words[-1] / "series.csv").exists() and (tmp_path / "new" / "page.html").exists()
    swctl(*words)
    assert not (words[-1] / "series.csv").exists()


def test_a_full_disk_leaves_no_page(tmp_path):
    """A limit on file sizes stands in for it: one that only the page is past."""
    words = prepare(tmp_path, router("8G"), {"swp1": [frame_to(1, 9)]})
    page = tmp_path / "pages" / "page.html"
    swctl(*words, "--report", page)
    with page.open("a") as file:
        file.write("the earlier run's")
    limit = max(path.stat().st_size for path in words[-1].iterdir())
    done = swctl(
        *words,
        *("--report", page, *("--expect", "packets.received == 1" + " " * 1000 + "+ 0") * 50),
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "page.html: File too large" in done.stderr
    assert not list(page.parent.iterdir())


def test_an_interrupted_run_leaves_no_page(tmp_path):
    words = prepare(tmp_path, ONE_FRAME[0], {"swp1": stream(1, 2, 20000, PAYLOAD)})
    capture = (words[1].parent / "in0.pcap").read_bytes()
    page = tmp_path / "pages" / "page.html"
    page.parent.mkdir()
    page.write_text("the earlier run's")
    words[3] = "swp1=-"
    with subprocess.Popen([SWCTL, *words, "--report", page], stdin=subprocess.PIPE) as process:
        process.stdin.write(capture)  # more than a pipe holds, so this waits for the reader
        process.stdin.flush()
        process.send_signal(signal.SIGTERM)
        process.stdin.close()
        assert process.wait(timeout=30) == -signal.SIGTERM
    assert not list(page.parent.iterdir()) and not list(words[-1].iterdir())
