"""hackhouse share, at a terminal and in a job with none."""

import subprocess

import pytest

from support.peer import Peer
from support.processes import Member, has
from tui.kit import LISTEN, drive, wait_row

SHARE = ("share", "--name", "alice", *LISTEN)


def start_job(house, *args):
    job = house.member(*SHARE, *args)
    job.popen.stdin.close()
    return job


def test_the_command_has_the_window_less_one_row_and_gives_its_status(house, tmux):
    command = "stty size; read line; stty size; read status; exit $status"
    alice = tmux.hackhouse(*SHARE, "--", "sh", "-c", command, size=(100, 30))
    wait_row(alice, "29 100")
    assert tmux.clipboard() == alice.invite()
    bob = house.join(alice.invite(), "bob")
    alice.resize(90, 20)
    bob.wait_screen(lambda rows: len(rows) == 19)
    alice.press("Enter")
    wait_row(alice, "19 90")
    alice.wait("F2 chat")
    alice.say("7")
    assert alice.wait_exit() == 7
    bob.wait("notice", text=has("exited with status 7"))
    assert house.rooms() == {}


def test_what_a_quick_command_printed_is_not_lost(tmux):
    alice = tmux.hackhouse(*SHARE, "--", "sh", "-c", "echo no such session; exit 3")
    assert alice.wait_exit() == 3
    assert tmux.stderr == "no such session\nhackhouse: the command exited with status 3\n"


def test_a_shared_tmux_gets_its_keys(tmux):
    inner = ("tmux", "-f", "/dev/null", "-S", tmux.place / "inner")
    try:
        alice = tmux.hackhouse(*SHARE, "--", *inner, "new", "-s", "inner")
        wait_row(alice, "$")
        # tmux takes keys that come together for a paste.
        subprocess.run([*inner, "set", "-g", "assume-paste-time", "0"], check=True)
        alice.press("C-b", "c")
        alice.wait("1:bash*")
        alice.press("C-b", "d")
        assert alice.wait_exit() == 0
    finally:
        subprocess.run([*inner, "kill-server"], check=False)


def test_it_does_not_mirror_its_own_tmux_session(tmux):
    ours = ("tmux", "-S", tmux.place / "socket")
    for words in (("attach",), ("a", "-t", "window1"), ("new", "-As", "window2")):
        assert tmux.hackhouse(*SHARE, "--", *ours, *words).wait_exit() == 2
    assert tmux.stderr.count("mirror the tmux session that you are in") == 3
    other = tmux.open("sh", "-c", "echo elsewhere; cat")
    tmux.hackhouse(*SHARE, "--", *ours, "attach", "-t", other.name).wait("elsewhere")


def test_a_job_prints_how_to_join_and_goes_on_if_nobody_comes(house):
    done = house.run(*SHARE, "--wait", "1")
    assert done.returncode == 0
    assert "hackhouse join 'hackhouse://127.0.0.1:" in done.stdout
    assert "nobody came in time" in done.stdout


def test_a_job_goes_on_once_the_last_guest_has_left(house):
    job = start_job(house, "--wait", "600")
    bob, carol = house.join(job, "bob"), house.join(job, "carol")
    assert bob.end_input() == 0
    carol.chat("still looking")
    carol.wait_screen("$")
    assert carol.end_input() == 0
    assert job.wait_exit() == 0


def test_a_jobs_shell_takes_the_size_of_its_drivers_window(screens, house):
    job = house.member(*SHARE)
    bob = screens.join(job.invite, size=(132, 43))
    job.wait_roster(lambda roster: "bob" in roster)
    job.say("/grant bob")
    bob.wait("drive: alice, bob")
    drive(bob)
    bob.press("F4")
    job.wait_screen(lambda rows: len(rows) == 42)
    bob.say("stty size")
    wait_row(bob, "42 132")


def test_a_smaller_watcher_does_not_shrink_a_jobs_shell_under_its_driver(screens, house):
    job = house.member(*SHARE)
    screens.join(job.invite, size=(80, 40))
    job.wait_screen(lambda rows: len(rows) > 20)
    tall = len(job.screen()["rows"])
    screens.join(job.invite, "carol", size=(80, 24))
    job.wait_screen(lambda rows: len(rows) == 13)
    job.say("/grant bob")
    job.wait_screen(lambda rows: len(rows) == tall)


def test_a_shared_command_is_all_that_its_driver_gets(house):
    job = house.start(*SHARE, "--json", "--", "cat", kind=Member)
    job.wait("ready")
    bob = house.join(job, "bob", "--downloads", house.home / "in")
    bob.wait("sandbox", state="ready")
    job.grant(bob)
    (house.work / "secret").write_text("the host's")
    (house.home / "planted").write_text("the guest's")
    assert "one command" in bob.refused("/shell new")
    assert "one command" in job.refused("/grant bob own")
    for line in ("/sbx get secret", "/sbx put ~/planted"):
        assert "one command" in bob.ask(line, "file", state="failed")["reason"]
    for line in ("/project diff", "/project pull", "/forward 22"):
        bob.refused(line)
    with Peer(job.invite, "robot", agent=True) as robot:
        robot.settle(job, bob)
        job.say("/grant robot")
        bob.wait_roster(lambda roster: roster["robot"]["driver"])
        assert "one command" in bob.refused("/ai !look around")
    bob.say(r"/type still here\n")
    bob.wait_screen("still here")
    assert [path.name for path in house.work.iterdir()] == ["secret"]
    assert [shell["name"] for shell in bob.seen("shells")[-1]["shells"]] == ["main"]


def test_a_shared_shell_can_have_others_beside_it(house):
    job = house.member(*SHARE)
    job.wait("sandbox", state="ready")
    job.ask("/shell new more", "shells", watching="more")


def test_a_job_ends_at_its_timeout_after_a_warning(house):
    job = start_job(house, "--timeout", "2")
    assert job.wait_exit() == 0
    assert job.seen("notice", text=has("closes in 1 second"))


@pytest.mark.parametrize(("script", "status"), [("exit 0", 0), ("exit 9", 9), ("kill -9 $$", 137)])
def test_a_job_ends_with_the_commands_status(house, script, status):
    assert house.run(*SHARE, "--", "sh", "-c", script).returncode == status


@pytest.mark.parametrize(
    ("args", "status", "words"),
    [
        (("--", "no-such-program"), 127, "there is no program 'no-such-program'"),
        (("--", "ls -l"), 127, "sh -c LINE"),
        (("--wait", "soon"), 2, "--wait"),
        (("--timeout", "0"), 2, "--timeout"),
        (("--sbx", "podman"), 2, "hackhouse host --sbx"),
    ],
)
def test_bad_input_is_named(house, args, status, words):
    done = house.run(*SHARE, *args)
    assert done.returncode == status
    assert words in done.stderr
