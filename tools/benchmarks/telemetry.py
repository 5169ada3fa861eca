"""What telemetry costs, and how the switch bears a storm of drops."""

import time

from benchmarks.common import (
    FLOWS,
    WARM_UP_S,
    BenchError,
    Json,
    Sample,
    Setup,
    Switch,
    running_switch,
    switch_config,
    wait_until,
)
from benchmarks.rates import compare, describe_rates, run_sluice, run_switch

MOST_GROWTH_MIB = 16


def run_with(setup: Setup, telemetry: str) -> Sample:
    config = switch_config(setup, "roce-lossless", "400G") + f"[telemetry]\n{telemetry}\n"
    return run_switch(setup, config, 1)


def measure_telemetry(setup: Setup) -> Json:
    return compare(
        setup,
        {
            "off": lambda setup: run_with(setup, "histograms = off\nrecord_rate = 0"),
            "default": run_sluice,
            "flows": lambda setup: run_with(setup, f"flows = {2 * FLOWS}"),
        },
    )


def describe_telemetry(result: Json) -> str:
    return describe_rates("Telemetry; the target for the default is 0.9 of none", result)


def packets_and_when(switch: Switch) -> tuple[Json, float]:
    before_s = time.monotonic()
    packets = switch.json("status")["packets"]
    return packets, (before_s + time.monotonic()) / 2


def run_storm(setup: Setup, config: str, reason: str) -> Sample:
    """The rate is of drops. The stalled uplinks of a full buffer pass a few packets a second."""
    with running_switch(setup, config) as switch:
        wait_until(lambda: packets_and_when(switch)[0]["dropped"], "nothing was dropped")
        time.sleep(WARM_UP_S)
        start_mib = switch.peak_mib()
        first, start_s = packets_and_when(switch)
        time.sleep(setup.seconds)
        last, end_s = packets_and_when(switch)
        dropped, received = (last[name] - first[name] for name in ("dropped", "received"))
        reasons = [name for name, n in switch.json("show", "drops")["drops"].items() if n]
        if reasons != [reason] or dropped < 0.999 * received:
            raise BenchError(f"{dropped} of {received} packets were dropped, as {reasons}")
        end_mib = switch.peak_mib()
        if end_mib > start_mib + MOST_GROWTH_MIB:
            raise BenchError(f"memory grew from {start_mib:.0f} to {end_mib:.0f} MiB in a storm")
        return Sample(dropped / (end_s - start_s) / 1e6, end_mib)


def measure_storm(setup: Setup) -> Json:
    no_routes = switch_config(setup, "roce-lossless", "400G", routes=0)
    stalled = switch_config(setup, "none", "1K")
    return compare(
        setup,
        {
            "forwarding": run_sluice,
            "route-miss": lambda setup: run_storm(setup, no_routes, "ipv4_lpm_miss"),
            "full-buffer": lambda setup: run_storm(setup, stalled, "tail_drop"),
        },
    )


def describe_storm(result: Json) -> str:
    return describe_rates("Dropping every packet; the target is the rate of forwarding", result)
