"""Work that is under way: transfers, tunnels and agents."""

import re

from agent.kit import Room, install_program
from standins.model_script import Hold, Reply
from standins.model_server import ModelServer
from support.processes import wait_until
from support.proxy import Proxy
from tui.kit import escape, find, wait_row

PROGRESS = re.compile(r"big.bin from alice +[█░]{20} +\d+% +[\d.]+ \w+/s \d+:\d\d left")


def test_a_transfer_has_a_bar_with_its_rate_and_the_time_left(screens, house):
    with open(house.work / "big.bin", "wb") as file:
        file.truncate(512 << 20)  # too much to arrive before it is cancelled
    alice = house.host()
    with Proxy(delay=0.2) as proxy:
        bob = screens.join(proxy.carry(alice.invite), "bob", "--downloads", "in")
        alice.wait_roster(lambda roster: "bob" in roster)
        alice.say("/send bob big.bin")
        bob.wait("alice offers big.bin (512.0 MiB); /accept or /reject")
        bob.say("/accept")
        assert bob.wait(PROGRESS.search).count("%") == 1
        bob.wait("/cancel stop")
        bob.say("/cancel")
        bob.wait("cancelled")
        bob.wait_gone("%")


def test_a_tunnels_address_is_copied_by_a_click(screens, tmux):
    owner, bob = screens.driver()
    owner.say("/publish 1")
    bob.wait("/forward")
    bob.press("F2")
    bob.say("/forward 1")
    row, col, _ = find(bob, "://127.0.0.1:")
    bob.click(row, col)
    assert wait_until(tmux.clipboard) == bob.rows()[row]


def bring_agent(house, alice, model):
    house.member("agent", alice.way_in, "--name", "oracle", "--harness", "simple", *model.flags())
    alice.wait("oracle agent")


def test_a_reply_grows_in_place(screens, house):
    alice = screens.host()
    before, midway = Hold(), Hold()
    with ModelServer(reply=Reply(before, "The first half", midway, ", and the rest.")) as model:
        bring_agent(house, alice, model)
        alice.say("/ai why?")
        alice.wait("oracle is thinking")
        before.release()
        alice.wait("oracle: The first half\n")
        spinner_row = find(alice, "oracle is writing")[0]
        spinner = alice.rows()[spinner_row]
        wait_until(lambda: alice.rows()[spinner_row] != spinner, "the spinner to turn")
        midway.release()
        screen = alice.wait(lambda text: "the rest." in text and "oracle is" not in text)
        assert screen.count("The first half") == 1


def test_a_plan_longer_than_the_chat_pane_is_shown_whole_before_it_is_confirmed(screens, house):
    (house.work / "old").mkdir()
    plan = ["rm -rf old", *(f"echo step {n}" for n in range(8))]
    alice = screens.host("--sbx", "local")
    wait_row(alice, "$")
    with ModelServer(reply="\n".join(["```sh", *plan, "```"])) as model:
        bring_agent(house, alice, model)
        alice.say("/grant oracle")
        alice.wait("oracle agent driver")
        alice.say("/ai !tidy up")
        alice.wait(lambda text: "\n".join(plan) in text and "Esc close" in text)
        escape(alice, "Esc close")
        alice.wait("oracle waits for /ai confirm")
        assert (house.work / "old").exists()
        alice.say("/ai confirm")
        wait_row(alice, "step 7")
        alice.wait(lambda text: "oracle waits" not in text and "oracle is at" not in text)
        assert not (house.work / "old").exists()


def test_a_programs_plan_stays_in_place_while_a_step_waits(house, screens):
    with ModelServer() as model:
        install_program(Room(house, model))
        alice = screens.host("--sbx", "local", size=(200, 50))
        house.member("agent", alice.way_in, "--name", "oracle", *model.flags())
        alice.wait("oracle agent")
        alice.say("/grant oracle")
        alice.wait("oracle agent driver")
        steps = "plan(look='in_progress'); say('**So**:'); plan(look='completed', tidy='pending')"
        alice.say(f"/ai !{steps}; run('rm -r a')")
        screen = alice.wait(lambda text: "[ ] tidy" in text and "oracle waits" in text)
        assert "[x] look" in screen and "[>]" not in screen and "is writing" not in screen
        alice.say("/ai refuse")
        alice.wait(lambda text: "alice refused it" in text and "[ ] tidy" not in text)
        assert "oracle: So:" in alice.wait("oracle's task (goose): done")
