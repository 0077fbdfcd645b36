"""Where push sends its requests and credentials, and what it says about them. No ClickHouse is needed."""

import subprocess

import pytest
from client.user import assert_refused
from cluster.servers import reserve_port
from fleet.clickhouse import PASSWORD, USER, Relay


@pytest.fixture
def push(user, daemons):
    daemons.private(user.database).trace()
    variables = {"CLICKHOUSE_USER": USER, "CLICKHOUSE_PASSWORD": PASSWORD + "\r", "no_proxy": "*"}
    return lambda *words: user("push", *words, env=variables)


@pytest.mark.parametrize(
    ("typed", "path"),
    [
        ("http://{}", "/?database=gputrace&"),
        ("{}", "/?database=gputrace&"),
        (" HTTP://{}/\r\n", "/?database=gputrace&"),
        ("http://{}/proxy/?quota_key=a", "/proxy/?quota_key=a&database=gputrace&"),
        ("http://{}?database=all", "/?database=all&wait"),
    ],
)
def test_urls_as_people_type_them(push, typed, path):
    seen = []
    with Relay(lambda request: seen.append((request.path, request.credentials())) or (404, b"")) as relay:
        result = push("--clickhouse", typed.format(f"127.0.0.1:{relay.server_port}"))
    assert_refused(result, 1, relay.url, "HTTP 404")
    ((asked, credentials),) = seen
    assert asked.startswith(path) and credentials == f"{USER}:{PASSWORD}"


@pytest.mark.parametrize(
    ("url", "phrase"),
    [
        ("http://me:hunter2@{}", "CLICKHOUSE_PASSWORD"),
        ("me:hunter2/x@{}", "CLICKHOUSE_PASSWORD"),
        ("http://{}/?database=a&Password=hunter2", "CLICKHOUSE_PASSWORD"),
        ("tcp://{}/hunter2", "only http and https"),
        ("http://{}/a hunter2", "a space"),
        ("http://{}/" + "hunter2" * 300, "at most 2000 bytes"),
        ("http://", "no host"),
    ],
    ids=range(7),
)
def test_a_bad_url_is_refused_without_being_quoted(push, url, phrase):
    with reserve_port() as closed:
        result = push("--clickhouse", url.format(f"127.0.0.1:{closed.getsockname()[1]}"))
    assert_refused(result, 2, phrase)
    assert "hunter2" not in result.stderr


@pytest.mark.parametrize(
    ("respond", "phrase"),
    [
        (lambda request: (200, b""), "does not answer as ClickHouse does"),
        (lambda request: (400, f"{request.headers} {request.credentials()}".encode()), "HTTP 400"),
        (lambda request: (500, f"Code: 62. Near {request.credentials()}".encode()), "Code: 62"),
        (lambda request: (500, b"Code: 241. Memory limit\nstack"), "Code: 241. Memory limit\n"),
        (lambda request: (200, b"x" * 2_000_000), "too long"),
    ],
)
def test_a_strange_answer_is_no_success_and_gives_nothing_away(push, respond, phrase):
    with Relay(respond) as relay:
        result = push("--clickhouse", relay.url)
    assert_refused(result, 1, phrase)
    assert not any(secret in result.stderr for secret in [USER, PASSWORD, "Basic"])


def test_no_server(push):
    assert_refused(push(), 2, "--clickhouse")
    with reserve_port() as closed:
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert_refused(push("--clickhouse", url), 1, f"no answer from {url}")


def test_libcurl_is_not_linked(user):
    libraries = subprocess.check_output(["ldd", user.program], text=True)
    assert "libsqlite3" in libraries and "curl" not in libraries
