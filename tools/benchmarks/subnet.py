"""How long the built-in subnet manager takes to bring up 2,016 hosts, beside OpenSM."""

import contextlib
import re
import sys
import time
from collections.abc import Iterator

from benchmarks.common import BUILD, BenchError, Json, Run, Setup, Switch, peak_mib, spread, timed
from benchmarks.fabric import compare_times, describe_times, with_range

LEAVES, SPINES, HOSTS_PER_LEAF = 63, 32, 32
HOSTS, SWITCHES = LEAVES * HOSTS_PER_LEAF, LEAVES + SPINES
FABRIC = (
    f"[fabric]\nmode = infiniband\ntopology = leaf-spine\nspeed = NDR\nleaves = {LEAVES}\n"
    f"spines = {SPINES}\nhosts_per_leaf = {HOSTS_PER_LEAF}\n"
)
DAY_S = 86400


@contextlib.contextmanager
def served(setup: Setup, manager: str) -> Iterator[tuple[Switch, float]]:
    """Gives the fabric, and how long it took to start."""
    fabric, path = Switch(setup, "subnet"), setup.folder / "subnet.ini"
    path.write_text(f"{FABRIC}manager = {manager}\n")
    try:
        start_s = time.monotonic()
        fabric.swctl("fabric", "serve", str(path))
        yield fabric, time.monotonic() - start_s
    finally:
        with contextlib.suppress(BenchError):  # there may be nothing to stop
            fabric.swctl("down")


def check_up(fabric: Switch) -> float:
    """Returns the fabric's peak memory before the check, which is by infiniband-diags."""
    status = fabric.json("status")
    memory_mib = peak_mib(status["control_pid"])
    if not status["fabric"]["subnet_up"]:
        raise BenchError("some links of the subnet are not active")
    for host in (0, HOSTS - 1):
        table = fabric.swctl("ib", "exec", "--host", str(host), "--", "ibroute", "-n", "-D", "0,1")
        ports = re.findall(r"^0x\w+ (\d+)", table, re.M)
        if len(ports) != HOSTS + SWITCHES or len(set(ports)) != 1 + HOSTS_PER_LEAF + SPINES:
            raise BenchError(
                f"host {host}'s leaf has {len(ports)} routes by {len(set(ports))} ports"
            )
    return memory_mib


def run_builtin(setup: Setup) -> Run:
    with served(setup, "builtin") as (fabric, seconds):
        return Run(seconds, check_up(fabric), "")


def logged_at(log: str, words: str) -> float:
    found = re.search(rf"(\d+):(\d+):(\d+) (\d+) .*{words}", log)
    if not found:
        raise BenchError(f"OpenSM never logged '{words}':\n{log[-2000:]}")
    hours, minutes, seconds, microseconds = map(int, found.groups())
    return 3600 * hours + 60 * minutes + seconds + microseconds / 1e6


def run_opensm(setup: Setup) -> tuple[Run, float]:
    """Also returns its CPU time outside the kernel."""
    path = setup.folder / "opensm.log"
    with served(setup, "external") as (fabric, _):
        words = ["ib", "exec", "--", "opensm", "--once", "-R", "ftree", "-e", "-f", str(path)]
        run = timed(
            setup, str(BUILD / "swctl"), "--socket", str(fabric.socket), *words, pinned=False
        )
        log = path.read_text(errors="replace")
        logged_at(log, "ftree tables configured")
        seconds = (logged_at(log, "SUBNET UP") - logged_at(log, "DISCOVERING")) % DAY_S
        return Run(seconds, check_up(fabric) + run.peak_mib, log), run.user_seconds


def measure_subnet(setup: Setup) -> Json:
    runs: dict[str, list[Run]] = {"opensm": [], "builtin": []}
    user_cpu_seconds = []
    for number in range(1, setup.rounds + 1):
        run, seconds = run_opensm(setup)
        user_cpu_seconds.append(seconds)
        runs["opensm"].append(run)
        runs["builtin"].append(run_builtin(setup))
        for name, each in runs.items():
            print(f"round {number}: {name} {each[-1].seconds:.2f} s", file=sys.stderr)
    return {
        "hosts": HOSTS,
        "switches": SWITCHES,
        "times": compare_times(runs),
        "opensm_user_cpu_seconds": spread(user_cpu_seconds),
    }


def describe_subnet(result: Json) -> str:
    return "\n".join(
        [
            f"Bringing up {result['hosts']} hosts on {result['switches']} switches",
            *describe_times(result["times"]),
            f"OpenSM's own CPU time, outside the kernel: "
            f"{with_range(result['opensm_user_cpu_seconds'])} s",
        ]
    )
