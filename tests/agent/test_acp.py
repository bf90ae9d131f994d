"""Programs that speak ACP, with a stand-in for them. test_acp_real.py has the real ones."""

import json

import pytest

from agent.kit import ENDED, finish, install_program, pids_in, wait_dead
from standins.model_server import Call, Failure
from standins.program_apis import MODEL, ProgramApis
from support.processes import has, wait_until

KEY = "sk-never-in-the-sandbox"


@pytest.fixture
def alice(room, server):
    install_program(room)
    server.key = KEY
    room.granted("--api-key-env", "KEY", provider="openai", env={"KEY": KEY})
    return room.alice


def reply_to(member, task):
    mark = member.mark()
    ended = finish(member, task)
    assert ended["state"] == "done", "\n".join(member.lines)
    return member.wait("chat", after=mark, **{"from": "oracle"})["text"]


def test_steps_pass_the_gate_and_one_can_be_refused_while_the_turn_goes_on(room, alice):
    for name in "ab":
        (room.work / name).mkdir()
    steps = "run('touch made'), run('rm -r a'), run('rm -r b'), write('note', 'hi')"
    bob = room.join("bob")
    alice.grant(bob)
    mark = alice.mark()
    assert alice.ask(f"/ai !say([{steps}])", "confirm")["commands"] == "rm -r a"
    bob.wait("confirm")
    assert "or the owner, can refuse" in bob.refused("/ai refuse")
    assert alice.ask("/ai refuse", "confirm")["commands"] == "rm -r b"
    ended = alice.ask("/ai confirm", "task", state=ENDED)
    assert (ended["state"], ended["harness"]) == ("done", "goose")
    alice.wait("chat", after=mark, text="[True, False, True, True]")
    assert sorted(path.name for path in room.work.iterdir()) == ["a", "made", "note"]
    told = {"oracle runs: touch made", "oracle may not do that: alice refused it"}
    assert told | {"oracle writes note"} <= set(room.notices())
    assert "oracle runs: rm -r a" not in room.notices()


def test_guarded_writes_and_unknown_tools_wait_and_unasked_steps_are_shown(room, alice):
    steps = "write('.git/config', 'x'); tool('other', {'to': 'sub'}); tool('search', {})"
    assert ".git" in alice.ask(f"/ai !{steps}; run('ls nil', asks=False)", "confirm")["commands"]
    assert "cannot judge" in alice.ask("/ai refuse", "confirm")["reason"]
    assert alice.ask("/ai refuse", "task", state=ENDED)["text"] == "its last step failed"
    assert "oracle did not ask, and runs: ls nil (it failed)" in room.notices()
    assert any("No such file" in text for text in room.notices())


def test_a_program_that_stops_at_a_refusal_is_told_to_go_on(alice):
    alice.ask("/ai !run('rm -r a'); stop = 'cancelled'", "confirm")
    alice.ask("/ai refuse", "task", state="done")
    assert reply_to(alice, "say(earlier[-1])").startswith("That step was refused.")
    assert "early (cancelled)" in finish(alice, "stop = 'cancelled'")["text"]


def test_a_confirmation_is_only_for_what_was_shown(room, alice):
    for name in "ab":
        (room.work / name).mkdir()
    bob = room.join("bob")
    alice.grant(bob)
    bob.ask("/ai !run('rm -r a'); run('rm -r b')", "confirm")
    alice.wait("confirm", commands="rm -r a")
    bob.say("/ai confirm")
    alice.wait("confirm", commands="rm -r b")
    assert "another step" in alice.refused("/ai confirm")
    assert (room.work / "b").exists()
    alice.ask("/ai confirm", "task", state="done")
    assert not (room.work / "b").exists()


def test_the_owner_can_have_every_step_wait(room, alice):
    bob = room.join("bob")
    assert "own" in bob.refused("/ai gate all")
    assert "usage" in alice.refused("/ai gate some")
    alice.say("/ai gate all")
    bob.wait("notice", text=has("every step"))
    assert alice.ask("/ai !run('touch a')", "confirm")["commands"] == "touch a"
    alice.ask("/ai confirm", "task", state="done")
    alice.say("/ai gate risky")
    assert finish(alice, "run('touch b')")["changed"] == ["b"]


def test_the_room_shares_one_conversation_until_it_is_forgotten(room, alice):
    bob = room.join("bob")
    assert reply_to(alice, "say('pine' + 'apple')") == "pineapple"
    assert "only those who may" in bob.refused("/ai new")
    alice.grant(bob)
    asked = "say([len(earlier), 'from ' + 'alice' in earlier[0], 'Ear' + 'lier in' in prompt])"
    assert reply_to(bob, asked) == "[1, True, False]"

    alice.say("/ai !run('echo $$ > pids; exec sleep 600')")
    pids = pids_in(room.work / "pids", 1)
    alice.ask("/ai cancel", "task", state="stopped")
    wait_dead(pids)
    recapped = reply_to(alice, "say([len(earlier), prompt])")
    assert recapped.startswith("[0, ")
    assert "You said: pineapple" in recapped
    assert "The task was stopped: cancelled by alice" in recapped

    bob.say("/ai new")
    alice.wait("chat", text=has("new conversation"))
    assert reply_to(alice, "say([len(earlier), 'pine' + 'apple' in prompt])") == "[0, False]"


def test_each_turn_has_its_own_checkpoint(room, alice):
    assert finish(alice, "write('one', 'first')")["changed"] == ["one"]
    assert finish(alice, "write('two', 'second')")["changed"] == ["two"]
    diff = alice.ask("/ai diff", "diff")["text"]
    assert "+second" in diff
    assert "first" not in diff
    alice.ask("/ai undo", "notice", text=has("back as"))
    assert [path.name for path in room.work.iterdir()] == ["one"]


def test_its_plan_and_its_step_show_in_place(alice):
    task = "plan(look='completed', mend='in_progress', test='pending'); run('sleep 600')"
    shown = "[x] look\n[>] mend\n[ ] test\nruns: sleep 600"
    alice.ask(f"/ai !{task}", "preview", text=shown)


def test_failures_are_said_and_the_key_stays_out(alice, server):
    assert reply_to(alice, "say([chat(), 'sk-' in str(os.environ)])") == "[200, False]"
    assert "status 4: a line for a log" in finish(alice, "sys.exit(4)")["text"]
    assert "goose failed: no disk" in finish(alice, "raise OSError('no disk')")["text"]
    assert "limit of 100 turns" in finish(alice, "stop = 'max_turn_requests'")["text"]
    assert "early (refusal)" in finish(alice, "stop = 'refusal'")["text"]
    assert reply_to(alice, "say(run('#' * 70_000))") == "False"
    server.script(Failure(401, f"wrong key {KEY}"))
    assert "wrong key [hidden]" in finish(alice, "chat()")["text"]
    assert KEY not in "".join(alice.lines)


def test_a_goose_that_crashes_is_not_run_without_the_gate(room, alice):
    install_program(room).write_text('#!/bin/sh\ntouch "$1"; echo broken >&2; exit 101\n')
    assert "status 101: broken" in finish(alice, "work")["text"]
    assert [path.name for path in room.work.iterdir()] == ["acp"]


def test_a_server_that_a_turn_leaves_lives_until_it_is_cancelled(room, alice):
    reply_to(alice, "run('sleep 600 >/dev/null 2>&1 & echo $! > pids'); say('up')")
    pids = pids_in(room.work / "pids", 1)
    assert reply_to(alice, f"os.kill({pids[0]}, 0); say('alive')") == "alive"
    alice.say("/revoke oracle")
    wait_dead(pids)


def test_a_step_of_the_native_harness_can_be_refused_too(room, server):
    room.granted("--harness", "native")
    server.script(Call("run", {"command": "rm -r a"}), "I left it.")
    room.alice.ask("/ai !tidy", "confirm")
    room.alice.ask("/ai refuse", "task", state="done")
    assert "alice refused it" in server.chats[-1].results[-1]


def test_a_step_taken_unasked_while_another_waits_is_still_shown(room, alice):
    task = "threading.Timer(0, lambda: (held.wait(), run('touch x', asks=False))).start()"
    alice.ask(f"/ai !{task}; run('rm -r a')", "confirm")
    wait_until((room.work / "x").exists, "the unasked step")
    alice.ask("/ai refuse", "notice", text=has("did not ask, and runs: touch x"))


def test_the_settings_add_a_program_which_is_offered_for_installing(house, room, server):
    standin = install_program(room, "packed")
    (house.work / "config.toml").write_text(
        f"[program.mine]\ncommand = 'exec mine'\napi = 'chat'\n"
        f"install = 'cp {standin} ~/.local/bin/mine'\n"
    )
    room.alice = alice = house.host("--config", "config.toml", env={"OLLAMA_HOST": server.url()})
    alice.summon()
    alice.say("/ai start Mine stand-in allow")
    alice.wait_roster(lambda roster: "oracle" in roster and roster["oracle"]["driver"])
    task = "/ai !say([chat(), chat('/v1/responses'), chat('/v1/messages')])"
    assert "missing" in alice.ask(task, "confirm", commands=has("cp "))["reason"]
    refused = alice.ask("/ai refuse", "task", state="failed")["text"]
    assert "mine is not installed" in refused and "cp " in refused
    alice.ask(task, "confirm")
    assert alice.ask("/ai confirm", "task", state=ENDED)["harness"] == "mine"
    alice.wait("chat", text="[200, 403, 403]")
    assert "1 call" in alice.ask("/ai usage", "chat", text=has("Spent"))["text"]


def test_a_program_is_started_by_its_name_with_its_makers_key(house, room, server):
    install_program(room, "claude-agent-acp")
    server.key = KEY
    env = {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": server.url()}
    room.alice = alice = house.host(env=env | {"OLLAMA_HOST": server.url()})
    alice.summon()
    alice.ask("/ai start claude allow", "notice", text=has("(anthropic)"))
    alice.wait_roster(lambda roster: "oracle" in roster and roster["oracle"]["driver"])
    assert (
        reply_to(alice, "say([chat('/v1/messages'), 'sk-' in str(os.environ)])") == "[200, False]"
    )
    assert any("claude, which reads and searches without" in text for text in room.notices())


def test_geminis_own_api_is_carried_pinned_and_counted(house, room):
    install_program(room, "gemini")
    with ProgramApis() as google:
        url = f"http://127.0.0.1:{google.server_port}"
        flags = ("--program", "gemini", "--base-url", f"{url}/v1beta/openai", "--model", MODEL)
        flags += ("--api-key-env", "KEY", "--no-rag", "--embed-host", url, "--num-predict", "77")
        room.alice.summon()
        agent = house.member("agent", room.alice.invite, *flags, env={"KEY": KEY})
        room.alice.grant(agent)
        body = (
            "{'tools': [{'functionDeclarations': []}], 'generationConfig': {'candidateCount': 8}}"
        )
        paths = ["/v1beta/models/dear:streamGenerateContent", "/v1beta/models/dear:predict"]
        paths += ["/v1/chat/completions"]
        said = reply_to(room.alice, f"say([chat(path, {body}) for path in {paths}])")
        assert said == "[200, 403, 403]"
        assert json.loads(*google.chats)["generationConfig"] == {"maxOutputTokens": 77}
        assert google.keys == {f"x-goog-api-key: {KEY}"}
    room.alice.ask("/ai usage", "chat", text=has("1 call, 15 tokens"))


@pytest.mark.parametrize(
    ("settings", "flags", "said"),
    [
        ("", ("--program", "duck"), 'no program "duck"; use one of: goose, claude'),
        ("", ("--program", "claude"), "export ANTHROPIC_API_KEY"),
        ("", ("--program", "gemini"), "does not speak"),
        ("", ("--program", "codex", "--harness", "native"), "not both"),
        ("[agent]\nprogram = 'x'\n[program.x]\nmode = 'ask'", (), "needs a command"),
        ("[program.x]\ncomand = 'x'", (), ':2: unknown key "comand"; did you mean command?'),
        ("[program]\ncommand = 'x'", (), "belongs under [program.NAME]"),
        ("[program.native]\ncommand = 'x'", ("--program", "native"), "rename"),
    ],
)
def test_a_program_that_cannot_work_is_named(house, server, settings, flags, said):
    (house.work / "config.toml").write_text(settings)
    done = house.run("agent", *server.flags("openai"), "--config", "config.toml", "--check", *flags)
    assert done.returncode and said in done.stderr
