"""Where stilltrue, mellea and the peers are, how they are installed, and how each is started."""

import functools
import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BINARY = ROOT / os.environ.get("STILLTRUE", "build/stilltrue")
PEERS = ROOT / "build/bench"
COMPARED_RELEASES = ("0.7.0", "0.8.0")
PROMPTFOO_PACKAGE = "promptfoo@0.126.0"
PROMPTFOO = ["promptfoo", "eval", "--no-write", "--no-table", "--no-progress-bar"]


@functools.cache
def mellea_python(version=None):
    """The interpreter of that mellea or the baseline's, as `make run` installs it. The peers use it too."""
    version = version or json.loads((ROOT / "fixtures/baseline.json").read_text())["mellea"]
    probe = "import mellea.core, sys; mellea.core.CBlock(sys.executable).value"
    claim = {"id": "where", "probe": probe, "assert": [{"type": "contains", "value": "python"}]}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "where.yaml").write_text(json.dumps({"entry": "KB1", "tests": [claim]}))
        argv = [BINARY, "check", "where.yaml", "--mellea", version, "-o", "report.json"]
        environment = os.environ | {"XDG_STATE_HOME": folder}
        subprocess.run(argv, cwd=folder, env=environment, check=True, capture_output=True)
        return json.loads(Path(folder, "report.json").read_text())["entries"][0]["claims"][0]["details"]["output"]


def install_peers():
    for release in COMPARED_RELEASES:
        mellea_python(release)
    target, wanted = PEERS / "pytest", HERE / "requirements.txt"
    installed = target / wanted.name
    if not installed.exists() or installed.read_text() != wanted.read_text():
        shutil.rmtree(target, ignore_errors=True)
        pip = [ROOT / "build/tools/bin/pip", "--python", mellea_python()]
        subprocess.run([*pip, "install", "--quiet", "--target", target, "--requirement", wanted], check=True)
        shutil.copy(wanted, installed)
    if not shutil.which("promptfoo"):
        programs = PEERS / "node_modules/.bin"
        os.environ["PATH"] = f"{programs}{os.pathsep}{os.environ['PATH']}"
        if not (programs / "promptfoo").exists():
            subprocess.run(
                ["npm", "install", "--no-audit", "--no-fund", "--prefix", PEERS, PROMPTFOO_PACKAGE], check=True
            )


def promptfoo_environment(folder):
    switches = ("TELEMETRY", "UPDATE", "SHARING", "DEBUG_LOG", "ERROR_LOG", "ADAPTIVE_SCHEDULER")
    places = {
        "PROMPTFOO_CACHE_PATH": str(folder / "cache"),
        "PROMPTFOO_CONFIG_DIR": str(folder.parent / "promptfoo"),
        "NODE_COMPILE_CACHE": str(folder.parent / "node"),
    }
    return places | {f"PROMPTFOO_DISABLE_{switch}": "1" for switch in switches}


def pytest_argv(*flags):
    plugins = ["-p", "no:cacheprovider", "-p", "pytest_recording.plugin", *(["-p", "xdist"] if "-n" in flags else [])]
    return [mellea_python(), "-m", "pytest", "-q", *plugins, *flags]


def pytest_environment():
    folders = [PEERS / "pytest", ROOT / "runner/mellea"]
    return {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
        "PYTHONHASHSEED": "0",
        "OPENAI_API_KEY": "bench",
    }
