"""A sweep's runs by way of GNU parallel or a Slurm script, and merging their results."""

import os
import re
import shutil

import pytest
from fabric_runs import job, write_fabric
from fabric_sweeps import outputs_of, sweep, write_sweep
from support import ROOT, need, run

AWKWARD = 'it\'s a "$(touch x)" {} {#} `y`; \\ é!'
WORDS = (
    *("fabric.ini", "--set", "job j offset=1", "--vary", 'job j hosts="0, 4",0-7', "--seeds", "2"),
    *("--column", "it_is $HOME {}: max(links[*].tx_packets[*]) > 1 and end != 'failed'"),
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / AWKWARD).mkdir()
    return write_sweep(tmp_path / AWKWARD).parent


def check_merge(folder, hint):
    local = outputs_of(folder, *WORDS, cwd=folder)
    assert outputs_of(folder, *WORDS, "--merge", AWKWARD, cwd=folder) == local
    assert run("sh", "-c", hint, cwd="/").stdout == local[0]
    assert not list(folder.parent.rglob("x"))


def test_gnu_parallel_gives_the_same_table(folder, tmp_path):
    done = sweep(*WORDS, "--print", "parallel", "--out", AWKWARD, cwd=folder)
    assert len(done.stdout.splitlines()) == 8
    assert os.listdir(folder) == ["fabric.ini"]
    environment = os.environ | {"HOME": str(tmp_path)}
    run(need("parallel"), "-j2", input=done.stdout, cwd=tmp_path, env=environment)
    check_merge(folder, done.stderr.split(": ", 1)[1])


def run_task(script, task):
    run("sh", script, cwd=script.parent, env=os.environ | {"SLURM_ARRAY_TASK_ID": str(task)})


def test_a_slurm_array_gives_the_same_table(folder, tmp_path):
    script = tmp_path / "sweep.sh"
    script.write_text(sweep(*WORDS, "--print", "slurm", "--out", AWKWARD, cwd=folder).stdout)
    assert "\n#SBATCH --array=1-8\n" in script.read_text()
    assert "sbatch" in run("sh", script, status=2).stderr
    for task in range(8, 0, -1):
        run_task(script, task)
    check_merge(folder, re.search("^#   (.*)", script.read_text(), re.M)[1])


def test_past_a_thousand_runs_a_task_makes_several(tmp_path):
    path = write_fabric(tmp_path, job("shift", size="1KB"), spines=1, hosts_per_leaf=1)
    words = path, "--seeds", 501, "--vary", "job j size=1KB,2KB", "--out", tmp_path / "out"
    script = tmp_path / "sweep.sh"
    script.write_text(sweep(*words, "--print", "slurm").stdout)
    assert "--array=1-1000\n" in script.read_text()
    run_task(script, 2)
    run_task(script, 3)
    assert sorted(os.listdir(tmp_path / "out")) == [f"run-{n:05}.json" for n in (2, 3, 1002)]


def test_missing_duplicate_and_foreign_results_are_refused(tmp_path):
    path, out = write_sweep(tmp_path), tmp_path / "out"

    def make(*numbers, words=()):
        for number in numbers:
            sweep(path, "--seeds", 3, "--out", out, "--run", number, *words)

    def refusal(*words, seeds=3):
        done = sweep(path, "--seeds", seeds, "--merge", out, *words, status=2)
        assert done.stdout == ""
        return done.stderr

    make(2, 6)
    assert "no result for 4 of the 6 runs: 1,3-5\n" in refusal()
    make(1, 3, 4, 5)
    assert "run 1 of another sweep" in refusal("--set", "job j size=101KB")
    assert "run 1 of another sweep" in refusal(seeds="2-4")
    assert "run 5 of another sweep, as this one has 4" in refusal(seeds=2)
    assert "lacks the flows, hosts, links" in refusal("--column", "count(links[*])")
    assert "run 4 is there twice" in refusal("--merge", out / "run-00004.json")
    make(4, words=("--set", "fabric spines=3"))
    assert "run-00004.json: it is run 4 of another sweep" in refusal()
    for text in (out / "run-00003.json").read_text()[:-9], "{}", "[]", "":
        (out / "run-00004.json").write_text(text)
        assert re.search("run-00004.json: .*not the result of a sweep", refusal())
    assert "runs 1 to 2" in sweep(path, "--out", out, "--run", 3, status=2).stderr

    # Comments and results change no run.
    make(4)
    path.write_text("; later\n" + path.read_text() + "[result more]\nvalue = hashed.end_us\n")
    assert sweep(path, "--seeds", 3, "--merge", out).stdout == sweep(path, "--seeds", 3).stdout


def test_a_deadlock_is_a_result_and_a_changed_graph_makes_it_foreign(tmp_path):
    for name in "deadlock.ini", "deadlock.graph":
        shutil.copy(ROOT / "conf/fabric" / name, tmp_path)
    sweep(ROOT / "conf/fabric/deadlock.ini", "--out", tmp_path, "--run", 1)
    words = tmp_path / "deadlock.ini", "--merge", tmp_path
    assert "PFC deadlock" in sweep(*words, status=1).stdout
    with open(tmp_path / "deadlock.graph", "a") as graph:
        graph.write("\n")
    assert "another sweep" in sweep(*words, status=2).stderr


def test_a_path_with_a_line_break_is_refused(tmp_path):
    done = sweep(write_sweep(tmp_path), "--print", "parallel", "--out", "a\nb", status=2)
    assert (done.stdout, "line break" in done.stderr) == ("", True)
