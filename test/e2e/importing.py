"""Imports a switch's configuration, and reads the result."""

import json
from dataclasses import dataclass
from pathlib import Path

from support import swctl

VERDICTS = ("applied", "ignored", "unsupported")


def expand(words):
    """The names in a list such as "swp1-2,swp7" or "0-2, 5"."""
    for item in words.replace(" ", "").split(","):
        first, _, last = item.partition("-")
        stem = first.rstrip("0123456789")
        if last.isdigit():
            yield from (f"{stem}{n}" for n in range(int(first[len(stem) :]), int(last) + 1))
        else:
            yield item


@dataclass
class Imported:
    path: Path
    report: dict

    def __post_init__(self):
        self.config = self.report["config"]
        assert self.path.read_text() == self.config
        self.design = json.loads(swctl("check", self.path, "--json").stdout)

    def items(self, verdict):
        return [note["item"] for note in self.report[verdict]]

    def verdict_of(self, item):
        (verdict,) = [verdict for verdict in VERDICTS if item in self.items(verdict)]
        return verdict

    def keys(self, kind, *names):
        """What the sections give to one thing: keys("queue", "swp1", "3")."""
        found, applies = {}, False
        for line in self.config.splitlines():
            if line.startswith("["):
                own_kind, *lists = line[1:-1].replace(", ", ",").split()
                applies = (
                    own_kind == kind
                    and len(lists) <= len(names)
                    and all(
                        name in expand(words)
                        for words, name in zip(lists[::-1], names[::-1], strict=False)
                    )
                )
            elif applies and " = " in line:
                key, value = line.split(" = ", 1)
                found[key] = value
        return found

    def pools(self):
        return {pool["pool"]: pool["size_bytes"] for pool in self.design["buffer"]["pools"]}


def save(folder, contents):
    """Each is bytes, text, or a document for JSON."""
    paths = []
    for index, content in enumerate(contents):
        text = json.dumps(content, indent=1) if isinstance(content, dict) else content
        paths.append(folder / f"input{index}")
        paths[-1].write_bytes(text.encode() if isinstance(text, str) else text)
    return paths


def import_switch(folder, format, *contents):
    out = folder / "imported.ini"
    done = swctl("import", format, *save(folder, contents), "--out", out, "--json")
    assert done.stderr == ""
    return Imported(out, json.loads(done.stdout))


def refusal(folder, format, *contents):
    done = swctl("import", format, *save(folder, contents), status=2)
    assert done.stdout == ""
    return done.stderr.replace(f"{folder}/", "")
