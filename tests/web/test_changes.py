"""Diffs, undo and a task's end on the page."""

import pytest
from playwright.sync_api import expect

from agent.kit import Room, finish
from project.kit import Checkout, bring
from standins.model_server import Call
from support import sealed
from support.peer import Peer
from support.processes import wait_until
from web.kit import DESKTOP, PHONE

pytestmark = pytest.mark.xdist_group("web")
CHUNK, DIFF_MAX = 16384, 4 << 20


def diff_of(path, *lines):
    head = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n"
    return head + "".join(f"{line}\n" for line in lines)


class Owner:
    """Plays the sandbox's owner, and says just what a test wants."""

    def __init__(self, peer, guest):
        self.peer, self.guest = peer, guest
        guest.sees("owner joined")
        status = {"sandbox": "5" * 32, "state": "ready", "engine": "podman", "grants": []}
        peer.post(sealed.STATE, "status", status)
        expect(guest.page.locator("#sandbox-name")).to_contain_text("podman")

    def tell(self, op, **fields):
        self.peer.post(sealed.STATE, "task", {"op": op, "agent": self.peer.id, **fields})

    def wait_op(self, op):
        return self.peer.wait("stream", lambda frame: frame.fields["op"] == op, self.mark)

    def asked(self, line):
        """The service and params of the stream that this line opens, and ends at once."""
        self.mark = len(self.peer.heard)
        self.guest.say(line)
        self.opened = self.wait_op("open")
        self.wait_op("end")
        return self.opened.fields["service"], self.opened.fields["params"]

    def send(self, op, data=b""):
        fields = {"op": op, "id": self.opened.fields["id"]}
        self.peer.send(self.opened.sender, "stream", fields, data)

    def answer(self, data):
        for at in range(0, len(data), CHUNK):
            self.send("data", data[at : at + CHUNK])
        self.send("end")


@pytest.fixture
def owner(request, house, visit):
    alice = house.host()
    bob = visit(alice, getattr(request, "param", DESKTOP)).enter("bob")
    with Peer(alice.invite, "owner", agent=True) as peer:
        yield Owner(peer, bob)


def look(locator, css):
    return locator.evaluate(f"element => getComputedStyle(element).{css}")


@pytest.mark.parametrize("owner", [DESKTOP, PHONE], indirect=True, ids=["desktop", "phone"])
def test_a_diff_is_coloured_text_that_scrolls_by_file(owner):
    bob, dialog = owner.guest, owner.guest.page.get_by_role("dialog")
    body, long_line = dialog.get_by_role("region"), f"+{'w' * 900}END"
    text = diff_of("a.c", "--- old", "+<img src=x>\x1b[2J", long_line, *[" same"] * 500)
    text += diff_of("b.c", *["+more"] * 500) + diff_of("c.c", "-last")

    assert owner.asked("/ai diff") == ("diff", {"of": "task"})
    owner.answer(text.encode())
    expect(dialog.get_by_role("heading", level=2)).to_have_text("The last task: 3 files")
    headings = dialog.get_by_role("heading", level=3)
    expect(headings).to_have_text(["a.c +2 -1", "b.c +500 -0", "c.c +0 -1"])
    assert "".join(body.locator("pre").all_text_contents()) == text.replace("\x1b", "␛")
    runs = [body.get_by_text(part).first for part in ("--- old", "<img src=x>", "same")]
    assert len({look(run, "backgroundColor") for run in runs}) == 3
    assert runs[1].evaluate("run => run.scrollWidth <= run.clientWidth")

    bob.audit(f"diff-{bob.page.viewport_size['width']}")

    for act, heading in [
        (lambda: bob.press("n"), 1),
        (bob.button("Next file").click, 2),
        (lambda: bob.press("p", "p"), 0),
    ]:
        expect(headings.nth(heading)).not_to_be_in_viewport()
        act()
        expect(headings.nth(heading)).to_be_in_viewport()
    bob.press("q")
    expect(dialog).to_have_count(0)
    expect(bob.input).to_be_focused()
    expect(bob.input).to_have_value("")


def test_every_answer_to_a_diff_or_an_undo_is_shown(owner):
    bob, dialog = owner.guest, owner.guest.page.get_by_role("dialog")
    named = {"of": "task", "agent": owner.peer.id}

    assert owner.asked("/project diff") == ("diff", {"of": "project"})
    owner.answer(b"")
    bob.sees("The project: no file has changed.")
    assert owner.asked("/ai owner diff") == ("diff", named)
    owner.send("data", b"half")
    owner.send("reset", b"git failed")
    bob.sees("No diff: git failed")
    assert owner.asked("/ai owner undo") == ("undo", named)
    owner.send("reset", b"there is no task to undo")
    bob.sees("Not undone: there is no task to undo")
    bob.say("/project pull")
    bob.sees("needs hackhouse in a terminal")

    largest = diff_of("big", *[f"+{'x' * 62}"] * 66000).encode()[: DIFF_MAX - 4] + b"END\n"
    owner.asked("/ai diff")
    owner.answer(largest + b"\n")
    bob.sees("No diff: it is longer than 4.0 MiB")
    expect(dialog).to_have_count(0)
    owner.asked("/ai diff")
    owner.answer(largest)
    expect(dialog).to_be_visible()
    bob.press("End")
    expect(dialog.locator("pre").last).to_be_in_viewport()
    assert dialog.locator("pre").last.text_content().endswith("END\n")

    bob.host.end_input()
    bob.is_told("The room is closed")
    expect(dialog).to_have_count(0)


def test_a_task_shows_its_failed_steps_and_its_files(owner):
    bob = owner.guest
    owner.tell("note", text="ran make")
    owner.tell("note", text="ran make: exit status 2", failed=True, output="a.c:1: <b>\nStop.\n")
    failure = bob.log.locator(".failure")
    expect(failure.locator(".error")).to_have_text("owner ran make: exit status 2")
    assert failure.locator("pre").text_content() == "a.c:1: <b>\nStop."

    files = [
        ["<i>a.c", 12, 3],
        ["logo.png", -1, -1],
        7,
        [None],
        *([f"f{n}", 1, 0] for n in range(10)),
    ]
    owner.tell("state", state="done", changed=files, more=5)
    card = bob.log.locator(".changed")
    expect(card).to_contain_text("17 files changed")
    rows = card.get_by_role("listitem").all_text_contents()
    assert rows[:3] == ["+12 -3 <i>a.c", "binary logo.png", "+1 -0 f0"] and len(rows) == 10
    expect(card).to_contain_text("And 7 more. /ai diff shows the change")

    owner.tell("state", state="stopped")
    owner.tell("state", state="failed", text="no model", changed=[])
    expect(failure.last).to_have_text("owner's task failed: no model")
    wait_until(lambda: bob.log.inner_text().count("No file changed.") == 1)
    expect(card).to_have_count(1)
    bob.audit("task")

    # An older owner refuses each key once its shell has exited.
    me = bob.host.roster()["bob"]["id"]
    for _ in range(3):
        owner.peer.send(me, "refusal", data=b"the shell has exited")
    expect(bob.log.get_by_text("the shell has exited")).to_have_text(
        "the shell has exited (3 times)"
    )


def test_a_guest_reads_and_undoes_a_real_task_and_reads_the_projects_diff(house, server, visit):
    room, checkout = Room(house, server), Checkout(house.work / "proj").start()
    room.granted("--harness", "native")
    bring(room.alice, checkout)
    bob = visit(room.alice).enter("bob")
    dialog = bob.page.get_by_role("dialog")
    (house.home / "task.sh").write_text("echo three >b.txt; echo no rule for $((6 * 7)); exit 2")
    server.script(Call("run", {"command": "sh ~/task.sh"}), "Done.")
    finish(room.alice, "work")
    expect(bob.log.locator(".failure pre")).to_have_text("no rule for 42")
    expect(bob.log.locator(".changed li")).to_have_text(["+1 -1 b.txt"])

    for line in ("/ai diff", "/ai oracle diff", "/project diff"):
        bob.say(line)
        expect(dialog.locator("pre.removed, pre.added")).to_have_text(["-two", "+three"])
        bob.press("Escape")
        expect(dialog).to_have_count(0)
    bob.say("/ai undo")
    bob.sees("Not undone: ")
    bob.take_drive(room.alice)
    bob.say("/ai undo")
    bob.sees("bob undid the task")
    bob.say("/project diff")
    bob.sees("The project: no file has changed.")
