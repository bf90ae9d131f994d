"""What the SDK's client never sends: old revisions, batches, mistakes and an early end."""

import json

import pytest

from support.processes import wait_until

META = "io.modelcontextprotocol/"


def request(number, method, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


def call(number, tool, **arguments):
    return request(number, "tools/call", name=tool, arguments=arguments)


def cancel(number):
    return {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": number}}


@pytest.fixture
def alice(house):
    return house.host()


@pytest.fixture
def ask(house, alice):
    server = house.start("mcp", alice.invite)

    def ask(*messages):
        """Sends them all, and returns the first line that comes back."""
        mark = len(server.lines)
        for message in messages:
            server.say(message if isinstance(message, str | bytes) else json.dumps(message))
        return json.loads(wait_until(lambda: server.lines[mark:], lambda: server.stderr)[0])

    return ask


def test_versions(ask):
    for version in ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "1999-01-01"):
        result = ask(request(1, "initialize", protocolVersion=version))["result"]
        assert result["protocolVersion"] == ("2025-11-25" if "1999" in version else version)
        assert result["capabilities"] == {"tools": {}} and "resultType" not in result

    meta = {f"{META}protocolVersion": "2026-07-28"}
    assert ask(request(2, "tools/list", _meta=meta))["error"]["code"] == -32602
    meta[f"{META}clientCapabilities"] = {}
    for method in ("server/discover", "tools/list"):
        result = ask(request(3, method, _meta=meta))["result"]
        assert result["resultType"] == "complete" and result["ttlMs"] >= 0 and result["cacheScope"]
        assert result["_meta"][f"{META}serverInfo"]["name"] == "hackhouse"

    meta[f"{META}protocolVersion"] = "2999-01-01"
    error = ask(request(4, "server/discover", _meta=meta))["error"]
    assert (error["code"], error["data"]["requested"]) == (-32022, "2999-01-01")
    assert "2026-07-28" in error["data"]["supported"]


def test_a_bad_message_gets_its_code_and_the_server_goes_on(ask):
    for message, code, number in [
        ("{", -32700, None),
        (b"\xff\xfe", -32700, None),
        ("[" * 100_000, -32700, None),
        ("x" * (5 << 20), -32600, None),
        ([], -32600, None),
        ([1] * 65, -32600, None),
        (request(None, "ping"), -32600, None),
        ({"id": 1, "method": "ping"}, -32600, 1),
        (request("a", "prompts/list"), -32601, "a"),
        (request(2, "é" * 100), -32601, 2),
        (request(0, "tools/call"), -32602, 0),
        (request(3, "tools/call", name="status", arguments=[]), -32602, 3),
    ]:
        answer = ask(message)
        assert (answer["error"]["code"], answer.get("id")) == (code, number)

    unanswered = ["", cancel(99), {"jsonrpc": "2.0", "method": "x"}, {"id": 1, "result": {}}]
    ping = "\ufeff" + json.dumps(request(7, "ping")) + "\r"
    assert ask(*unanswered, ping) == {"jsonrpc": "2.0", "id": 7, "result": {}}


def test_wrong_arguments_are_explained_to_the_model(ask):
    for message, reason in [
        (call(1, "post_chat"), "'text' is missing"),
        (call(1, "post_chat", text=5), "'text' takes a string"),
        (call(1, "post_chat", message="hi"), "this tool takes text, to"),
        (call(1, "read_chat", limit=0), "from 1 to 1000"),
        (call(1, "read_chat", limit=1.5), "whole number"),
        (call(1, "read_chat", after=1e300), "whole number"),
        (call(1, "end_task", task="", failed="yes"), "'failed' takes a boolean"),
    ]:
        result = ask(message)["result"]
        assert result["isError"] and reason in result["content"][0]["text"]
    assert not ask(call(1, "read_chat", limit=5.0, after=None))["result"]["isError"]


def test_batches_cancelling_and_the_limit_on_calls(ask, alice):
    batch = [call(1, "wait_for_mention"), request(2, "ping"), call(3, "read_chat")]
    assert {answer["id"] for answer in ask(batch, cancel(1))} == {2, 3}

    waits = [call(number, "wait_for_mention", seconds=3600) for number in range(65)]
    refusal = ask(*waits)
    assert refusal["id"] == 64 and refusal["result"]["isError"]
    assert ask(*map(cancel, range(63)), request(70, "ping"))["id"] == 70
    alice.wait_roster(lambda roster: "mcp" in roster)
    assert ask(call(71, "status"))["id"] == 71


def test_at_the_end_of_input_it_finishes_what_is_quick_and_leaves(house, alice):
    messages = [call(1, "wait_for_mention", seconds=3600), call(2, "post_chat", text="bye")]
    done = house.run("mcp", alice.invite, input="\n".join(map(json.dumps, messages)))
    assert done.returncode == 0
    assert {json.loads(line)["id"] for line in done.stdout.splitlines()} == {1, 2}
    alice.wait("chat", text="bye")
    alice.wait_roster(lambda roster: "mcp" not in roster)


def test_failures_go_to_standard_error_alone(house, alice):
    done = house.run("mcp", input=json.dumps(request(1, "ping")))
    assert (done.returncode, done.stdout) == (2, "") and "HACKHOUSE_INVITE" in done.stderr

    invite = alice.invite
    alice.stop()
    server = house.start("mcp", invite)
    assert (server.wait_exit(), server.lines) == (1, [])
    assert len(server.stderr.splitlines()) == 1


def test_any_shell_can_be_read(alice, ask):
    def text(tool, **arguments):
        return ask(call(1, tool, **arguments))["result"]["content"][0]["text"]

    alice.summon()
    alice.say("/shell new logs")
    alice.say(r"/type echo $((6 * 7))-there\n")
    alice.wait_screen("42-there")
    wait_until(lambda: "logs" in text("status"))
    assert "42-there" not in text("screen")
    assert "42-there" in text("screen", shell="logs")
    sandbox = json.loads(text("status"))["sandbox"]
    assert (sandbox["shells"], sandbox["watching"]) == (["main", "logs"], "logs")
    assert "no shell called 'gone'" in text("screen", shell="gone")
