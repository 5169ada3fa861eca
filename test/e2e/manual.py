"""Reads the manual's pages, and types their commands."""

import os
import re
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from support import BUILD, ROOT, need, need_root, run, swctl

PAGES = [ROOT / "README.md", ROOT / "pcaps/README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = r"^ *```(?P<language>\w*)\n(?P<text>.*?)^ *```"
HEADING = r"^#+ (?P<heading>[^\n]*)"
PROMPTED = re.compile(r"^\$ ((?:.*\\\n)*.*\n)", re.MULTILINE)
END_OF_STEP = "-- end of step --\n"
TELL_FAILURES = """set +e
trap 'status=$?; echo "exit status $status"; [ $status = 1 ] || exit $status' ERR
"""


def blocks_in(page, language):
    found = re.finditer(FENCE, (ROOT / page).read_text(), re.MULTILINE | re.DOTALL)
    return [each["text"] for each in found if each["language"] == language]


def prose_of(page):
    return re.sub(FENCE, "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchor_of(heading):
    """As GitHub and GitLab make it."""
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def anchors_in(page):
    counts = Counter(map(anchor_of, re.findall(HEADING, prose_of(page), re.MULTILINE)))
    return {name + (f"-{n}" if n else "") for name, count in counts.items() for n in range(count)}


@dataclass
class Block:
    """Commands, and what they print if the page shows it. There `...` stands for any lines."""

    commands: str
    shown: str | None = None

    @classmethod
    def of(cls, text):
        if not text.startswith("$ "):
            return cls(text)
        return cls("".join(PROMPTED.findall(text)), PROMPTED.sub("", text))

    def agrees_with(self, printed):
        pattern = r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", self.shown)))
        return re.fullmatch(pattern, printed) is not None


def shell_blocks():
    """By name: `docs/p4.md#running-one` is the first under that heading, `...-one 2` the next."""
    blocks, counts = {}, Counter()
    for page in PAGES:
        for found in re.finditer(f"{FENCE}|{HEADING}", page.read_text(), re.MULTILINE | re.DOTALL):
            if found["heading"]:
                place = f"{page.relative_to(ROOT)}#{anchor_of(found['heading'])}"
            elif found["language"] in ("sh", "bash", "shell", "console") or re.match(
                r"\$ |swctl [a-z-]", found["text"]
            ):
                counts[place] += 1
                name = place if counts[place] == 1 else f"{place} {counts[place]}"
                blocks[name] = Block.of(found["text"])
    return blocks


class Terminal:
    """A shell in a folder that looks like the top of the source tree, with a home of its own."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("conf", "p4", "pcaps", "tools"):
            (folder / name).symlink_to(ROOT / name)
        (folder / "build").symlink_to(BUILD)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SLUICE_", "XDG_"))}
        path = f"{BUILD}:{os.environ['PATH']}:/usr/sbin"
        self.environment = inherited | {"PATH": path, "HOME": str(folder), "TZ": "UTC"}

    def run(self, script, live=False, timeout=600):
        """Fails at the first command that does, unless the script says otherwise.

        A live script gets a network and a /run of its own, and all its processes end with it.
        """
        shell = ["bash", "-e", "-o", "pipefail", "-c"]
        options = {"cwd": self.folder, "timeout": timeout}
        if live:
            need_root()
            need("ip"), need("ping")
            alone = [need("unshare"), "--net", "--mount-proc", "--pid", "--fork", "--kill-child"]
            script = f"mount -t tmpfs tmpfs /run\n{script}"
            return run(*alone, *shell, script, env=self.environment, **options)
        # Not pytest's folder, whose path can be too long for a socket.
        with tempfile.TemporaryDirectory(prefix="sluice-") as sockets:
            environment = self.environment | {"SLUICE_SOCKET": str(Path(sockets, "s"))}
            try:
                return run(*shell, script, env=environment, **options)
            finally:
                swctl("down", env=environment, status=None)

    def follow(self, steps, **options):
        """Types each of the steps into one shell, and returns what each printed.

        A command that finds something wrong adds the line `exit status 1` to that.
        Any other failure fails the test.
        """
        script = "".join(f"{step}\necho '{END_OF_STEP.strip()}'\n" for step in steps)
        *printed, _ = self.run(TELL_FAILURES + script, **options).stdout.split(END_OF_STEP)
        return printed
