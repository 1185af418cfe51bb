"""A probe is given dummies, and what it finds out by other means is not written."""

from helpers.claims import claim

ENVIRONMENT = {
    "WATSONX_API_KEY": "Watson81LmNoPq7rStUv",
    "DB_PASS": "hunter2",
    "DATABASE_URL": "postgres://app:Url81LmNo@db/orders",
    "ODDLY_NAMED": "sk-Odd81LmNoPq7rStUvWxYz",
    "OPENAI_API_KEY": "Open81LmNoPq7rStUvWx",
    "USE_AUTH": "true",
}
FILES = {
    "private/.env": "export SERVICE_TOKEN='Dotenv81LmNoPq7rStUvWxYz0123456789AbCdEfGhIjKlMnOpQrStUvWxYz'\n"
    "REGION=europe-west\n",
    "private/settings.json": '{"user": "robin", "password": "Json81Lm"}',
    "private/api_key.txt": "Whole81LmNoPq7rStUv\n",
}
STARTS = ["Watson81", "hunter2", "Url81", "Odd81", "Open81", "Dotenv81", "QrStUvWxYz", "Json81", "Whole81"]
REPORTS = [f"out.{extension}" for extension in ("html", "md", "xml", "csv", "yaml", "txt")]


def test_no_secret_is_written(checker, upstream):
    project = checker.project
    paths = [str(project.write(name, text)) for name, text in FILES.items()]
    read = f"text = ' '.join(open(path).read() for path in {paths})\n"
    refuse = "import pydantic\npydantic.TypeAdapter(int).validate_python(text.split(chr(39))[1])"
    partly = {"DATABASE_URL": "postgres://app:stilltrue@db/orders", "USE_AUTH": "true"}
    dummies = [partly.get(name, f"stilltrue-dummy-{name}") for name in ENVIRONMENT]
    upstream.text = lambda request: request.prompt + request.headers["authorization"]
    checker.fixture(
        "KB1",
        claim("dummies", f"import os\n[os.environ[name] for name in {list(ENVIRONMENT)}]", dummies),
        claim("shown", read + "text", "something else"),
        claim("cut-short", read + refuse),
        claim("sent", read + "m.chat(text).content", providers=["mellea:openai"]),
        claim("sought", read + "text") | {"assert": [{"type": "not-regex", "value": "Json\\d+"}]},
        claim("pasted", repr(ENVIRONMENT["WATSONX_API_KEY"])),
    )
    document = f"# KB\n\n## KB1: Entry\n\nKey {ENVIRONMENT['WATSONX_API_KEY']}.\n\n**Last-validated**: 2026-04-28\n"
    project.write("fixtures/known-behaviours.md", document)
    env = ENVIRONMENT | {"GITHUB_ACTIONS": "true"}
    done = checker.run(
        "--mode", "fill", "--upstream", upstream.url, "--accept", "--stamp", *(f"-o{name}" for name in REPORTS), env=env
    )
    assert [id for id, outcome in done.outcomes.items() if outcome != "fails"] == ["dummies"]
    assert "europe-west" in done.claims["shown"]["details"]["output"]
    assert upstream.calls[0].headers["authorization"] == "Bearer " + ENVIRONMENT["OPENAI_API_KEY"]
    assert "Json81Lm" in upstream.calls[0].prompt

    inputs = {*paths, *(str(project.path / "fixtures" / name) for name in ("kb1.yaml", "known-behaviours.md"))}
    files = [path for path in project.path.parent.rglob("*") if path.is_file() and str(path) not in inputs]
    written = {path.name: path.read_bytes() for path in files} | {"printed": (done.stdout + done.stderr).encode()}
    assert {"baseline.json", "kb1.sqlite", *REPORTS} < set(written)
    assert [(name, start) for name, text in written.items() for start in STARTS if start.encode() in text] == []
    assert ENVIRONMENT["WATSONX_API_KEY"] in project.read("fixtures/known-behaviours.md")
    checker.run("--filter", "sent", exit=0)
