"""Small promptfoo configs for the tests of `eval`."""

CONFIG = "promptfooconfig.yaml"
ERROR = 2


def write_config(project, name=CONFIG, **members):
    return project.write(name, {"providers": ["echo"], "prompts": ["{{a}}"]} | members)


def case(a, expected=None, **members):
    """A test whose variable is `a`, and whose output must contain `expected`."""
    checks = {} if expected is None else {"assert": [{"type": "contains", "value": expected}]}
    return {"vars": {"a": a}} | checks | members


def model(upstream, **settings):
    return {"id": "openai:chat:test", "config": {"apiBaseUrl": f"{upstream.url}/v1"} | settings}


def evaluate(project, *arguments, output="out.json", **options):
    """Runs eval, and returns its JSON report."""
    project.run("eval", "--no-table", "-o", output, *arguments, **options)
    return project.json(output)


def rows(report):
    return report["results"]["results"]


def outputs(report):
    return [row.get("response", {}).get("output") for row in rows(report)]
