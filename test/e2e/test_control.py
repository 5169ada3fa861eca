"""The two processes of a live switch and their socket, on null: ports."""

import contextlib
import json
import os
import random
import re
import select
import shutil
import signal
import socket
import stat
import struct
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import BUILD, ROOT, SWCTL, need, need_root, run, swctl

HEADER = struct.Struct("!4sIII")
NOBODY = 65534
CONFIG = """\
[switch]
name = leaf1
buffer = 1MiB

[dataplane]
hugepages = off

[port swp1]
device = null:
address = 10.0.1.1/24

[port swp2]
device = null:
address = 10.0.2.1/24
"""


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def is_running(pid):
    """A zombie is not."""
    try:
        pidfd = os.pidfd_open(pid)
    except ProcessLookupError:
        return False
    has_ended = select.select([pidfd], [], [], 0)[0]
    os.close(pidfd)
    return not has_ended


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: not is_running(pid))


def frame(request, payload=b""):
    text = json.dumps(request).encode()
    return HEADER.pack(b"SLCE", 1, len(text), len(payload)) + text + payload


def read_message(stream):
    magic, version, json_bytes, payload_bytes = HEADER.unpack(stream.read(HEADER.size))
    assert (magic, version) == (b"SLCE", 1)
    return json.loads(stream.read(json_bytes)), stream.read(payload_bytes)


class Switch:
    def __init__(self, folder):
        self.folder = folder
        self.socket = folder / "s"
        self.config = folder / "leaf.ini"
        self.stored = folder / "s.running.ini"
        self.config.write_text(CONFIG)

    def swctl(self, *words, **options):
        return swctl("--socket", self.socket, *words, **options)

    def up(self, **options):
        return self.swctl("up", self.config, **options)

    def status(self, **options):
        return json.loads(self.swctl("status", "--json", **options).stdout)

    def pids(self):
        status = self.status()
        return {name: status[f"{name}_pid"] for name in ("control", "dataplane")}

    def state(self):
        """What the control process, its file and the dataplane each believe."""
        routes = self.swctl("show", "routes", "--json").stdout
        return self.swctl("show", "config").stdout, self.stored.read_text(), routes

    def files(self):
        return sorted(path.name for path in self.folder.glob("s*"))

    def processes(self):
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                if bytes(self.socket) in path.read_bytes().split(b"\0"):
                    found.append(int(path.parent.name))
        return found

    def connect(self, suffix=""):
        client = socket.socket(socket.AF_UNIX)
        client.connect(f"{self.socket}{suffix}")
        client.settimeout(60)
        return client

    def ask(self, request, payload=b"", suffix=""):
        with self.connect(suffix) as client, client.makefile("rb") as stream:
            client.sendall(frame(request, payload))
            return read_message(stream)

    @contextlib.contextmanager
    def foreground(self, name):
        """Runs one process by hand. It must stop cleanly, which is where sanitizers report."""
        process = subprocess.Popen([BUILD / f"sluice-{name}", "--socket", self.socket])

        def answers():
            assert process.poll() is None
            with contextlib.suppress(OSError):
                return self.ask({"request": "ping"}, suffix=".dp" if name == "dataplane" else "")
            return False

        try:
            eventually(answers)
            yield process
        finally:
            process.terminate()
            status = process.wait(60)
        assert status == 0


@contextlib.contextmanager
def new_switch():
    # pytest's own folders have paths too long for a socket.
    with tempfile.TemporaryDirectory(prefix="sluice-") as folder:
        switch = Switch(Path(folder))
        try:
            yield switch
        finally:
            switch.swctl("down", status=None)


@pytest.fixture
def switch():
    with new_switch() as switch:
        yield switch


class TestRunning:
    """One switch, run by hand, serves all of these."""

    @pytest.fixture(scope="class")
    def shared(self):
        with new_switch() as switch, switch.foreground("control"), switch.foreground("dataplane"):
            assert "no configuration yet" in switch.swctl("status", status=3).stderr
            yield switch

    @pytest.fixture
    def switch(self, shared):
        shared.config.write_text(CONFIG)
        shared.swctl("apply", shared.config)
        return shared

    def test_status(self, switch):
        status = switch.status()
        assert status["healthy"] and status["name"] == "leaf1" and status["hugepages"] is False
        assert status["ports"] == {"total": 2, "up": 2}
        assert status["cpus"] == [max(os.sched_getaffinity(0))]
        assert status["packets"]["received"] == 0
        for name, pid in switch.pids().items():
            assert Path(f"/proc/{pid}/exe").resolve() == BUILD / f"sluice-{name}"

    def test_a_change_reaches_the_dataplane_and_the_stored_file(self, switch):
        before = switch.state()
        switch.swctl("set", "route", "10.9.0.0/16", "via=10.0.2.2")
        shown, stored, routes = switch.state()
        assert shown == stored and "[route 10.9.0.0/16]" in shown and "10.9.0.0/16" in routes
        switch.swctl("unset", "route", "10.9.0.0/16")
        assert switch.state() == before

    @pytest.mark.parametrize(
        ("words", "status", "cause"),
        [
            ("set port swp1 address=10.0.7.1/24 mtu=banana", 2, "banana"),
            ("set route 10.9.0.0/16 via=192.0.2.1", 2, "192.0.2.1"),
            ("unset port swp1 address colour", 2, "colour"),
            ("set port swp2 address=10.0.7.1/24 device=packet:sluice-none", 3, "sluice-none"),
        ],
    )
    def test_a_refused_change_changes_nothing(self, switch, words, status, cause):
        before = switch.state(), switch.files()
        assert cause in switch.swctl(*words.split(), status=status).stderr
        assert (switch.state(), switch.files()) == before

    def test_a_change_that_cannot_be_stored_changes_nothing(self, switch):
        before = switch.state()
        obstacle = switch.folder / "s.running.ini.next"
        obstacle.mkdir()
        done = switch.swctl("set", "route", "10.9.0.0/16", "via=blackhole", status=3)
        obstacle.rmdir()
        assert str(obstacle) in done.stderr
        assert switch.state() == before

    def test_apply_names_the_line_of_the_users_file(self, switch):
        switch.config.write_text(CONFIG + "mtu = banana\n")
        done = switch.swctl("apply", "leaf.ini", cwd=switch.folder, status=2)
        assert f" leaf.ini:{len(CONFIG.splitlines()) + 1}:" in f" {done.stderr}"

    def test_relative_paths_start_from_the_caller_or_the_file(self, switch):
        other = switch.folder / "other"
        other.mkdir()
        switch.config.write_text(CONFIG.replace("null:", "pcap-loop:no.pcap", 1))
        done = switch.swctl("apply", "../leaf.ini", cwd=other, status=None)
        assert done.returncode and str(switch.folder / "no.pcap") in done.stderr
        done = switch.swctl("set", "port swp1 device=pcap-loop:no.pcap", cwd=other, status=None)
        assert done.returncode and str(other / "no.pcap") in done.stderr

    def test_a_long_table_arrives_whole(self, switch):
        prefixes = {f"11.{n // 256}.{n % 256}.0/24" for n in range(20000)}
        routes = "".join(f"[route {prefix}]\nvia = 10.0.2.2\n" for prefix in prefixes)
        switch.swctl("apply", "/dev/stdin", input=CONFIG + routes)
        shown = json.loads(switch.swctl("show", "routes", "--json").stdout)["routes"]
        assert sorted(r["prefix"] for r in shown if r["prefix"][:3] == "11.") == sorted(prefixes)

    def test_simultaneous_changes_are_all_kept(self, switch):
        with ThreadPoolExecutor(8) as pool:
            settings = [f"route 12.0.{n}.0/24 via=blackhole" for n in range(16)]
            list(pool.map(lambda setting: switch.swctl("set", setting), settings))
        assert [text.count(" 12.0.") + text.count('"12.0.') for text in switch.state()] == [16] * 3

    def test_the_documented_script(self, switch):
        script = re.search(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.S)
        done = run(sys.executable, "-c", script[1], env={"SLUICE_SOCKET": str(switch.socket)})
        assert re.fullmatch(r"swp1 \d+\nswp2 \d+\n", done.stdout)

    def test_bad_requests_are_explained_and_the_connection_lives_on(self, switch):
        cases = [
            (frame({}), "'request' is missing"),
            (frame({"request": "dance"}), "the requests are ping, status, show"),
            (frame({"request": "show", "what": 7}), "needs the string field 'what'"),
            (frame({"request": "show", "what": "%s"}), "cannot show '%s'"),
            (frame({"request": "clear", "what": "fdb"}), "there are watermarks"),
            (frame({"request": "down", "dry_run": True}), "no field 'dry_run'"),
            (frame({"request": "status"}, b"x"), "takes no payload"),
            (frame({"request": "set", "setting": "", "directory": "."}), "not an absolute path"),
        ]
        with switch.connect() as client, client.makefile("rb") as stream:
            for message, cause in cases:
                client.sendall(message)
                reply, _ = read_message(stream)
                assert reply["status"] == 2 and cause in reply["error"]
            client.sendall(frame({"request": "clear", "what": "watermarks"}))
            assert read_message(stream) == ({"status": 0, "warnings": []}, b"")

    @pytest.mark.parametrize("suffix", ["", ".dp"])
    def test_silent_slow_and_garbling_clients_disturb_nobody(self, switch, suffix):
        before = switch.state()
        noise = random.Random(1)
        openings = [
            b"",
            b"SLC",
            HEADER.pack(b"SLCE", 1, 2, 1 << 30) + b"{}",
            frame({"request": "show", "what": "buffer"}) * 20,
            frame({"request": "configure"}, noise.randbytes(50000)),
            noise.randbytes(1000),
        ]
        with contextlib.ExitStack() as clients:
            for opening in openings + [b"S"] * 100 + openings:
                with contextlib.suppress(BrokenPipeError):
                    clients.enter_context(switch.connect(suffix)).sendall(opening)
            assert switch.state() == before

    def test_only_the_owner_and_group_may_connect(self, switch):
        for name in ("s", "s.dp"):
            assert stat.S_IMODE((switch.folder / name).stat().st_mode) == 0o660

    def test_a_second_start_is_refused(self, switch):
        before = switch.pids(), switch.state()
        assert "already running" in switch.up(status=3).stderr
        done = run(BUILD / "sluice-control", "--socket", switch.socket, status=3)
        assert "already running" in done.stderr
        assert (switch.pids(), switch.state()) == before


def test_up_lets_go_of_its_caller_and_down_leaves_nothing(switch):
    read_end, write_end = os.pipe()
    switch.up(pass_fds=[write_end], umask=0)
    os.close(write_end)
    with open(read_end, "rb") as pipe:
        assert select.select([pipe], [], [], 0)[0], "a process still holds the pipe"
    pids = switch.pids().values()
    assert all(os.getsid(pid) == pid for pid in pids)
    assert not [name for name in switch.files() if (switch.folder / name).stat().st_mode & 0o007]

    assert switch.swctl("down").stderr == ""
    assert not any(map(is_running, pids)) and switch.files() == []
    for words in (["status"], ["show", "ports"], ["down"]):
        assert "no switch is running" in switch.swctl(*words, status=3).stderr


@pytest.mark.parametrize(
    ("line", "status", "cause"),
    [("device = nul:", 2, "leaf.ini:9"), ("device = packet:sluice-none", 3, "sluice-none")],
)
def test_a_failed_start_gives_its_cause_and_leaves_nothing(switch, line, status, cause):
    switch.config.write_text(CONFIG.replace("device = null:", line, 1))
    assert cause in switch.up(status=status).stderr
    assert switch.processes() == [] and switch.files() == []


def test_a_program_that_is_missing_or_crashes_is_named(switch):
    lonely = shutil.copy(SWCTL, switch.folder / "copy-of-swctl")
    words = [lonely, "--socket", switch.socket, "up", switch.config]
    dataplane = switch.folder / "sluice-dataplane"
    assert f"cannot run {dataplane}" in run(*words, status=3).stderr
    dataplane.write_text("#!/bin/sh\necho last words\nexit 7\n")
    dataplane.chmod(0o755)
    assert "status 7, having written:\nlast words" in run(*words, status=3).stderr
    assert switch.files() == ["sluice-dataplane"]


def endless_start(switch):
    """The words of a `swctl up` whose dataplane never answers."""
    lonely = shutil.copy(SWCTL, switch.folder / "copy-of-swctl")
    dataplane = switch.folder / "sluice-dataplane"
    dataplane.write_text(f"#!{sys.executable}\nimport time\ntime.sleep(60)\n")
    dataplane.chmod(0o755)
    return [lonely, "--socket", switch.socket, "up", switch.config]


def test_a_start_is_undone_by_a_signal_that_comes_between_two_waits(switch):
    signalling = [need("strace"), "-o", os.devnull, "-e", "inject=waitid:signal=TERM:when=1"]
    assert "interrupted" in run(*signalling, *endless_start(switch), status=3, timeout=30).stderr
    assert switch.processes() == [] and switch.files() == ["sluice-dataplane"]


def test_an_interrupted_start_is_undone(switch):
    with subprocess.Popen(endless_start(switch)) as up:
        eventually(lambda: len(switch.processes()) == 2)
        up.terminate()
        assert up.wait(30) == 3
    assert switch.processes() == [] and switch.files() == ["sluice-dataplane"]


def test_what_else_has_the_sockets_name_is_left_alone(switch):
    switch.socket.write_text("precious")
    assert "something else has that name" in switch.up(status=3).stderr
    assert switch.socket.read_text() == "precious"
    switch.socket.unlink()
    with socket.socket(socket.AF_UNIX) as other:
        other.bind(str(switch.socket))
        other.listen()
        assert "something else has that name" in switch.up(status=3).stderr
        assert switch.files() == ["s"]


def test_one_of_several_simultaneous_starts_wins(switch):
    with ThreadPoolExecutor(4) as pool:
        statuses = pool.map(lambda _: switch.up(status=None).returncode, range(4))
        assert sorted(statuses) == [0, 3, 3, 3]
    assert sorted(switch.processes()) == sorted(switch.pids().values())


@pytest.mark.parametrize(
    ("victim", "survivor"), [("control", "dataplane"), ("dataplane", "control")]
)
def test_either_process_can_be_killed_and_started_again(switch, victim, survivor):
    switch.up()
    switch.swctl("set", "route", "10.9.0.0/16", "via=blackhole")
    pids, before = switch.pids(), switch.state()
    kill(pids[victim])

    done = switch.swctl("status", "--json", status=3)
    status = json.loads(done.stdout)
    assert re.search(f"the {victim}( process)? is dead", done.stderr) and not status["healthy"]
    assert (status[f"{victim}_pid"], status[f"{survivor}_pid"]) == (None, pids[survivor])
    assert "is dead" in switch.swctl("set", "switch", "name=other", status=3).stderr

    with switch.foreground(victim):
        # The dataplane is asked directly, so no request prompts the control process.
        eventually(lambda: switch.ask({"request": "status"}, suffix=".dp")[0]["status"] == 0)
        assert switch.state() == before

    assert "still running" in switch.swctl("up", switch.stored).stderr
    assert switch.state() == before and switch.pids()[survivor] == pids[survivor]

    kill(switch.pids()[victim])
    switch.swctl("down")
    assert switch.processes() == [] and switch.files() == []


@pytest.mark.parametrize("victim", ["control", "dataplane"])
def test_up_from_the_first_file_keeps_the_changes_that_it_undoes(switch, victim):
    switch.up()
    first = switch.state()
    switch.swctl("set", "route", "10.9.0.0/16", "via=blackhole")
    changed = switch.state()
    kill(switch.pids()[victim])

    kept = f"{switch.stored}.old"
    assert f"swctl apply {kept}" in switch.swctl("up", "/dev/stdin", input=CONFIG).stderr
    assert switch.state() == first
    switch.swctl("apply", kept)
    assert switch.state() == changed

    kill(switch.pids()[victim])
    assert "replaced" not in switch.swctl("up", switch.stored).stderr
    switch.swctl("down")
    assert switch.files() == []


def test_the_files_of_a_dead_switch_are_not_in_the_way(switch):
    switch.up()
    before = switch.state()
    switch.swctl("set", "route", "10.9.0.0/16", "via=blackhole")
    for pid in switch.pids().values():
        kill(pid)

    broken = CONFIG.replace("null:", "packet:sluice-none", 1)
    switch.swctl("up", "/dev/stdin", input=broken, status=3)
    assert "10.9.0.0/16" in switch.stored.read_text()
    switch.up()
    assert switch.state() == before


def test_down_signals_no_stranger_and_waits_for_no_zombie(switch):
    with (
        subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger,
        switch.foreground("control") as control,
    ):
        (switch.folder / "s.dataplane.lock").write_text(f"{stranger.pid}\n")
        assert switch.swctl("down").stderr == ""
        assert Path(f"/proc/{control.pid}/stat").read_text().split()[2] == "Z"
        assert stranger.poll() is None and switch.files() == []


def test_a_hung_dataplane_is_reported_and_gets_no_late_change(switch):
    switch.up()
    pids, before = switch.pids(), switch.state()
    os.kill(pids["dataplane"], signal.SIGSTOP)
    done = switch.swctl("set", "route", "10.9.0.0/16", "via=blackhole", status=3)
    assert "the dataplane did not answer" in done.stderr
    os.kill(pids["dataplane"], signal.SIGCONT)
    assert switch.state() == before

    for pid in pids.values():
        os.kill(pid, signal.SIGSTOP)
    switch.swctl("down")
    assert switch.processes() == [] and switch.files() == []


def test_down_kills_a_process_that_will_not_stop(switch):
    script = """import fcntl, signal, sys
signal.signal(signal.SIGTERM, signal.SIG_IGN)
fcntl.lockf(lock := open(sys.argv[1], "w"), fcntl.LOCK_EX)
print(flush=True)
input()"""
    words = [sys.executable, "-c", script, switch.folder / "s.dataplane.lock"]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stubborn:
        stubborn.stdout.readline()
        assert "was killed" in switch.swctl("down").stderr
        assert stubborn.poll() == -signal.SIGKILL


def test_a_change_whose_answer_was_lost_is_taken_back(switch):
    """The test stands in for the dataplane."""
    with socket.socket(socket.AF_UNIX) as dataplane, ThreadPoolExecutor(1) as pool:
        dataplane.bind(f"{switch.socket}.dp")
        dataplane.listen()
        dataplane.settimeout(60)

        def take_change(answers):
            with dataplane.accept()[0] as control, control.makefile("rb") as stream:
                assert read_message(stream)[0] == {"request": "ping"}
                control.sendall(frame({"status": 0}))
                _, change = read_message(stream)
                if answers:
                    control.sendall(frame({"status": 0}))
                return change

        with switch.foreground("control"):
            applied = pool.submit(switch.swctl, "apply", switch.config)
            assert b"leaf1\0" in take_change(answers=True)
            applied.result()
            refused = pool.submit(switch.swctl, "set", "switch", "name=spine9", status=3)
            assert b"spine9\0" in take_change(answers=False)
            assert b"leaf1\0" in take_change(answers=True)
            refused.result()
            assert "spine9" not in switch.swctl("show", "config").stdout


def test_a_member_of_the_group_can_drive_the_switch_and_others_cannot(switch):
    need_root()
    os.chown(switch.folder, 0, NOBODY)
    switch.folder.chmod(0o2755)
    words = [shutil.copy(SWCTL, switch.folder / "copy-of-swctl"), "--socket", switch.socket]
    switch.up()
    pids = switch.pids().values()

    done = run(*words, "show", "ports", user=NOBODY, group=NOBODY - 1, extra_groups=[], status=3)
    assert "Permission denied" in done.stderr
    run(*words, "status", user=NOBODY, group=NOBODY)
    run(*words, "down", user=NOBODY, group=NOBODY)
    eventually(lambda: not any(map(is_running, pids)))
    assert switch.files() == []


def test_an_ordinary_user_has_a_default_socket(switch):
    programs = switch.folder / "bin"
    programs.mkdir()
    for name in ("swctl", "sluice-control", "sluice-dataplane"):
        shutil.copy(BUILD / name, programs)
    options = {"env": os.environ | {"XDG_RUNTIME_DIR": str(switch.folder), "SLUICE_SOCKET": ""}}
    if os.geteuid() == 0:
        os.chown(switch.folder, NOBODY, NOBODY)
        options |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    switch.socket = switch.folder / "sluice/switch.sock"

    run(programs / "swctl", "up", switch.config, **options)
    assert switch.status()["healthy"]
    run(programs / "swctl", "down", **options)
    assert list(switch.socket.parent.iterdir()) == []


def test_bad_socket_paths_are_explained(switch):
    longest = str(switch.folder / "x").ljust(104, "x")
    assert "no switch is running" in swctl("--socket", longest, "status", status=3).stderr
    done = swctl("status", env=os.environ | {"SLUICE_SOCKET": longest + "x"}, status=2)
    assert "105 bytes, and the limit is 104" in done.stderr
    done = swctl("--socket", switch.folder / "no/s", "up", switch.config, status=3)
    assert f"{switch.folder}/no: No such file" in done.stderr


@pytest.mark.parametrize("program", ["sluice-control", "sluice-dataplane"])
def test_the_programs_explain_their_usage(switch, program):
    words = [BUILD / program, "--socket", switch.socket]
    assert "--socket PATH" in run(*words, "--help").stdout
    assert "'--bogus'" in run(*words, "--bogus", status=2).stderr
