"""Looking first, trying again, and going on without tools."""

from agent.kit import finish, plan


def test_a_failed_plan_is_shown_to_the_model_twice_at_most(room, server):
    room.granted("--harness", "simple")
    (room.work / "two words").write_text("first line\n")
    (room.work / ".env").write_text("SECRET\n")
    server.script(plan("cat absent"), plan("touch mended"))
    assert finish(room.alice, "go")["state"] == "done"
    assert "two words\n  | first line" in server.chats[0].prompt
    assert "SECRET" not in server.chats[0].prompt
    assert "exit status 1" in server.chats[1].turns[-1][1]
    assert "absent: No such file" in server.chats[1].turns[-1][1]
    assert (room.work / "mended").exists()

    server.script(*[plan(f"exit {status}") for status in (3, 4, 5)])
    ended = finish(room.alice, "go")
    assert (ended["state"], ended["text"]) == ("failed", "the plan ended with exit status 5")
    server.reply = plan("echo x >> once; false")
    assert finish(room.alice, "go")["state"] == "failed"
    assert (room.work / "once").read_text() == "x\n"


def test_a_files_name_cannot_make_the_look_delete_anything(room, server):
    room.granted("--harness", "simple")
    for name in ("#notes/a/kept", "-delete"):
        (room.work / name).parent.mkdir(parents=True, exist_ok=True)
        (room.work / name).write_text("text\n")
    server.script(plan("true"))
    assert finish(room.alice, "go")["state"] == "done"
    assert "\n#notes/a/kept\n  | text" in server.chats[0].prompt


def test_without_the_screen_the_model_gets_only_the_status(room, server):
    room.granted("--harness", "simple", "--no-screen")
    server.script(plan("cat absent"), plan("true"))
    assert finish(room.alice, "go")["state"] == "done"
    assert "exit status 1" in server.chats[1].prompt
    assert "No such file" not in server.chats[1].prompt


def test_a_model_that_will_not_call_tools_is_asked_for_a_plan(room, server):
    room.granted("--harness", "native")
    server.reply = lambda request: "I did it." if request.tools else plan("echo x >> made")
    for _ in range(4):
        assert finish(room.alice, "go")["state"] == "done"
    assert (room.work / "made").read_text() == "x\n" * 4
    assert [bool(request.tools) for request in server.chats] == [True, False] * 3 + [False]
