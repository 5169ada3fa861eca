"""What every option that names an output does with links, pipes, a full disk and inputs."""

import os
import resource
import shutil
import signal
import socket
import stat
import subprocess

import pytest
from capture_forms import BRIDGE
from fabric_runs import job, write_fabric
from frames import udp
from ib_testbed import Host, cable
from ib_testbed import stream as infiniband_stream
from replaying import prepare, stream
from support import ROOT, SWCTL, need, run, swctl
from test_control import CONFIG, new_switch
from test_wjh import PASSING, Router, line_of, spawn
from testbed import PATIENCE_S, eventually

ONE_FLOW = job("shift", offset=1, hosts="0-1", size="4KB")
WRITERS = ["gen", "junit", "report", "fabric-junit", "fabric-report", "csv", "wjh"]


def disk_of(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def named(kind):
    return "output.csv" if kind == "csv" else "output.html"


def writer(kind, folder):
    """Returns a command that lacks only its output's name, and how that output starts."""
    replay = prepare(folder, BRIDGE, {"swp1": stream(1, 2, 1)})
    fabric = write_fabric(folder, ONE_FLOW)
    if kind == "wjh":
        swctl(*replay)
    return {
        "gen": (["gen", "udp", "--out"], bytes.fromhex("4d3cb2a1")),
        "junit": ([*replay, "--junit"], b"<?xml"),
        "report": ([*replay, "--report"], b"<!DOCTYPE html"),
        "fabric-junit": (["fabric", "run", fabric, "--junit"], b"<?xml"),
        "fabric-report": (["fabric", "run", fabric, "--report"], b"<!DOCTYPE html"),
        "csv": (["fabric", "sweep", fabric, "--seeds", "1", "--csv"], b"variant,"),
        "wjh": (["wjh", replay[-1], "--pcapng"], b"\n\r\r\n"),
    }[kind]


@pytest.mark.parametrize("kind", WRITERS)
def test_a_link_is_followed_and_stays(tmp_path, kind):
    words, start = writer(kind, tmp_path)
    link = tmp_path / named(kind)
    link.symlink_to("file")
    for _ in ("it dangles", "it leads to the earlier output"):
        swctl(*words, link)
        assert link.is_symlink() and (tmp_path / "file").read_bytes().startswith(start)

    whole = link.read_bytes()
    link.unlink()
    link.symlink_to("/proc/self/fd/1")
    with (tmp_path / "log").open("wb", buffering=0) as log:
        log.write(b"earlier\n")
        swctl(*words, link, stdout=log)
    logged = (tmp_path / "log").read_bytes()
    assert link.is_symlink() and logged.startswith(b"earlier\n") and whole in logged


@pytest.mark.parametrize("kind", WRITERS)
def test_a_full_disk_leaves_no_part_of_a_file(tmp_path, kind):
    words, _ = writer(kind, tmp_path)
    (tmp_path / "full").mkdir()
    done = swctl(*words, tmp_path / "full" / named(kind), status=3, preexec_fn=disk_of(20))
    assert "File too large" in done.stderr and os.listdir(tmp_path / "full") == []


def test_a_full_disk_leaves_no_earlier_verdict(tmp_path):
    words, _ = writer("junit", tmp_path)
    swctl(*words, tmp_path / "junit.xml")
    swctl(*words, tmp_path / "junit.xml", status=3, preexec_fn=disk_of(20))
    assert not (tmp_path / "junit.xml").exists()


def test_junit_replaces_no_other_xml(tmp_path):
    words, _ = writer("junit", tmp_path)
    path = tmp_path / "pom.xml"
    path.write_text('<?xml version="1.0"?>\n<project/>\n')
    assert "not a JUnit report" in swctl(*words, path, status=2).stderr
    assert "<project/>" in path.read_text()


def test_gen_keeps_a_files_mode(tmp_path):
    (tmp_path / "private").touch(0o600)
    swctl("gen", "udp", "--out", tmp_path / "private")
    assert stat.S_IMODE((tmp_path / "private").stat().st_mode) == 0o600


def test_gen_feeds_a_named_pipe_to_the_end(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    words = ["gen", "udp", "size=958", "--count", "50000", "--out", tmp_path / "pipe"]
    with subprocess.Popen([SWCTL, *words]) as process:
        counted = run("wc", "-c", tmp_path / "pipe").stdout
        process.kill()  # if the reader saw an early end, it would wait for another
    assert int(counted.split()[0]) == 24 + 50000 * (16 + 14 + 20 + 8 + 958)


def test_gen_can_be_interrupted_while_a_pipe_has_no_reader(tmp_path):
    def catches_signals():
        with open(f"/proc/{process.pid}/status") as status:
            (mask,) = (line.split()[1] for line in status if line.startswith("SigCgt"))
        return int(mask, 16) >> (signal.SIGTERM - 1) & 1

    os.mkfifo(tmp_path / "pipe")
    with subprocess.Popen([SWCTL, "gen", "udp", "--out", tmp_path / "pipe"]) as process:
        try:
            eventually(catches_signals, "a handler")
            process.terminate()
            assert process.wait(PATIENCE_S) == -signal.SIGTERM
        finally:
            process.kill()


def test_gen_writes_to_a_socket_as_under_ssh_or_systemd():
    near, far = socket.socketpair()
    with near, far:
        swctl("gen", "udp", "size=58", "--out", "-", stdout=far)
        assert len(near.recv(1000)) == 24 + 16 + 100


@pytest.mark.parametrize("output", ["out/swp2.pcap", "page.html", "junit.xml"])
@pytest.mark.parametrize("victim", ["labels.spec", "entries.txt", "golden.pcap"])
def test_replay_replaces_no_program_entries_or_golden(tmp_path, victim, output):
    shutil.copy(ROOT / "p4/programs/labels.spec", tmp_path)
    (tmp_path / "entries.txt").touch()  # as an earlier JUnit file could be
    swctl("gen", "udp", "--out", tmp_path / "golden.pcap")
    (tmp_path / "p4.ini").write_text(
        "[port swp1-4]\n[p4]\nprogram = labels.spec\n[p4 table labels]\nentries = entries.txt\n"
    )
    swctl("gen", "udp", "--out", tmp_path / "in.pcap")
    before = (tmp_path / victim).read_bytes()
    (tmp_path / "out").mkdir()
    (tmp_path / output).symlink_to(tmp_path / victim)
    words = "replay p4.ini --in swp1=in.pcap --golden swp1=golden.pcap --out out"
    done = swctl(*words.split(), "--report=page.html", "--junit=junit.xml", cwd=tmp_path, status=2)
    assert "would replace" in done.stderr and (tmp_path / victim).read_bytes() == before


def test_replay_replaces_no_constant_entries(tmp_path):
    for name in ("roce_filter.spec", "operations.txt"):
        shutil.copy(ROOT / "p4/programs" / name, tmp_path)
    config = f"[port swp1-4]\n[p4]\nprogram = {tmp_path}/roce_filter.spec\n"
    (tmp_path / "page.html").symlink_to("operations.txt")
    words = prepare(tmp_path, config, {"swp1": stream(1, 2, 1)})
    done = swctl(*words, "--report", tmp_path / "page.html", status=2)
    assert f"would replace the input {tmp_path}/operations.txt" in done.stderr


@pytest.mark.parametrize("output", ["out/report.json", "page.html", "junit.xml"])
@pytest.mark.parametrize("victim", ["fabric", "sizes", "expectations"])
def test_a_fabric_replaces_no_input(tmp_path, victim, output):
    write_fabric(tmp_path, job("poisson", load="1%", duration="5us")).rename(tmp_path / "fabric")
    (tmp_path / "sizes").write_text("1000 0\n2000 1\n")
    (tmp_path / "expectations").write_text("packet_hops >= 0\n")
    if output == "junit.xml":
        (tmp_path / victim).write_text("")
    before = (tmp_path / victim).read_bytes()
    (tmp_path / "out").mkdir()
    os.link(tmp_path / victim, tmp_path / output)
    words = "fabric run fabric --expect-file expectations --out out --report page.html"
    flags = ["--junit=junit.xml", "--set=job j sizes_file=sizes"]
    done = swctl(*words.split(), *flags, cwd=tmp_path, status=2)
    assert "would replace" in done.stderr or (victim, output) == ("sizes", "junit.xml")
    assert (tmp_path / output).read_bytes() == (tmp_path / victim).read_bytes() == before


def test_a_sweep_replaces_neither_what_it_merges_nor_its_other_output(tmp_path):
    words = ["fabric", "sweep", write_fabric(tmp_path, ONE_FLOW), "--seeds", "1"]
    swctl(*words, "--run", 1, "--out", tmp_path / "runs")
    result = tmp_path / "runs/run-00001.json"
    before = result.read_bytes()
    (tmp_path / "a.csv").symlink_to(result)
    done = swctl(*words, "--merge", result.parent, "--csv", tmp_path / "a.csv", status=2)
    assert "would replace the input" in done.stderr and result.read_bytes() == before

    (tmp_path / "b.html").symlink_to("b.csv")
    done = swctl(*words, "--csv", "./b.csv", "--report", "b.html", cwd=tmp_path, status=2)
    assert "--csv and --report name the same file" in done.stderr


def test_save_replaces_no_file_that_the_configuration_names(tmp_path):
    spec = shutil.copy(ROOT / "p4/programs/labels.spec", tmp_path)
    with new_switch() as switch:
        switch.config.write_text(f"{CONFIG}\n[p4]\nprogram = {spec}\n")
        switch.up()
        assert "would replace the input" in switch.swctl("save", spec, status=2).stderr
    assert (tmp_path / "labels.spec").read_text() == (ROOT / "p4/programs/labels.spec").read_text()


def is_cut_short(path):
    return "cut short" in run(need("capinfos"), "-c", path, status=None).stderr


def test_a_capture_that_fills_the_disk_between_two_blocks_is_seen_to_be_cut_off(bed, tmp_path):
    router = Router(bed)
    path = tmp_path / "live.pcapng"
    process = spawn(bed, router.switch, "capture", "swp1", "--pcapng", path)
    line_of(process.stderr)
    router.send(udp(PASSING, 7, bytes(1000)))
    eventually(lambda: path.stat().st_size > 1000, "the first frame")
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (path.stat().st_size,) * 2)
    router.send(udp(PASSING, 7, bytes(1000)))
    assert process.wait(PATIENCE_S) == 3 and is_cut_short(path)


def test_what_send_received_until_the_disk_filled_is_seen_to_be_cut_off(bed, tmp_path):
    cable(bed, "h1 h2")
    (tmp_path / "link").symlink_to("got.pcap")
    receiver = Host(bed, "packet:h2", "--out", tmp_path / "link")
    got = tmp_path / "got.pcap"
    eventually(lambda: got.exists() and got.stat().st_size, "the header")
    resource.prlimit(receiver.process.pid, resource.RLIMIT_FSIZE, (24, 24))
    Host(bed, "packet:h1", sends=infiniband_stream(1, 2, sizes=(256,))).finish()
    receiver.finish(status=3)
    assert (tmp_path / "link").is_symlink() and is_cut_short(got)
