"""How fast the router of p4/programs forwards, and in how much more memory."""

from benchmarks.common import (
    FRAME_BYTES,
    ROOT,
    ROUTER_MAC,
    ROUTES,
    UPLINKS,
    Json,
    Sample,
    Setup,
    check_no_drops,
    check_shared,
    common_config,
    lane_config,
    route_of,
    running_switch,
)
from benchmarks.rates import compare, describe_rates, run_sluice, run_testpmd, sent_mpps


def program_config(setup: Setup) -> str:
    """The program numbers ports as lane_config writes them: the input, and then the uplinks."""
    ecmp = f"action ipv4_ecmp first 1 mask {UPLINKS - 1}"
    tables = {
        "port_macs": [f"index 0 value 0x{ROUTER_MAC.replace(':', '')}"],
        "ipv4_routes": [f"match {route_of(n)}.0/24 {ecmp}" for n in range(ROUTES)],
        "next_hops": [
            f"match {n} action send port {n} mac 02:00:00:00:{n:02x}:02 mtu 9216"
            for n in range(1, UPLINKS + 1)
        ],
    }
    config = f"[p4]\nprogram = {ROOT}/p4/programs/router.spec\n"
    for name, entries in tables.items():
        path = setup.folder / f"{name}.txt"
        path.write_text("\n".join(entries) + "\n")
        config += f"[p4 table {name}]\nentries = {path}\n"
    return config


def run_router(setup: Setup) -> Sample:
    """The fixed stages have no routes, so whatever the program handed on would be dropped."""
    config = (
        common_config(setup, "roce-lossless", [setup.cpu])
        + lane_config(0, setup.capture, (setup.cpu, setup.cpu))
        + program_config(setup)
    )
    with running_switch(setup, config) as switch:
        mpps = sent_mpps(setup, switch)
        check_no_drops(switch)
        ports = switch.json("show", "ports")["ports"]
        check_shared([ports[f"out0{n}"]["tx_packets"] for n in range(1, UPLINKS + 1)])
        return Sample(mpps, switch.peak_mib())


def measure_p4(setup: Setup) -> Json:
    rates = compare(
        setup, {"testpmd-io": run_testpmd, "no-program": run_sluice, "p4-router": run_router}
    )
    extra_mib = rates["p4-router"]["peak_memory_mib"] - rates["no-program"]["peak_memory_mib"]
    return {"rates": rates, "extra_memory_mib": extra_mib}


def describe_p4(result: Json) -> str:
    title = f"The router in P4, {FRAME_BYTES}-byte frames, {ROUTES} routes; the target is 0.10"
    return (
        f"{describe_rates(title, result['rates'])}\n"
        f"The program takes {result['extra_memory_mib']} MiB more; the target is at most 256"
    )
