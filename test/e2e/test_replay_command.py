"""The command line, what it prints, and the output folder."""

import os
import pty
import resource
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from frames import write_pcap
from replaying import Results, frame_to, pfc_frame, prepare, replay, router, stream
from support import BUILD, ROOT, SWCTL, run, swctl

TWO_PORTS = router("8G", "8G")
ONE_FRAME = {"swp1": [frame_to(1, 2)]}
FILES = ["drops.pcapng", "events.json", "report.json", "swp1.pcap", "swp2.pcap"]
NOBODY = 65534


def listing(folder):
    return sorted(os.listdir(folder))


def test_json_prints_the_report_and_nothing_else(tmp_path):
    result = replay(tmp_path, TWO_PORTS, ONE_FRAME, "--json")
    assert result.stdout == (result.folder / "report.json").read_text()
    assert result.stderr == ""
    assert listing(result.folder) == FILES


def test_the_summary_says_what_happened(tmp_path):
    more = "[route 10.9.0.0/16]\nvia = 10.0.2.2, 10.0.3.2\nweights = 3, 1\nbalance = round-robin"
    frames = [frame_to(1, "10.9.0.1", adaptive=True)] * 4 + [pfc_frame(1, 3, 0)]
    frames += [frame_to(1, "10.7.0.1")] * 2 + [frame_to(1, 2)[:8]]
    result = replay(tmp_path, router("8G", "8G", "8G", more=more), {"swp1": frames})
    assert result.stdout.splitlines() == [
        "Replayed  7.00 ms of virtual time",
        "Received  8 frames (1016 B) on swp1",
        "Sent      4 frames (632 B) on swp2, swp3",
        "Consumed  1 frame meant for the switch",
        "Dropped   2 ipv4_lpm_miss: No IPv4 route matches",
        "          1 runt_frame: Too short to hold an Ethernet header",
        "PFC       1 frame received on swp1",
        "Busiest   queue 0 of swp2, which peaked at 192 B of the 151 MiB buffer",
        "ECMP      10.9.0.0/16, by bytes:",
        "            75.0% via 10.0.2.2, 25.0% via 10.0.3.2",
        "Wrote     PORT.pcap for each port, drops.pcapng, events.json and report.json in "
        + str(result.folder),
    ]


def test_settings_apply_in_order(tmp_path):
    settings = ["port swp1-2 speed=1G mtu=2000", "port swp2 speed=2G"]
    ports = replay(tmp_path, TWO_PORTS, ONE_FRAME, *(f"--set={text}" for text in settings)).ports
    assert [(port["speed_bps"], port["mtu_bytes"]) for port in ports.values()] == [
        (10**9, 2000),
        (2 * 10**9, 2000),
    ]


def test_a_warning_goes_to_standard_error(tmp_path):
    config = router("8G", "8G", switch="qos = roce-lossless")
    small = "priority-group 3 headroom=20KB"
    result = replay(tmp_path, config, ONE_FRAME, "--json", "--set", small)
    assert "warning" in result.stderr and "headroom" in result.stderr
    assert "warning" not in result.stdout


def test_one_in_takes_several_inputs(tmp_path):
    words = prepare(tmp_path, TWO_PORTS, ONE_FRAME | {"swp2": [frame_to(2, 1)]})
    assert words.pop(4) == "--in"
    swctl(*words)
    assert Results(words[-1]).report["packets"]["sent"] == 2


def test_help_needs_no_other_argument():
    assert swctl("replay", "--help").stdout.startswith("Usage: swctl replay CONF --in PORT=FILE")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "the configuration file is missing"),
        ("s.ini --out out", "--in PORT=FILE is missing"),
        ("s.ini --in swp1=in.pcap", "--out DIR is missing"),
        ("s.ini --in swp1=in.pcap --out", "--out needs a value"),
        ("s.ini --in swp1=in.pcap --out out --out other", "--out is given twice"),
        ("s.ini --in in.pcap --out out", "'in.pcap': expected PORT=FILE"),
        ("s.ini --in swp1= --out out", "'swp1=': expected PORT=FILE"),
        ("s.ini --in swp3=in.pcap --out out", "no port 'swp3'; it has swp1, swp2"),
        ("s.ini --in swp1=none.pcap --out out", "none.pcap: No such file"),
        ("s.ini --in swp1=. --out out", ". is a folder"),
        ("s.ini --in swp1=in.pcap --out s.ini", "s.ini: Not a directory"),
        ("none.ini --in swp1=in.pcap --out out", "none.ini"),
        ("s.ini --in swp1=in.pcap --out out --fast", "unknown option '--fast'"),
        ("s.ini --in swp1=in.pcap --out out --flow-control on", "allowed are obey and ignore"),
        ("s.ini --in swp1=in.pcap --out out --set switch seed=2", "needs quotes"),
        ("s.ini --in swp1=in.pcap --out out --set nonsense", "nonsense"),
    ],
)
def test_bad_usage_is_explained_and_writes_nothing(tmp_path, line, cause):
    (tmp_path / "s.ini").write_text(TWO_PORTS)
    write_pcap(tmp_path / "in.pcap", stream(1, 2, 1))
    assert cause in swctl("replay", *line.split(), cwd=tmp_path, status=2).stderr
    assert listing(tmp_path) == ["in.pcap", "s.ini"]


@pytest.fixture
def used_folder(tmp_path):
    """Holds the results of a switch with a third port, and a file of the user's."""
    folder = replay(tmp_path, router("8G", "8G", "8G"), {"swp1": [frame_to(1, 3)]}).folder
    (folder / "mine.pcap").write_text("kept")
    return folder


def test_a_run_replaces_all_of_an_earlier_one_and_nothing_else(tmp_path, used_folder):
    swctl(*prepare(tmp_path, TWO_PORTS, ONE_FRAME)[:-1], used_folder)
    assert listing(used_folder) == sorted([*FILES, "mine.pcap"])
    assert len(Results(used_folder).sent("swp2")) == 1


def test_a_failed_run_does_not_leave_the_earlier_results_to_be_taken_for_its_own(
    tmp_path, used_folder
):
    words = prepare(tmp_path, TWO_PORTS, {"swp1": used_folder / "mine.pcap"})
    swctl(*words[:-1], used_folder, status=2)
    assert listing(used_folder) == ["mine.pcap"]


@pytest.mark.parametrize("name", ["swp1.pcap", "swp3.pcap", "drops.pcapng"])
@pytest.mark.parametrize("by_link", [False, True], ids=["named", "linked"])
def test_an_input_is_never_replaced(tmp_path, used_folder, name, by_link):
    before = Results(used_folder).files()
    (tmp_path / "link").symlink_to(used_folder / name)
    words = prepare(
        tmp_path, TWO_PORTS, {"swp1": tmp_path / "link" if by_link else used_folder / name}
    )
    assert f"would replace {used_folder / name}" in swctl(*words[:-1], used_folder, status=2).stderr
    assert Results(used_folder).files() == before


@pytest.mark.parametrize(
    ("records", "name"),
    [
        (stream(1, 2, 5000), "swp2.pcap"),
        (stream(1, 2, 100), "swp2.pcap"),
        (stream(1, "10.7.0.1", 5000), "drops.pcapng"),
        (stream(1, "10.7.0.1", 100), "drops.pcapng"),
        (stream(1, 2, 1), "report.json"),
    ],
)
def test_a_write_that_fails_is_reported_and_leaves_nothing(tmp_path, records, name):
    """A limit on file sizes stands in for a full disk."""
    words = prepare(tmp_path, TWO_PORTS, {"swp1": records})
    done = swctl(
        *words, status=3, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    )
    assert name in done.stderr and "File too large" in done.stderr
    assert listing(words[-1]) == []


def test_a_summary_that_cannot_be_printed_is_a_failure(tmp_path):
    with open("/dev/full", "w") as full:
        done = swctl(*prepare(tmp_path, TWO_PORTS, ONE_FRAME), stdout=full, status=3)
    assert "No space left" in done.stderr


@contextmanager
def unfinished_run(tmp_path, **options):
    """Yields a replay that is under way and reading a pipe, its folder, and records to feed it."""
    write_pcap(tmp_path / "in.pcap", stream(1, 2, 10_000))
    capture = (tmp_path / "in.pcap").read_bytes()
    words = prepare(tmp_path, TWO_PORTS, {"swp1": "-"})
    with subprocess.Popen(
        [SWCTL, *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: [
            signal.signal(n, signal.SIG_DFL) for n in (signal.SIGINT, signal.SIGHUP)
        ],
        **options,
    ) as process:
        try:
            process.stdin.write(capture)  # more than a pipe holds, so this waits for the reader
            process.stdin.flush()
            yield process, words[-1], capture[24:]
        finally:
            process.kill()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupt_leaves_nothing(tmp_path, number):
    with unfinished_run(tmp_path) as (process, folder, _):
        process.send_signal(number)
        assert process.wait(timeout=30) == -number
    assert listing(folder) == []


def test_a_run_keeps_others_out_and_the_next_clears_up_after_a_kill(tmp_path):
    words = prepare(tmp_path, TWO_PORTS, ONE_FRAME)[:-1]
    with unfinished_run(tmp_path) as (_, folder, _):
        assert "another run is writing" in swctl(*words, folder, status=3).stderr
    assert listing(folder) == [".sluice-partial"]
    swctl(*words, folder)
    assert listing(folder) == FILES


def test_progress_shows_on_a_terminal_and_is_erased(tmp_path):
    screen, terminal = pty.openpty()
    with unfinished_run(tmp_path, stderr=terminal) as (process, _, records):
        time.sleep(0.3)  # shorter runs show none
        process.communicate(records * 2, timeout=60)
    shown = os.read(screen, 65536)
    os.close(screen)
    os.close(terminal)
    assert b"Replaying: " in shown and shown.endswith(b"\r\x1b[K")


@pytest.mark.parametrize(
    "program", ["", "[p4]\nprogram = ../roce_filter.spec\n"], ids=["fixed", "P4"]
)
def test_an_ordinary_user_can_replay(program):
    """Root's home and pytest's folders are closed to others, so the programs are copied out."""
    other_user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in (BUILD / "swctl", BUILD / "sluice-sim", ROOT / "p4/programs/roce_filter.spec"):
            shutil.copy(path, folder)
        words = prepare(folder, TWO_PORTS + program, ONE_FRAME)
        for path in [folder, *folder.rglob("*")]:
            path.chmod(0o777)
        run(folder / "swctl", *words, cwd=folder, **other_user)
        assert len(Results(words[-1]).sent("swp2")) == 1
        assert words[-1].stat().st_uid != 0
