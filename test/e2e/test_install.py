"""Sluice away from its tree: by meson install, as a Debian package, and on a bare system."""

import contextlib
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from bare_root import AS_NOBODY, CLONE, PATIENCE_S, BareRoot, clone_to
from manual import blocks_in
from support import BUILD, ROOT, need, need_root, run, swctl

BY_PACKAGE, BY_MESON, TRYING = blocks_in("docs/install.md", "sh")


def check_demo(shown):
    """Four captures of 512 frames each, of which PFC loses none."""
    assert re.search(r"Frames delivered +1?\d\d\d of 2048 +2048 of 2048", shown), shown


def check_live_demo(shown):
    assert re.search(r"Frames delivered +2048 +2048\n", shown), shown


@contextlib.contextmanager
def log_set_aside(log):
    """`ninja uninstall` removes what it lists, which must stay the user's own installation."""
    kept = log.rename(log.with_suffix(".kept")) if log.exists() else None
    try:
        yield
    finally:
        log.unlink(missing_ok=True)
        if kept:
            kept.rename(log)


@pytest.fixture(scope="module")
def prefix():
    """Not under pytest's folder, which only its owner may enter."""
    with tempfile.TemporaryDirectory(prefix="sluice-") as folder:
        os.chmod(folder, 0o755)
        with log_set_aside(BUILD / "meson-logs/install-log.txt"):
            run(need("meson"), "install", "-C", BUILD, "--no-rebuild", "--destdir", folder)
        [program] = Path(folder).glob("**/bin/swctl")
        yield program.parents[1]


def test_an_ordinary_user_runs_the_installed_demo(prefix):
    with tempfile.TemporaryDirectory(prefix="sluice-") as folder:
        os.chmod(folder, 0o777)
        user = AS_NOBODY.split() if os.geteuid() == 0 else []
        environment = {"PATH": "/usr/bin:/bin"}
        check_demo(run(*user, prefix / "bin/sluice-demo", cwd=folder, env=environment).stdout)
        assert (Path(folder) / "sluice-demo/with-pfc/swp5.pcap").stat().st_uid != 0


def test_the_installed_examples_find_their_files(prefix):
    examples = sorted((prefix / "share/sluice/conf").glob("p4/*.ini"))
    assert [path.name for path in examples] == sorted(p.name for p in ROOT.glob("conf/p4/*.ini"))
    for path in [*examples, prefix / "share/sluice/conf/fabric/site/site.ini"]:
        run(prefix / "bin/swctl", "check", path, cwd="/")
    words = ["fabric", "published", "13", "--seeds", "1"]
    assert run(prefix / "bin/swctl", *words, cwd="/").stdout == swctl(*words).stdout


def test_the_installed_xdp_object_is_the_one_that_the_dataplane_carries(prefix):
    [found] = prefix.glob("lib*/**/bpf/sluice-filter.bpf.o")
    assert found.read_bytes()[:4] == b"\x7fELF"
    assert found.read_bytes() in (prefix / "bin/sluice-dataplane").read_bytes()


def man_text(prefix, page):
    path = prefix / f"share/man/man{page[-1]}/{page}"
    return re.sub(".\b", "", run(need("mandoc"), "-T", "ascii", "-O", "width=1000", path).stdout)


def test_the_man_pages_are_sound_and_there_is_one_for_each_program(prefix):
    pages = sorted(prefix.glob("share/man/*/*"))
    assert run(need("mandoc"), "-T", "lint", "-W", "warning", *pages).stdout == ""
    assert {f"{path.name}.1" for path in (prefix / "bin").iterdir()} <= {p.name for p in pages}


def listed_in(*command):
    return re.findall(r"^  (?!swctl)([a-z][a-z0-9]*) ", swctl(*command, "--help").stdout, re.M)


def test_a_commands_man_page_has_each_word_of_its_help(prefix):
    commands = [[name] for name in listed_in()] + [["fabric", v] for v in listed_in("fabric")]
    assert len(commands) > 30
    for command in commands:
        words = swctl(*command, "--help").stdout.replace("`", "").split()
        page = iter(man_text(prefix, f"swctl-{'-'.join(command)}.1").split())
        # In order. Headings are spelt otherwise.
        assert [w for w in words if not w.endswith(":") and w not in page] == [], command


def test_an_option_stands_apart_from_its_meaning(prefix):
    pages = "".join(path.read_text() for path in prefix.glob("share/man/man1/*"))
    terms = re.findall(r"^\.TP\n\\fB\\&(\\-.*)\\fR$", pages, re.M)
    assert len(terms) > 150 and [term for term in terms if re.search(r" [a-z]+ ", term)] == []


def test_the_references_man_pages_have_each_key_and_reason(prefix):
    for page, topic in [("sluice.ini.5", "config"), ("sluice-drops.7", "drops")]:
        names = re.findall(r"^\| `(\w+)` +\|", swctl("help", topic).stdout, re.M)
        shown = re.findall(r"^ {7}(\w+)\b", man_text(prefix, page), re.M)
        assert len(names) > 50 and set(names) <= set(shown)


def test_the_package_is_built_from_what_the_tree_is():
    control = (ROOT / "debian/control").read_text()
    named = set(re.findall(r"[\w.+-]+", control.split("Build-Depends:")[1].split("Standards")[0]))
    needed = re.search(r'\[build\]="([^"]*)"', (ROOT / "tools/setup").read_text())[1].split()
    # The first two are essential to any build, and meson brings the third.
    assert set(needed) - named == {"gcc", "libc6-dev", "ninja-build"}
    version = swctl("--version").stdout.split()[-1]
    assert (ROOT / "debian/changelog").read_text().startswith(f"sluice ({version}) ")


def try_out(root):
    """The manual's steps, and then the example of a testbed, which needs ip and ping."""
    ordinary, live = TRYING.split("sudo ")
    check_demo(root.shell(f"{AS_NOBODY} sh -ec '{ordinary}'"))
    check_live_demo(root.shell(live))
    root.shell("apt-get install --yes iproute2 iputils-ping", online=True)
    script = """
        cd "$(dirname "$(command -v swctl)")/../share/sluice"
        sh -ec "$(sed -n 's/^;   //p' conf/testbed.ini)"
        swctl replay conf/p4/router.ini --in swp1=pcaps/router-tour.pcap --out /tmp/p4 \
            --expect 'packets.sent > 0'
    """
    assert " 1 received" in root.shell(script)


@pytest.fixture
def root(tmp_path):
    yield BareRoot.bootstrap(tmp_path / "root")
    shutil.rmtree(tmp_path / "root")


@pytest.fixture
def package(tmp_path):
    """Unoptimised, which takes a third of the time."""
    need_root()
    clone = clone_to(tmp_path / "sluice")
    environment = os.environ | {"DEB_BUILD_OPTIONS": "noopt noautodbgsym"}
    [build] = [line for line in BY_PACKAGE.splitlines() if not line.startswith("sudo")]
    need(build.split()[0])
    run("sh", "-c", build, cwd=clone, env=environment, timeout=PATIENCE_S)
    assert run("git", "status", "--porcelain", cwd=clone).stdout == ""
    shutil.rmtree(clone)
    [built] = tmp_path.glob("sluice_*.deb")
    return built


@pytest.mark.slow
def test_the_package_brings_all_that_it_needs_to_a_bare_system(package, root):
    run(need("lintian"), "--allow-root", "--fail-on", "error", package, timeout=PATIENCE_S)
    root.put(package.name, package.read_bytes())
    root.shell(f"apt-get update\n{BY_PACKAGE.splitlines()[-1]}", online=True)
    try_out(root)

    root.shell("apt-get install --yes libumad2sim0 infiniband-diags", online=True)
    script = """
        swctl fabric serve /usr/share/sluice/conf/fabric/infiniband.ini
        swctl ib exec -- ibswitches
        swctl down
    """
    assert '"leaf0"' in root.shell(script)
    assert root.shell("dpkg --purge sluice >&2; find /usr /etc -name '*sluice*'") == ""


@pytest.mark.bare
def test_a_bare_system_builds_the_package(root):
    root.add_clone()
    root.shell(f"apt-get update\n{BY_PACKAGE}\nrm -rf {CLONE}", cwd=CLONE, online=True)
    try_out(root)


@pytest.mark.bare
def test_the_demo_and_the_tests_install_all_that_they_need(root):
    root.add_clone()
    check_demo(root.shell("tools/demo", cwd=CLONE, online=True))
    root.shell(f"{BY_MESON}\nmv {CLONE} /home/away", cwd=CLONE, online=True)
    try_out(root)
    root.shell(f"apt-get purge --yes iputils-ping iproute2; mv /home/away {CLONE}")
    summary = root.shell("CI=true tools/test", cwd=CLONE, online=True).splitlines()[-1]
    assert re.match(r"=+ \d{4} passed, \d+ deselected in ", summary), summary
