"""A calendar that stands still, for the tests of what depends on the date."""

from datetime import UTC, datetime
from pathlib import Path

NOW = datetime(2030, 3, 15, 11, tzinfo=UTC)


def stopped_at(moment=NOW):
    """The environment in which a program's date and time are `moment`, by libfaketime. Its timers still run."""
    library = next(Path("/usr/lib").glob("*/faketime/libfaketime.so.1"), None)
    assert library, "libfaketime is missing: run scripts/install-packages test"
    return {
        "LD_PRELOAD": str(library),
        "FAKETIME_FMT": "%s",
        "FAKETIME": str(int(moment.timestamp())),
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "NO_FAKE_STAT": "1",
    }
