"""A small sweep, and ways to read what it writes."""

import csv

from fabric_runs import job, section, write_fabric
from support import swctl

VARIANTS = section("variant sprayed") + section("variant hashed", set="fabric balance=hash")
RATIO = section(
    "result ratio", value="hashed.jobs.j.completion_us / sprayed.jobs.j.completion_us", unit="%"
)


def write_sweep(folder, *sections):
    return write_fabric(folder, job("shift", offset=4, size="100KB"), VARIANTS, RATIO, *sections)


def sweep(*words, **options):
    return swctl("fabric", "sweep", *words, **options)


def lines_of(path, **dialect):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, **dialect))


def outputs_of(folder, *words, **options):
    """Every form of one sweep's results."""
    files = {"--csv": "table.csv", "--runs-csv": "runs.csv", "--report": "page.html"}
    flags = [word for flag, name in files.items() for word in (flag, folder / name)]
    texts = [sweep(*words, *flags, **options).stdout, sweep(*words, "--json", **options).stdout]
    return texts + [(folder / name).read_text() for name in files.values()]
