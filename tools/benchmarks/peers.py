"""Other routers on DPDK, on the input of `forwarding`: l3fwd, rte_sched and Open vSwitch."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.common import (
    BUILD,
    PATIENCE_S,
    ROUTER_MAC,
    ROUTES,
    UPLINKS,
    WARM_UP_S,
    BenchError,
    Json,
    Sample,
    Setup,
    check_shared,
    peak_mib,
    route_of,
    spread,
    wait_until,
)
from benchmarks.rates import (
    Contender,
    describe_rates,
    rates_of,
    run_sluice,
    run_testpmd,
    take_turns,
)

EXAMPLES = Path("/usr/share/dpdk/examples")
VSWITCHD = Path("/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk")
SCHEMA = Path("/usr/share/openvswitch/vswitch.ovsschema")

Process = subprocess.Popen[bytes]
# Packets received, and those that each uplink has sent.
Counts = tuple[int, list[int]]


class UnavailableError(Exception):
    """Says why a peer cannot run here."""


def output_of(*command: str | Path, env: dict[str, str] | None = None) -> str:
    try:
        done = subprocess.run(command, capture_output=True, text=True, check=False, env=env)
    except OSError as error:
        raise UnavailableError(f"cannot run {command[0]}: {error.strerror}") from error
    if done.returncode:
        raise UnavailableError(f"{command[0]} failed: {done.stderr.strip()[-500:]}")
    return done.stdout


@contextlib.contextmanager
def started(
    folder: Path, command: list[str], is_ready: Callable[[], bool], env: dict[str, str]
) -> Iterator[Process]:
    def has_started() -> bool:
        if process.poll() is not None:
            log.seek(0)
            raise UnavailableError(f"it ended at its start: {log.read().strip()[-500:]}")
        return is_ready()

    with (
        tempfile.TemporaryFile("w+", errors="replace", dir=folder) as log,
        subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=env
        ) as process,
    ):
        try:
            wait_until(has_started, f"{' '.join(command)} never became ready")
            yield process
        finally:
            process.kill()


def sample_of(setup: Setup, name: str, process: Process, read: Callable[[], Counts]) -> Sample:
    def counts_and_when() -> tuple[Counts, float]:
        before_s = time.monotonic()
        return read(), (before_s + time.monotonic()) / 2

    wait_until(lambda: min(read()[1]), f"{name} forwarded nothing")
    time.sleep(WARM_UP_S)
    (before, first), start_s = counts_and_when()
    time.sleep(setup.seconds)
    (received, last), end_s = counts_and_when()
    check_shared(last)
    sent = sum(last) - sum(first)
    if sent < 0.9 * (received - before):  # the ports are read one after another
        raise BenchError(f"{name} sent only {sent} of {received - before} packets")
    return Sample(sent / (end_s - start_s) / 1e6, peak_mib(process.pid))


def ask_telemetry(path: Path) -> Counts:
    """DPDK gives the ports' counters of any program by this socket."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as link:
        link.settimeout(PATIENCE_S)
        link.connect(str(path))
        link.recv(65536)
        ports = []
        for port in range(1 + UPLINKS):
            link.send(f"/ethdev/stats,{port}".encode())
            ports.append(json.loads(link.recv(65536))["/ethdev/stats"] or {})
    return ports[0].get("ipackets", 0), [port.get("opackets", 0) for port in ports[1:]]


def run_dpdk_router(setup: Setup, program: Path, *options: str) -> Sample:
    command = [
        *(str(program), f"--lcores=0@{setup.cpu}", "--no-pci", "--iova-mode=va"),
        *(["--in-memory"] if setup.hugepages else ["--no-huge", "-m512", "--no-shconf"]),
        f"--vdev=net_pcap0,rx_pcap={setup.capture},infinite_rx=1",
        *(f"--vdev=net_null{n},no-rx=1" for n in range(UPLINKS)),
        *options,
    ]
    with tempfile.TemporaryDirectory(dir=setup.folder) as name:
        path = Path(name, "dpdk/rte/dpdk_telemetry.v2")
        env = os.environ | {"RUNTIME_DIRECTORY": name}

        def is_ready() -> bool:
            with contextlib.suppress(OSError, ValueError):
                return ask_telemetry(path)[0] > 0
            return False

        with started(setup.folder, command, is_ready, env) as process:
            return sample_of(setup, program.name, process, lambda: ask_telemetry(path))


def build_l3fwd(folder: Path) -> None:
    """For this very processor. Virtual ports have no checksum offload, which it would insist on."""
    if not (EXAMPLES / "l3fwd/main.c").exists():
        raise UnavailableError("its source, in dpdk-doc, is not installed")
    source = shutil.copytree(EXAMPLES / "l3fwd", folder / "l3fwd-source")
    main = source / "main.c"
    main.write_text(main.read_text().replace("= RTE_ETH_RX_OFFLOAD_CHECKSUM", "= 0"))
    flags = output_of("pkg-config", "--cflags", "libdpdk").split()
    flags += ["-march=native", "-DALLOW_EXPERIMENTAL_API", f"-I{EXAMPLES}/common"]
    used = {"l3fwd_lpm.c"}  # holds the whole loop; optimising the rest would only take time
    objects = []
    for path in [main, *source.glob("l3fwd*.c")]:
        objects.append(path.with_suffix(".o"))
        output_of(
            "cc", *flags, "-O3" if path.name in used else "-O0", "-c", path, "-o", objects[-1]
        )
    libraries = output_of("pkg-config", "--libs", "libdpdk").split()
    output_of("cc", *objects, *libraries, "-o", folder / "l3fwd")


def run_l3fwd(setup: Setup) -> Sample:
    program, ipv4, ipv6 = (setup.folder / name for name in ("l3fwd", "ipv4.cfg", "ipv6.cfg"))
    if not program.exists():
        build_l3fwd(setup.folder)
    ipv4.write_text("".join(f"R{route_of(n)}.0/24 {1 + n % UPLINKS}\n" for n in range(ROUTES)))
    ipv6.write_text("R2001:0db8:0000:0000:0000:0000:0000:0000/64 1\n")
    options = ["-p", "0x1f", "--config=(0,0,0)", "--parse-ptype", "--lookup=lpm"]
    return run_dpdk_router(
        setup, program, "--", *options, f"--rule_ipv4={ipv4}", f"--rule_ipv6={ipv6}"
    )


def run_sched(setup: Setup) -> Sample:
    program = BUILD / "tools/benchmarks/sched-router"
    if not program.exists():
        raise UnavailableError(f"{program} is not built")
    return run_dpdk_router(setup, program)


def ovs_settings(setup: Setup, is_tuned: bool) -> list[str]:
    """Tuned, every flow enters the exact-match cache at once, and the next takes its collisions."""
    memory = "--in-memory" if setup.hugepages else "--no-huge --legacy-mem -m 1024 --no-shconf"
    settings = {
        "dpdk-init": "true",
        "dpdk-extra": f'"--no-pci --no-telemetry --iova-mode=va {memory}"',
        "dpdk-lcore-mask": f"{1 << setup.other_cpu:#x}",
        "pmd-cpu-mask": f"{1 << setup.cpu:#x}",
        "per-port-memory": "true",
    }
    if is_tuned:
        settings |= {"emc-insert-inv-prob": "1", "smc-enable": "true"}
    return ["set", "Open_vSwitch", ".", *(f"other_config:{k}={v}" for k, v in settings.items())]


def ovs_bridge(setup: Setup) -> list[str]:
    words = [
        "add-br",
        "br0",
        "--",
        "set",
        "Bridge",
        "br0",
        "datapath_type=netdev",
        "fail_mode=secure",
    ]
    devices = [f"net_pcap0,rx_pcap={setup.capture},infinite_rx=1"]
    devices += [f"net_null{n},no-rx=1" for n in range(UPLINKS)]
    for number, device in enumerate(devices, 1):
        words += ["--", "add-port", "br0", f"p{number}", "--", "set", "Interface", f"p{number}"]
        words += ["type=dpdk", f"ofport_request={number}", f'options:dpdk-devargs="{device}"']
    return words


def ovs_rules(path: Path, is_tuned: bool) -> Path:
    """A hash of the flow's own fields lets the caches hold the outcome, with no second pass."""
    buckets = ",".join(
        f"bucket=actions=set_field:02:00:00:00:{n:02x}:02->eth_dst,output:{1 + n}"
        for n in range(1, UPLINKS + 1)
    )
    method = "selection_method=hash,fields(ip_src,ip_dst,udp_src,udp_dst)," if is_tuned else ""
    lines = [f"group add group_id=1,type=select,{method}{buckets}"] + [
        f"flow add ip,dl_dst={ROUTER_MAC},nw_dst={route_of(n)}.0/24,"
        f"actions=dec_ttl,set_field:{ROUTER_MAC}->eth_src,group:1"
        for n in range(ROUTES)
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def ovs_counts(env: dict[str, str]) -> Counts:
    text = output_of("ovs-ofctl", "-O", "OpenFlow15", "dump-ports", "br0", env=env)
    found = re.findall(r"port +(\d+): rx pkts=(\d+).*?tx pkts=(\d+)", text, re.S)
    ports = [(int(rx), int(tx)) for _, rx, tx in sorted(found)]
    if len(ports) != 1 + UPLINKS:
        raise UnavailableError(f"it opened {len(ports)} of its {1 + UPLINKS} ports")
    return ports[0][0], [sent for _, sent in ports[1:]]


def run_ovs(setup: Setup, is_tuned: bool) -> Sample:
    """It makes taps, so it gets a network namespace of its own, which ends with it."""
    if not VSWITCHD.exists():
        raise UnavailableError("openvswitch-switch-dpdk is not installed")
    unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
    with tempfile.TemporaryDirectory(dir=setup.folder) as name:
        folder, database = Path(name), f"unix:{name}/db.sock"
        places = ("OVS_RUNDIR", "OVS_DBDIR", "OVS_LOGDIR", "OVS_SYSCONFDIR", "RUNTIME_DIRECTORY")
        env = os.environ | dict.fromkeys(places, name) | {"PATH": f"{os.environ['PATH']}:/usr/sbin"}
        vsctl = ["ovs-vsctl", f"--db={database}", f"--timeout={PATIENCE_S}", "--no-syslog"]
        quiet = ["-vsyslog:off", "-vconsole:warn"]
        output_of("ovsdb-tool", "create", folder / "conf.db", SCHEMA, env=env)
        server = [*unshare, "ovsdb-server", *quiet, f"{name}/conf.db", f"--remote=p{database}"]
        daemon = [*unshare, str(VSWITCHD), *quiet, "--disable-system", database]
        with started(folder, server, (folder / "db.sock").exists, env):
            output_of(*vsctl, "--no-wait", "init", "--", *ovs_settings(setup, is_tuned), env=env)
            output_of(*vsctl, "--no-wait", *ovs_bridge(setup), env=env)
            with started(folder, daemon, (folder / "br0.mgmt").exists, env) as process:
                rules = ovs_rules(folder / "rules.txt", is_tuned)
                output_of("ovs-ofctl", "-O", "OpenFlow15", "bundle", "br0", rules, env=env)
                return sample_of(setup, "Open vSwitch", process, lambda: ovs_counts(env))


PEERS: dict[str, Contender] = {
    "l3fwd": run_l3fwd,
    "rte_sched": run_sched,
    "open-vswitch": lambda setup: run_ovs(setup, is_tuned=True),
    "ovs-defaults": lambda setup: run_ovs(setup, is_tuned=False),
}


def measure_peers(setup: Setup) -> Json:
    left_out: dict[str, str] = {}

    def if_it_can(name: str) -> Contender:
        def run(setup: Setup) -> Sample:
            try:
                return Sample(0, 0) if name in left_out else PEERS[name](setup)
            except UnavailableError as why:
                left_out[name] = str(why)
                print(f"{name} is left out: {why}", file=sys.stderr)
                return Sample(0, 0)

        return run

    contenders: dict[str, Contender] = {"testpmd-io": run_testpmd, "sluice": run_sluice}
    samples = take_turns(setup, contenders | {name: if_it_can(name) for name in PEERS})
    samples = {name: own for name, own in samples.items() if name not in left_out}
    ours = samples["sluice"]
    return {
        "rates": rates_of(samples),
        "sluice_ratio": {
            name: spread([a.mpps / b.mpps for a, b in zip(ours, own, strict=True)])
            for name, own in samples.items()
            if name in PEERS
        },
        "left_out": left_out,
    }


def describe_peers(result: Json) -> str:
    targets = {"l3fwd": 1, "rte_sched": 2.5, "open-vswitch": 6, "ovs-defaults": 6}
    lines = [describe_rates("Other routers, on the input of forwarding", result["rates"])]
    for name, ratio in result["sluice_ratio"].items():
        figures = "{median:.2f} ({min:.2f} to {max:.2f})".format(**ratio)
        lines.append(f"Sluice does {figures} times {name}; the target is {targets[name]}")
    return "\n".join(
        lines + [f"{name} is left out: {why}" for name, why in result["left_out"].items()]
    )
