"""The gateway serves only this run's cases, and forwards only to the configured upstream.

`other` is a second server of the test's own, which nothing may reach.
"""

import http.client
from contextlib import closing

import pytest
from helpers.driven_gateway import Route, chat
from helpers.upstream import Reply, Upstream, as_bytes


@pytest.fixture
def other():
    with Upstream() as server:
        yield server
        assert server.requests == []


def post(route, target, **headers):
    """Sends the request target as it is to the route's gateway. Returns the status."""
    with closing(http.client.HTTPConnection(route.url.netloc, timeout=60)) as connection:
        connection.request("POST", target, as_bytes(chat()), headers)
        return connection.getresponse().status


def test_only_the_address_of_a_running_case_is_served(gateways, upstream):
    gateway = gateways("live")
    route, ended, of_another_run = gateway.route(), gateway.route(), gateways("live").route()
    ended.close()
    own = route.url.path
    near_misses = [own[:-1], own + "0", own[:-1] + ("1" if own[-1] == "0" else "0"), "/x" + own, "/t/x/.." + own[2:]]
    for path in ["", "/t", "/t/", ended.url.path, of_another_run.url.path, *near_misses]:
        assert Route(gateway, 0, f"http://{route.url.netloc}{path}").ask() == 404, path
    assert upstream.requests == []
    assert route.ask() == "reply 1"
    assert len(route.close().calls) == 1


def test_a_request_cannot_choose_its_server_or_path(gateways, upstream, other):
    route = gateways("live").route()
    own, elsewhere = route.url.path, other.url.removeprefix("http://")
    for path in [f"@{elsewhere}/api/chat", f"//{elsewhere}/api/chat", "/api/chat/../delete", "/api/chat%2f..%2fdelete"]:
        assert post(route, own + path) == 404, path
    assert post(route, f"{other.url}/api/chat") == 404
    assert upstream.requests == []

    assert post(route, f"{other.url}{own}/api/chat") in (200, 404)
    assert post(route, f"{own}/api/chat?url={other.url}", Host=elsewhere, Forwarded=f"host={elsewhere}") == 200
    assert {call.path for call in upstream.calls} == {"/api/chat"}
    assert not any(elsewhere in value for call in upstream.calls for value in call.headers.values())


@pytest.mark.parametrize("status", [301, 302, 303, 307, 308])
def test_redirects_are_neither_followed_nor_passed_on(gateways, upstream, other, status):
    upstream.handler = lambda request: Reply(status=status, headers={"Location": other.url + request.path})
    route = gateways("record").route()
    assert route.post(chat()).headers["Location"] is None
    assert route.send(upstream.url).status == status
    assert f"answered with status {status}" in route.close().problem
    assert [request.path for request in upstream.requests] == ["/api/tags", "/api/chat", "/"]
    assert not gateways.cassette.exists()


def test_loopback_is_not_reached_through_a_proxy(gateways, other):
    proxies = dict.fromkeys(["http_proxy", "all_proxy", "ALL_PROXY"], other.url) | {"no_proxy": "", "NO_PROXY": ""}
    assert gateways("live", env=proxies).ask("a") == ["reply 1"]
