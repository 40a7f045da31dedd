"""A program's commands and options, read from the help that it prints from its own tables."""
import itertools
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

# A long option's text is on the next line. A command's name is lower case, and its summary is not.
OPTION = re.compile(r"^  --([a-z][\w-]*)(?: (\S+))?\s+(\S.*)$", re.MULTILINE)
COMMAND = re.compile(r"^  ([a-z]+) +[A-Z]", re.MULTILINE)
SETTINGS_HEADING = "\nSettings:\n"


@dataclass(frozen=True)
class Option:
    name: str
    placeholder: str  # empty for a flag
    help: str

    @property
    def spellings(self) -> list[str]:
        return [f"--{self.name}", *re.findall(r"(-\w) for short", self.help)]

    @property
    def choices(self) -> list[str]:
        """The words that the placeholder offers, as in auto|cpu|gpu|N."""
        return [word for word in self.placeholder.split("|") if re.fullmatch(r"[a-z][a-z0-9]*", word)]

    @property
    def takes_path(self) -> bool:
        return bool({"FILE", "DIR", "PATH", "SCENE"} & set(self.placeholder.split("|")))


@dataclass
class Command:
    words: list[str]  # after the program's name; none for the program itself
    usage: str  # what follows those
    summary: str
    options: list[Option]
    settings: list[Option]

    @property
    def name(self) -> str:
        return " ".join(self.words)

    @property
    def takes_path(self) -> bool:
        operands = re.split(r"(?:^| )\[?-", self.usage)[0]
        return bool(re.search(r"FILE|DIR|SCENE", operands))


@dataclass
class Program:
    name: str
    version: str
    root: Command
    commands: list[Command] = field(default_factory=list)

    def after(self, words: list[str]) -> dict[str, str]:
        """The words that can follow these on the way to a command, each with what it is for."""
        found: dict[str, list[Command]] = {}
        for command in self.commands:
            if command.words[:len(words)] == words and command.words != words:
                found.setdefault(command.words[len(words)], []).append(command)
        return {word: group[0].summary if len(group) == 1 else ", ".join(each.name for each in group)
                for word, group in found.items()}

    def stops(self) -> list[Command]:
        """Wherever a command line can stand: at its start, amid a command's words, and after them."""
        groups = sorted({command.words[0] for command in self.commands if len(command.words) > 1})
        return [self.root, *(Command([word], "", "", [], []) for word in groups), *self.commands]


def output_of(path: Path, *arguments: str) -> str:
    return subprocess.run([path, *arguments], check=True, capture_output=True, encoding="utf-8").stdout


def read_command(path: Path, *name: str) -> Command:
    text = output_of(path, *name, "--help")
    usage, summary = (paragraph.split() for paragraph in text.split("\n\n")[:2])
    usage = usage[len(["Usage:", path.name]):]
    words = list(itertools.takewhile(lambda word: word.isalpha() and word.islower(), usage))
    options, _, settings = text.partition(SETTINGS_HEADING)
    return Command(words, " ".join(usage[len(words):]), " ".join(summary).rstrip("."),
                   [Option(*found) for found in OPTION.findall(options)],
                   [Option(*found) for found in OPTION.findall(settings)])


def read_program(path: Path) -> Program:
    names = COMMAND.findall(output_of(path, "--help"))
    return Program(path.name, output_of(path, "--version").split()[-1], read_command(path),
                   [read_command(path, name) for name in names])
