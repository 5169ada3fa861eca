"""swctl import itself: its streams, files, exit statuses and report."""

import os
import resource

import pytest
from importing import import_switch, save
from support import swctl, swctl_json

COMMANDS = "nv set interface swp1-2 link speed 25G\n"
BGP = "nv set router bgp enable on\n"


def test_configuration_and_report_have_a_stream_each(tmp_path):
    done = swctl("import", "nvue", "-", input=COMMANDS + BGP + "nv config apply\n")
    assert done.stdout == swctl_json("import", "nvue", "-", input=COMMANDS)["config"]
    assert "standard input:2: nv set router bgp enable on\n" in done.stderr
    assert done.stderr.endswith("1 applied, 1 ignored, 1 unsupported.\n")
    out = tmp_path / "new" / "leaf.ini"
    assert swctl("import", "nvue", "-", "--out", out, input=COMMANDS).stdout == ""
    assert out.read_text() == done.stdout


def test_strict_fails_only_for_what_is_unsupported(tmp_path):
    out = tmp_path / "leaf.ini"
    swctl("import", "nvue", "-", "--strict", input=COMMANDS + "nv config apply\n")
    done = swctl("import", "nvue", "-", "--strict", "--out", out, input=COMMANDS + BGP, status=1)
    assert done.stderr.endswith("swctl: --strict: 1 part is unsupported\n")
    swctl("check", out)


def test_like_parts_are_folded_unless_all_are_asked_for():
    text = COMMANDS + "".join(f"nv set acl list{n} type ipv4\n" for n in range(10))
    folded = swctl("import", "nvue", "-", input=text).stderr
    assert folded.count("nv set acl") == 3 and "and 7 more" in folded
    assert swctl("import", "nvue", "-", "--all", input=text).stderr.count("nv set acl") == 10


def test_no_input_is_replaced(tmp_path):
    (path,) = save(tmp_path, [COMMANDS])
    (tmp_path / "soft").symlink_to(path)
    os.link(path, tmp_path / "hard")
    for out in (path, tmp_path / "soft", tmp_path / "hard"):
        assert (
            "would replace the input"
            in swctl("import", "nvue", path, "--out", out, status=2).stderr
        )
    with path.open() as source:
        swctl("import", "nvue", "-", "--out", path, stdin=source, status=2)
    assert path.read_text() == COMMANDS


def test_a_failure_leaves_the_output_as_it_was(tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

    out = tmp_path / "leaf.ini"
    out.write_text("before")
    swctl("import", "nvue", "-", "--out", out, input="nv set interface swp1 link mtu x", status=2)
    swctl("import", "nvue", "-", "--out", out, input=COMMANDS, preexec_fn=limit_files, status=3)
    assert list(tmp_path.iterdir()) == [out] and out.read_text() == "before"
    with open("/dev/full", "w") as full:
        assert (
            "No space" in swctl("import", "nvue", "-", input=COMMANDS, stdout=full, status=3).stderr
        )


@pytest.mark.parametrize("name", ["a ; b", "#1", "'x'", "[port p]", "é = 1"])
def test_a_name_stays_text(tmp_path, name):
    result = import_switch(
        tmp_path, "sonic", {"DEVICE_METADATA|localhost": {"hostname": name}, "PORT|p1": {}}
    )
    assert (result.design["name"], result.design["port_count"]) == (name, 1)


def test_control_characters_reach_no_output(tmp_path):
    name = "a\n[port p2]\x1b[2J"
    (path,) = save(tmp_path, [{"DEVICE_METADATA|localhost": {"hostname": name}, "PORT|p1": {}}])
    done = swctl("import", "sonic", path)
    assert "p2" not in done.stdout and "hostname=a?[port p2]?[2J\n" in done.stderr


@pytest.mark.parametrize(
    "words, message",
    [
        (["sonik", "x"], "did you mean sonic?"),
        (["sonic"], "import needs FORMAT FILE..."),
        (["sonic", "missing.json"], "missing.json: cannot read it"),
        (["nvue", "-", "-"], "only once"),
    ],
)
def test_bad_usage(words, message):
    assert message in swctl("import", *words, status=2).stderr
