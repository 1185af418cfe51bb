"""context-faithfulness, context-recall, context-relevance and answer-relevance."""

import json

import pytest
from helpers.provider_runs import provider, run_eval
from helpers.upstream import Reply

ERROR = 2
FACTS = {"query": "Where?", "context": "In Oslo. It is cold! Since 3.5 years."}


def statements(*flags):
    return json.dumps({"statements": [{"statement": "s", "supported": flag} for flag in flags]})


def grade(project, upstream, cases, **options):
    """Each case is an assertion, the grader's reply, and the test's other members."""
    replies = iter([reply for _, reply, _ in cases])
    upstream.text = lambda _: next(replies)
    judge = provider("openai:m", apiBaseUrl=upstream.url, apiKeyRequired=False)
    tests = [{"vars": FACTS | {"q": "Oslo"}, "assert": [each | {"provider": judge}]} | more for each, _, more in cases]
    return run_eval(project, "echo", tests, "-j", "1", "--no-cache", **options)


def materials(call):
    return json.loads(call.json["messages"][-1]["content"])


def test_scores_are_shares(project, upstream):
    cases = [
        ({"type": "context-faithfulness"}, statements(True, False), {}),
        ({"type": "context-faithfulness", "threshold": 0.8}, statements(True, True, True, False), {}),
        ({"type": "context-recall", "value": "Norway"}, statements(False), {}),
        ({"type": "context-relevance"}, '{"needed": [1, 1]}', {}),
        ({"type": "not-context-relevance"}, '{"needed": []}', {}),
    ]
    done = grade(project, upstream, cases, exit=100)
    assert done.passes == [True, False, False, False, True]
    assert [row["score"] for row in done.rows] == pytest.approx([0.5, 0.75, 0, 1 / 3, 1])
    assert materials(upstream.calls[0]) == FACTS | {"answer": "Oslo"}
    assert materials(upstream.calls[2]) == {"context": FACTS["context"], "answer": "Norway"}
    assert materials(upstream.calls[3])["context"] == {"1": "In Oslo.", "2": "It is cold!", "3": "Since 3.5 years."}


def test_an_unclear_reply_never_passes(project, upstream):
    unclear = [
        ("context-faithfulness", statements()),
        ("context-faithfulness", statements(True, "no")),
        ("context-relevance", '{"needed": [1, 2, 4]}'),
        ("context-relevance", "All of them."),
        ("answer-relevance", '{"questions": []}'),
    ]
    cases = [({"type": prefix + type}, reply, {}) for type, reply in unclear for prefix in ("", "not-")]
    done = grade(project, upstream, cases, exit=100)
    assert all("no clear verdict" in error for error in done.errors)


def test_what_is_missing_is_an_error(project, upstream):
    check = {"type": "not-context-faithfulness"}
    cases = [
        (check, "", {"vars": {"q": "a", "query": "b", "context": " "}}),
        (check, "", {"vars": {"q": "a", "context": "b"}}),
        (check | {"contextTransform": "[1]"}, "", {}),
        (check | {"rubricPrompt": "mine"}, "", {}),
    ]
    assert [row["failureReason"] for row in grade(project, upstream, cases, exit=100).rows] == [ERROR] * len(cases)
    assert not upstream.calls


def test_the_context_may_come_from_the_output_before_its_transform(project, upstream):
    test = {
        "vars": {"q": '{"answer": "Oslo", "found": ["a", "b"]}', "query": "Where?"},
        "options": {"transform": "JSON.parse(output).answer"},
    }
    check = {"type": "context-faithfulness", "contextTransform": "JSON.parse(output).found"}
    done = grade(project, upstream, [(check, statements(True), test)])
    assert materials(upstream.calls[0]) == {"query": "Where?", "context": ["a", "b"], "answer": "Oslo"}
    assert "found" not in json.dumps(done.responses[0]["output"])
    assert "providerTransformedOutput" not in done.responses[0]


def test_answer_relevance_is_the_mean_likeness_of_the_questions(project, upstream):
    vectors = {"Where?": [1, 0], "same": [2, 0], "other": [0, 1]}

    def answer(request):
        if "input" in request.json:
            return Reply({"data": [{"embedding": vectors[request.json["input"]]}]})
        return Reply({"choices": [{"message": {"content": '{"questions": ["same", "other", "other"]}'}}]})

    upstream.handler = answer
    env = {"OPENAI_BASE_URL": upstream.url, "OPENAI_API_KEY": "k"}
    tests = [{"vars": {"q": "Oslo", "query": "Where?"}, "assert": [{"type": "answer-relevance"}]}]
    assert run_eval(project, "echo", tests, env=env, exit=100).rows[0]["score"] == pytest.approx(1 / 3)
