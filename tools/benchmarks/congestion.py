"""How fast the switch of `forwarding` sends while its queues stay deep."""

import time
from dataclasses import dataclass

from benchmarks.common import (
    PATIENCE_S,
    UPLINK_NAMES,
    BenchError,
    Json,
    Sample,
    Setup,
    Switch,
    running_switch,
    switch_config,
)
from benchmarks.rates import compare, describe_rates, run_sluice

ROCE_QUEUE = 3
ECN_MAX_BYTES = 1_500_000
WINDOW_S = 0.1
FILLING_S = 0.03
SEARCH_STEPS = (1.6, 1.25, 1.1)
HOVER_UP, HOVER_DOWN = 1.025, 0.93
DROP_COST = 0.25  # in packets sent; too low, so that a step up seldom ends the congestion
# Automatic headroom would leave frames waiting in the device, and drop none.
SIZED_HEADROOM = f"[priority-group in0 {ROCE_QUEUE}]\nheadroom = 256KiB\n"


@dataclass(frozen=True)
class Window:
    """What happened in a stretch of time."""

    seconds: float
    sent: int
    marked: int
    dropped: int
    pauses: int
    queue_bytes: int  # the shallowest uplink's, at either end

    def is_congested(self) -> bool:
        return (
            self.queue_bytes > ECN_MAX_BYTES and self.pauses > 0 and self.marked > 0.9 * self.sent
        )


def so_far(switch: Switch) -> Window:
    before_s = time.monotonic()
    ports = switch.json("show", "ports")["ports"]
    uplinks = [ports[name] for name in UPLINK_NAMES]
    return Window(
        seconds=(before_s + time.monotonic()) / 2,
        sent=sum(port["tx_packets"] for port in uplinks),
        marked=sum(port["ecn_marked"] for port in uplinks),
        dropped=sum(port["rx_dropped"] + port["tx_dropped"] for port in ports.values()),
        pauses=ports["in0"]["pfc_sent"],
        queue_bytes=min(port["queues"][ROCE_QUEUE]["used_bytes"] for port in uplinks),
    )


def watch_at(switch: Switch, speed_mbps: float) -> Window:
    switch.swctl("set", "port", ",".join(UPLINK_NAMES), f"speed={max(speed_mbps, 1):.3f}M")
    time.sleep(FILLING_S)
    first = so_far(switch)
    time.sleep(WINDOW_S)
    last = so_far(switch)
    return Window(
        last.seconds - first.seconds,
        last.sent - first.sent,
        last.marked - first.marked,
        last.dropped - first.dropped,
        last.pauses - first.pauses,
        min(first.queue_bytes, last.queue_bytes),
    )


def congested_windows(switch: Switch, seconds: float) -> list[Window]:
    """Finds the fastest uplinks that the CPU can keep congested, and then stays near that speed."""
    speed_mbps, steps, was_congested = 1000.0, list(SEARCH_STEPS), None
    windows: list[Window] = []
    deadline_s = time.monotonic() + PATIENCE_S + 3 * seconds
    while sum(each.seconds for each in windows) < seconds or not any(w.dropped for w in windows):
        window = watch_at(switch, speed_mbps)
        if time.monotonic() > deadline_s:
            raise BenchError(f"congestion did not last; at {speed_mbps:.0f} Mb/s: {window}")
        congested = window.is_congested()
        if steps and was_congested not in (None, congested):
            steps.pop(0)
        was_congested = congested
        if steps:
            speed_mbps *= steps[0] if congested else 1 / steps[0]
            continue
        if congested:
            windows.append(window)
            speed_mbps *= HOVER_UP + DROP_COST * window.dropped / window.sent
        else:
            speed_mbps *= HOVER_DOWN
    return windows


def run_congested(setup: Setup, all_windows: list[Window]) -> Sample:
    """A drop costs less than a departure, so counting drops in the rate would flatter it."""
    config = switch_config(setup, "roce-lossless", "1G") + SIZED_HEADROOM
    with running_switch(setup, config) as switch:
        windows = congested_windows(switch, setup.seconds)
        reasons = [name for name, n in switch.json("show", "drops")["drops"].items() if n]
        if reasons != ["headroom_overflow"]:
            raise BenchError(f"the modelled buffer was not the limit: {reasons}")
        all_windows += windows
        per_s = sum(each.sent for each in windows) / sum(each.seconds for each in windows)
        return Sample(per_s / 1e6, switch.peak_mib())


def measure_congestion(setup: Setup) -> Json:
    windows: list[Window] = []
    rates = compare(
        setup, {"uncongested": run_sluice, "congested": lambda setup: run_congested(setup, windows)}
    )
    return {
        "rates": rates,
        "sent_packets": sum(each.sent for each in windows),
        "marked_packets": sum(each.marked for each in windows),
        "dropped_packets": sum(each.dropped for each in windows),
        "pause_frames": sum(each.pauses for each in windows),
        "least_queue_bytes": min(each.queue_bytes for each in windows),
    }


def describe_congestion(result: Json) -> str:
    title = "Packets sent under lasting congestion; the target is 0.6"
    return describe_rates(title, result["rates"]) + (
        "\nSent {sent_packets}, marked {marked_packets}, and besides dropped {dropped_packets}; "
        "{pause_frames} pauses; queues of {least_queue_bytes} bytes or more"
    ).format(**result)
