"""Rooms that let in ssh keys by themselves."""

import shutil

from door.keys import Key, code_host, ssh_agent
from door.kit import knock
from routes.kit import Far
from support.processes import Member, has, wait_until
from support.proxy import Proxy

LOCAL = ("--listen", "127.0.0.1:0")


def listing(house, *lines):
    path = house.work / "allowed"
    path.write_text("\n".join(lines) + "\n")
    return path


def assert_waits(house, host, name, *flags, **launch):
    guest = house.start(
        "join", host.invite, "--name", name, "--json", *flags, kind=Member, **launch
    )
    knocked = host.wait("knock", name=name)
    assert name not in host.roster() and not guest.seen("ready")
    return guest, knocked


def assert_kicked(house, host, key):
    done = house.run("join", host.invite, "--json", *key.flag)
    assert done.returncode == 1 and "kicked you" in done.stderr and '"ready"' not in done.stdout


def drives(member, name):
    return member.roster()[name]["driver"]


def test_each_kind_of_key_comes_in_from_wherever_it_is_kept(house, relay_flags):
    named = Key(house.work / "named", "ecdsa")
    old = Key(house.work / "old", "rsa", "-m", "PEM")
    usual = Key(house.home / ".ssh/id_ecdsa", "ecdsa", "-b", "384")
    held, unlisted, stranger = (Key(house.work / name) for name in ("held", "unlisted", "stranger"))
    path = house.work / "authorized_keys"
    path.write_bytes(
        f"\ufeff{named.line}\r\n\r\n  # {stranger.line}\r\n"
        f'No-Agent-Forwarding,environment="A=b, \\"c\\" d"\t{old.line} of Zoë\r\n'
        f'restrict,pty,expiry-time="29990101" {usual.line}\r\n{held.line}'.encode()
    )
    alice = house.host("--allow", path, *relay_flags)
    alice.chat("before")
    guests = {
        named: house.join(alice, "named", "--ssh-key", named.public),
        old: house.join(alice, "old", *old.flag),
        usual: house.join(alice, "usual"),
    }
    usual.path.unlink()
    with ssh_agent(house, unlisted, held) as env:
        guests[held] = house.join(alice, "held", env=env)
    for key, guest in guests.items():
        guest.wait("chat", text="before")
        alice.wait("notice", text=has(f"{guest.name} came in by the key {key.name}"))
        assert guests[held].roster()[guest.name]["key"] == key.name
    assert not alice.seen("notice", text=has("passed over"))

    eve, knocked = assert_waits(house, alice, "eve", *stranger.flag)
    eve.wait("notice", text=has("not the one that you named"))
    alice.wait("knock", name="eve", key=stranger.name)
    alice.ask("/admit", "notice", text=has(stranger.name))
    alice.say("/admit eve")
    alice.wait_roster(lambda roster: roster.get("eve", {}).get("key") == stranger.name)

    Key(house.home / ".ssh/id_ed25519")
    shy, knocked = assert_waits(house, alice, "shy")
    shy.wait("notice", text=has("none of those in your ssh-agent or ~/.ssh"))
    assert "key" not in knocked


REFUSED = {
    'command="uptime"': "one command",
    'from="127.0.0.1"': "cannot be checked",
    "cert-authority": "certificates",
    "restrict": "no terminal",
    "pty,NO-PTY": "no terminal",
    'expiry-time="29990101",expiry-time="200001011200Z"': "has passed",
    'expiry-time="29991301"': "badly written",
    "environment=A=b": "badly written",
    "no-such-thing": "unknown",
    'environment="A=b': "no whole",
}


def test_a_list_with_no_usable_key_opens_no_room_and_says_why(house):
    key = Key(house.work / "key")
    utf16 = house.work / "utf16"
    utf16.write_text(key.line, encoding="utf-16")
    (house.work / "empty").write_text("# nobody\n")
    (house.work / "cut").write_text(key.line[:60])
    reasons = {"empty": "lists no keys", "cut": "no whole", "absent": "absent", "key": ".pub"}
    reasons |= {"utf16": "UTF-8", "github:nobody": "404", "gitlab:keyless": "lists no keys"}
    for number, (options, reason) in enumerate(REFUSED.items()):
        (house.work / f"list{number}").write_text(f"{options} {key.line}\n")
        reasons[f"list{number}"] = reason
    with code_host({"/gitlab/keyless.keys": ""}) as env:
        done = house.run("host", *LOCAL, *(f"--allow={name}" for name in reasons), env=env)
        assert house.run("host", *LOCAL, "--allow", "github:../x", env=env).returncode == 2
    assert done.returncode == 1 and not done.stdout
    for name, reason in reasons.items():
        assert reason in next(x for x in done.stderr.splitlines() if f" {name} " in x)
        assert f"{name} admits nobody" in done.stderr

    alice = house.host("--admit", "--allow", "codeberg:bob", env=env)
    alice.wait("notice", text=has("codeberg:bob admits nobody: cannot fetch"))
    assert_waits(house, alice, "bob", *key.flag)
    assert "--allow" in house.run("share", *LOCAL, "--drive").stderr
    assert "not an" in house.run("join", alice.invite, "--ssh-key", "empty").stderr


def test_a_kick_holds_for_an_account_and_through_a_restart(house):
    laptop, desk, carol = (Key(house.work / name) for name in ("laptop", "desk", "carol"))
    pages = {"/github/bob.keys": f"{laptop.line}\n{desk.line}\n", "/codeberg/c.keys": carol.line}
    flags = ("--allow", "github:bob", "--allow", "Codeberg:@c", "--room", "kept", "--keep")
    with code_host(pages) as env:
        alice = house.host(*flags, env=env)
        bob, _ = house.join(alice, "bob", *laptop.flag), house.join(alice, "two", *laptop.flag)
        alice.wait("notice", text=has("(github:bob)"))
        alice.ask("/kick bob", "ready")
        alice.wait("notice", text=has("the same key is still here as two"))
        assert bob.wait_exit() == 1
        assert_kicked(house, alice, laptop)
        assert alice.end_input() == 0
        alice = house.host(*flags, env=env)
    assert_kicked(house, alice, desk)
    first = house.join(alice, "carol", *carol.flag)
    alice.ask("/mute carol", "notice", text=has("muted"))
    assert first.end_input() == 0
    assert "muted" in house.join(alice, "again", *carol.flag).refused("hello")


def test_a_file_counts_as_it_is_now(house):
    bob, carol = Key(house.work / "bob"), Key(house.work / "carol")
    alice = house.host("--allow", listing(house, bob.line))
    same = (*bob.flag, "--identity", house.work / "identity")
    assert house.join(alice, "bob", *same).end_input() == 0
    alice.wait_roster(lambda roster: "bob" not in roster)
    listing(house, carol.line)
    house.join(alice, "carol", *carol.flag)
    assert_waits(house, alice, "bob", *same)


def test_a_proof_from_another_link_or_for_another_purpose_opens_nothing(house):
    key = Key(house.work / "key")
    alice, other = house.host("--allow", key.public), house.host("--allow", key.public, name="ann")
    real, folder = shutil.which("ssh-keygen"), house.work / "bin"
    folder.mkdir()

    def signing_by(script):
        (folder / "ssh-keygen").write_text(f"#!/bin/sh\n{script}\n")
        (folder / "ssh-keygen").chmod(0o700)
        return {"PATH": f"{folder}:{house.env['PATH']}"}

    house.join(alice, "bob", *key.flag, env=signing_by(f'{real} "$@" | tee {folder}/proof'))
    replay, for_git = f"cat {folder}/proof", f"{real} -Y sign -n git -f {key.path}"
    for number, (host, script) in enumerate([(alice, replay), (other, replay), (alice, for_git)]):
        env = signing_by(f"{script}; touch {folder}/ran{number}")
        _, knocked = assert_waits(house, host, f"eve{number}", *key.flag, env=env)
        wait_until((folder / f"ran{number}").exists, "the proof")
        house.join(host, f"later{number}", *key.flag)
        assert "key" not in knocked and f"eve{number}" not in host.roster()


def test_share_with_no_terminal_gives_drive_to_the_allowed_alone(house, tmux):
    key, stranger = Key(house.work / "key"), Key(house.work / "stranger")
    job = house.member("share", *LOCAL, "--name", "ci", "--allow", key.public, "--drive")
    eve, _ = assert_waits(house, job, "eve", *stranger.flag)
    job.say("/admit eve")
    eve.wait("ready")
    same = (*key.flag, "--identity", house.work / "identity")
    for _ in range(2):
        bob = house.join(job, "bob", *same)
        bob.wait_roster(lambda roster: roster["bob"]["driver"])
        assert not drives(bob, "eve") and bob.end_input() == 0
        job.wait_roster(lambda roster: "bob" not in roster)

    window = tmux.hackhouse("join", job.invite, "--name", "dave", *key.flag, size=(150, 50))
    job.wait_roster(lambda roster: roster.get("dave", {}).get("driver"))
    job.wait_screen(lambda rows: len(rows) > 24)
    job.ask("/revoke dave", "notice", text=has("no drive"))
    again = house.join(job, "again", *key.flag)
    again.chat("here")
    job.wait("chat", text="here")
    assert not drives(job, "again") and not drives(job, "dave")
    window.say("/who")
    window.wait(key.name[:30], "-J")


def test_share_waits_only_for_those_who_get_in(house):
    key = Key(house.work / "key")
    flags = ("--allow", key.public, "--drive", "--wait", "3")
    job = house.member("share", *LOCAL, *flags)
    job.popen.stdin.close()
    eve = knock(house, job.invite, "eve")
    assert job.wait_exit() == 0 and job.seen("notice", text=has("nobody came in time"))
    assert not eve.seen("ready")


def test_a_detached_share_through_an_sshd(house):
    key = Key(house.work / "key")
    with Far(house) as far:
        via = far.sshd("GatewayPorts clientspecified").url
        flags = ("--allow", key.public, "--drive", "--via", via, "--room", "job")
        invite = house.detached(*flags, command="share")["invite"]
        bob = house.join(invite, "bob", *key.flag)
        bob.wait_roster(lambda roster: roster["bob"]["driver"])
        bob.wait_screen("$")
        bob.say(r"/type echo $((6*7))\n")
        bob.wait_screen("42")
        assert house.detached(invite, *key.flag, command="join", name="carol")["name"] == "carol"
        assert house.run("stop", "job").returncode == 0


def test_a_passphrase_is_asked_before_the_full_screen_and_only_if_the_key_is_wanted(house, tmux):
    key = Key(house.home / ".ssh/id_ed25519", passphrase="open sesame")
    alice = house.host("--allow", key.public)
    window = tmux.open(house.program, "join", alice.invite, "--name", "bob")
    window.wait("Enter passphrase")
    assert window.ask("alternate_on") == "0"
    window.say("wrong")
    shown = window.wait(lambda text: text.count("Enter passphrase") == 2)
    assert "wrong" not in shown
    window.say("open sesame")
    wait_until(lambda: window.ask("alternate_on") == "1", "the full screen")
    window.say("hello")
    alice.wait("chat", text="hello")
    assert alice.chats() == ["hello"]

    for name, flag in ("carol", "--plain"), ("dave", "--detach"):
        window = tmux.open(house.program, "join", alice.invite, "--name", name, flag)
        window.wait("Enter passphrase")
        window.say("open sesame")
        alice.wait("notice", text=has(f"{name} came in"))

    window = tmux.open(house.program, "join", alice.invite, "--name", "erin")
    window.wait("Enter passphrase")
    window.press("C-c")
    window.wait("interrupted")
    window.press("C-c")
    window.wait_exit()

    script, _ = assert_waits(house, alice, "script", start_new_session=True)
    script.wait("error", text=has("ssh-add"))

    ann = house.host("--admit", name="ann")
    window = tmux.open(house.program, "join", ann.invite, "--name", "bob")
    ann.wait("knock", name="bob")
    assert "passphrase" not in window.wait("waiting for ann")
    ann.say("/admit bob")
    wait_until(lambda: window.ask("alternate_on") == "1", "the full screen")


def test_an_agent_proves_a_key_only_when_told_to(house):
    key = Key(house.home / ".ssh/id_ed25519")
    alice = house.host("--allow", key.public)
    house.start("mcp", alice.invite, "--name", "untold")
    assert "key" not in alice.wait("knock", name="untold")
    house.start("mcp", alice.invite, "--name", "told", *key.flag)
    alice.wait_roster(lambda roster: roster.get("told", {}).get("key") == key.name)
    assert "untold" not in alice.roster()


def test_a_driver_reconnects_and_is_remembered_by_the_key(house):
    key, other = Key(house.work / "key"), Key(house.work / "other")
    flags = ("--allow", listing(house, key.line, other.line), "--drive")
    job = house.member("share", *LOCAL, *flags)
    with Proxy() as proxy:
        bob = house.join(proxy.carry(job.invite), "bob", *key.flag)
        job.wait_roster(lambda roster: roster.get("bob", {}).get("driver"))
        proxy.cut()
        job.wait_roster(lambda roster: "bob" not in roster)
        proxy.mend()
        job.wait_roster(lambda roster: roster.get("bob", {}).get("driver"))
        job.ask("/remember bob", "notice", text=has(key.name))
        job.ask("/remember", "notice", text=has(f"{key.name} bob (here)"))
        assert bob.end_input() == 0

    ann = house.host(*flags[:2], name="ann")
    house.join(ann, "bob", *key.flag)
    ann.wait("notice", text="bob has the key that you remember")
    house.join(ann, "bob", *other.flag)
    ann.wait("notice", text=has("has another key than the bob"))
    carol = house.join(ann, "carol", *other.flag)
    carol.wait("notice", text=has("has the key that you remember, by the host's word"))
    ann.ask(f"/forget {key.name}", "notice", text=has("forgot"))
