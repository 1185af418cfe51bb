"""What a row of the benchmark is made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from measure import Command


@dataclass
class Place:
    """What a row is given to work with."""

    folder: Path
    url: str  # of the model server

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path


@dataclass
class Peer:
    name: str
    make: Callable[[], Command]  # called only if peers are run, since it may have to record first
    times_faster: float | None = None  # the targets
    times_smaller: float | None = None


@dataclass
class Contest:
    work: str
    ours: Command
    peers: list[Peer] = field(default_factory=list)
    seconds_max: float | None = None


@dataclass
class Growth:
    """One piece of work at some size, and at ten times that."""

    work: str
    small: Command
    large: Command
