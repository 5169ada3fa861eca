"""A full disk, an interrupt or a slip on the command line, for replay, gen and trace."""

import os
import resource
import signal
import subprocess

import pytest
from capture_forms import BRIDGE, saved
from replaying import prepare, stream
from support import SWCTL, swctl

GEN = ("gen", "udp", "--count", "10000000")


def small_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))


def tracing(tmp_path, capture):
    """Returns the words, and the environment with a temporary folder of its own."""
    (tmp_path / "scratch").mkdir()
    words = ["trace", "swp1", "--replay", *prepare(tmp_path, BRIDGE, {"swp1": capture})[1:-2]]
    return words, os.environ | {"TMPDIR": str(tmp_path / "scratch")}


def test_gen_on_a_full_disk_leaves_the_earlier_file(tmp_path):
    (tmp_path / "out").write_text("earlier")
    done = swctl(*GEN, "--out", tmp_path / "out", status=3, preexec_fn=small_disk)
    assert "File too large" in done.stderr
    assert os.listdir(tmp_path) == ["out"] and (tmp_path / "out").read_text() == "earlier"


def test_what_an_interrupted_gen_has_piped_is_seen_to_be_cut_off(tmp_path):
    with subprocess.Popen([SWCTL, *GEN, "--out", "-"], stdout=subprocess.PIPE) as process:
        content = process.stdout.read(300_000)
        process.terminate()
        content += process.stdout.read()
    assert process.returncode == -signal.SIGTERM
    words = prepare(tmp_path, BRIDGE, {"swp1": saved(tmp_path, content)})
    assert "truncated" in swctl(*words, status=2).stderr


def test_gen_writes_through_a_link(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "link").symlink_to("file")
    swctl("gen", "udp", "--out", tmp_path / "link")
    expected = swctl("gen", "udp", "--out", "-", text=False).stdout
    assert (tmp_path / "link").is_symlink() and (tmp_path / "file").read_bytes() == expected


def test_a_trace_on_a_full_disk_prints_and_leaves_nothing(tmp_path):
    words, env = tracing(tmp_path, stream(1, 2, 5000))
    done = swctl(*words, env=env, status=3, preexec_fn=small_disk)
    assert done.stdout == "" and os.listdir(env["TMPDIR"]) == []


def test_an_interrupted_trace_prints_and_leaves_nothing(tmp_path):
    content = saved(tmp_path, stream(1, 2, 10_000)).read_bytes()
    words, env = tracing(tmp_path, "-")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([SWCTL, *words], env=env, **pipes) as process:
        process.stdin.write(content)  # more than a pipe holds, so this waits for the reader
        process.stdin.flush()
        process.terminate()
        assert process.stdout.read() == b""
    assert process.returncode == -signal.SIGTERM and os.listdir(env["TMPDIR"]) == []


@pytest.mark.parametrize("link", [os.link, os.symlink], ids=["hard", "symbolic"])
@pytest.mark.parametrize("victim", ["capture", "configuration", "expectations"])
@pytest.mark.parametrize("output", ["out/swp2.pcap", "page.html", "junit.xml"])
def test_no_output_replaces_an_input(tmp_path, link, victim, output):
    """The configuration and the expectations are empty, as an earlier JUnit file could be."""
    inputs = {"capture": saved(tmp_path, stream(1, 2, 1))}
    inputs |= {name: saved(tmp_path, b"") for name in ("configuration", "expectations")}
    if output != "junit.xml":
        inputs["expectations"].write_text("packets.received == 1\n")
    before = inputs[victim].read_bytes()
    (tmp_path / "out").mkdir()
    link(inputs[victim], tmp_path / output)
    words = ["replay", inputs["configuration"], "--set=port swp1-2 mtu=1500", "--out=out"]
    words += [f"--in=swp1={inputs['capture']}", "--expect-file", inputs["expectations"]]
    done = swctl(*words, "--report=page.html", "--junit=junit.xml", cwd=tmp_path, status=2)
    assert "would replace" in done.stderr and inputs[victim].read_bytes() == before
