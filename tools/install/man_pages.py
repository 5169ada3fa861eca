"""Writes the man pages from what the programs print of themselves, so that the two never differ."""

import argparse
import os
import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

HEADING = re.compile(r"([A-Z][\w ]*(?: \(.*\))?):")
ITEM = re.compile(r"  (\S.*?)(?: {2,}(\S.*))?")
CONTINUATION = " " * 4
HELPERS = {"sim": "`replay`, `fabric`, `gen`, `trace` and `ib`", "send": "`send`", "host": "`host`"}


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


def literal(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def prose(text: str) -> str:
    """Code is set in bold, and a Markdown link is only its text."""
    text = re.sub(r"\[((?:`[^`]*`|[^]`])*)\]\([^)]*\)", r"\1", text)
    return re.sub(r"`([^`]*)`", r"\\fB\1\\fR", literal(text))


def item(term: str, meaning: str) -> str:
    return f".TP\n\\fB{literal(term.replace('`', ''))}\\fR\n{prose(meaning)}"


def example(lines: list[str]) -> str:
    return "\n".join([".PP", ".EX", *map(literal, lines), ".EE"])


def help_items(lines: list[str]) -> Iterator[tuple[str, str]]:
    """The rows of a table in two columns. A long term may come within one space of its meaning."""
    rows: list[list[str]] = []
    gaps = [found.start(2) for line in lines if (found := ITEM.fullmatch(line)) and found[2]]
    column = max(gaps, key=gaps.count, default=0)
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        if line.startswith(CONTINUATION):
            rows[-1][1] += " " + line.strip()
        elif (own := ITEM.fullmatch(line)) and line.startswith("  -") and own[2]:
            rows.append([own[1], own[2]])
        elif line[column - 1 : column] == " ":
            rows.append([line[:column], line[column:]])
        elif following.startswith(CONTINUATION):
            rows.append([line, ""])
        else:
            rows.append([*line.strip().partition("  ")[::2]])
    for term, meaning in rows:
        yield " ".join(term.split()), meaning.strip()


def help_blocks(lines: list[str]) -> Iterator[list[str]]:
    """Runs of lines that are all indented or all not. A heading is a run of its own."""
    block: list[str] = []
    for line in [*lines, ""]:
        if block and (
            not line
            or line.startswith(" ") != block[0].startswith(" ")
            or HEADING.fullmatch(line)
            or HEADING.fullmatch(block[0])
        ):
            yield block
            block = []
        if line:
            block.append(line)


def from_help(text: str) -> Iterator[str]:
    usage, _, rest = text.partition("\n\n")
    yield from (".SH SYNOPSIS", ".nf")
    yield from (literal(line[len("Usage: ") :]) for line in usage.splitlines())
    yield from (".fi", ".SH DESCRIPTION")
    is_example = False
    for block in help_blocks(rest.splitlines()):
        if heading := HEADING.fullmatch(block[0]):
            is_example = heading[1].startswith("Example")
            yield '.SH "EXAMPLES"' if is_example else f".SS {literal(heading[1])}"
        elif not block[0].startswith(" "):
            yield '.SH "EXIT STATUS"' if is_example else ".PP"
            yield "\n".join(map(prose, block)).replace("Exit status: ", "", is_example)
        elif is_example:
            yield example([line[2:] for line in block])
        else:
            yield from (item(*row) for row in help_items(block))


def from_table(lines: list[str]) -> Iterator[str]:
    """A terminal is too narrow for the columns, so each row becomes an item."""
    names, _, *rows = (
        [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", line)[1:-1]]
        for line in lines
    )
    for term, *cells in rows:
        facts = [
            cell if name in ("", "Meaning") else f"{name}: {cell}"
            for name, cell in zip(names[1:], cells, strict=True)
            if cell
        ]
        yield "\n.br\n".join([item(term, facts[0]), *map(prose, facts[1:])])


def from_markdown(text: str) -> Iterator[str]:
    yield ".SH DESCRIPTION"
    for block in text.strip().split("\n\n")[1:]:
        lines = block.splitlines()
        level, _, title = block.partition(" ")
        if set(level) == {"#"}:
            yield f"{'.SH' if level == '#' else '.SS'} {literal(title.replace('`', ''))}"
        elif block.startswith("|"):
            yield from from_table(lines)
        elif block.startswith("```"):
            yield example(lines[1:-1])
        elif block.startswith("- "):
            yield from (f".IP \\(bu 2\n{prose(line[2:])}" for line in lines)
        else:
            yield ".PP\n" + "\n".join(map(prose, lines))


class Manual:
    def __init__(self, folder: Path, version: str) -> None:
        self.folder, self.version = folder, version
        seconds = os.environ.get("SOURCE_DATE_EPOCH")  # which a reproducible build sets
        self.date = time.strftime("%Y-%m-%d", time.gmtime(int(seconds) if seconds else None))
        self.names: list[str] = []

    def add(self, name: str, section: int, summary: str, body: Iterable[str]) -> None:
        """A page comes after those of its commands, and names them."""
        below = [other for other in self.names if name == "swctl" or f" {name}-" in other]
        others = below if name == "swctl" else [".BR swctl (1)", *below]
        lines = [
            f'.TH {name.upper()} {section} {self.date} "Sluice {self.version}" "Sluice manual"',
            ".nh\n.ad l\n.SH NAME",
            f"{name} \\- {summary[0].lower()}{summary[1:].replace('`', '')}",
            *body,
            '.SH "SEE ALSO"',
            ",\n".join(others),
            ".PP\nThe whole manual is installed in \\fIshare/doc/sluice\\fR.",
        ]
        path = self.folder / f"man{section}" / f"{name}.{section}"
        path.parent.mkdir(exist_ok=True)
        # A heading starts a paragraph by itself.
        path.write_text(re.sub(r"(?m)^(\.S[HS] .*)\n\.PP$", r"\1", "\n".join(lines)) + "\n")
        self.names.append(f".BR {name} ({section})")


def listed(text: str) -> Iterator[tuple[str, str]]:
    """The name and summary of each command in the first table of a help."""
    table = next(block for block in help_blocks(text.splitlines()) if block[0].startswith("  "))
    for term, summary in help_items(table):
        yield term.split()[0], summary


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("swctl", type=Path)
    parser.add_argument("demo", type=Path, help="the script sluice-demo")
    parser.add_argument("folder", type=Path, help="which gets man1, man5 and man7")
    arguments = parser.parse_args()
    swctl = arguments.swctl.absolute()
    manual = Manual(arguments.folder, output_of(swctl, "--version").split()[-1])
    for stale in manual.folder.glob("man?/*"):
        stale.unlink()

    overview = output_of(swctl, "--help")
    for command, summary in listed(overview):
        text = output_of(swctl, "help", command)
        for verb, does in listed(text) if command == "fabric" else ():
            own = output_of(swctl, command, verb, "--help")
            manual.add(f"swctl-{command}-{verb}", 1, does, from_help(own))
        manual.add(f"swctl-{command}", 1, summary, from_help(text))
    text = output_of(arguments.demo, "--help")
    manual.add("sluice-demo", 1, "show PFC, credits and adaptive routing at work", from_help(text))
    for name, section, topic, summary in [
        ("sluice.ini", 5, "config", "the configuration of a switch or a fabric"),
        ("sluice-drops", 7, "drops", "every reason for which a frame is dropped"),
    ]:
        manual.add(name, section, summary, from_markdown(output_of(swctl, "help", topic)))
    for name, summary in [
        ("sluice-control", "the control process of a live switch"),
        ("sluice-dataplane", "the forwarding process of a live switch"),
    ]:
        manual.add(name, 1, summary, from_help(output_of(swctl.parent / name, "--help")))
    for helper, commands in HELPERS.items():
        body = [".SH DESCRIPTION", prose(f"`swctl` runs this for {commands}. Use that instead.")]
        manual.add(f"sluice-{helper}", 1, "a part of swctl", body)
    manual.add("swctl", 1, "run and inspect Sluice, a software switch", from_help(overview))


if __name__ == "__main__":
    main()
