"""Where the sources, the binary under test and the tests' data are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BINARY = ROOT / os.environ.get("STILLTRUE", "build/stilltrue")
DATA = ROOT / "tests/data"
