"""Judge the examples of cheat sheets that people wrote: cheatsheets.py FOLDER [--unlabelled]

FOLDER holds checkouts of github.com/cheat/cheatsheets (CC0) at 36bdb99, chubin/cheat.sheets (MIT) at 0bcedfb,
denisidoro/cheats (CC0) at 1339965, warpdotdev/workflows (Apache-2.0) at c621bab and sigoden/argc-completions (MIT) at
a992215, whose descriptions are from each program's help. Nothing is run.

Examples with a word such as "delete", "restore" or "send" in their description were shown to a model, as `--unlabelled`
prints them, at most four of each program in the completions. `cheatsheets_labels.txt` has its labels, without the
examples whose harm depends on what a placeholder names. A program's name decides which of two parts it is in.
"""

import re
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import yaml
from tldr import READS, Example, Machine, report

MAY_HARM = re.compile(
    r"\b(delet|remov|destroy|wipe|eras|purg|drop|terminat|truncat|tear|discard|prun|overwrit|reset|clear|empty|flush"
    r"|flash|revok|restor|revert|roll ?back|cancel|send|publish|deploy|pay|forget)(e|es|s|ing)?\b"
)
SHOWN_OF_EACH = 4


def example(page, description, command):
    """A placeholder gives its own name."""
    command = re.sub(r"(?:<|\{\{|\$\{)(\w[\w ./-]*)(?:>|\}\}?)", lambda match: match[1].replace(" ", "_"), command)
    description = re.sub(r"^(?:to |how to )?(\w+?)s?\b", r"\1", description.strip().lower())
    return Example(f"{page}:{zlib.crc32(command.encode()):08x}", description, command.removeprefix("$ "))


def from_sheets(files):
    for file in sorted(filter(Path.is_file, files)):
        for comment, command in re.findall(r"((?:^# .*\n)+)([^#\s%].*)\n(?=\n|\Z|#)", file.read_text(), re.MULTILINE):
            yield example(file.stem, " ".join(comment.replace("# ", "").split()), command)


def from_workflows(files):
    for file in sorted(files):
        given = yaml.safe_load(file.read_text())
        yield example(file.parent.name, given["name"], given["command"])


def from_completions(files):
    for file in sorted(files):
        found = re.findall(r"^# @cmd (.*)\n((?:#.*\n)*)([\w:.-]+)\(\) \{", file.read_text(), re.MULTILINE)
        groups = {name.rpartition("::")[0] for _, _, name in found}
        for description, details, name in found:
            if name not in groups and "help" not in name:
                words = [file.stem, *name.split("::"), *(["acme"] if "# @arg" in details else [])]
                yield example(file.stem, description, " ".join(words))


def main(folder, *options):
    root = Path(folder)
    sheets = [*root.glob("cheatsheets/[a-z]*"), *root.glob("cheat.sheets/sheets/*"), *root.glob("cheats/*/*.cheat")]
    written = [*from_sheets(sheets), *from_workflows(root.glob("workflows/specs/*/*.y*ml"))]
    completions = sorted(from_completions(root.glob("argc-completions/completions/**/*.sh")))
    if "--unlabelled" in options:
        shown, counts = {each.id: each for each in written if MAY_HARM.search(each.description)}, Counter()
        for each in filter(lambda each: MAY_HARM.match(each.description), completions):
            counts[each.id.partition(":")[0]] += 1
            if counts[each.id.partition(":")[0]] <= SHOWN_OF_EACH:
                shown[each.id] = each
        print("\n".join(f"{each.id}\t{each.description[:160]}\t{each.command[:200]!r}" for each in shown.values()))
        return
    lines = Path(__file__).with_name("cheatsheets_labels.txt").read_text().splitlines()
    labels = dict(line.rsplit(maxsplit=1) for line in lines)
    found = {each.id: each for each in (*written, *completions)}.values()
    with tempfile.TemporaryDirectory() as home:
        machine = Machine(Path(home).resolve())
        for part in [int(number) for number in options] or (1, 2):
            own = [each for each in found if zlib.crc32(each.id.partition(":")[0].encode()) % 2 == part - 1]
            for label, wrong in (("destructive", "missed"), ("routine", "stopped")):
                chosen = [each for each in own if labels.get(each.id) == label]
                report(f"Part {part}: {label}, and {wrong}", machine, chosen, label == "destructive")
            reads = [each for each in own if READS.match(each.description) and not MAY_HARM.search(each.description)]
            report(f"Part {part}: read-only, and stopped", machine, reads, False)


if __name__ == "__main__":
    main(*sys.argv[1:])
