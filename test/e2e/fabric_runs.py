"""Writes and runs small fabrics, and knows how long their links take."""

import json

from support import swctl

SPEED_GBPS = 400
PAYLOAD_BYTES = 4096
GOODPUT_GBPS = SPEED_GBPS * PAYLOAD_BYTES / (PAYLOAD_BYTES + 58 + 24)
MB = 10**6


def wire_us(payload_bytes):
    """For how long so much holds one link, in full packets."""
    return payload_bytes * 8 / 1000 / GOODPUT_GBPS


def section(header, **keys):
    return f"[{header}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())


def job(pattern, name="j", **keys):
    return section(f"job {name}", pattern=pattern, **keys)


def write_fabric(folder, *sections, **keys):
    """By default, eight hosts on two leaves with room to spare between them, and no control."""
    shape = {"leaves": 2, "spines": 4, "hosts_per_leaf": 4, "speed": f"{SPEED_GBPS}G"}
    shape |= {"balance": "adaptive", "congestion": "none"}
    path = folder / "fabric.ini"
    path.write_text(section("fabric", topology="leaf-spine", **shape | keys) + "".join(sections))
    return path


def run_fabric(folder, *sections, flags=(), status=0, **keys):
    """Returns the report, having checked that its books balance."""
    path = write_fabric(folder, *sections, **keys)
    report = json.loads(swctl("fabric", "run", path, "--json", *flags, status=status).stdout)
    count = report["packets"]
    assert count["sent"] == count["received"] + count["dropped"] + count["in_network"]
    assert count["dropped"] == sum(report["drops"].values())
    assert report["packet_hops"] <= sum(sum(link["tx_packets"]) for link in report["links"])
    for result in report["jobs"].values():
        assert result["bytes"] == sum(flow["bytes"] for flow in result["flows"])
        assert result["flow_count"] == len(result["flows"])
    return report


def run_job(folder, pattern, fabric=None, **keys):
    """Returns the results of one job, which must finish with no loss."""
    report = run_fabric(folder, job(pattern, **keys), **fabric or {})
    assert (report["end"], report["drops"]) == ("finished", {})
    return report["jobs"]["j"]


def bytes_by_pair(result):
    pairs = {(flow["src"], flow["dst"]): flow["bytes"] for flow in result["flows"]}
    assert len(pairs) == len(result["flows"]), "a pair has two flows"
    return pairs
