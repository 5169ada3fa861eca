"""Completion in bash."""

import re

import pytest
from support import ROOT, SWCTL, need, run
from test_control import new_switch

SCRIPT = """
source "$0"
COMP_WORDS=("$@")
COMP_CWORD=$(($# - 1))
_swctl "$1"
printf '%s\\n' "${COMPREPLY[@]}"
"""


def offered(line, **options):
    """Bash parts words at = too."""
    words = re.findall(r"[^ =]+|=", line) + [""] * (line.endswith(" ") or not line)
    done = run(
        need("bash"), "-c", SCRIPT, ROOT / "tools/install/swctl.bash", SWCTL, *words, **options
    )
    assert done.stderr == ""
    return done.stdout.split()


@pytest.mark.parametrize(
    "line, words",
    [
        ("re", "replay"),
        ("--socket x.sock d", "diff doctor down"),
        ("--socket=x.sock dow", "down"),
        ("--v", "--version"),
        ("fabric r", "report rerun run"),
        ("fabric run a.ini --ex", "--expect --expect-file"),
        ("fabric sweep --jo", "--jobs"),
        ("fabric link ", "down up"),
        ("replay a.ini --in swp1=a.pcap --flo", "--flow-control"),
        ("show --json p", "pfc ports"),
        ("import h", "hpcc htsim"),
        ("clear ", "all events telemetry watermarks"),
        ("wjh --port swp1 a", "aggregate"),
        ("gen t", "tcp"),
        ("trace swp1 ro", "roce"),
        ("inject link-", "link-down link-flap link-up"),
        ("probe ", "pfc"),
        ("p4 re", "read replace reset"),
        ("ib ", "exec"),
        ("help dr", "drops"),
        ("set pri", "priority priority-group"),
        ("set queue 3 weight=5 ecn_m", "ecn_max= ecn_min="),
        ("set priority 3 p", "pcp= pfc="),
        ("set switch qos=", "none roce-lossless roce-lossy"),
        ("set route 10.9.0.0/16 balance=a", "adaptive"),
        ("unset queue 3 ecn_m", "ecn_max ecn_min"),
    ],
)
def test_what_is_offered(line, words):
    assert offered(line) == words.split()


@pytest.mark.parametrize(
    "line", ["check ", "replay ", "fabric run ", "show --pcapng p", "import dot ", "nothing "]
)
def test_where_a_file_goes_nothing_is_offered_so_that_bash_lists_files(line):
    assert offered(line) == []


def test_what_was_typed_is_never_run(tmp_path):
    for line in ["$(>made) ", "set $(>made) ", "set switch /;wmade;/=", "fabric `>made` "]:
        assert offered(line, cwd=tmp_path) == []
    assert list(tmp_path.iterdir()) == []


def test_ports_are_those_of_the_switch_that_the_line_names():
    with new_switch() as switch:
        assert offered(f"--socket {switch.socket} capture ") == []
        switch.up()
        for command in ("capture ", "set port ", "inject link-down s", "probe pfc swp1 "):
            assert offered(f"--socket {switch.socket} {command}") == ["swp1", "swp2"]
