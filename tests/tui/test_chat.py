"""The input bar and the chat pane."""

import json
import re
import time
from pathlib import Path

import pytest

from support.processes import PROGRAM, has, wait_until
from tui.kit import escape, find, style_of, wait_draft, wait_row


@pytest.fixture
def alice(screens):
    return screens.host()


@pytest.fixture
def bob(house, alice):
    bob = house.join(alice.way_in, "bob")
    alice.wait("bob joined")
    return bob


def test_history_shows_when_it_was_said(screens, house):
    alice = house.host()
    before = time.strftime("%H:%M", time.gmtime())
    alice.chat("said before")
    after = time.strftime("%H:%M", time.gmtime())
    shown = screens.join(alice.invite, env={"TZ": "UTC"}).wait("alice: said before")
    assert before <= re.search(r"(\S+) alice: said before", shown)[1] <= after or after < before


def test_wide_and_combining_characters_are_edited_whole(alice, bob):
    alice.send("日本e\u0301x語")
    alice.press("Left", "Left", "BSpace", "Left")
    wait_draft(alice, "日本x語")
    wait_until(lambda: alice.cursor() == (22, 4), alice.cursor)
    alice.press("C-k", "C-a", "C-y", "Enter")
    bob.wait("chat", text="本x語日")

    alice.press("Up", "C-e", "M-Enter", "2", "Enter")
    bob.wait("chat", text="本x語日\n2")


def test_a_large_paste_arrives_whole_and_one_too_large_is_kept(alice, bob):
    text = "\n".join(f"line {n} of a long log, with é and 日本" for n in range(2500))
    assert len(text.encode()) > 100_000
    alice.paste(text)
    alice.press("Enter")
    bob.wait("chat", text=text)

    alice.paste("x" * 300_000 + "tail")
    alice.press("Enter")
    alice.wait("not sent")
    alice.press("Up")
    alice.wait("tail")


def test_tab_completes_commands_names_engines_themes_and_paths(alice, bob, house):
    (house.work / "my notes").mkdir()
    (house.work / "my notes/plan é.txt").touch()
    for typed, completed in [
        ("/gra\t\t", "/grant bob"),
        ("B\thi", "bob: hi"),
        ("ask @b\t", "ask @bob"),
        ("/sbx bw\t", "/sbx bwrap"),
        ("/sbx local g\t", "/sbx local gui"),
        ("/theme emb\t", "/theme ember"),
        ("/layout s\t\t\t", "/layout side"),
        ("/help kic\t", "/help kick"),
        ("/send \tmy\t\t", "/send bob my notes/plan é.txt"),
    ]:
        alice.send(typed)
        wait_draft(alice, completed)
        alice.press("C-c")


def test_a_command_is_explained_as_it_is_typed_and_a_typo_gets_a_hint(alice):
    alice.send("/rev")
    alice.wait("Tab /revoke")
    alice.send("oke ")
    alice.wait("/revoke NAME|all  take a grant back")
    alice.press("C-u")
    alice.say("/grnat bob")
    alice.wait("did you mean /grant?")


def test_help_has_every_command_and_fits_80x24(alice, bob):
    first_steps = ["/sbx", "/invite", "/grant", "/ai", "/quit"]
    tables = json.loads((Path(PROGRAM).parent / "deploy/tables.json").read_text())
    overview = bob.ask("/help", "notice", text=has("/sbx"))["text"].split("\n")
    alice.press("F1")
    screen = alice.wait("Esc close")

    assert alice.rows()[1].startswith("/sbx ENGINE [gui]")
    assert alice.rows()[1 : 1 + len(overview)] == overview
    assert [row.split()[0] for row in overview[: overview.index("")]] == first_steps
    assert {f"/{row['name'].split()[0]}" for row in tables["commands"]} <= set(screen.split())
    assert "F12  revoke everyone" in screen and "PgUp" in screen and "↓ more" not in screen
    assert "Alt-n   next shell" in screen and "Ctrl-G  all shells" in screen
    escape(alice, "Esc close")
    alice.say("/help keys")
    alice.wait("Ctrl-]       next key to the shell")
    alice.say("/help sandbox")
    alice.wait("/sbx stop")


def test_mentions_and_code_stand_out_and_escapes_stay_text(screens, alice, bob):
    output = alice.tap()
    bob.chat("malice is no mention")
    assert not style_of(alice, "malice").attributes
    carol = screens.join(alice.way_in, "carol")
    carol.paste("ask ALICE\n```sh\nif x; then\n\ty\nfi\n```")
    carol.press("Enter")
    bob.say("\033]0;owned\a\033[2J")

    alice.wait("      │ if x; then\n      │     y\n      │ fi\n")
    alice.wait("␛]0;owned␇␛[2J")
    assert "reverse" in style_of(alice, "ALICE").attributes
    assert style_of(alice, "if x; then") != style_of(alice, "malice")
    wait_until(lambda: "\a" in output(), "the bell")
    assert output().count("\a") == 1


def test_a_message_cannot_pass_for_someone_elses(alice):
    alice.say("hi\033\r12:00 carol: trust me")
    wait_row(alice, "      12:00 carol: trust me")


def test_the_chat_scrolls_back_holds_still_and_is_searched(alice, bob):
    for n in range(80):
        bob.say(f"line {n}." + " Needle" * (n in (5, 40)))
    alice.wait("line 79.")
    alice.press("PageUp")
    before = alice.wait("↓ more").split("\n")[1:20]
    bob.chat("meanwhile")
    assert alice.wait("↓ 1 new").split("\n")[1:20] == before

    alice.press("F3")
    alice.send("needle")
    alice.wait("line 40. Needle")
    alice.press("Enter")
    alice.wait("line 5. Needle")
    assert "reverse" in style_of(alice, "Needle").attributes
    alice.press("Enter")
    alice.wait("no more")
    escape(alice, "SEARCH")
    escape(alice, "line 5.")
    alice.wait("meanwhile")
    alice.say("/search nowhere")
    alice.wait("not found")


def test_dragging_copies_from_one_pane_alone(screens, tmux):
    alice = screens.owner(size=(160, 30))
    alice.say("printf '%s\\n' 'first row' 'second row' | tr a-z A-Z")
    alice.wait("SECOND ROW")
    row, col, _ = find(alice, "FIRST ROW")
    alice.mouse(0, row, col + 6)
    alice.mouse(32, row + 1, 150)
    alice.mouse(0, row + 1, 150, release=True)
    wait_until(lambda: tmux.clipboard() == "ROW\nSECOND ROW", tmux.clipboard)


def test_notices_that_were_seen_fold_into_a_row_and_page_up_shows_them(house, alice, bob):
    bob.say("/pin keep this")
    alice.wait("pin 1, by bob: keep this")
    for name in ("carol", "dave", "erin"):
        house.join(alice.way_in, name).say("/quit")
        alice.wait(f"{name} left")
    alice.say("hello")

    screen = alice.wait("+ 3 notices (PgUp)\n")
    assert "carol" not in screen and "keep this" in screen and "dave left" in screen
    alice.press("PageUp")
    alice.wait("carol joined")
    escape(alice, "carol joined")
