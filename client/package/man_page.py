"""Writes a program's man page: a text of its own, with the commands and options filled in."""
from pathlib import Path

from interface import Command, Option, Program


def escape(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("`", "")


def option_list(options: list[Option]) -> list[str]:
    lines = []
    for option in options:
        value = f" \\fI{escape(option.placeholder)}\\fR" if option.placeholder else ""
        lines += [".TP", f"\\fB{escape(', '.join(option.spellings))}\\fR{value}", escape(option.help)]
    return lines


def command_section(program: Program, command: Command, common: list[Option]) -> list[str]:
    return [f".SS {escape(command.name)}",
            f"\\fB{program.name} {escape(command.name)}\\fR {escape(command.usage)}",
            ".PP", escape(command.summary + "."),
            *option_list([option for option in command.options if option not in common])]


def man_page(program: Program, prefix: str) -> str:
    first = program.commands[0] if program.commands else program.root
    common = [option for option in first.options if all(option in each.options for each in program.commands)]
    settings = dict.fromkeys(option for command in program.commands for option in command.settings)
    parts = {
        "VERSION": [program.version],
        "PREFIX": [escape(prefix)],
        "USAGE": [escape(program.root.usage)],
        "COMMANDS": [line for each in program.commands for line in command_section(program, each, common)],
        "OPTIONS": option_list(common),
        "SETTINGS": option_list(list(settings)),
    }
    page = Path(__file__).with_name(f"{program.name}.man").read_text(encoding="utf-8")
    for name, lines in parts.items():
        page = page.replace(f"@{name}@", "\n".join(lines))
    return page
