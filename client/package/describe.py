"""Writes the man pages and shell completions of the built programs into BUILD_FOLDER/share.

Usage: describe.py BUILD_FOLDER PREFIX"""
import sys
from pathlib import Path

import completions
from interface import read_program
from man_page import man_page


def main(build: Path, prefix: str) -> None:
    for name in ("lumel", "lumeld"):
        program = read_program(build / "bin" / name)
        files = {
            f"man/man1/{name}.1": man_page(program, prefix),
            f"bash-completion/completions/{name}": completions.bash(program),
            f"zsh/site-functions/_{name}": completions.zsh(program),
            f"fish/vendor_completions.d/{name}.fish": completions.fish(program),
        }
        for place, text in files.items():
            path = build / "share" / place
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
