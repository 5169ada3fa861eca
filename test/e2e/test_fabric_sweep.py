"""`swctl fabric sweep` on this machine, and `swctl fabric published`."""

import csv
import itertools
import json
import os
import re
import resource
import shutil
import signal
import statistics
import subprocess
from pathlib import Path

import pytest
from fabric_runs import job, section, wire_us, write_fabric
from fabric_sweeps import lines_of, outputs_of, sweep, write_sweep
from support import BUILD, ROOT, SWCTL, run, swctl, swctl_json
from testbed import eventually

AXES = "--vary", "fabric spines=2,4", "--vary", "job j size=50KB,80KB"
TIME = "jobs.j.completion_us"
ENDLESS = "--set", "job j size=1000GB", "--set", "fabric time_limit=100s"


def summary_of(*words, **options):
    return swctl_json("fabric", "sweep", *words, **options)


def published(*words, **options):
    return swctl("fabric", "published", *words, **options)


def test_each_figure_is_that_of_the_same_runs_made_by_hand(tmp_path):
    path = write_sweep(tmp_path)
    summary = summary_of(path, *AXES, "--seeds", "3,8-9")
    rows, results = iter(summary["rows"]), iter(summary["results"])

    def time_of(seed, spines, size, balance):
        fabric = f"fabric seed={seed} spines={spines} balance={balance}"
        report = swctl_json("fabric", "run", path, "--set", fabric, "--set", f"job j size={size}")
        return report["jobs"]["j"]["completion_us"]

    def check(numbers, values):
        assert numbers["values"] == pytest.approx(values, rel=1e-12)
        expected = [len(values), statistics.mean(values), min(values), max(values)]
        assert [numbers[key] for key in ("count", "mean", "min", "max")] == pytest.approx(expected)

    for spines, size in itertools.product(("2", "4"), ("50KB", "80KB")):
        times = {}
        for variant, balance in ("sprayed", "adaptive"), ("hashed", "hash"):
            row = next(rows)
            assert row["variant"] == variant
            assert row["settings"] == {"fabric spines": spines, "job j size": size}
            times[variant] = [time_of(seed, spines, size, balance) for seed in (3, 8, 9)]
            check(row["columns"][TIME], times[variant])
        check(next(results), [100 * b / a for a, b in zip(*times.values(), strict=True)])
    assert len(set(times["hashed"])) > 1, "the seeds made no difference"
    assert (next(rows, None), summary["run_count"]) == (None, 24)


def test_one_variant_can_be_run_by_itself(tmp_path):
    path = write_sweep(tmp_path)
    row = summary_of(path, "--seeds", 2)["rows"][1]
    report = swctl_json("fabric", "run", path, "--variant", "hashed", "--set", "fabric seed=2")
    assert report["jobs"]["j"]["completion_us"] == row["columns"][TIME]["values"][1]
    assert "sprayed or hashed" in swctl("fabric", "run", path, "--variant", "x", status=2).stderr


def test_the_bytes_do_not_depend_on_the_number_of_jobs(tmp_path):
    # The long runs come first, so that later ones end before them.
    words = write_sweep(tmp_path), "--vary", "job j size=2MB,4KB", "--seeds", 2
    alone = outputs_of(tmp_path, *words, "--jobs", 1)
    assert outputs_of(tmp_path, *words, "--jobs", 8) == alone
    assert max(map(len, alone[0].splitlines())) <= 100
    assert "hashed, size=4KB" in alone[-1]


def test_the_csv_files_hold_the_numbers_of_the_json(tmp_path):
    summary = json.loads(outputs_of(tmp_path, write_sweep(tmp_path), *AXES, "--seeds", 2)[1])
    runs = iter(lines_of(tmp_path / "runs.csv"))
    for row, line in zip(summary["rows"], lines_of(tmp_path / "table.csv"), strict=True):
        (result,) = (each for each in summary["results"] if each["settings"] == row["settings"])
        labels = {"variant": row["variant"], **row["settings"]}
        assert line.items() >= (labels | {"runs": "2", "finished": "2"}).items()
        for key in "mean", "min", "max":
            assert float(line[f"result ratio {key} (%)"]) == result[key]
            assert all(float(line[f"{name} {key}"]) == n[key] for name, n in row["columns"].items())
        for index in range(2):
            one = next(runs)
            assert one.items() >= (labels | {"seed": str(index + 1), "end": "finished"}).items()
            assert float(one[TIME]) == row["columns"][TIME]["values"][index]
            assert float(one["result ratio (%)"]) == result["values"][index]


def test_no_cell_is_a_formula(tmp_path):
    names = "=1+1", "@x", "-2+3", "a;=b", "c;\t+d", "é,f"
    columns = [word for name in names for word in ("--column", f"{name}: 0 - end_us")]
    sweep(write_sweep(tmp_path), *columns, "--runs-csv", tmp_path / "runs.csv")
    text = (tmp_path / "runs.csv").read_text()
    header, first, _ = csv.reader(text.splitlines())
    assert header[-7:-1] == ["'=1+1", "'@x", "'-2+3", "a;'=b", "c; '+d", "é,f"]
    assert float(first[-2]) < 0
    assert not re.search(r'(^|[,;\t])[\s"]*[=+@-]', text.splitlines()[0])


def test_each_pattern_has_its_own_columns(tmp_path):
    jobs = (
        job("all-reduce", "a", size="8KB"),
        job("training", "t.1", step="all-gather 1KB"),
        job("poisson", "p", size="4KB", load="10%", duration="5us"),
        job("shift", "b", size="8KB", repeat="background"),
    )
    path = write_fabric(tmp_path, *jobs, seed=77)
    summary = summary_of(path, "--vary", "job a enabled=off,on")
    without, whole = (row["columns"] for row in summary["rows"])
    assert set(whole) - set(without) == {
        f"jobs.a.{field}"
        for field in ("completion_us", "bus_gbytes_per_s", "packet_latency_us.p99")
    }
    assert {"jobs.t.1.step_us", "jobs.p.flow_time_us.p99", "jobs.b.flow_gbps.min"} <= set(whole)
    assert "jobs.b.completion_us" not in whole
    assert all(numbers["count"] == 1 for numbers in whole.values())
    assert summary["rows"][0]["runs"][0]["seed"] == 77
    assert re.search(r"^off +- +- +-$", sweep(path, "--vary", "job a enabled=off,on").stdout, re.M)


def test_columns_and_results_reach_the_long_lists(tmp_path):
    result = section("result sent", value="sum(jobs.j.flows[*].bytes)", unit="KB")
    path = write_fabric(tmp_path, job("shift", size="100KB"), result)
    summary = summary_of(path, "--column", "n: count(links[*])", "--column", "drops.tail_drop")
    columns = summary["rows"][0]["columns"]
    assert (columns["n"]["mean"], columns["drops.tail_drop"]["mean"]) == (8 + 2 * 4, 0)
    assert summary["results"][0]["mean"] == 800


def test_a_run_that_does_not_finish_is_shown_and_left_out(tmp_path):
    path = write_sweep(tmp_path, section("result calm", value="sprayed.end_us"))
    words = path, "--set", "job j size=500KB", "--seeds", 6
    times = summary_of(*words)["rows"][1]["columns"][TIME]["values"]
    limit_us = int(max(times)) - 2
    kept = [time for time in times if time < limit_us]
    assert 0 < len(kept) < 6

    words += "--set", f"fabric time_limit={limit_us}us"
    summary = summary_of(*words, status=1)
    row, (ratio, calm) = summary["rows"][1], summary["results"]
    assert [each["end"] == "finished" for each in row["runs"]] == [t in kept for t in times]
    assert row["columns"][TIME]["mean"] == pytest.approx(statistics.mean(kept))
    assert {numbers["count"] for numbers in (ratio, *row["columns"].values())} == {len(kept)}
    assert calm["count"] == 6

    done = sweep(*words, status=1)
    assert f"{len(kept)} finished, {6 - len(kept)} time_limit" in done.stdout
    assert f"[{len(kept)} of 6]" in done.stdout
    assert done.stdout.count("came to its time_limit") == 6 - len(kept)
    assert f"{6 - len(kept)} of 12 runs did not finish" in done.stderr


def test_a_result_may_be_about_a_deadlock():
    words = [ROOT / "conf/fabric/deadlock.ini", "--set", "variant ring"]
    words += ["--set", "result bytes value=ring.jobs.round.bytes"]
    assert "1 deadlock" in sweep(*words, status=1).stdout
    words += ["--set", "result length value=count(ring.deadlock.cycle[*])"]
    assert [result["mean"] for result in summary_of(*words)["results"]] == [None, 5]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--vary", "fabric spines=2,nine"], "run 3 (sprayed, spines=nine): setting"),
        (
            ["--vary", 'job j hosts=0-7,"0-6,99"', "--seeds", 2],
            "run 5 (sprayed, hosts=0-6,99, seed 1",
        ),
        (["--vary", "fabric spines=2", "--vary", "fabric  spines=4"], "varied twice"),
        (["--seeds", "0"], "--seeds '0'"),
        (["--seeds", 1000, "--vary", "fabric spines=1,2,3,4,5,6"], "2 x 6 x 1000 = 12000 runs"),
        (["--set", "result r value=hashd.end_us"], "did you mean hashed?"),
        (["--set", "result r value=hashed.end_us unit=%"], "a time, but the unit % is for"),
        (["--set", "result r value=hashed.switches.*.pfc_sent"], "put sum, min, max or mean"),
        (["--column", "end"], "it gives a text"),
        (["--column", "pfc_sent: end_us"], "a column 'pfc_sent' already"),
        (["--runs-csv", "fabric.ini"], "must end in .csv"),
        (["--runs-csv", "./old.csv"], "name the same file"),
        (["--jobs", 0], "1 to 512"),
        (["--out", "out"], "--out is for --print and --run"),
        (["--print", "slurm", "--out", "out"], "--print makes no table"),
        (["--vary", "fabric", "spines=2,4"], "needs quotes"),
    ],
)
def test_a_mistake_in_any_run_is_refused_before_the_first(tmp_path, words, message):
    (tmp_path / "old.csv").write_text("earlier")
    done = sweep(
        write_sweep(tmp_path), *ENDLESS, "--csv", "old.csv", *words, status=2, cwd=tmp_path
    )
    assert message in done.stderr
    assert (done.stdout, (tmp_path / "old.csv").read_text()) == ("", "earlier")


def test_an_input_is_not_replaced(tmp_path):
    (tmp_path / "sizes.csv").write_text("1000 0\n2000 1\n")
    path = write_fabric(tmp_path, job("poisson", sizes_file="sizes.csv", load="1%", duration="5us"))
    assert (
        "would replace the input" in sweep(path, "--csv", tmp_path / "sizes.csv", status=2).stderr
    )


def children_of(pid):
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2]
    except (FileNotFoundError, ProcessLookupError):
        return "Z"


@pytest.fixture
def start(tmp_path):
    """Starts a sweep of two runs that would take hours."""
    started = []

    def begin(*words, **options):
        command = [SWCTL, "fabric", "sweep", write_sweep(tmp_path), *ENDLESS, "--jobs", "2", *words]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **pipes, **options))
        return started[-1]

    yield begin
    for process in started:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_an_interrupt_leaves_no_child_and_no_output(tmp_path, start, number):
    (tmp_path / "table.csv").write_text("of an earlier sweep")
    process = start("--csv", tmp_path / "table.csv", "--report", tmp_path / "page.html")
    eventually(lambda: len(children_of(process.pid)) == 2, "both runs start")
    children = children_of(process.pid)
    process.send_signal(number)
    assert (process.communicate(timeout=60)[0], process.returncode) == ("", -number)
    eventually(lambda: set(map(state_of, children)) == {"Z"}, "the runs end")
    assert os.listdir(tmp_path) == ["fabric.ini"]


def test_a_run_that_is_killed_does_not_lose_the_others(start):
    process = start("--set", "variant hashed set='job j size=4KB'", "--jobs", "1", "--json")
    os.kill(eventually(lambda: children_of(process.pid), "a run starts")[0], signal.SIGKILL)
    output, complaint = process.communicate(timeout=60)
    summary = json.loads(output)
    killed, other = (row["runs"][0] for row in summary["rows"])
    assert (killed["end"], other["end"], process.returncode) == ("error", "finished", 3)
    assert "signal 9" in killed["reason"]
    assert "1 of 2 runs ended in an error" in complaint
    assert summary["results"][0]["values"] == [None]


@pytest.mark.skipif("sanitize" in BUILD.name, reason="the sanitizer needs all addresses")
def test_runs_wait_for_memory(start):
    """A small run is allowed over 32 MiB, so 60 MiB have room for only one."""
    limit = (60 << 20,) * 2
    process = start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, limit))
    pid = process.pid
    eventually(lambda: children_of(pid) and state_of(pid) == "S", "all that fit have started")
    assert len(children_of(process.pid)) == 1


def test_the_example_and_that_the_manual_has_every_field_and_option():
    manual = (ROOT / "docs/fabric-sweeps.md").read_text()
    summary = summary_of(ROOT / "conf/fabric/sweep.ini", "--vary", "fabric spines=2,4")
    halved, _, whole, _ = (row["columns"]["jobs.pairs.completion_us"] for row in summary["rows"])
    assert wire_us(4e6) < whole["min"] <= whole["max"] < 2 * wire_us(4e6) < halved["min"]
    keys = set(re.findall(r'"(\w+)":', json.dumps(summary)))
    options = set(re.findall(r"--[\w-]+", sweep("--help").stdout + published("--help").stdout))
    assert (keys | options) - set(re.findall(r"[\w-]+", manual)) == {"--help"}


def test_published_prints_each_figure_beside_ours(tmp_path):
    about = {"title": "Sent | <b>", "published": "about *800*", "note": "Eight flows. " * 12}
    result = section("result sent", value="hashed.jobs.j.bytes", unit="KB", **about)
    path = write_sweep(tmp_path, section("sweep", title="Small", source="A paper"), result)
    text = published(path).stdout
    assert re.search(r"^Small +1\n.*\n  Sent \| <b> +about \*800\* +800 KB +2$", text, re.M)
    assert "mean over seeds 1-3" in text
    assert "1. Source: A paper\n2. Eight flows." in text
    assert max(map(len, text.splitlines())) <= 100

    markdown = published(path, "--markdown", "--seeds", 2, "--set", "job j size=1KB").stdout
    assert "|---|---|---|---|\n| **Small** | | | 1 |\n" in markdown
    assert "| Sent \\| \\<b\\> | about \\*800\\* | 8 KB | 2 |\n" in markdown
    assert "Changed: job j size=1KB" in markdown
    whole = json.loads(published(path, path, "--json").stdout)
    assert whole["experiments"] == [summary_of(path, "--seeds", 3)] * 2

    late = published(path, "--set", "fabric time_limit=1us", status=1).stdout
    assert "no value" in late
    assert "Run 6 (hashed, seed 3)" in late


@pytest.mark.parametrize("path", sorted(ROOT.glob("conf/published/*.ini")), ids=lambda p: p.stem)
def test_every_published_experiment_is_sound(path):
    done = sweep(path, "--seeds", 1, "--print", "parallel", "--out", "out")
    assert len(done.stdout.splitlines()) == path.read_text().count("\n[variant ")
    assert "warning" not in done.stderr


def test_experiments_are_found_in_a_build_and_when_installed(tmp_path):
    assert "did you mean bisection?" in published("bisecton", status=2).stderr
    (tmp_path / "bin").mkdir()
    for program in "swctl", "sluice-sim":
        shutil.copy(BUILD / program, tmp_path / "bin")
    command = tmp_path / "bin/swctl", "fabric", "published", "--seeds", 1
    assert "not installed" in run(*command, status=3).stderr

    folder = tmp_path / "share/sluice/conf/published"
    folder.mkdir(parents=True)
    for name in "10-last.ini", "9-first.ini":
        write_sweep(folder).rename(folder / name)
    assert re.findall(r"^\d+-\w+", run(*command).stdout, re.M) == ["9-first", "10-last"]
    for name in "10", "last", "10-last":
        assert re.findall(r"^\d+-\w+", run(*command, name).stdout, re.M) == ["10-last"]
