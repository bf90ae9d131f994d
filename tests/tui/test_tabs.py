"""Several shells on the full screen."""

from shells.kit import run, wait_watching
from support.processes import wait_until
from tui.kit import IN_CHAT, IN_SHELL, drive, find, shell_size, wait_row

WHEEL_DOWN, WHEEL_LEFT = 65, 66


def title(window, *parts):
    return window.wait(lambda text: all(part in text.split("\n")[0] for part in parts))


def test_tabs_show_activity_and_people_and_are_chosen_by_key_and_mouse(screens):
    alice, bob = screens.driver()
    run(alice, "echo in-$((1))", "in-1")
    alice.say("/shell new build")
    run(alice, "echo in-$((2))", "in-2")
    title(bob, " main ", " build• (alice) ")

    bob.press("M-n")
    assert "•" not in bob.wait("in-2")
    bob.say("echo both-$((3))")
    alice.wait_screen("both-3")
    row, col, _ = find(bob, "main")
    bob.click(row, col)
    assert IN_SHELL in bob.wait("in-1")

    # The rest of a line does not follow its typist into another shell.
    bob.send("echo half")
    bob.wait("echo half")
    alice.say("/shell show build")
    assert IN_CHAT in bob.wait("both-3")

    alice.say("/shell close build")
    title(bob, " shell ")


def test_a_teacher_sees_all_looks_into_one_and_shows_it(house, screens):
    alice = screens.host("--sbx", "local", size=(120, 40))
    wait_row(alice, "$")
    bob, carol = house.join(alice.way_in, "bob"), house.join(alice.way_in, "carol")
    alice.say("/grant all own")
    for student in (bob, carol):
        wait_watching(student, student.name)
        run(student, f"echo {student.name}-$((6 * 7))", f"{student.name}-42")
    alice.press("C-g")
    alice.wait(lambda text: "bob-42" in text and "carol-42" in text)
    run(bob, "echo live-$((1))", "live-1")
    assert "(carol)" not in alice.wait("live-1")

    alice.press("Right", "Enter")
    alice.wait_gone("carol-42")
    drive(alice)
    alice.say("echo help-$((2))")
    bob.wait_screen("help-2")

    alice.press("F2")
    alice.say("/shell beside carol")
    alice.wait(lambda text: "help-2" in text and "carol-42" in text)
    before = find(alice, "carol-42")[:2]
    alice.click(*before)
    drive(alice)
    alice.say("echo there-$((3))")
    carol.wait_screen("there-3")
    assert find(alice, "carol-42")[:2] == before

    alice.press("F2", "C-g", "s")
    wait_watching(bob, "carol")


def test_a_smaller_window_pans_and_always_says_so(screens):
    alice, bob = screens.driver(shell="133x46")
    alice.say(r"/type clear; printf '\\033[1;120Hfar-%s\\033[46;1Hlow-%s\\033[2;1H' 1 2\n")
    alice.wait_screen("low-2")
    title(bob, "↓→ part of 133x46")
    bob.press("S-Right", "S-Right", "S-Right")
    bob.wait("far-1")
    title(bob, "←↓ part of")
    for button in [WHEEL_LEFT] * 7 + [WHEEL_DOWN] * 11:
        bob.mouse(button, 3, 3)
    bob.wait("low-2")
    title(bob, " ↑→ part of")

    bob.press("F4")
    bob.wait(lambda text: "part of 133x46" in text.split("\n")[23])
    bob.send("x")
    wait_row(bob, "$ x")


def test_a_shell_that_fits_its_watcher_grows_again(screens):
    alice, bob = screens.driver()
    alice.say("/size fit")
    bob.resize(60, 20)
    wait_until(lambda: shell_size(bob)[0] == 60)
    bob.resize(200, 50)
    wait_until(lambda: shell_size(bob) == (133, 46))


def test_every_request_and_whoever_types_is_shown(house, screens):
    alice = screens.owner()
    guests = [house.join(alice.way_in, name) for name in ("bob", "carol", "dan")]
    for guest in guests:
        guest.say("/drive")
        alice.wait(f"{guest.name} asks for drive")
    alice.wait("bob, carol, dan ask to drive  F8 grant bob")
    alice.press("F8")
    alice.wait(" carol, dan ask to drive")
    bob = guests[0]
    bob.wait_roster(lambda roster: roster["bob"]["driver"])

    def is_shown():
        bob.say("/type x")
        return "bob typing" in alice.text()

    wait_until(is_shown)
    alice.wait_gone("bob typing")


def test_a_key_that_the_user_has_bound_stays_theirs(screens):
    screens.configure('[keys]\ndrive = "alt-n"\n')
    alice = screens.host("--sbx", "local")
    alice.say("/shell new")
    alice.wait("Ctrl-PgDn next shell")
    alice.press("M-n")
    alice.wait(IN_SHELL)
