"""usage: man_page.py BINARY

Prints the man page. Commands and options come from the binary's own --help, so that the two cannot disagree.
"""

import re
import subprocess
import sys

OPENING = r""".TH STILLTRUE 1 "" "{version}"
.SH NAME
stilltrue \- find out which of mellea's known behaviours are still true
.SH SYNOPSIS
.B stilltrue
.I COMMAND
.RI [ OPTION ...]
.SH DESCRIPTION
Runs YAML fixtures against a real mellea, with scripted or recorded model replies,
and gives each entry of a knowledge base a verdict.
It also runs promptfoo configs.
Fixtures and configs are code, and run with your rights.
.SH COMMANDS"""

CLOSING = r""".SH ENVIRONMENT
.TP
.B XDG_CACHE_HOME
Holds stilltrue/, with the Python environments and the reply cache of eval.
.TP
.B XDG_STATE_HOME
Holds stilltrue/, with the history of runs.
.TP
.B NO_COLOR
Turns colour off.
.SH SEE ALSO
The manual, in share/doc/stilltrue under the installation prefix."""


def ask(binary: str, *arguments: str) -> str:
    return subprocess.run([binary, *arguments], check=True, capture_output=True, encoding="utf-8").stdout


def roff(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("…", "...")


def describe(binary: str, command: str) -> list[str]:
    options, _, examples = ask(binary, command, "--help").partition("Examples:\n")
    usage, summary = options.split("\n\n")[:2]
    lines = [f".SS {roff(usage.splitlines()[1].strip())}", roff(summary)]
    for names, meaning in re.findall(r"^  (-\S+(?: -\S+)?) {2,}(.+)$", options, re.MULTILINE):
        if "--help" not in names:
            lines += [".TP", f".B {roff(names)}", roff(meaning)]
    return [*lines, ".PP", ".nf", *map(roff, examples.rstrip().splitlines()), ".fi"]


def main(binary: str) -> None:
    listing = ask(binary, "--help").partition("Commands:\n")[2].partition("\n\n")[0]
    print(OPENING.format(version=ask(binary, "--version").strip()))
    for line in listing.splitlines():
        print("\n".join(describe(binary, line.split()[0])))
    print(CLOSING)


if __name__ == "__main__":
    main(sys.argv[1])
