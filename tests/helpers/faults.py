"""Two things that can happen to a run, on Linux: kill -9, and a disk that is really full."""

import contextlib
import ctypes
import errno
import os
import random
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

LIBC = ctypes.CDLL(None)
PR_SET_CHILD_SUBREAPER = 36
PAGE = 4096
WAIT_S = 120


def children():
    return {
        int(pid) for task in Path("/proc/self/task").glob(f"{os.getpid()}/children") for pid in task.read_text().split()
    }


def ends_within(pid, seconds):
    """Waits without reaping, and with the precision of the system's timers."""
    handle = ctypes.CDLL(None).pidfd_open(pid, 0)  # not every build of Python has os.pidfd_open
    try:
        return bool(select.select([handle], [], [], seconds)[0])
    finally:
        os.close(handle)


def wait_until(condition):
    deadline = time.monotonic() + WAIT_S
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Killer:
    """Kills runs at random moments. Their orphans become this process's children, so none can go unseen."""

    def __init__(self, project):
        self.project = project
        self.chance = random.Random(9)
        self.scratch = project.path.parent / "tmp"
        self.scratch.mkdir()
        self.spans = {}
        self.kills = 0

    def run(self, *arguments, begun=None):
        """Returns whether the kill came before the end. It falls after `begun(process)` returns, if that is given.

        The first run of each kind is left to finish, to learn how long it takes.
        """
        strangers = children()
        quiet = {"stdout": subprocess.DEVNULL, "env": {"TMPDIR": str(self.scratch)}}
        with self.project.start(*arguments, **quiet) as process:
            try:
                if begun:
                    begun(process)
                started, span = time.monotonic(), self.spans.get(begun)
                if ends_within(process.pid, self.chance.uniform(0, span) if span else WAIT_S):
                    self.spans[begun] = time.monotonic() - started
            finally:
                process.kill()
            stderr = process.stderr.read()
        assert process.returncode in (0, -signal.SIGKILL), stderr
        while orphans := children() - strangers:
            for pid in orphans:
                ended = ends_within(pid, WAIT_S)
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
                assert ended, "a process was left behind"
        assert list(self.scratch.iterdir()) == []
        self.kills += process.returncode != 0
        return process.returncode != 0


@pytest.fixture
def killer(project):
    LIBC.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    yield Killer(project)
    LIBC.prctl(PR_SET_CHILD_SUBREAPER, 0, 0, 0, 0)


class Disk:
    """A small file system over the project's folder, seen only by the runs that are given `preexec_fn=disk.enter`."""

    def __init__(self, folder, holder):
        self.folder = folder
        self.holder = Path(f"/proc/{holder}")
        self.path = self.holder / "root" / folder.relative_to("/")

    def enter(self):
        for kind in ["user", "mnt"]:
            assert LIBC.setns(os.open(self.holder / "ns" / kind, os.O_RDONLY), 0) == 0
        os.chdir(self.folder)

    @contextlib.contextmanager
    def with_room_for(self, pages):
        ballast = self.path / "ballast"
        with open(ballast, "wb", buffering=0) as file:
            with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):
                while True:
                    file.write(bytes(1 << 20))
            file.truncate(file.tell() - pages * PAGE)
        yield
        ballast.unlink()


@pytest.fixture
def disk(project):
    mount = 'mount -t tmpfs -o size=4m tmpfs "$0" && echo mounted && read -r _'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, project.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("this system lets no user mount a private file system")
        disk = Disk(project.path, holder.pid)
        project.path = disk.path
        yield disk
