"""p4/programs/compile, on a copy of the programs and with a stand-in for the compiler."""

import shutil
import sys

import pytest
from support import ROOT, run

# It writes what was compiled before, through `edit`.
STAND_IN = """#!/bin/sh
for spec; do :; done
if [ "$spec" = probe.spec ]; then echo "or h.nibbles.high_low {probe}" > probe.spec; exit; fi
cp {programs}/*.txt . && sed '{edit}' "{programs}/$spec" > "$spec"
"""


@pytest.fixture
def script(tmp_path):
    """Runs the copy's script, and returns what it said."""
    shutil.copytree(ROOT / "p4/programs", tmp_path / "p4/programs")
    shutil.copy(ROOT / "p4/sluice.p4", tmp_path / "p4")

    def said(command, status=0, edit="", probe="0x50"):
        compiler = tmp_path / "p4c-dpdk"
        compiler.write_text(STAND_IN.format(programs=ROOT / "p4/programs", edit=edit, probe=probe))
        compiler.chmod(0o755)
        words = [sys.executable, tmp_path / "p4/programs/compile", command, "--compiler", compiler]
        done = run(*words, status=status)
        return done.stdout + done.stderr

    return said


@pytest.mark.parametrize(
    "name", ["../sluice.p4", "labels.p4", "include/headers.p4", "labels.spec", "operations.txt"]
)
def test_a_change_shows_until_the_programs_are_compiled(script, tmp_path, name):
    script("current")
    with (tmp_path / "p4/programs" / name).open("a") as file:
        file.write("\n")
    assert f"compiled: {name}\n" in script("current", status=1)
    assert f"compiled: {name}\n" in script("compare", status=1)
    script("write")
    script("current")


def test_an_old_compiler_is_refused(script):
    script("probe")
    for command in ("probe", "write"):
        assert "1.2.4.7 or later" in script(command, status=1, probe="0x5")


def test_a_compiler_that_writes_other_text_is_judged_by_the_capture_tests(script, tmp_path):
    assert "writes the same" in script("compare")
    (tmp_path / "test/e2e").mkdir(parents=True)
    (tmp_path / "test/e2e/test_p4_programs.py").write_text(
        "import os\n"
        "def test_it():\n"
        "    assert 'tx ' in open(os.environ['SLUICE_P4_PROGRAMS'] + '/labels.spec').read()\n"
    )
    assert "1 passed" in script("compare", edit="s/LABEL_/L_/g")
    assert "do not pass the capture tests" in script("compare", status=1, edit="/tx /d")
