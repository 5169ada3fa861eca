"""P4 programs, as `swctl check` reads them. A script stands in for p4c-dpdk, but in one test."""

import os
import re
import shutil

import pytest
from support import ROOT, swctl, swctl_json

PROGRAMS = ROOT / "p4/programs"


@pytest.fixture
def folder(tmp_path):
    """Its name would be run, were it to reach a shell."""
    folder = tmp_path / 'a "b" $(c)'
    folder.mkdir()
    return folder


def write_config(folder, program, more=""):
    (folder / "s.ini").write_text(f"[port swp1-4]\n[p4]\nprogram = {program}\n{more}")
    return folder / "s.ini"


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """Puts a script on PATH as p4c-dpdk, and checks afterwards that nothing is left behind."""
    for name in ("bin", "scratch"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.defpath}")

    def install(script):
        (tmp_path / "bin/p4c-dpdk").write_text(f"#!/bin/sh\nset -eu\n{script}\n")
        (tmp_path / "bin/p4c-dpdk").chmod(0o755)

    yield install
    assert list((tmp_path / "scratch").iterdir()) == []


def entries_of(design):
    return {item["name"]: item["entries"] for item in design["p4"]["objects"]}


def test_the_manuals_example_is_shown_with_its_tables(folder):
    manual = (ROOT / "docs/configuration.md").read_text()
    (folder / "s.ini").write_text(re.search(r"## P4\n\n```\n(.*?)```", manual, re.DOTALL)[1])
    shutil.copy(PROGRAMS / "labels.spec", folder)
    lines = [f"match {label} action swap value 200 port 1\n" for label in (100, 101, 102, 103)]
    (folder / "labels.txt").write_text("".join(lines))
    design = swctl_json("check", folder / "s.ini")
    assert design["p4"]["program"] == str(folder / "labels.spec")
    assert design["p4"]["architecture"] == "psa"
    assert "label_unknown" in design["p4"]["drop_reasons"]
    assert entries_of(design)["labels"] == 3
    assert re.search(
        r"^labels +table +exact +\d+ +3$", swctl("check", folder / "s.ini").stdout, re.M
    )

    (folder / "labels.txt").write_text(lines[0] + "match 1 action swop\n")
    assert f"{folder}/labels.txt:2: " in swctl("check", folder / "s.ini", status=2).stderr


def test_constant_entries_load_from_beside_the_spec(folder):
    design = swctl_json("check", write_config(folder, PROGRAMS / "roce_filter.spec"))
    constants = (PROGRAMS / "operations.txt").read_text().splitlines()
    assert entries_of(design)["operations"] == len(constants)


def test_constant_entries_that_an_editor_has_trimmed_are_not_lost_in_silence(folder):
    shutil.copy(PROGRAMS / "roce_filter.spec", folder)
    constants = (PROGRAMS / "operations.txt").read_text()
    (folder / "operations.txt").write_text(constants.replace(" \n", "\n"))
    done = swctl("check", write_config(folder, "roce_filter.spec"))
    assert f"{folder}/operations.txt is not loaded" in done.stderr


def test_without_a_compiler_the_error_says_how_to_get_one(folder):
    (folder / "x.p4").touch()
    config = write_config(folder, "x.p4")
    message = swctl("check", config, status=2, env=os.environ | {"PATH": str(folder)}).stderr
    assert f"{config}:3: " in message
    assert "p4c-dpdk is not on PATH" in message
    assert "https://github.com/p4lang/p4c" in message
    assert "-I FOLDER-OF-sluice.p4" in message


@pytest.mark.parametrize(
    ("source", "architectures"),
    [("#include <dpdk/psa.p4>", ["psa"]), ("PNA_NIC() main;", ["pna"]), ("", ["psa", "pna"])],
)
def test_the_compiler_gets_the_source_its_architecture_and_sluice_p4(
    tmp_path, folder, compiler, source, architectures
):
    (folder / "x y.p4").write_text(source)
    (tmp_path / "expected.p4").write_text(source)
    compiler(f"""
        echo "$2" >> '{tmp_path}/calls'
        test "$1 $2 $3 $4" = "--arch {architectures[-1]} -I. -o"
        sh -c "cmp \\"$6\\" '{tmp_path}/expected.p4'"
        cmp sluice.p4 '{ROOT}/p4/sluice.p4'
        cp '{PROGRAMS}/roce_filter.spec' "$5"
        cp '{PROGRAMS}/operations.txt' .
    """)
    assert entries_of(swctl_json("check", write_config(folder, "x y.p4")))["operations"] > 0
    assert (tmp_path / "calls").read_text().split() == architectures
    assert sorted(path.name for path in folder.iterdir()) == ["s.ini", "x y.p4"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ('echo "$6(1): warning"; echo "$6(12): error: no" >&2; false', "\n{}/x.p4:12: error: no\n"),
        ("ulimit -c 0; kill -ABRT $$", "p4c-dpdk crashed (Aborted) on {}/x.p4"),
        ("yes error | head -n 9999; false", " ...\n"),
        ('echo nonsense > "$5"', "{}/x.p4 (compiled):1: "),
    ],
    ids=["error", "crash", "long", "bad-spec"],
)
def test_a_compilers_failure_is_passed_on(folder, compiler, script, cause):
    (folder / "x.p4").write_text("PSA_Switch")
    compiler(script)
    assert cause.format(folder) in swctl("check", write_config(folder, "x.p4"), status=2).stderr


def test_a_name_that_the_compiler_would_give_to_a_shell_is_refused(folder, compiler):
    (folder / "$x.p4").touch()
    compiler("true")
    assert "rename" in swctl("check", write_config(folder, "$x.p4"), status=2).stderr


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("p4c-dpdk"), reason="p4c-dpdk is optional, also in CI")
def test_a_source_comes_to_the_same_as_its_spec(folder):
    shutil.copytree(PROGRAMS / "include", folder / "include")
    shutil.copy(PROGRAMS / "roce_filter.p4", folder)
    compiled = swctl_json("check", write_config(folder, "roce_filter.p4"))["p4"]
    shipped = swctl_json("check", write_config(folder, PROGRAMS / "roce_filter.spec"))["p4"]
    assert compiled | {"program": ""} == shipped | {"program": ""}
