"""Runs `eval` on a config with one prompt, for the tests of providers and script workers."""

import json


def run_eval(project, providers, tests, *arguments, exit=0, config=None, **options):
    """A test may be just its prompt. Returns the finished process, with `.rows`, `.outputs` and `.errors`."""
    tests = [{"vars": {"q": test}} if isinstance(test, str) else {"vars": {"q": "hi"}} | test for test in tests]
    providers = providers if isinstance(providers, list) else [providers]
    whole = {"prompts": ["{{q}}"], "providers": providers, "tests": tests} | (config or {})
    project.write("promptfooconfig.yaml", json.dumps(whole))
    done = project.run("eval", "-o", "out.json", *arguments, exit=exit, **options)
    if exit != 1:
        done.rows = project.json("out.json")["results"]["results"]
        done.responses = [row.get("response") or {} for row in done.rows]
        done.outputs = [response.get("output") for response in done.responses]
        done.errors = [row.get("error") or "" for row in done.rows]
        done.passes = [row["success"] for row in done.rows]
    return done


def provider(id, **config):
    return {"id": id, "config": config}


def asserting(type, value, **keys):
    return {"assert": [{"type": type, "value": value, **keys}]}


def all_written(project, *runs):
    """Every byte that the runs printed or left behind, the config aside."""
    files = [path for path in project.path.parent.rglob("*") if path.is_file() and "environments" not in path.parts]
    kept = b"".join(path.read_bytes() for path in files if path.name != "promptfooconfig.yaml")
    return kept + "".join(run.stdout + run.stderr for run in runs).encode()
