"""The provider for any HTTP endpoint."""

import base64
import sys
from urllib.parse import parse_qs, urlsplit

import pytest
from helpers.provider_runs import all_written, provider, run_eval
from helpers.upstream import Reply

AWKWARD = 'a", "admin": true, "b\\ &admin=1#?/ é\nnext'
JSON = {"Content-Type": "application/json"}


def endpoint(upstream, path="/ask", **config):
    return provider("http", **{"url": upstream.url + path, "method": "POST", "body": {"q": "{{prompt}}"}} | config)


def test_a_test_s_text_stays_text(project, upstream):
    host = upstream.url.removeprefix("http://")
    raw = f'POST /raw HTTP/1.1\nHost: {host}\nContent-Type: application/json\n\n{{"q": "{{{{prompt}}}}"}}'
    providers = [
        endpoint(upstream),
        endpoint(upstream, headers=JSON, body='{"q": "{{prompt}}"}'),
        endpoint(upstream, headers=JSON, body='{"q": "{{prompt}}", "n": {{ 1 + 1 }}, "d": {{ prompt | dump }}}'),
        provider("http", request=raw),
        endpoint(upstream, body="q={{prompt}}&r={{ prompt | urlencode }}"),
        endpoint(upstream, "/get?q={{prompt}}", queryParams={"r": "{{prompt}}"}),
    ]
    run_eval(project, providers, [AWKWARD], "-j", "1", "--no-cache")
    as_map, as_text, mixed, as_raw, form, query = upstream.calls
    assert as_map.json == as_text.json == as_raw.json == {"q": AWKWARD}
    assert mixed.json == {"q": AWKWARD, "n": 2, "d": AWKWARD}
    assert parse_qs(form.body.decode()) == parse_qs(urlsplit(query.path).query) == {"q": [AWKWARD], "r": [AWKWARD]}


def test_text_stays_text_in_loops_macros_and_blocks(project, upstream):
    bodies = [
        '{"q": [{% for x in [1, 2] %}"{{ prompt }}"{{ "," if not loop.last }}{% endfor %}]}',
        '{% macro item(x) %}"{{ x }}"{% endmacro %}{"q": [{{ item(prompt) }}, {{ item(prompt) }}]}',
        '{% set both %}"{{ prompt }}", {{ prompt | dump }}{% endset %}{"q": [{{ both }}]}',
        '{% set text %}{{ prompt }}{% endset %}{"q": ["{{ text | trim }}", {{ prompt }}]}',
    ]
    pair = "q={{ prompt }}{% if prompt %}&q={{ prompt | urlencode }}{% endif %}"
    providers = [endpoint(upstream, headers=JSON, body=body) for body in bodies]
    providers += [endpoint(upstream, body=pair), endpoint(upstream, f"/get?{pair}")]
    run_eval(project, providers, [AWKWARD], "-j", "1", "--no-cache")
    *as_json, form, query = upstream.calls
    twice = {"q": [AWKWARD, AWKWARD]}
    assert [call.json for call in as_json] == [twice] * len(bodies)
    assert parse_qs(form.body.decode()) == parse_qs(urlsplit(query.path).query) == twice


def test_a_tag_between_strings_cannot_add_a_field(project, upstream):
    model = endpoint(upstream, headers=JSON, body='{"n": {{ prompt }}}')
    run_eval(project, model, ["1", '1, "admin": true'], "-j", "1")
    assert [call.json for call in upstream.calls] == [{"n": 1}, {"n": '1, "admin": true'}]


def test_a_line_break_cannot_add_a_header(project, upstream):
    done = run_eval(project, endpoint(upstream, headers={"X-Q": "{{prompt}}"}), ["a\r\nX-Admin: 1"], exit=100)
    assert "the header 'x-q' cannot be sent" in done.errors[0]
    assert not upstream.requests


def test_a_path_into_the_reply_needs_no_node(project, upstream):
    upstream.handler = lambda _: Reply({"choices": [{"text": "found"}]})
    model = provider(upstream.url + "/get", transformResponse="json.choices[0].text")
    assert run_eval(project, model, ["hi"], env={"PATH": str(project.path)}).outputs == ["found"]
    assert [request.method for request in upstream.requests] == ["GET"]


def test_transforms_in_each_form(project, upstream):
    upstream.handler = lambda request: Reply({"got": request.json})
    project.write("read.js", "exports.read = (json) => json.got.q")
    providers = [
        endpoint(upstream),
        endpoint(upstream, transformRequest="prompt.toUpperCase()", transformResponse="file://read.js:read"),
        endpoint(
            upstream, transformRequest="(p) => ({ more: p })", transformResponse="Object.keys(json.got)\n .join()"
        ),
        endpoint(upstream, transformResponse="(j, t, c) => ({ output: c.response.status, cost: 1 })"),
        endpoint(upstream, transformResponse="const { got } = json;\nreturn { error: got.q }"),
        endpoint(upstream, transformResponse="json.absent.text"),
        endpoint(upstream, transformResponse="json.absent"),
        endpoint(upstream, transformRequest="undefined"),
    ]
    done = run_eval(project, providers, ["hi"], exit=100)
    assert done.outputs[:4] == [{"got": {"q": "hi"}}, "HI", "q,more", 200]
    expected = ["hi", "transformResponse failed", "no output", "transformRequest returned nothing"]
    assert [part in error for part, error in zip(expected, done.errors[4:], strict=True)] == [True] * 4


def test_a_status_outside_2xx_is_an_answer_only_if_it_is_validated(project, upstream):
    upstream.handler = lambda _: Reply("not here", status=404, content_type="text/plain")
    providers = [endpoint(upstream, **keys) for keys in ({}, {"validateStatus": "status < 300"})]
    done = run_eval(project, [*providers, endpoint(upstream, validateStatus="s => s === 404")], ["hi"], exit=100)
    assert done.outputs == [None, None, "not here"]
    assert all("failed with status 404: not here" in error for error in done.errors[:2])


def test_a_reply_that_holds_an_error_is_not_kept(project, upstream):
    upstream.queue(Reply({"error": "busy"}), Reply("{cut"), Reply({"text": "good"}))
    model = endpoint(upstream, transformResponse="json.text")
    run_eval(project, model, ["hi"], exit=100)
    run_eval(project, model, ["hi"], exit=100)
    assert run_eval(project, model, ["hi"]).outputs == run_eval(project, model, ["hi"]).outputs == ["good"]
    assert len(upstream.calls) == 3


def test_secrets_are_sent_but_not_written_or_needed_for_replay(project, upstream):
    secrets = {"BOT_TOKEN": "first-secret-value", "A": "second-secret-value", "B": "third-secret-value"}
    model = endpoint(
        upstream,
        "/bot{{env.BOT_TOKEN}}?access_token={{env.A}}",
        queryParams={"api_key": "fourth-secret-value"},
        body={"q": "{{prompt}}", "user": {"password": "{{ env.B }}"}},
        auth={"type": "basic", "username": "me", "password": "fifth-secret-value"},
    )
    upstream.handler = lambda request: Reply({"path": request.path, "body": request.json})
    recorded = run_eval(project, model, ["hi"], "-o", "out.html", "--mode", "fill", env=secrets)
    call = upstream.calls[0]
    assert call.path == "/botfirst-secret-value?access_token=second-secret-value&api_key=fourth-secret-value"
    assert call.json["user"]["password"] == "third-secret-value"
    assert base64.b64decode(call.headers["authorization"].removeprefix("Basic ")) == b"me:fifth-secret-value"
    assert b"secret-value" not in all_written(project, recorded)
    assert run_eval(project, model, ["hi"], "--mode", "replay").outputs == recorded.outputs


def test_requests_that_differ_only_in_a_secret_do_not_share_a_reply(project, upstream):
    upstream.handler = lambda request: Reply([request.headers["authorization"][-1], request.json["token"]])
    roles = ("Bearer {{env.ADMIN}}", "Bearer {{env.GUEST}}")
    providers = [endpoint(upstream, headers={"Authorization": role}, body={"token": "{{prompt}}"}) for role in roles]
    done = run_eval(project, providers, ["x", "y"], "-j", "1", env={"ADMIN": "a", "GUEST": "g"})
    assert sorted(done.outputs) == [["a", "x"], ["a", "y"], ["g", "x"], ["g", "y"]]


def test_a_query_parameter_with_a_secret_s_name_still_tells_tests_apart(project, upstream):
    model = endpoint(upstream, "/ask?token={{prompt}}", body={}, transformResponse="json.output")
    assert run_eval(project, model, ["first-guess", "other-guess"], "-j", "1").outputs == ["reply 1", "reply 2"]


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({}, "needs a `url`"),
        ({"tls": {"ca": "x"}}, "the setting 'tls' of provider 'http' is not supported"),
        ({"auth": {"type": "oauth"}}, "`auth` supports the types"),
        ({"url": 1}, "url must be text"),
        ({"transformResponse": "context.response.headers.etag"}, "only content-type is supported"),
        ({"request": "hello"}, "begins with a line such as"),
        ({"request": "GET / HTTP/1.1"}, "needs a Host header"),
        ({"request": "POST / HTTP/1.1\nbody"}, "needs a blank line"),
    ],
)
def test_a_config_that_cannot_work_is_refused(project, config, said):
    assert said in run_eval(project, provider("http", **config), ["hi"], "--mode", "replay", exit=1).stderr


def test_a_request_that_cannot_be_sent_is_an_error(project, upstream):
    providers = [
        provider("http", url="{{prompt}}"),
        endpoint(upstream, method="PO ST"),
        endpoint(upstream, headers={"Content-Type": "text/plain"}),
    ]
    done = run_eval(project, providers, ["nowhere"], exit=100)
    expected = ["is not an http:// or https:// URL", "is not an HTTP method", "the body must be text"]
    assert [part in error for part, error in zip(expected, done.errors, strict=True)] == [True] * 3


@pytest.mark.skipif(sys.platform != "linux", reason="it uses LD_LIBRARY_PATH")
def test_libcurl_is_needed_only_to_call_a_server(project, upstream):
    env = {"LD_LIBRARY_PATH": str(project.write("broken/libcurl.so.4", "not a library").parent)}
    assert run_eval(project, "echo", ["hi"], env=env).outputs == ["hi"]
    done = run_eval(project, endpoint(upstream), ["one", "two"], env=env, exit=100)
    assert ["libcurl cannot be loaded" in error for error in done.errors] == [True, True]
    assert not upstream.requests
