"""Whether reading a configuration, or importing one, costs in proportion to its size."""

import json
import statistics
from collections.abc import Callable
from pathlib import Path

from benchmarks.common import BUILD, BenchError, Json, Setup, route_of, timed

USUAL_ITEMS = 10_000
FACTOR = 10
HOSTS = 64

# The files of an input with so many routes, flows or links.
Writer = Callable[[int], list[str]]


def prefixes(count: int) -> list[str]:
    return [f"{route_of(n)}.0/24" for n in range(count)]


def configuration(count: int) -> list[str]:
    routes = "".join(f"[route {prefix}]\nvia = 10.0.1.2\n" for prefix in prefixes(count))
    return ["[port swp1]\naddress = 10.0.1.1/24\n" + routes]


def sonic(count: int) -> list[str]:
    tables = {
        "PORT": {"Ethernet0": {"speed": "100000", "admin_status": "up"}},
        "INTERFACE": {"Ethernet0": {}, "Ethernet0|10.0.1.1/24": {}},
        "STATIC_ROUTE": {prefix: {"nexthop": "10.0.1.2"} for prefix in prefixes(count)},
    }
    return [json.dumps(tables, indent=4)]


def nvue(count: int) -> list[str]:
    routes = (f"nv set vrf default router static {each} via 10.0.1.2\n" for each in prefixes(count))
    return ["nv set interface swp1 ip address 10.0.1.1/24\n" + "".join(routes)]


def pairs(count: int) -> list[tuple[int, int]]:
    return [(n % HOSTS, (n + 1 + n // HOSTS % (HOSTS - 1)) % HOSTS) for n in range(count)]


def hpcc(count: int) -> list[str]:
    links = "".join(f"{host} {HOSTS} 100Gbps 0.001ms 0\n" for host in range(HOSTS))
    flows = "".join(f"{source} {target} 3 100 20000 2.0\n" for source, target in pairs(count))
    return [f"{HOSTS + 1} 1 {HOSTS}\n{HOSTS}\n{links}", f"{count}\n{flows}"]


def htsim(count: int) -> list[str]:
    flows = "".join(f"{source}->{target} start 0 size 20000\n" for source, target in pairs(count))
    return [f"Nodes 128\nConnections {count}\n{flows}"]


def dot(count: int) -> list[str]:
    leaves = count // 200
    edges = [f'"leaf{n}":"swp999" -- "spine":"swp{n + 1}"' for n in range(leaves)]
    edges += [
        f'"server{n}":"eth1" -- "leaf{n % leaves}":"swp{n // leaves + 1}"' for n in range(count)
    ]
    return ["graph site {\n" + "\n".join(edges) + "\n}\n"]


# Each with the section that its items become.
IMPORTS: dict[str, tuple[Writer, str]] = {
    "sonic": (sonic, "[route "),
    "nvue": (nvue, "[route "),
    "hpcc": (hpcc, "[flow "),
    "htsim": (htsim, "[flow "),
    "dot": (dot, "[link "),
}


def write_files(setup: Setup, texts: list[str]) -> list[str]:
    paths = [setup.folder / f"input{index}.txt" for index in range(len(texts))]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return [str(path) for path in paths]


def cost_of(setup: Setup, *words: str) -> Json:
    runs = [timed(setup, str(BUILD / "swctl"), *words) for _ in range(setup.rounds)]
    return {
        "seconds": round(statistics.median(run.seconds for run in runs), 4),
        "peak_memory_mib": round(max(run.peak_mib for run in runs), 1),
    }


def cost_of_import(setup: Setup, name: str, count: int, out: Path) -> Json:
    write, header = IMPORTS[name]
    cost = cost_of(setup, "import", name, *write_files(setup, write(count)), "--out", str(out))
    if (made := out.read_text().count(header)) < count:
        raise BenchError(f"importing {name} gave {made} of {count} sections {header}...]")
    return cost


def measure_loading(setup: Setup) -> Json:
    usual = max(round(USUAL_ITEMS * min(setup.seconds, 1)), 200)
    result: Json = {}
    for size, count in (("usual", usual), ("large", FACTOR * usual)):
        costs = {"check": cost_of(setup, "check", *write_files(setup, configuration(count)))}
        for name in IMPORTS:
            costs[name] = cost_of_import(setup, name, count, setup.folder / "imported.ini")
        for name, cost in costs.items():
            result.setdefault(name, {})[size] = cost | {"items": count}
    return result


def describe_loading(result: Json) -> str:
    def change(own: Json, key: str) -> str:
        usual, large = own["usual"][key], own["large"][key]
        return f"{usual:g} to {large:g}: {large / usual:.1f} times"

    rows = [("INPUT", "SECONDS", "PEAK MIB")]
    rows += [
        (n, change(own, "seconds"), change(own, "peak_memory_mib")) for n, own in result.items()
    ]
    title = f"Reading {FACTOR} times as much; the target is about {FACTOR} times the cost, or less"
    return "\n".join([title] + ["{:<8}{:<32}{}".format(*row) for row in rows])
