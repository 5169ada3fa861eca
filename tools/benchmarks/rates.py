"""How fast the switch forwards, and in how much memory."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from benchmarks.common import (
    FLOWS,
    FRAME_BYTES,
    PATIENCE_S,
    ROUTES,
    UPLINKS,
    WARM_UP_S,
    BenchError,
    Json,
    Sample,
    Setup,
    Switch,
    check_forwarding,
    common_config,
    lane_config,
    peak_mib,
    roce_frame,
    routes_config,
    running_switch,
    spread,
    switch_config,
    wait_until,
    write_capture,
    write_frames,
)

MBUF_DATA_BYTES, MBUF_HEADROOM_BYTES = 2048, 128

Contender = Callable[[Setup], Sample]


def sent_mpps(setup: Setup, switch: Switch) -> float:
    time.sleep(WARM_UP_S)
    first, start_s = switch.sent_and_when()
    time.sleep(setup.seconds)
    last, end_s = switch.sent_and_when()
    return (last - first) / (end_s - start_s) / 1e6


def run_switch(setup: Setup, config: str, workers: int) -> Sample:
    with running_switch(setup, config) as switch:
        mpps = sent_mpps(setup, switch)
        check_forwarding(switch, workers)
        port_counts = [len(each["ports"]) for each in switch.json("status")["workers"]]
        if port_counts != workers * [1 + UPLINKS]:
            raise BenchError("the ports were not shared out as the workload asks")
        return Sample(mpps, switch.peak_mib())


def run_sluice(setup: Setup) -> Sample:
    return run_switch(setup, switch_config(setup, "roce-lossless", "400G"), 1)


def run_one_worker(setup: Setup) -> Sample:
    """The mean over the CPUs that two workers get, since shared ones can differ by half."""
    swapped = replace(setup, cpu=setup.other_cpu, other_cpu=setup.cpu)
    first, second = run_sluice(setup), run_sluice(swapped)
    return Sample((first.mpps + second.mpps) / 2, max(first.peak_mib, second.peak_mib))


def run_two_workers(setup: Setup, crossed: bool) -> Sample:
    """Two of run_sluice's lanes in one switch; crossed, each sends by the other's worker."""
    cpus = [setup.cpu, setup.other_cpu]
    config = common_config(setup, "roce-lossless", cpus)
    for lane in range(2):
        capture = setup.folder / f"lane{lane}.pcap"
        write_capture(capture, lane * ROUTES)
        config += lane_config(lane, capture, (cpus[lane], cpus[lane ^ crossed]))
        config += routes_config(range(lane * ROUTES, (lane + 1) * ROUTES), lane)
    return run_switch(setup, config, 2)


def testpmd_command(setup: Setup, devices: list[str]) -> list[str]:
    program = shutil.which("dpdk-testpmd")
    if not program:
        raise BenchError("dpdk-testpmd is not installed; `tools/setup bench` installs it", 3)
    memory = ["--in-memory"] if setup.hugepages else ["--no-huge", "-m256", "--no-shconf"]
    return [
        *(
            program,
            f"--lcores=0@{setup.other_cpu},1@{setup.cpu}",
            "--no-pci",
            "--no-telemetry",
            *memory,
        ),
        *("--iova-mode=va", *devices, "--", "--interactive", "--forward-mode=io"),
        *("--no-flush-rx", "--no-mlockall", f"--total-num-mbufs={2 * FLOWS}", "--burst=32"),
    ]


class Testpmd:
    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        self.last_words = ""  # it may keep its answers in a buffer until it ends

    def tell(self, command: str) -> str:
        """Gives a command, unless it is empty, and returns what comes before the next prompt."""
        assert self.process.stdin and self.process.stdout
        if command:
            os.write(self.process.stdin.fileno(), f"{command}\n".encode())
        said = ""
        while "testpmd> " not in said:
            if not (more := os.read(self.process.stdout.fileno(), 65536)):
                raise BenchError(f"dpdk-testpmd ended:\n{said}", 3)
            said += more.decode(errors="replace")
        return said


@contextlib.contextmanager
def testpmd_forwarding(setup: Setup, devices: list[str], *options: str) -> Iterator[Testpmd]:
    with subprocess.Popen(
        [*testpmd_command(setup, devices), *options],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"RUNTIME_DIRECTORY": str(setup.folder)},
    ) as process:
        try:
            testpmd = Testpmd(process)
            testpmd.tell("")
            testpmd.tell("start")
            yield testpmd
            testpmd.last_words = process.communicate(b"quit\n", PATIENCE_S)[0].decode(
                errors="replace"
            )
        finally:
            process.kill()


def run_testpmd(setup: Setup, *options: str) -> Sample:
    source = f"--vdev=net_pcap0,rx_pcap={setup.capture},infinite_rx=1"
    with testpmd_forwarding(setup, [source, "--vdev=net_null0,no-rx=1"], *options) as testpmd:
        said = ""
        for pause_s in (WARM_UP_S, setup.seconds):
            time.sleep(pause_s)
            said += testpmd.tell("show port stats 1")
        most_mib = peak_mib(testpmd.process.pid)
    said += testpmd.last_words
    # Each report gives the rate since the one before.
    rates = [int(rate) for rate in re.findall(r"Tx-pps:\s*(\d+)", said)]
    if len(rates) != 2 or not rates[1]:
        raise BenchError(f"dpdk-testpmd forwarded nothing:\n{said}")
    return Sample(rates[1] / 1e6, most_mib)


# Each runs once a round, in turn. The first is the yardstick.
CONTENDERS: dict[str, Contender] = {
    "testpmd-io": run_testpmd,
    "testpmd-small": lambda setup: run_testpmd(setup, "--mbuf-size=256"),
    "sluice": run_sluice,
}


def take_turns(setup: Setup, contenders: dict[str, Contender]) -> dict[str, list[Sample]]:
    samples: dict[str, list[Sample]] = {name: [] for name in contenders}
    for number in range(1, setup.rounds + 1):
        for name, run in contenders.items():
            samples[name].append(run(setup))
            print(f"round {number}: {name} {samples[name][-1].mpps:.2f} Mpps", file=sys.stderr)
    return samples


def rates_of(samples: dict[str, list[Sample]]) -> Json:
    yardstick = next(iter(samples.values()))
    return {
        name: {
            "mpps": spread([sample.mpps for sample in own]),
            "ratio": spread([a.mpps / b.mpps for a, b in zip(own, yardstick, strict=True)]),
            "peak_memory_mib": round(max(sample.peak_mib for sample in own)),
        }
        for name, own in samples.items()
    }


def compare(setup: Setup, contenders: dict[str, Contender]) -> Json:
    return rates_of(take_turns(setup, contenders))


def describe_rates(title: str, result: Json) -> str:
    def figures(values: Json, digits: int) -> str:
        return "{median:.{0}f} ({min:.{0}f} to {max:.{0}f})".format(digits, **values)

    rows = [("PROGRAM", "MPPS", "RATIO", "PEAK MEMORY")] + [
        (name, figures(own["mpps"], 2), figures(own["ratio"], 2), f"{own['peak_memory_mib']} MiB")
        for name, own in result.items()
    ]
    return "\n".join([title] + ["{:<16}{:<24}{:<22}{}".format(*row) for row in rows])


def measure_forwarding(setup: Setup) -> Json:
    return compare(setup, CONTENDERS)


def describe_forwarding(result: Json) -> str:
    title = f"{FRAME_BYTES}-byte RoCE frames, {ROUTES} routes, {UPLINKS}-way adaptive, one core"
    return describe_rates(title, result)


def measure_size(setup: Setup, frame_bytes: int) -> Json:
    sized = replace(setup, capture=setup.folder / "sized.pcap")
    write_frames(sized.capture, [roce_frame(flow, 0, frame_bytes) for flow in range(FLOWS)])
    mbuf = f"--mbuf-size={max(frame_bytes, MBUF_DATA_BYTES) + MBUF_HEADROOM_BYTES}"
    samples = take_turns(
        sized, {"testpmd-io": lambda setup: run_testpmd(setup, mbuf), "sluice": run_sluice}
    )
    rates = rates_of(samples)
    for name, own in samples.items():
        rates[name]["gbps"] = spread([each.mpps * frame_bytes * 8 / 1000 for each in own])
    return rates


def measure_sizes(setup: Setup) -> Json:
    return {str(frame_bytes): measure_size(setup, frame_bytes) for frame_bytes in (1500, 4096)}


def describe_sizes(result: Json) -> str:
    def gbps(own: Json) -> str:
        return "{median:.0f} Gbit/s ({min:.0f} to {max:.0f})".format(**own["gbps"])

    return "\n\n".join(
        describe_rates(
            f"{size}-byte frames: {gbps(rates['sluice'])}; testpmd {gbps(rates['testpmd-io'])}",
            rates,
        )
        for size, rates in result.items()
    )


def measure_workers(setup: Setup) -> Json:
    if setup.other_cpu == setup.cpu:
        raise BenchError("the workload 'workers' needs two CPUs", 3)
    return compare(
        setup,
        {
            "one": run_one_worker,
            "two-separate": lambda setup: run_two_workers(setup, crossed=False),
            "two-crossed": lambda setup: run_two_workers(setup, crossed=True),
        },
    )


def describe_workers(result: Json) -> str:
    return describe_rates("Workers; the target for two on separate ports is 1.5 times one", result)


def measure_memory(setup: Setup) -> Json:
    """Memory is taken as the buffer fills, so this fills it: no quota, and uplinks that crawl."""
    config = switch_config(setup, "none", "1K") + "[queue 3]\nalpha = inf\n"
    with running_switch(setup, config) as switch:
        wait_until(lambda: switch.json("status")["packets"]["dropped"], "the buffer never filled")
        packets = switch.json("status")["packets"]
        drops = [name for name, n in switch.json("show", "drops")["drops"].items() if n]
        if drops != ["tail_drop"]:
            raise BenchError(f"the modelled buffer was not the limit: {drops}")
        return {"queued_packets": packets["queued"], "peak_memory_mib": round(switch.peak_mib())}


def describe_memory(result: Json) -> str:
    return (
        f"With the Spectrum-4 buffer full ({result['queued_packets']} packets): "
        f"{result['peak_memory_mib']} MiB"
    )
