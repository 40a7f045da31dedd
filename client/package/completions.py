"""Writes a program's completions for bash, zsh and fish.

Each finds its place by walking the words so far down the tree of commands, and passes over all others."""
import shlex

from interface import Command, Option, Program


def options_of(command: Command) -> list[Option]:
    return command.options + command.settings


def place_patterns(program: Program) -> list[str]:
    """The places other than the start, as patterns: each is its words with a space before every one."""
    return [f'" {stop.name}"' for stop in program.stops() if stop.words]


def place_of(stop: Command) -> str:
    return "".join(" " + word for word in stop.words)


def shell_walk(program: Program, words: str) -> list[str]:
    """For bash and zsh."""
    if not program.commands:
        return []
    return [f"    for word in {words}; do",
            f'        case "$place $word" in {"|".join(place_patterns(program))}) place+=" $word" ;; esac',
            "    done"]


def bash_case(program: Program, stop: Command) -> list[str]:
    lines = [f'    "{place_of(stop)}")', "        case $previous in"]
    for option in options_of(stop):
        if option.placeholder:
            files = " files=yes" if option.takes_path else ""
            lines += [f'        {"|".join(option.spellings)}) offer="{" ".join(option.choices)}"{files} ;;']
    flags = " ".join(spelling for option in options_of(stop) for spelling in option.spellings)
    files = " files=yes" if stop.takes_path else ""
    return lines + [f'        *) if [[ $current == -* ]]; then offer="{flags}"',
                    f'           else offer="{" ".join(program.after(stop.words))}"{files}; fi ;;',
                    "        esac ;;"]


def bash(program: Program) -> str:
    return "\n".join([
        f"_{program.name}() {{",
        "    local current=$2 previous=$3 place= offer= files= word",
        "    # bash splits --name=value into three words.",
        '    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}',
        *shell_walk(program, '"${COMP_WORDS[@]:1:COMP_CWORD - 1}"'),
        "    case $place in",
        *(line for stop in program.stops() for line in bash_case(program, stop)),
        "    esac",
        '    mapfile -t COMPREPLY < <(compgen -W "$offer" -- "$current")',
        "    [[ -z $files ]] || compopt -o default",
        "}",
        f"complete -F _{program.name} {program.name}\n"])


def zsh_escape(text: str) -> str:
    return "".join("\\" + letter if letter in "\\[]:" else letter for letter in text)


def zsh_case(program: Program, stop: Command) -> list[str]:
    specifications = []
    for option in options_of(stop):
        action = "_files" if option.takes_path else f"({' '.join(option.choices)})" if option.choices else " "
        value = f":{zsh_escape(option.placeholder)}:{action}" if option.placeholder else ""
        for spelling in option.spellings:
            equals = "=" if option.placeholder and spelling.startswith("--") else ""
            specifications.append(f"*{spelling}{equals}[{zsh_escape(option.help)}]{value}")
    if following := program.after(stop.words):
        entries = " ".join(f"{word}\\:{shlex.quote(zsh_escape(about))}" for word, about in following.items())
        specifications.append(f"*:command:(({entries}))")
    else:
        specifications.append("*:file:_files" if stop.takes_path else "*:name:()")
    return [f'    "{place_of(stop)}") _arguments \\',
            *(f"        {shlex.quote(each)} \\" for each in specifications), "        ;;"]


def zsh(program: Program) -> str:
    return "\n".join([
        f"#compdef {program.name}",
        "    local place= word",
        *shell_walk(program, '"${(@)words[2,CURRENT - 1]}"'),
        "    case $place in",
        *(line for stop in program.stops() for line in zsh_case(program, stop)),
        "    esac\n"])


def fish_quote(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def fish_lines(program: Program, stop: Command) -> list[str]:
    start = f"complete -c {program.name} -n '__{program.name}_at \"{place_of(stop)}\"'"
    lines = [] if stop.takes_path else [f"{start} -f"]
    lines += [f"{start} -a {word} -d {fish_quote(about)}"
              for word, about in program.after(stop.words).items()]
    for option in options_of(stop):
        names = [f"-l {option.name}", *(f"-s {short[1]}" for short in option.spellings[1:])]
        value = ["-r -F"] if option.takes_path else ["-x"] if option.placeholder else []
        choices = [f"-a {fish_quote(' '.join(option.choices))}"] if option.choices else []
        lines.append(" ".join([start, *names, *value, *choices, "-d", fish_quote(option.help)]))
    return lines


def fish(program: Program) -> str:
    return "\n".join([
        f"function __{program.name}_at",
        '    set -l place ""',
        "    for word in (commandline -opc)[2..-1]",
        f'        contains -- "$place $word" {" ".join(place_patterns(program))}',
        '        and set place "$place $word"',
        "    end",
        '    test "$place" = "$argv[1]"',
        "end",
        *(line for stop in program.stops() for line in fish_lines(program, stop)), ""])
