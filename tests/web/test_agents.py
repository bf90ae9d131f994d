"""A guest and a real agent, whose model is the stand-in."""

import pytest
from playwright.sync_api import expect

from agent.kit import Room, install_program, plan
from standins.model_server import Failure, Hold, ModelServer, Reply
from support.peer import Peer
from support.proxy import Proxy
from web.kit import web_link

pytestmark = pytest.mark.xdist_group("web")


@pytest.fixture
def room(house):
    with ModelServer() as server:
        yield Room(house, server)


def test_a_reply_shows_as_it_is_written(room, visit):
    bob = visit(room.alice).enter("bob")
    bob.say("/ai anyone?")
    bob.sees("No agent is here")
    room.agent(name="zed")
    room.agent()
    expect(bob.people.locator(".agent")).to_have_count(2)

    hold, endless = Hold(), Hold()
    room.server.script(Reply("<i>One</i> ", hold, "two."), Reply("Well", endless), Failure(401))
    preview = bob.page.locator(".preview")
    bob.say("/ai count")
    expect(preview).to_contain_text("oracle agent is writing…<i>One</i>")
    hold.release()
    bob.wait_chats(["/ai count", "<i>One</i> two."])
    expect(preview).to_have_count(0)

    bob.say("/ai @Zed: go on")
    expect(preview).to_contain_text("zed agent is writing…Well")
    bob.say("/ai cancel")
    endless.wait_abandoned()
    expect(preview).to_have_count(0)

    bob.say("/ai again")
    expect(bob.log.locator(".error").last).to_contain_text("oracle: ")


def test_a_driver_gives_a_task_and_rules_on_its_plan(room, visit):
    room.granted("--harness", "simple")
    bob = visit(room.alice).enter("bob")
    bob.take_drive(room.alice)
    (room.work / "build").mkdir()
    room.server.reply = plan("rm -rf build")

    for choice, outcome, is_kept in [
        ("Cancel the task", "stopped", True),
        ("Run it", "is done", False),
    ]:
        bob.say("/ai !clean up")
        expect(bob.log.locator(".card:has(button) pre")).to_have_text("rm -rf build")
        bob.button(choice).click()
        bob.sees(f"oracle's task {outcome}")
        expect(bob.button(choice)).to_have_count(0)
        assert (room.work / "build").exists() == is_kept

    room.alice.say("/pin read me")
    bob.sees("read me")
    before = bob.log.locator("> *").all_text_contents()
    bob.page.on("dialog", lambda dialog: dialog.accept())
    bob.page.reload()
    bob.sees("read me")
    bob.sees("The room has")
    after = bob.log.locator("> *").all_text_contents()
    assert [after.count(entry) for entry in before] == [before.count(entry) for entry in before]


def test_a_driver_follows_a_programs_plan_and_answers_each_step(room, visit):
    install_program(room)
    room.granted()
    bob = visit(room.alice).enter("bob")
    bob.take_drive(room.alice)
    for name in "abc":
        (room.work / name).mkdir()
    steps = "run('rm -r a'); run('rm -r b'); run('rm -r c'); say('**All** done')"
    bob.say(f"/ai !plan(look='completed', tidy='in_progress'); {steps}")
    card = bob.log.locator(".card:has(button) pre")
    expect(card).to_have_text("rm -r a")
    expect(bob.page.locator(".preview")).to_contain_text("[>] tidy")
    expect(bob.page.locator(".preview")).to_contain_text("waits for an answer")
    bob.button("Skip it").click()
    expect(card).to_have_text("rm -r b")

    room.alice.wait("confirm", commands="rm -r b")
    assert "another step" in room.alice.refused("/ai confirm")
    room.alice.say("/ai confirm")
    expect(card).to_have_text("rm -r c")
    bob.say("/ai confirm")
    bob.sees("Another step has just")
    bob.say("/ai refuse")
    expect(bob.log.locator("strong", has_text="All").last).to_have_text("All")
    assert sorted(path.name for path in room.work.iterdir()) == ["a", "c"]


def test_a_card_follows_its_own_task(room, released, visit):
    room.granted("--harness", "simple")
    alice, agent = room.alice, room.alice.roster()["oracle"]["id"]
    erin = released.join(alice, "erin")
    (room.work / "build").mkdir()
    room.server.script(plan("rm -rf build"), plan("rm -rf other"))

    with Proxy() as proxy:
        bob = visit(web_link(proxy.carry(alice.invite))).enter("bob")
        first, second = bob.card("rm -rf build"), bob.card("rm -rf other")
        alice.wait_roster(lambda roster: "bob" in roster)
        bob.take_drive(alice)
        bob.say("/ai !one")
        expect(first.get_by_role("button", name="Run it")).to_be_visible()
        bob.say("/ai !two")
        bob.sees("waits in the queue")
        expect(first.get_by_role("button", name="Run it")).to_be_visible()
        bob.audit("held")

        bob.page.reload()
        first.get_by_role("button", name="Cancel the task").dblclick()
        expect(first).to_contain_text("The task stopped: cancelled by bob")
        expect(second.get_by_role("button", name="Run it")).to_be_visible()

        # The owner holds a cancel to the task that it names.
        with Peer(alice.invite, "carol") as carol:
            alice.wait_roster(lambda roster: "carol" in roster)
            alice.say("/grant carol")
            alice.wait_roster(lambda roster: roster["carol"]["driver"])
            carol.send(alice.id, "task_request", {"op": "cancel", "agent": agent, "task": "1" * 32})
            assert b"has ended" in carol.wait("refusal").data

        # A terminal that comes late hears of the plan too.
        room.join("dave").wait("confirm")
        assert len(alice.seen("confirm")) == 2
        # A released one is not led to think that the plan has gone.
        erin.wait_roster(lambda roster: "dave" in roster)
        alice.chat("after the recap")
        erin.wait("chat", text="after the recap")
        assert "only whoever gave the task" in erin.refused("/ai confirm")

        proxy.cut()
        alice.wait_roster(lambda roster: "bob" not in roster)
        alice.ask("/ai cancel", "task", state="stopped")
        proxy.mend()
        expect(second).to_contain_text("The task stopped: cancelled by alice")
        expect(bob.log.get_by_role("button")).to_have_count(0)
        assert (room.work / "build").exists()
