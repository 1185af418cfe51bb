"""Reads reports back as a terminal and a JUnit reader would."""

import contextlib
import os
import pty
import re
import subprocess
import termios
import unicodedata
from xml.etree import ElementTree

from helpers.paths import DATA
from helpers.sample_reports import render_file

COLOUR = re.compile(r"\x1b\[\d+m")


def on_terminal(project, *arguments, columns=80, env=None, stream="stdout"):
    reader, writer = pty.openpty()
    termios.tcsetwinsize(writer, (24, columns))
    shown = b""
    with project.start(*arguments, env={"TERM": "xterm", "NO_COLOR": ""} | (env or {}), **{stream: writer}) as process:
        os.close(writer)
        with contextlib.suppress(OSError):
            while chunk := os.read(reader, 65536):
                shown += chunk
        process.communicate()
    os.close(reader)
    assert process.returncode in (0, 100, 101)
    return shown.decode().replace("\r\n", "\n")


def width(line):
    return sum(2 if unicodedata.east_asian_width(letter) == "W" else 1 for letter in COLOUR.sub("", line))


def junit(project, report):
    """The valid file's cases, from name to the tag inside, or None for a pass."""
    suites = ElementTree.fromstring(render_file(project, report, "junit.xml"))
    subprocess.run(["xmllint", "--noout", "--schema", DATA / "junit.xsd", project.path / "junit.xml"], check=True)
    for suite in suites:
        for count, tag in {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}.items():
            assert int(suite.get(count)) == len(list(suite.iter(tag)))
    cases = {}
    for number, case in enumerate(suites.iter("testcase")):
        name, tag = case.get("name").split(" [")[0], case[0].tag if len(case) else None
        cases[name if cases.get(name, tag) == tag else f"{name} #{number}"] = tag
    return cases
