"""JSON reports as docs/reports.md describes them, for testing what is rendered from them."""

HOSTILE = (
    "=HYPERLINK(1) </script></pre></details><img src=x onerror=alert(1)><script>alert(1)</script> ]]> <!-- &amp; "
    '"\' onfocus="alert(1) ``` ` | \\| **bold** [link](http://127.0.0.1/) @everyone #1 %s%n %0A\n'
    "::error::forged\n  ::add-mask::x ##[error]forged\r::error::x \x1b[2J\x00\x07\x9b \u202e \uffff 日本語\n# Title\n"
)
LONG = "ValueError: cannot create a generative {} with the disallowed parameter name 'context'; " + "and so on, " * 20


def claim(id, outcome="holds", **members):
    defaults = {
        "provider": "mellea:ollama",
        "description": f"about {id}",
        "baseline": outcome,
        "evidence": "scripted",
        "observed": "1",
        "source": "fixtures/kb.yaml:7",
        "rerun": f"stilltrue check --filter {id}",
    }
    return {"id": id, "outcome": outcome} | defaults | members


def changed(id, was="1", now="2", **members):
    before = {"outcome": "holds", "observed": was}
    return claim(id, "fails", baseline="holds", change="outcome", before=before, observed=now, **members)


def disputed(id, **members):
    statement = {"line": 96, "quote": "It takes two arguments.", "correction": "It takes one."}
    return claim(id, "fails", disputes=True, observed="TypeError: one argument", **statement | members)


def experiment(id):
    arms = [
        {"name": "treatment", "successes": 56, "samples": 70, "errors": 0, "low": 0.6918, "high": 0.877},
        {"name": "control", "successes": 48, "samples": 80, "errors": 0, "low": 0.4905, "high": 0.7004},
    ]
    return claim(
        id,
        evidence="replayed",
        model={"name": "tiny:1b", "recorded": "2026-05-01T10:00:00Z"},
        experiment={"kind": "comparison", "arms": arms, "difference": {"estimate": 0.2, "low": 0.0524, "high": 0.3339}},
    )


def entry(id, verdict, *claims, **members):
    code = {"regressed": 100, "resolved": 100, "error": 101}.get(verdict, 0)
    why = None if verdict == "verified" else f"why {id}"
    defaults = {"description": f"about {id}", "why": why, "exit": code, "claims": list(claims)}
    return {"id": id, "verdict": verdict} | defaults | members


def check(*entries, **members):
    codes = {item["exit"] for item in entries}
    return {
        "format": 1,
        "command": "check",
        "mellea": "0.7.0",
        "versions": {"mellea": "0.7.0", "pydantic": "2.12"},
        "against": {"mellea": "0.6.0", "versions": {"mellea": "0.6.0", "pydantic": "2.12"}},
        "started": "2026-06-01T12:00:00Z",
        "seconds": 1.5,
        "kb": "KB.md",
        "whole": True,
        "exit": 100 if 100 in codes else 101 if 101 in codes else 0,
        "entries": [item | {"position": position} for position, item in enumerate(entries)],
    } | members


def eventful_check():
    return check(
        entry("KB1", "verified", claim("fine"), experiment("guidance-helps")),
        entry("KB3", "disputed", disputed("two-arguments"), disputed("two-arguments", provider="mellea:openai")),
        entry("KB6", "regressed", changed("message", LONG.format("slot"), LONG.format("stub"), line=12)),
        entry("KB9", "error", claim("late", "error", problem="timed out\nafter 30 s")),
    )


def matrix(*rows, versions=("0.6.0", "0.7.0")):
    """A row is an id and, for each version, (outcome, observed)."""

    def row(id, *results):
        outcomes = [outcome for outcome, _ in results]
        cells = [
            {"outcome": outcome, "observed": observed, "changed": outcome != outcomes[max(index - 1, 0)]}
            for index, (outcome, observed) in enumerate(results)
        ]
        return {"entry": "KB1", "id": id, "provider": "mellea:ollama", "changed": len({*outcomes}) > 1, "cells": cells}

    columns = [{"spec": version, "mellea": version} for version in versions]
    return {"format": 1, "command": "matrix", "exit": 0, "columns": columns, "rows": [row(*item) for item in rows]}


def result(test, output, outcome="pass", prompt=0, reason="Expected something else", description=None):
    return {
        "testIdx": test,
        "promptIdx": prompt,
        "success": outcome == "pass",
        "score": int(outcome == "pass"),
        "failureReason": ["pass", "fail", "error"].index(outcome),
        "error": None if outcome == "pass" else reason,
        "provider": {"id": "echo"},
        "prompt": {"raw": output},
        "response": {"output": output},
        "vars": {"text": output},
        "testCase": {"description": description},
    }


def evaluation(*rows, labels=("first",), **members):
    counts = [sum(row["failureReason"] == reason for row in rows) for reason in range(3)]
    results = {
        "prompts": [{"provider": "echo", "label": label} for label in labels],
        "results": list(rows),
        "stats": dict(zip(["successes", "failures", "errors"], counts, strict=True)),
    }
    return {"format": 1, "command": "eval", "exit": 100 if any(counts[1:]) else 0, "results": results} | members


def difference(id, summary="model: a is now b", old="a", new="b", **members):
    defaults = {"kind": "request", "programs": ["app.py"], "scenarios": ["agreeable"], "accepted": False}
    return {"id": id, "summary": summary, "old": old, "new": new, "rerun": f"rerun {id}"} | defaults | members


def program(id, result="same", **members):
    return {"id": id, "result": result, "calls": 1, "rerun": f"rerun {id}"} | members


def comparison(programs, *differences, **members):
    errors = any(each["result"] == "error" for each in programs)
    return {
        "format": 1,
        "command": "compare",
        "exit": 100 if any(not each["accepted"] for each in differences) else 101 if errors else 0,
        "runs": 24,
        "seconds": 1.5,
        "started": "2026-01-01T00:00:00Z",
        "old": {"spec": "0.7.0", "mellea": "0.7.0", "versions": {}},
        "new": {"spec": "latest", "mellea": "0.8.0", "versions": {}},
        "programs": programs,
        "differences": list(differences),
    } | members


def eventful_comparison():
    prompt = "You are a helpful assistant.\nFollow the instructions below as {} as you can.\n\nWrite a short email."
    raised = "ImportError: cannot import name 'stream_with_chunking'"
    return comparison(
        [
            program("fine.py", refused=["example.com"], uncalled=["send", "fetch"]),
            program("app.py", "differs", borrowed=2, uncalled=["send"]),
            program("stream.py", "breaks"),
            program("one.py", "error", problem="it never uses mellea"),
            program("two.py", "error", problem="it never uses mellea"),
        ],
        difference("b0b0", f"now raises {raised}", None, raised, kind="raised", breaks=True)
        | {"programs": ["stream.py"], "at": "stream.py:3", "since": "1a2b3c4", "subject": "Drop the old stream"},
        difference("d1d1", "model: granite4.1:3b is now granite4.2:3b", "granite4.1:3b", "granite4.2:3b")
        | {"scenarios": ["agreeable", "refusing", "truncated", "failing"]},
        difference("d2d2", "messages[].content: well is now closely", prompt.format("well"), prompt.format("closely"))
        | {"scenarios": ["recorded"], "borrowed": True},
        difference("acce", "stdout: known is now agreed", accepted=True),
        noise=[difference("0e0e", "stdout: 12:01 is now 12:02", "12:01", "12:02", kind="output")],
        old={"mellea": "0.7.0", "versions": {"mellea": "0.7.0", "pydantic": "2.1", "httpx": "1", "rouge": "1"}},
        new={"mellea": "0.8.0", "versions": {"mellea": "0.8.0", "pydantic": "2.2", "httpx": "1", "nltk": "3"}}
        | {"note": "it overrides the project's pin"},
        accepted_file="accepted.txt",
    )


def hostile_comparison():
    text = HOSTILE
    fields = {key: text for key in ["at", "since", "subject", "rerun"]} | {"programs": [text], "scenarios": [text]}
    changed = difference(text, text, "was " + text, text, **fields)
    return comparison(
        [program(text, "differs", refused=[text], uncalled=[text], rerun=text), program(text, "error", problem=text)],
        changed | {"breaks": True},
        changed | {"old": None, "summary": "it is new"},
        noise=[changed],
        old={"spec": text, "mellea": "0.7.0", "versions": {"a": text}, "note": text},
        new={"spec": text, "mellea": text, "versions": {"a": "1"}},
    )


def hostile_reports():
    """A report of each command, with HOSTILE in every place that holds text from a model or a user."""
    text = HOSTILE
    details = {"output": text, "calls": [{"path": text, "request": {text[:80]: [text]}, "status": 200, "text": text}]}
    fields = {key: text for key in ["description", "provider", "probe", "rerun", "source", "quote", "correction"]}
    flipped = changed(text, "was " + text, text, failures=[text], details=details, **fields)
    flipped["before"]["details"] = {"output": "other"}
    claims = [flipped, disputed(text, **fields), claim(text, "error", problem=text)]
    rows = [result(0, text, "fail", reason=text, description=text), result(1, text, "error", reason=text)]
    regression = {key: text for key in ["description", "provider", "prompt", "before", "now", "reason"]}
    return {
        "check": check(entry(text, "regressed", *claims, description=text, why=text), mellea=text, kb=text),
        "compare": hostile_comparison(),
        "matrix": matrix((text, ("holds", text), ("fails", text * 2)), versions=(text, "0.7.0")),
        "eval": evaluation(*rows, labels=[text], config={"description": text}, regressions=[regression]),
    }


def render(project, report, *arguments, **options):
    """Runs `stilltrue report`, which must give the report's own exit code."""
    project.write("in.json", report)
    return project.run("report", "in.json", *arguments, exit=report["exit"], **options)


def render_file(project, report, name):
    render(project, report, "-o", name)
    return project.read(name)
