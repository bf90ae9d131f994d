"""The agent's command line, and /ai start."""

from pathlib import Path

import pytest

from agent.kit import answer, finish, wait_dead
from standins.model_server import Call
from support.processes import has, held_port


def agents_of(member):
    children = Path(f"/proc/{member.pid}/task/{member.pid}/children").read_text().split()
    lines = {pid: Path(f"/proc/{pid}/cmdline").read_text() for pid in children}
    return {pid: line for pid, line in lines.items() if "\0agent\0" in line}


def test_start_finds_ollama_and_stop_ends_it(house, server):
    alice = house.host(env={"OLLAMA_HOST": server.url()})
    alice.say("/ai start")
    assert answer(alice, "/ai are you there?") == "ok"
    alice.wait("notice", text=has(f"stand-in (ollama) at {server.url()}"))
    (line,) = agents_of(alice).values()
    assert alice.invite.partition("#")[2] not in line

    alice.say("/ai start stand-in")
    alice.wait_roster(lambda roster: "oracle2" in roster)
    alice.ask("/ai stop oracle", "notice", text="oracle has stopped")
    alice.wait_roster(lambda roster: set(roster) == {"alice", "oracle2"})
    assert "no agent of that name" in alice.refused("/ai stop oracle")
    assert "ollama pull absent" in alice.refused("/ai start absent")
    assert "usage" in alice.refused("/ai start one two three")
    assert 'no program "one"; use one of: goose, claude' in alice.refused("/ai start one two")


def test_an_agent_takes_its_hosts_own_way_in_and_keeps_it_after_a_kick(house, server):
    with held_port() as refusing:
        alice = house.host("--address", f"127.0.0.1:{refusing}", env={"OLLAMA_HOST": server.url()})
        assert f"127.0.0.1:{refusing}#" in alice.invite
        alice.say("/ai start")
        assert answer(alice, "/ai are you there?") == "ok"
        alice.ask("/ai start", "notice", text=has("oracle2 is in"))
        alice.ask("/kick oracle2", "ready")
        assert answer(alice, "/ai oracle still there?") == "ok"


def test_allow_grants_once_and_the_key_stays_out_of_the_shell(house, server):
    server.key = "sk-only-for-the-agent"
    (house.work / "models.toml").write_text(
        f'[mine]\nprovider = "openai"\nbase_url = "{server.url("openai")}"\n'
        'api_key_env = "MY_API_KEY"\nharness = "native"\n'
    )
    alice = house.host(env={"MY_API_KEY": server.key})
    alice.ask("/ai start mine allow", "notice", text=has("oracle is in"))
    alice.summon()
    alice.wait_roster(lambda roster: roster["oracle"]["driver"])
    server.script(Call("run", {"command": "env"}))
    assert finish(alice, "go")["state"] == "done"
    assert "PATH=" in server.chats[1].results[0]
    assert server.key not in server.chats[1].results[0]
    assert not alice.seen("error")
    assert "alice" in house.join(alice, "bob").refused("/ai start allow")
    alice.say("/sbx stop")
    alice.wait("sandbox", state="stopped")
    alice.summon()
    assert not alice.roster()["oracle"]["driver"]


def test_an_agent_ends_with_whoever_started_it(house, server):
    alice = house.host()
    bob = house.join(alice, "bob", env={"OLLAMA_HOST": server.url()})
    bob.say("/ai start")
    alice.wait_roster(lambda roster: "oracle" in roster)
    (pid,) = agents_of(bob)
    bob.kill()
    wait_dead([pid])


def test_with_nothing_configured_it_says_how_to_get_a_model(house, server):
    server.close()
    with held_port(server.port):
        alice = house.host(env={"OLLAMA_HOST": server.url()})
        assert "ollama pull" in alice.refused("/ai start")


def test_check_and_list_need_no_room(house, server):
    assert house.run("agent", *server.flags(), "--list-models").stdout.split() == server.models
    assert house.run("agent", *server.flags(), "--check").stdout.startswith("ok: stand-in")
    missing = house.run("agent", *server.flags(), "--check", "--model", "absent")
    assert (missing.returncode, missing.stderr.count("\n")) == (1, 1)


@pytest.mark.parametrize(
    "flags",
    [
        ("--harness", "duck"),
        ("--max-turns", "0"),
        ("--num-ctx", "big"),
        ("--exec-engine", "sh"),
        ("--exec-name", "box"),
    ],
)
def test_a_bad_flag_is_named(house, server, flags):
    done = house.run("agent", *server.flags(), *flags)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert flags[0].removeprefix("--") in done.stderr


def test_a_panic_withdraws_the_grant_of_an_agent_that_is_still_starting(house, server):
    (house.work / "models.toml").write_text(
        f'[mine]\nprovider = "ollama"\nbase_url = "{server.url("ollama")}"\n'
    )
    alice = house.host()
    alice.summon()
    alice.ask("/ai start mine allow\n/panic", "notice", text=has("oracle is in"))
    server.script("Hello.")
    alice.ask("/ai hello", "chat", text="Hello.")
    assert not alice.roster()["oracle"]["driver"]
