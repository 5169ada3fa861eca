"""Writes and runs small fabrics, and knows how long their links take."""

import json
import re
import shlex

from support import ROOT, swctl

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
    """By default, eight hosts on two leaves with room to spare between them, and no control.

    `graph` is the text of a graph file.
    """
    shape = {"topology": "leaf-spine", "leaves": 2, "spines": 4, "hosts_per_leaf": 4}
    if "graph" in keys:
        (folder / "fabric.graph").write_text(keys["graph"])
        shape, keys = {"topology": "graph"}, keys | {"graph": "fabric.graph"}
    shape |= {"speed": f"{SPEED_GBPS}G", "balance": "adaptive", "congestion": "none"}
    path = folder / "fabric.ini"
    path.write_text(section("fabric", **shape | keys) + "".join(sections))
    return path


def run_example(folder, name, varied=False, status=0):
    """Runs the command in an example's first comment, or that with the flags that it suggests."""
    if not (folder / "conf").exists():
        (folder / "conf").symlink_to(ROOT / "conf")
    text = (ROOT / "conf/fabric" / name).read_text()
    words = shlex.split(re.search(r"^;   swctl (.*)", text, re.M)[1])
    words += shlex.split(re.search(r"Add (--set '.*')", text)[1]) if varied else []
    done = swctl(*words, cwd=folder, status=status)
    assert "warning" not in done.stderr
    assert max(map(len, done.stdout.splitlines())) <= 100
    return done, json.loads((folder / "out/report.json").read_text())


def run_fabric(folder, *sections, flags=(), status=0, **keys):
    """Returns the report, having checked that its books balance."""
    path = write_fabric(folder, *sections, **keys)
    report = json.loads(swctl("fabric", "run", path, "--json", *flags, status=status).stdout)
    count = report["packets"]
    assert count["sent"] == count["received"] + count["dropped"] + count["in_network"]
    assert count["dropped"] == sum(report["drops"].values())
    assert report["packet_hops"] <= sum(sum(link["tx_packets"]) for link in report["links"])
    for result in report["jobs"].values():
        reduced_bytes = result.get("reduction", {}).get("checked_bytes", 0)
        assert result["bytes"] == reduced_bytes + sum(flow["bytes"] for flow in result["flows"])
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
