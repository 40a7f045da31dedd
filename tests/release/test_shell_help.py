"""The man pages in man, and the completions in real shells."""
import os
import pty
import re
import select
import subprocess

import pytest

from programs import TIMEOUT

PROMPT = b"ready> "
# Each makes the programs into functions that print their arguments.
SHELLS = {
    "bash": (["bash", "--norc", "-i"],
             "PS1=rea''dy'> '; for name in lumel lumeld; do . {share}/bash-completion/completions/$name; "
             "eval \"$name() {{ echo \\\"<<\\$*>>\\\"; }}\"; done"),
    "zsh": (["zsh", "-f", "-i"],
            "PS1=rea''dy'> '; fpath+=({share}/zsh/site-functions); autoload compinit; compinit -D -u; "
            "lumel lumeld() {{ echo \"<<$*>>\" }}"),
}
# What is typed before a tab, and what the last word becomes.
COMPLETIONS = [
    ("lumel ba", "bake"),
    ("lumel --connect x exp", "export"),
    ("lumel bake ya", "yard.gltf"),
    ("lumel bake x --dens", "--density"),
    ("lumel bake x --quality p", "preview"),
    ("lumel bake x --quality=f", "--quality=final"),
    ("lumel bake x -o ya", "yard.gltf"),
    ("lumel wait x --qual", "--quality"),
    ("lumel render x --show val", "validity"),
    ("lumel farm s", "submit"),
    ("lumel farm submit x --part", "--partition"),
    ("lumeld --conf", "--config"),
    ("lumeld --config ya", "yard.gltf"),
]


def read_until(terminal, pattern):
    seen = b""
    while not (found := re.search(pattern, seen, re.DOTALL)):
        assert select.select([terminal], [], [], TIMEOUT)[0], seen
        seen += os.read(terminal, 4096)
    return found


@pytest.mark.parametrize("shell", SHELLS)
def test_a_tab_completes(made, tmp_path, shell):
    (tmp_path / "yard.gltf").touch()
    command, setup = SHELLS[shell]
    terminal, other_end = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", *command], stdin=other_end, stdout=other_end, stderr=other_end,
                          cwd=tmp_path, env={"PATH": os.environ["PATH"], "HOME": tmp_path}) as running:
        try:
            os.write(terminal, setup.format(share=made.prefix / "share").encode() + b"\n")
            read_until(terminal, PROMPT)
            for typed, word in COMPLETIONS:
                os.write(terminal, typed.encode() + b"\t\n")
                echoed = read_until(terminal, b"<<(.*)>>.*" + PROMPT)[1].decode()
                assert echoed.split()[-1].rstrip("=") == word
        finally:
            running.kill()
            os.close(terminal)
            os.close(other_end)


def fish_offers(made, folder, typed):
    script = "for file in $argv[2..]; source $file; end; complete --do-complete $argv[1]"
    files = (made.prefix / "share/fish/vendor_completions.d").iterdir()
    done = subprocess.run(["fish", "--no-config", "-c", script, typed, *files], check=True, cwd=folder,
                          capture_output=True, text=True, env={"PATH": os.environ["PATH"], "HOME": folder})
    assert not done.stderr
    return [line.split("\t")[0] for line in done.stdout.splitlines()]


def test_fish_completes(made, tmp_path):
    (tmp_path / "yard.gltf").touch()
    for typed, word in COMPLETIONS:
        assert fish_offers(made, tmp_path, typed)[0] == word


def helps(made):
    """Each program and command, with the options that its help names. No table lies between them."""
    def help_of(program, *words):
        return subprocess.check_output([made.prefix / "bin" / program, *words, "--help"], text=True)

    names = [re.match(r"Usage: lumel([a-z ]+)", help_of("lumel", line.split()[0]))[1].split()
             for line in help_of("lumel").splitlines() if line.startswith("  ")]
    assert len(names) > 10
    return [(words, set(re.findall(r"^  (--[\w-]+)", help_of(*words), re.MULTILINE)))
            for words in [["lumeld"], *(["lumel", *name] for name in names)]]


def test_every_command_and_option_is_offered(made, tmp_path):
    for words, options in helps(made):
        assert words[-1] in [words[0], *fish_offers(made, tmp_path, " ".join(words[:-1]) + " ")]
        assert set(fish_offers(made, tmp_path, " ".join(words) + " --")) == options


def test_man_shows_every_command_and_option_without_a_warning(made):
    pages = {}
    for name in ("lumel", "lumeld", "lumel-import"):
        done = subprocess.run(["man", "--warnings", "-M", made.prefix / "share/man", name], check=True,
                              capture_output=True, text=True,
                              env={"PATH": os.environ["PATH"], "MANWIDTH": "200"})
        assert not done.stderr
        pages[name] = done.stdout
    for words, options in helps(made):
        assert " ".join(words) in pages[words[0]]
        assert options <= set(re.findall(r"^ +(--[\w-]+)", pages[words[0]], re.MULTILINE))
