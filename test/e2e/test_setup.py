"""That tools/setup names what a bare system lacks, which a machine that has it cannot show."""

import re

from support import ROOT, need, run

NO_PACKAGE = {"dl", "threads"}  # these are part of the C library


def test_every_library_of_the_build_is_installed():
    listed = re.findall(r'\[(?:build|test)\]="([^"]*)"', (ROOT / "tools/setup").read_text())
    recipes = [ROOT / "meson.build", *ROOT.glob("[!b]*/**/meson.build")]
    text = "".join(recipe.read_text() for recipe in recipes)
    libraries = set(re.findall(r"\bdependency\('([^']+)'", text)) - NO_PACKAGE
    files = run(need("pkg-config"), "--path", *libraries).stdout.split()
    owners = run(need("dpkg-query"), "--search", *(f"*/{f.split('/')[-1]}" for f in files)).stdout
    packages = {line.split(":")[0] for line in owners.splitlines()}
    assert len(owners.splitlines()) == len(libraries) > 5
    named = [name for name in " ".join(listed).split() if name.endswith("-dev")]
    brought = run("dpkg-query", "--show", "--showformat=${Depends}\n", *named).stdout
    assert packages - {*named, *re.split(r"[\s,]+", brought)} == set()
