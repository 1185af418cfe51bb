"""A run that is forked from a process that has imported mellea does just what a new interpreter would."""

import os
import subprocess
import sys

import pytest
from helpers.paths import ROOT

# Each program leaves a line of findings in NAME.log, and another in NAME.forked.
REPORT = """
    def tell(*findings):
        import sys
        name = sys.argv[0].removesuffix(".py")
        with open(f"{name}.log", "a") as log, open(f"{name}.forked", "a") as forked, open("/proc/self/cmdline") as ours:
            print(*findings, file=log)
            print("start.py" in ours.read(), file=forked)
"""
FORKED = {
    "itself": """
        "A docstring."
        import atexit, sys, threading
        import mellea
        from report import tell
        found = [sys.argv, sys.orig_argv[1:], sys.path, sys.stdin.read(), __name__, __file__, __doc__]
        found.append(sorted(globals()))
        found.append([(thread.name, thread.is_alive()) for thread in threading.enumerate()])
        class Last:
            def __del__(self, file=open("itself.log", "a")):
                file.write("finalized, and never flushed\\n")
        mellea.keeps = Last()
        def after_main():
            threading.main_thread().join()
            tell(found, "__file__" in globals())
        threading.Thread(target=after_main).start()
    """,
    "lazy": """
        import logging, sys
        import mellea
        from report import tell
        def state():
            packages = ("mellea", "httpx", "httpcore", "ollama", "openai", "anyio", "click")
            modules = sorted(name for name in sys.modules if name.startswith(packages))
            return modules, sorted(logging.Logger.manager.loggerDict), sorted(vars(mellea.backends))
        found = [state()]
        for name in ("httpx", "mellea.backends.ollama", "mellea.backends.openai"):
            __import__(name)
            found.append(state())
        tell(found)
    """,
    "settings_for_a_backend": """
        import logging.config, os
        import mellea
        from report import tell
        os.environ.update(OLLAMA_HOST="127.0.0.1:9", OPENAI_API_TYPE="azure")
        logging.config.dictConfig({"version": 1, "loggers": {"openai": {"level": "ERROR"}}})
        import httpx, ollama, openai
        logger = openai._utils._logs.logger
        tell(ollama._client._client.base_url, openai.api_type, httpx._client.logger.disabled, logger.level)
    """,
    "replaced_for_a_backend": """
        import mellea
        from report import tell
        import httpx
        class Client(httpx.Client):
            pass
        httpx.Client = Client
        mellea.backends.model_options.ModelOption = mellea.backends.ModelOption = type("Own", (mellea.ModelOption,), {})
        import mellea.backends.ollama, ollama
        tell(type(ollama._client._client).__module__, mellea.backends.ollama.ModelOption.__name__)
    """,
    "shadowed_later": """
        import sys
        import mellea
        from report import tell
        sys.path.insert(0, "shadow")
        import ollama
        tell(ollama.__doc__)
    """,
    "with_processes": """
        import multiprocessing
        import mellea
        from report import tell
        class Answer(int):
            pass
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                tell(type(pool.apply(Answer, (1,))) is Answer)
    """,
}
FRESH = {
    "set_up_first": """
        import os
        os.environ["MELLEA_LOGS_LEVEL"] = "ERROR"
        from mellea.core import MelleaLogger
        from report import tell
        tell(MelleaLogger.get_logger().level)
    """,
    "shadow/beside_a_shadow": """
        import mellea, ollama
        from report import tell
        tell(ollama.__doc__)
    """,
}


def take_lines(path):
    lines = path.read_text().splitlines()
    path.unlink()
    return lines


@pytest.mark.once
@pytest.mark.skipif(sys.platform != "linux", reason="a run is known for a fork by /proc")
def test_programs_find_what_they_find_in_a_plain_interpreter(project):
    programs = FORKED | FRESH
    for name, text in programs.items():
        project.write(f"{name}.py", text)
    for folder in (".", "shadow"):
        project.write(f"{folder}/report.py", REPORT)
    project.write("shadow/ollama.py", "'Not the client.'")
    project.write("lots.py", "import random, sys, mellea, report\nreport.tell(random.random(), sys.executable)")
    project.run("compare", "0.8.0", "0.8.0", "lots.py", *(f"{name}.py" for name in programs))

    lots, pythons = zip(*(line.split(" ", 1) for line in take_lines(project.path / "lots.log")), strict=True)
    assert len(set(lots)) == len(lots) > 1
    for name in programs:
        assert set(take_lines(project.path / f"{name}.forked")) == {str(name in FORKED)}, name
        found = set(take_lines(project.path / f"{name}.log"))
        plain = {"cwd": project.path, "env": project.env | {"PYTHONHASHSEED": "0"}, "stdin": subprocess.DEVNULL}
        subprocess.run([pythons[0], f"{name}.py"], check=True, **plain)
        assert found == set(take_lines(project.path / f"{name}.log")), name


OPENINGS = {
    "import mellea": True,
    "'Text.'\nimport os, pydantic\nNAMES = ['a']\ndef f(x=1): os.abort()\nfrom mellea.core import x\nos.abort()": True,
    "from package.plain import NAME\nfrom package import uses": True,
    "import package.relative": True,
    "import os": False,
    "import os\nos.environ['A'] = 'b'\nimport mellea": False,
    "import sys\nsys.stdout = None\nimport mellea": False,
    "import logging\nlogging.basicConfig()\nimport mellea": False,
    "import warnings\n_ = warnings.simplefilter('error')\nimport mellea": False,
    "import os\ndef f(x=os.chdir('/')): pass\nimport mellea": False,
    "@print\ndef f(): pass\nimport mellea": False,
    "import package.sets_up\nimport mellea": False,
    "from package import sets_up, uses": False,
    "import not_installed\nimport mellea": False,
    "import mellea\n(": False,
}


def test_only_a_program_that_does_nothing_before_it_imports_mellea_is_forked(project):
    project.write("package/__init__.py", "")
    project.write("package/__main__.py", "from . import uses")
    project.write("package/plain.py", "NAME = 'a'")
    project.write("package/uses.py", "import mellea")
    project.write("package/relative.py", "from .uses import mellea")
    project.write("package/sets_up.py", "import sys\nsys.path.append('more')")
    cases = [[str(project.write(f"case{index}.py", text))] for index, text in enumerate(OPENINGS)]
    cases += [["-m", "package"], ["-m", "package.uses"], ["-m", "package.sets_up"]]
    code = f"from program_opening import *; print([opens_with_mellea(case, ['pydantic']) for case in {cases}])"
    env = os.environ | {"PYTHONPATH": str(ROOT / "runner/mellea")}
    printed = subprocess.check_output([sys.executable, "-B", "-c", code], cwd=project.path, env=env, text=True)
    assert printed.strip() == str([*OPENINGS.values(), True, True, False])
