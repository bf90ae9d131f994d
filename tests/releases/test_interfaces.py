"""All that a program written against a release relies on is still there."""

import json
import re
import socket

from agent.kit import ENDED, plan
from releases.kit import PASSWORD, Mcp, fetch, quoted, shape, start_server, table
from support.processes import has, held_port
from support.proxy import Proxy


def flags_of(house, subcommand):
    """Each spelling of each flag, and whether it takes a value."""
    done = house.run(subcommand, "--help")
    assert done.returncode == 0, done.stderr
    rows = re.findall(r"^  (?:(-\w), )?(--[\w-]+)( \S)?", done.stdout, re.M)
    return {(name, bool(value)) for *names, value in rows for name in names if name}


def test_subcommands_and_flags(house, released, release):
    for usage, _ in table(release, "Subcommands"):
        subcommand = quoted(usage)[0].split()[1]
        promised = flags_of(released, subcommand)
        assert promised and promised - flags_of(house, subcommand) == set(), subcommand


def test_exit_statuses(house, released):
    for args, text in [
        (["gate"], "ls\n"),
        (["gate"], "rm -rf ~\n"),
        (["host", "--no-such-flag"], ""),
        (["join", "no invite"], ""),
        (["--version"], ""),
    ]:
        statuses = [each.run(*args, input=text).returncode for each in (released, house)]
        assert statuses[0] == statuses[1], args


def test_slash_commands(house, release):
    alice = house.host()
    for usage, _ in table(release, "Slash commands"):
        usage = quoted(usage)[0]
        name = re.match(r"/[a-z]+( [a-z]+\b)?", usage)[0]
        mark = alice.mark()
        alice.say(f"/help {name.split()[0][1:]}")
        alice.chat(f"that was {usage}")
        told = "\n".join(event["text"] for event in alice.seen("notice", mark))
        assert re.search(rf"^\s*{name}\b", told, re.M), (usage, alice.events[mark:])


def events_of_a_visit(house, server, inbox):
    """A visit that brings about every kind of event."""
    alice = house.host()
    alice.summon()
    with Proxy() as proxy, socket.create_server(("127.0.0.1", 0)) as service:
        bob = house.join(proxy.carry(alice.invite), "bob", "--downloads", inbox)
        bob.refused("/no-such-command")
        bob.ask("/msg alice hello", "chat", private=True)
        alice.grant(bob)
        bob.wait_screen(any)

        port = service.getsockname()[1]
        alice.say(f"/publish {port}")
        bob.wait("notice", text=has("is published"))
        bob.ask(f"/forward {port}", "forward")

        (house.work / "note").write_text("text")
        alice.say("/send bob note")
        bob.wait("offer")
        bob.ask("/accept", "file", state="received")

        flags = ("--name", "oracle", "--harness", "simple", *server.flags())
        alice.grant(house.member("agent", alice.invite, *flags))
        server.script(plan(f"rm -rf {house.home}/absent"))
        alice.ask("/ai !clean up", "confirm")
        alice.say("/ai confirm")
        bob.wait("task", state=ENDED)

        proxy.cut()
        bob.wait("connection", state="down")
    return alice.events + bob.events


def test_json_events(house, released, release, server, tmp_path):
    promised, present = (
        set().union(*(shape(e, e["event"]) for e in events_of_a_visit(each, server, tmp_path / to)))
        for each, to in ((released, "old"), (house, "new"))
    )
    # Whether a preview holds text depends on how fast the model is.
    assert promised - present <= {("preview.text", "str")}
    documented = {name for row in table(release, "Line modes")[1:] for name in quoted(row[0])}
    assert documented - {path for path, _ in promised} == set()


def routes_of_a_relay(house):
    with held_port() as metrics:
        relay = house.relay("--no-tls", "--metrics", f"127.0.0.1:{metrics}")
        *kind, text = fetch(metrics, "/metrics")
    answers = {("/metrics", *kind), *re.findall(r"^(hackhouse_\S+) ", text, re.M)}
    answers.add(("/healthz", *fetch(relay.port, "/healthz")))
    answers.update((path, *fetch(relay.port, path)[:2]) for path in ("/", "/room/x"))
    script = re.search(r'src="(?:\./)?(assets/[^"]+)"', fetch(relay.port, "/")[2])[1]
    return answers | {("a script", *fetch(relay.port, f"/{script}")[:2])}


def routes_of_a_classic_relay(house):
    relay = start_server(house, "serve", "127.0.0.1", 0, "--no-tls", env=PASSWORD)
    token = relay.wait_line("admin token: ").split()[-1]
    answers = set()
    for method, path, headers in [
        ("GET", "/health", {}),
        ("DELETE", "/clear", {"Authorization": f"Bearer {token}"}),
        ("DELETE", "/clear", {}),
        ("POST", "/srp/init", {}),
        ("POST", "/srp/verify", {}),
        ("GET", "/ws/chat", {}),
    ]:
        status, kind, body = fetch(relay.port, path, method, headers)
        assert status != 404, path
        answers.add((path, bool(headers), status, kind))
        answers |= shape(json.loads(body), path) if "json" in kind else set()
    return answers


def test_routes_and_metrics(house, released):
    for routes_of in (routes_of_a_relay, routes_of_a_classic_relay):
        assert routes_of(released) - routes_of(house) == set()


def test_mcp_tools(house, released):
    def offered(house):
        alice = house.host()
        alice.summon()
        bot = Mcp(house, alice)
        alice.say("/grant mcp")
        bot.wait_drive()
        tools = {tool["name"]: tool["inputSchema"] for tool in bot.request("tools/list")["tools"]}
        return tools, shape(json.loads(bot.call("status")))

    (promised, old_status), (present, status) = offered(released), offered(house)
    assert promised and promised.keys() - present.keys() == set()
    assert old_status - status == set()
    for name, old in promised.items():
        new = present[name]
        assert set(new.get("required", [])) <= set(old.get("required", [])), name
        for argument, schema in old.get("properties", {}).items():
            assert new["properties"][argument]["type"] == schema["type"], (name, argument)
