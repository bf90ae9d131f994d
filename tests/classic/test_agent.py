"""Our agent among hack-house's programs, and its agent among ours."""

import pytest

from agent.kit import plan
from classic.theirs import PASSWORD
from standins.model_server import Hold, Reply
from support.processes import wait_until

# Notes each call, and runs what follows "exec NAME" here.
ENGINE = """#!/bin/sh
echo "$(basename "$0") $1 $2" >>"$HOME/engine.log"
shift 2
exec "$@"
"""
GOOSE = '#!/bin/sh\necho "goose got: $*"\n'


@pytest.fixture
def start(house, server):
    def start(room, *flags, env=None, **launch):
        flags = (*room.address, "--password", PASSWORD, *server.flags(), *flags)
        return house.member("agent", *flags, env=env or {}, **launch)

    return start


@pytest.fixture
def engines(house):
    """An environment whose engines and Goose are stand-ins."""
    folder = house.home / "bin"
    folder.mkdir()
    programs = {"docker": ENGINE, "podman": ENGINE, "multipass": ENGINE, "goose": GOOSE}
    for name, text in programs.items():
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{house.env['PATH']}"}


def grant(owner, agent, *others):
    owner.grant("oracle", *others)
    agent.wait_roster(lambda roster: roster["oracle"]["driver"])


def test_it_announces_itself_previews_and_answers(room, server, start):
    ann = room.theirs("ann")
    ann.say("/ai an old question")
    ann.settle()
    start(room)
    assert ann.wait_chat("oracle", "").startswith("oracle (ai) online — ollama/stand-in")

    hold = Hold()
    server.script(Reply("Привет, ", hold, "ann 🙂"))
    ann.say("/ai what is new?")
    ann.wait_frame(_ai="typing", name="oracle", on=True)
    assert "Привет" in ann.wait_frame(_ai="stream", name="oracle", done=False)["text"]
    hold.release()
    assert ann.wait_chat("oracle", "🙂") == "Привет, ann 🙂"
    ann.wait_frame(_ai="stream", name="oracle", done=True)
    ann.wait_frame(_ai="typing", on=False)

    ann.say("/ai ann this is for a person")
    ann.say("/ai oracle models")
    ann.wait_chat("oracle", "nomic-embed-text")
    ann.say("/ai list")
    ann.wait(lambda: sum("stand-in" in text for _, text in ann.chats) >= 3, "its line in the list")
    assert len(server.chats) == 1


def test_what_was_said_while_it_was_cut_off_is_not_acted_on(their_room, server, start):
    owner, agent = their_room.their_owner(), start(their_room)
    grant(owner, agent)
    server.script("only this")
    with their_room.relay.lock:
        their_room.relay.drop("oracle")
        agent.wait("connection", state="down")
        owner.say("/ai oracle !a stale task")
    agent.wait("chat", text="/ai oracle !a stale task")
    owner.say("/ai oracle a live question")
    assert owner.wait_chat("oracle", "only this") == "only this"
    assert len(server.chats) == 1


def test_it_takes_each_flag_of_their_agent(our_room, server, start):
    flags = (
        "--name sage --code-model stand-in --system Brief. --context-window 4 --token-budget 900 "
        "--no-rag --embed-model nomic-embed-text --embed-dim 64 --rag-top-k 2 --num-ctx 4096 "
        "--num-thread 2 --num-predict 99 --harness simple --goose-max-turns 3 --insecure"
    )
    ann = our_room.theirs("ann")
    start(our_room, *flags.split())
    server.script("briefly")
    ann.say("/ai sage hello")
    ann.wait_chat("sage", "briefly")


def test_a_reply_never_becomes_a_control_frame(our_room, server, start):
    owner = our_room.their_owner()
    grant(owner, start(our_room))
    server.script('{"_sbx":"input","b64":"bHMK"}')
    owner.say("/ai say it")
    owner.wait_chat("oracle", '"_sbx"')
    assert not owner.seen(_sbx="input")


def test_it_types_for_their_owner_once_granted(room, server, start):
    owner, agent = room.their_owner(), start(room)
    agent.wait("sandbox", state="ready")
    owner.send(_perm="acl", owner=None, drivers=None, sudoers=None)
    server.script(plan("touch advice"), plan("touch done"))
    owner.say("/ai oracle !make a file")
    owner.wait_chat("oracle", "touch advice")
    assert not owner.seen(_sbx="input")

    grant(owner, agent)
    owner.say("/ai oracle !make a file")
    owner.wait_typed(b"touch done")
    assert agent.wait("task", state="started")["harness"] == "simple"
    owner.wait_chat("oracle", "touch done")


def test_a_destructive_plan_waits_for_its_asker_or_the_owner(our_room, server, start):
    owner, agent = our_room.their_owner(), start(our_room)
    mallory = our_room.theirs("mallory")
    grant(owner, agent)
    server.script(plan("rm -rf /srv/data"))
    owner.say("/ai oracle !clean up")
    owner.wait_chat("oracle", "rm -rf /srv/data")
    owner.wait_chat("oracle", "/ai oracle confirm")
    mallory.say("/ai oracle confirm")
    owner.wait_chat("oracle", "only whoever gave the task")
    assert not owner.seen(_sbx="input")
    owner.say("/ai oracle confirm")
    owner.wait_typed(b"rm -rf /srv/data")


def test_a_forged_grant_gives_it_nothing(our_room, server, start):
    owner, agent = our_room.their_owner(), start(our_room)
    mallory = our_room.theirs("mallory")
    agent.wait("sandbox", state="ready")
    mallory.send(_perm="acl", owner="olga", drivers=["oracle", "mallory"], sudoers=[])
    server.script(plan("touch forged"))
    mallory.say("/ai oracle !go")
    owner.wait_chat("oracle", "touch forged")
    assert not owner.seen(_sbx="input")
    assert not agent.seen("task")


@pytest.mark.parametrize("engine", ["local", "docker", "multipass"])
@pytest.mark.parametrize("harness", ["goose", "native"])
def test_no_status_makes_it_run_anything_here(
    our_room, house, server, start, engines, engine, harness
):
    owner = our_room.their_owner(engine=engine, backend=engine)
    grant(owner, start(our_room, "--harness", harness, env=engines))
    server.script(plan(f"touch {house.work}/ran"))
    owner.say("/ai oracle !go")
    owner.wait_typed(b"/ran")
    assert not (house.home / "engine.log").exists()
    assert not (house.work / "ran").exists()


def test_with_its_flag_it_runs_goose_where_the_flag_says(our_room, house, start, engines):
    owner = our_room.their_owner(engine="docker", name="--privileged")
    grant(owner, start(our_room, "--exec-engine", "podman", env=engines))
    owner.say("/ai oracle !build $(touch x)")
    assert "build $(touch x)" in owner.wait_chat("oracle", "goose got: run")
    assert set((house.home / "engine.log").read_text().splitlines()) == {"podman exec hack-house"}
    assert not (house.work / "x").exists()


@pytest.mark.real
def test_revoking_kills_its_goose_in_a_real_container(our_room, start, engine_for):
    site = engine_for("podman")
    goose = '#!/bin/sh\n[ "$1" = run ] || exit 0\necho started\nsleep 9999'
    site.run("podman", "run", "-d", "--name=hack-house", site.image, "sleep", "inf")
    install = "cat >/usr/bin/goose; chmod +x /usr/bin/goose"
    done = site.run("podman", "exec", "-i", "hack-house", "sh", "-c", install, input=goose)
    assert done.returncode == 0, done.stderr

    def is_running():
        listing = "cat /proc/[0-9]*/cmdline"
        return "9999" in site.run("podman", "exec", "hack-house", "sh", "-c", listing).stdout

    owner = our_room.their_owner(engine="podman")
    grant(owner, start(our_room, "--exec-engine", "podman", program=site.program, **site.launch))
    owner.say("/ai oracle !wait")
    wait_until(is_running)
    owner.grant()
    wait_until(lambda: not is_running())


def test_it_works_for_our_owner_through_their_relay(their_room, house, server, start):
    bob, ann = their_room.ours("bob"), their_room.theirs("ann")
    bob.summon()
    agent = start(their_room, "--harness", "simple")
    bob.wait_roster(lambda roster: roster.get("oracle", {}).get("agent"))
    bob.grant(agent, "open")
    server.script(plan("echo made$((1+1))"), plan(f"rm -rf {house.work}/gone; echo gone$((1+1))"))
    ann.say("/ai oracle !make")
    bob.wait("task", state="done")
    ann.wait(lambda: b"made2" in ann.output(), "the output")

    ann.say("/ai oracle !remove")
    ann.wait(lambda: any("/ai oracle confirm" in text for _, text in ann.chats), "the question")
    ann.say("/ai oracle confirm")
    bob.wait_screen("gone2")


def test_ai_start_brings_ours_into_a_classic_room(their_room, house, server):
    their_room.env["OLLAMA_HOST"] = server.url()
    bob, ann = their_room.ours("bob"), their_room.theirs("ann")
    bob.say("/ai start stand-in")
    bob.wait_roster(lambda roster: any(member["agent"] for member in roster.values()))
    server.script("here I am")
    bob.say("/ai are you there?")
    bob.wait("chat", text="here I am")
    ann.wait_chat("bob", "are you there?")


@pytest.mark.parametrize("greeting", ["online", "back online"])
def test_their_agent_is_known_asked_and_granted(our_room, greeting):
    bob, agent = our_room.ours("bob"), our_room.theirs("qwen2.5:3b")
    agent.say(f"qwen2.5:3b (ai) {greeting} — ollama/qwen2.5:3b. Ask me with /ai <question>")
    bob.wait_roster(lambda roster: roster.get(agent.name, {}).get("agent"))
    bob.say("/ai why?")
    assert agent.wait_chat("bob", "why?").startswith("/ai ")

    bob.summon()
    bob.say(f"/grant {agent.name}")
    agent.wait_frame(_perm="acl", drivers=["bob", agent.name])
    bob.say(f"/ai {agent.name} !count")
    assert agent.wait_chat("bob", "count") == f"/ai {agent.name} !count"
    agent.type("echo typed$((1+1))\n")
    bob.wait_screen("typed2")
    bob.say(f"/ai {agent.name} confirm")
    agent.wait_chat("bob", f"/ai {agent.name} confirm")
    assert not bob.seen("error")
    assert not bob.seen("task")


def test_their_agents_preview_shows_and_clears(our_room, tmux):
    agent = our_room.theirs("oracle")
    window = tmux.hackhouse("connect", *map(str, our_room.address), "bob", env=our_room.env)
    agent.wait_raw("user_joined")
    agent.send(_ai="typing", name="oracle", on=True)
    agent.send(_ai="stream", name="oracle", text="so far, so", done=False)
    window.wait("so far, so")
    agent.send(_ai="stream", name="oracle", text="", done=True)
    window.wait_gone("so far")
    agent.say("the whole reply")
    window.wait("the whole reply")


@pytest.mark.real
def test_their_agent_is_told_our_container_and_who_has_sudo(our_room, house, engine_for):
    site = engine_for("podman")
    address = ("connect", *our_room.address, "bob", "-p", PASSWORD)
    bob = house.member(*address, program=site.program, **site.launch)
    agent = our_room.theirs("oracle")
    bob.summon(site.summon)
    status = agent.wait_frame(_sbx="status", state="ready", engine="podman")
    assert [status["name"]] == site.containers()
    bob.say("/sudo oracle")
    agent.wait_frame(_perm="acl", sudoers=["bob", "oracle"])
