"""Expectations, as a CI job meets them: exit status, messages, JUnit XML and the outputs."""

import json
import xml.etree.ElementTree as ET

import pytest
import replaying_infiniband as ib
from replaying import Results, frame_to, prepare, replay, router, stream
from support import swctl
from test_replay_p4 import register, spec, with_program

CONFIG = router("8G", "8G", "8G", more="[route 10.9.0.0/16]\nvia = 10.0.2.2, 10.0.3.2")
# Ten frames of 158 bytes get through, and two have no route.
INPUTS = {"swp1": stream(1, 2, 10, gap_ns=1000) + stream(1, "10.7.0.1", 2, start_ns=10**6)}


def expecting(*texts):
    return [word for text in texts for word in ("--expect", text)]


def cases_in(path):
    root = ET.parse(path).getroot()
    cases = root.findall("testsuite/testcase")
    for element in (root, root[0]):
        assert int(element.get("tests")) == len(cases)
        assert int(element.get("failures")) == len(root.findall(".//failure"))
        assert int(element.get("errors")) == len(root.findall(".//error"))
    return {case.get("name"): case for case in cases}


def test_expectations_that_hold_change_no_output(tmp_path):
    checks = expecting(
        "drops.tail_drop == 0",
        "sum(drops.*) == packets.dropped and packets.dropped == 2",
        "ports.swp2.tx_bytes == 1.58KB",
        "ports.swp2-3.rx_packets == 0",
        "max(ports.*.queues[*].peak_bytes) == 192B",
        "latency.swp2.0.max_ns == 0.6us",
        "sum(events[in_port=swp1].count) == 2",
        "count(events[severity=error].psn > 5) == 0",
        "sum(ecmp[*].members[*].packets) == 0",
        "inputs.unmatched_packets == 0 and duration_ns > 1ms",
    )
    run = replay(tmp_path, CONFIG, INPUTS, *checks)
    assert run.stdout.endswith("Checks    10 passed\n") and run.stderr == ""
    assert run.files() == replay(tmp_path, CONFIG, INPUTS).files()


def test_a_failure_shows_the_values_and_keeps_the_outputs(tmp_path):
    checks = expecting("ports.*.tx_packets < 5", "drops.tail_drop == 0")
    run = replay(tmp_path, CONFIG, INPUTS, *checks, status=1)
    assert run.stdout.splitlines()[-3:] == [
        "FAILED    ports.*.tx_packets < 5",
        "            ports.swp2.tx_packets is 10",
        "Checks    1 failed, 1 passed",
    ]
    assert run.stderr == "swctl: 1 of 2 checks failed\n"
    assert len(run.sent("swp2")) == 10

    run = replay(tmp_path, CONFIG, INPUTS, *checks, "--json", status=1)
    assert json.loads(run.stdout) == run.report
    assert "ports.swp2.tx_packets is 10" in run.stderr


def paths_in(value, path=""):
    if isinstance(value, dict):
        for key, item in value.items():
            yield from paths_in(item, f'{path}["{key}"]' if path else key)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            first = next(iter(item.items())) if isinstance(item, dict) else ("", 0)
            own = first[1] if first[0] in ("vl", "group") else index
            yield from paths_in(item, f"{path}[{own}]")
    elif value is not None and '"' not in str(value):
        yield f"{path} == {json.dumps(value)}"


BUSY = "[telemetry]\nflows = 64\n"
BUSY_RUNS = {
    "ethernet": (
        replay,
        CONFIG
        + BUSY
        + "[queue 0]\nlimit = 4KB\ncongestion_threshold = 1KB\nlatency_threshold = 1us",
        {"swp1": stream(1, "10.9.0.1", 99) + stream(1, 2, 99), "swp3": stream(3, 2, 200)},
        "link-flap swp3 at=5us for=1us",
    ),
    "infiniband": (
        ib.replay,
        ib.switch("SDR", "SDR", more=BUSY),
        {"ib1": ib.stream(1, 2, 20) + ib.stream(1, 7, 2)},
        "link-flap ib2 at=5us for=1us",
    ),
}


@pytest.mark.parametrize("mode", BUSY_RUNS)
def test_every_field_of_a_busy_report_can_be_expected(tmp_path, mode):
    play, config, inputs, fault = BUSY_RUNS[mode]
    report = play(tmp_path, config, inputs, "--inject", fault).report
    assert report["flows"] and len({event["reason"] for event in report["events"]}) >= 4
    lines = [f"field: {line}" for line in paths_in(report)]
    (tmp_path / "all").write_text("\n".join(lines))
    run = play(tmp_path, config, inputs, "--inject", fault, "--expect-file", tmp_path / "all")
    assert run.stdout.endswith(f"Checks    {len(lines)} passed\n") and len(lines) > 400


def test_a_programs_reasons_and_counters_are_known_before_the_run(tmp_path):
    body = "regadd seen 0 1\njmpneq SEND h.ethernet.ethertype 1\nregwr sluice_drop_rare 0 1"
    text = spec(body, register("seen") + register("sluice_drop_rare"))
    config = with_program(tmp_path, text)
    frames = {"swp1": [frame_to(1, 2)] * 3}
    checks = expecting("drops.rare == 0", "p4.counters.seen.cells[0].packets == 3")
    assert "2 passed" in replay(tmp_path, config, frames, *checks).stdout
    done = swctl(*prepare(tmp_path, config, frames), *expecting("drops.rar == 0"), status=2)
    assert "did you mean rare?" in done.stderr


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("drops.tail_dorp == 0", 7, "drops has no 'tail_dorp' (did you mean tail_drop?)"),
        ("ports.swp4.rx_packets == 0", 7, "it has swp1, swp2, swp3"),
        ("ports.*.queues[3].peek_bytes < 1MB", 19, "(did you mean peak_bytes?)"),
        ("sum(latency.*.*.p99_us) < 1", 17, "(did you mean p99_ns?)"),
        ("count(events[out_port=spw1]) == 0", 14, "(did you mean swp1?)"),
        ("sum(flows[*].reordered_packets) == 0", 5, "the report has no 'flows'"),
        ("ports.swp1.tx_bytes < 2us", 21, "is a size, but 2us is a time"),
    ],
)
def test_a_bad_expectation_is_refused_before_the_run(tmp_path, text, column, message):
    words = prepare(tmp_path, CONFIG, INPUTS)
    first, shown, mark = swctl(*words, "--expect", text, status=2).stderr.splitlines()
    assert first.startswith(f"swctl: --expect, at character {column}: ") and message in first
    assert (shown, mark) == (f"    {text}", "^".rjust(4 + column))
    assert not words[-1].exists()


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n"), ("", "\r")])
def test_a_file_has_names_comments_and_places(tmp_path, start, end):
    lines = [
        "# Loss",
        "no loss, see bug #12: drops.tail_drop == 0  # as agreed: none",
        "",
        "\tall routed:packets.dropped == 0 ",
    ]
    path = tmp_path / "leaf.expect"
    path.write_bytes((start + end.join(lines)).encode())
    run = replay(tmp_path, CONFIG, INPUTS, "--expect-file", path, status=1)
    assert f"FAILED    {path}:4: all routed: packets.dropped == 0\n" in run.stdout
    assert "1 failed, 1 passed" in run.stdout

    path.write_bytes((start + end.join([*lines, "größe: pakets.sent > 0", ""])).encode())
    done = swctl(*prepare(tmp_path, CONFIG, INPUTS), "--expect-file", path, status=2)
    assert done.stderr.startswith(f"swctl: {path}:5:8: the report has no 'pakets' (did you mean")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"# only a comment\n", "holds no expectations"),
        (b"packets.sent > 0\n\0", ":2: this is not a text file"),
        (b"x" * 10000, ":1: the line is longer than"),
        (b"\ngr\xf6\xdfe: packets.sent > 0", ":2: "),
    ],
    ids=["empty", "binary", "long", "latin-1"],
)
def test_a_file_that_would_check_nothing_is_refused(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    done = swctl(*prepare(tmp_path, CONFIG, INPUTS), "--expect-file", tmp_path / "file", status=2)
    assert message in done.stderr


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be"])
def test_a_file_may_be_utf_16_and_have_long_comments(tmp_path, encoding):
    path = tmp_path / "leaf.expect"
    path.write_bytes(f"# {'long ' * 5000}\r\ngröße: packets.received == 0\r\n".encode(encoding))
    run = replay(tmp_path, CONFIG, INPUTS, "--expect-file", path, status=1)
    assert f"FAILED    {path}:2: größe: packets.received == 0\n" in run.stdout


def test_junit_keeps_names_as_text(tmp_path):
    name = "<b>a & \"b\"</b> ]]> 'größe' &amp;\t!"
    junit = tmp_path / "new" / "junit.xml"
    checks = expecting(f"{name}: ports.*.rx_packets < 0", "drops.tail_drop <= 0")
    replay(tmp_path, CONFIG, INPUTS, *checks, "--junit", junit, status=1)
    cases = cases_in(junit)
    assert list(cases) == [name, "drops.tail_drop <= 0"]
    assert len(cases["drops.tail_drop <= 0"]) == 0
    failure = cases[name].find("failure")
    assert failure.get("message") == "ports.swp1.rx_packets is 12"
    assert failure.text.splitlines()[::3] == [
        "ports.*.rx_packets < 0",
        "ports.swp3.rx_packets is 0",
    ]


def test_junit_never_keeps_an_earlier_verdict(tmp_path):
    junit = tmp_path / "junit.xml"
    replay(tmp_path, CONFIG, INPUTS, "--junit", junit)
    assert len(cases_in(junit)["the run completes"]) == 0
    missing = tmp_path / "bad\x01\udcff<name>.pcap"
    words = prepare(tmp_path, CONFIG, {"swp1": missing})
    swctl(*words, "--junit", junit, status=2, errors="replace")
    assert "bad\ufffd\ufffd<name>.pcap" in cases_in(junit)["the run completes"].find("error").text


def test_junit_replaces_no_other_file_and_may_be_in_the_folder(tmp_path):
    words = prepare(tmp_path, CONFIG, INPUTS)
    (tmp_path / "notes").write_text("mine")
    assert "not a JUnit report" in swctl(*words, "--junit", tmp_path / "notes", status=2).stderr
    assert "would replace the input" in swctl(*words, "--junit", words[1], status=2).stderr
    assert words[1].read_text() == CONFIG
    swctl(*words, "--junit", words[-1] / "junit.xml", "--expect", "packets.sent > 0")
    assert list(cases_in(words[-1] / "junit.xml")) == ["packets.sent > 0"]
    assert Results(words[-1]).ports["swp2"]["tx_packets"] == 10
