"""`swctl fabric serve`, and the commands that go with it."""

import os
import re
import shlex
import signal

import pytest
from fabric_runs import job, section, write_fabric
from served import SHIFT, eventually
from support import ROOT, swctl

CUT = section("event cut", at="0us", link="leaf0 spine1", action="down")
LATE_CUT = section("event late", at="2us", link="leaf1 spine1", action="down")
ENDLESS = job("shift", offset=2, size="100GB")


def links_down(report):
    return [" ".join(link["ends"]) for link in report["links"] if not link["up"]]


@pytest.mark.parametrize("keys", [{"mode": "ethernet"}, {"manager": "builtin"}])
def test_the_report_is_that_of_a_run_and_links_stay_as_they_are_left(serve, keys):
    fabric = serve(SHIFT, CUT, LATE_CUT, convergence="1us", **keys)
    for flags in ([], ["--json"]):
        served = fabric.swctl("fabric", "report", *flags).stdout
        assert served == swctl("fabric", "run", fabric.path, *flags).stdout
    assert fabric.swctl("fabric", "link", "up", "spine1").stdout == "3 links are up.\n"
    assert fabric.swctl("fabric", "link", "down", "leaf2 spine1").stdout == "1 link is down.\n"
    report = fabric.json("fabric", "rerun")
    assert (report["end"], links_down(report)) == ("finished", ["leaf1 spine1", "leaf2 spine1"])
    assert fabric.status()["runs"] == 2


def test_opensm_never_sees_a_link_that_starts_down(serve):
    fabric = serve(SHIFT, CUT)
    fabric.opensm()
    assert ("leaf0", 4) not in fabric.discover()[1]
    report = fabric.json("fabric", "report")
    assert (report["end"], report["drops"], links_down(report)) == (
        "finished",
        {},
        ["leaf0 spine1"],
    )


def test_jobs_start_though_a_host_is_out_of_reach(serve):
    fabric = serve(SHIFT, section("event cut", at="0us", link="host3 leaf1", action="down"))
    fabric.opensm()
    done = fabric.swctl("fabric", "report", status=1)
    assert "4 flows finished" in done.stdout
    assert "job j did not finish" in done.stderr
    assert fabric.status()["jobs"] == "failed"


def test_the_example_runs_as_its_comment_says(serve, tmp_path):
    place = serve("")
    place.swctl("down")
    (tmp_path / "conf").symlink_to(ROOT / "conf")
    lines = re.findall(r"^;   swctl (.*)", (ROOT / "conf/fabric/opensm.ini").read_text(), re.M)
    said = [place.swctl(*shlex.split(line)) for line in lines]
    assert not any(done.stderr for done in said)
    assert "8 flows, 7.63 MiB delivered in" in said[-2].stdout
    assert list(place.home.iterdir()) == [place.path]


def test_a_run_says_what_to_do_about_an_external_manager():
    said = swctl("fabric", "run", ROOT / "conf/fabric/opensm.ini", status=2).stderr
    assert all(part in said for part in ("fabric serve", "opensm -o", "manager=builtin"))


def test_status_is_documented_and_answers_during_a_run_that_down_ends(serve):
    fabric = serve(ENDLESS, manager="builtin", time_limit="100s")
    status = fabric.json("status")
    assert (status["healthy"], status["fabric"]["jobs"]) == (True, "running")
    page = (ROOT / "docs/opensm.md").read_text()
    assert [name for name in (*status, *status["fabric"]) if f"`{name}`" not in page] == ["version"]
    assert "hosts 6, switches 5, planes 1" in fabric.swctl("status").stdout
    waited = fabric.swctl("fabric", "report", "--timeout", "10ms", status=3)
    assert "the jobs have not ended" in waited.stderr
    assert fabric.swctl("down").stderr == ""
    assert list(fabric.home.iterdir()) == [fabric.path]


def test_fabrics_run_side_by_side_and_each_socket_has_one(serve):
    small, large = serve("", leaves=2), serve("", leaves=4)
    assert [one.tool("ibhosts").count("host") for one in (small, large)] == [4, 8]
    assert "already running" in small.swctl("fabric", "serve", large.path, status=3).stderr
    assert "that is for a live switch" in small.swctl("show", "ports", status=2).stderr
    assert "has no [job NAME] section" in small.swctl("fabric", "report", status=2).stderr
    environment = os.environ | {"SLUICE_SOCKET": str(large.socket)}
    assert swctl("ib", "exec", "ibswitches", env=environment).stdout.count("leaf") == 4


@pytest.mark.parametrize("mode", ["infiniband", "ethernet"])
def test_a_killed_fabric_can_be_served_again_or_cleared_up(serve, tmp_path, mode):
    fabric = serve("", mode=mode)
    (tmp_path / "live.ini").write_text("[port swp1]\ndevice = null:\n")
    assert "a fabric is served at" in fabric.swctl("up", "live.ini", status=3).stderr
    for then in (["fabric", "serve", fabric.path], ["down"]):
        os.kill(fabric.json("status")["control_pid"], signal.SIGKILL)
        eventually(lambda: not fabric.json("status", status=None)["control_pid"], "its end")
        assert "no fabric is served" in fabric.swctl("ib", "exec", "true", status=3).stderr
        status = fabric.swctl("status", status=3)
        assert status.stdout.startswith("Fabric     NOT HEALTHY\n")
        assert "swctl fabric serve" in status.stderr
        assert "dataplane" not in (status.stdout + status.stderr).lower()
        fabric.swctl(*then)
    assert list(fabric.home.iterdir()) == [fabric.path]


def test_a_tool_keeps_its_folder_streams_and_status(serve, tmp_path):
    fabric = serve("")
    script = "ibstat -p > guid.txt; ls; cat; exit 7"
    assert fabric.tool("sh", "-c", script, input="typed", status=7) == "guid.txt\ntyped"
    assert (tmp_path / "guid.txt").read_text() == "0x02534c0100000001\n"
    fabric.tool("sh", "-c", "kill -9 $$", status=-signal.SIGKILL)
    assert [path.name for path in tmp_path.iterdir()] == ["guid.txt"]
    assert list(fabric.files.iterdir()) == []


def test_bad_usage_is_explained(serve):
    fabric = serve()
    for words, message in [
        ("ib", "expected 'swctl ib exec -- COMMAND...'"),
        ("ib exec", "the command is missing"),
        ("ib exec --hots 1 ibstat", "unknown option '--hots'"),
        ("ib exec --host 6 ibstat", "--host '6': expected a number from 0 to 5"),
        ("ib exec --plane x ibstat", "--plane 'x': expected a number from 0 to 0"),
        ("ib exec no-such-tool", "there is no program 'no-such-tool'"),
        ("fabric serve", "the fabric's file is missing"),
        ("fabric serve a --json", "unknown option '--json'"),
        ("fabric serve a b", "unexpected 'b'"),
        ("fabric report now", "unexpected 'now'"),
        ("fabric report --timeout soon", "--timeout 'soon'"),
        ("fabric link leaf0", "expected down or up, and then a link"),
        ("fabric link leaf0 spine0", "unknown action 'leaf0'"),
        ("fabric link down leaf0 leaf1", "leaf1"),
        ("fabric link down laef0", "did you mean leaf0?"),
    ]:
        assert message in fabric.swctl(*words.split(), status=2).stderr
    ethernet = serve(mode="ethernet")
    assert "need mode = infiniband" in ethernet.swctl("ib", "exec", "ibstat", status=2).stderr


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"leaves": "many"}, "fabric.ini:3"),
        (
            {"hosts_per_leaf": 251},
            "leaf0 has 255 ports, but a subnet manager can only address 1 to",
        ),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(serve, tmp_path, keys, message):
    place = serve("")
    place.swctl("down")
    path = write_fabric(tmp_path, SHIFT, mode="infiniband", **keys)
    assert message in place.swctl("fabric", "serve", path, status=2).stderr
    assert list(place.home.iterdir()) == [place.path]


@pytest.mark.parametrize(
    "words", ["ib", "fabric serve", "fabric report", "fabric rerun", "fabric link"]
)
def test_each_has_help(words):
    text = swctl(*words.split(), "--help").stdout
    assert text.startswith(f"Usage: swctl {words}")
    assert max(map(len, text.splitlines())) <= 100
