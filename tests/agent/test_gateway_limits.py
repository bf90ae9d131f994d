"""What a program in the sandbox meets at the gateway."""

import pytest

from agent.kit import finish
from agent.test_goose import install
from standins.model_server import Break, Failure, Reply
from support.processes import has


def test_a_program_gets_no_more_calls_than_the_task_has_turns(room, server):
    install(room)
    room.granted("--max-turns", "2", provider="openai")
    assert "limit of 2 turns" in finish(room.alice, "[chat() for _ in range(9)]")["text"]
    assert len(server.chats) == 2
    room.alice.ask("/ai usage", "chat", text=has("alice: 2 calls, 36 tokens"))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(Reply("a", Break("Overloaded")), "Overloaded"), (Reply("a", truncated=True), "cut off")],
)
def test_a_flaw_under_a_good_status_fails_the_task(room, server, reply, cause):
    install(room)
    room.granted(provider="openai")
    server.script(reply)
    body = {"stream": True, "messages": [{"role": "user", "content": "hi"}]}
    ended = finish(room.alice, f"call('POST', '/v1/chat/completions', {body})")
    assert ended["state"] == "failed" and cause in ended["text"]


def test_a_program_is_told_how_long_to_wait(room, server):
    install(room)
    room.granted(provider="openai")
    server.script(Failure(429, headers={"Retry-After": "12"}))
    body = '{"messages": [{"role": "user", "content": "hi"}]}'
    task = (
        "import http.client; c = http.client.HTTPConnection(os.environ['OPENAI_HOST'][7:]);"
        f"c.request('POST', '/v1/chat/completions', {body!r}); r = c.getresponse(); r.read();"
        "print('wait', r.getheader('Retry-After'), chat()[0])"
    )
    assert finish(room.alice, task)["state"] == "done"
    room.alice.wait("chat", text="wait 12 200")
