"""The public services' rows, each against a stand-in that prints a banner like its own."""

import contextlib
import os
import signal
import socket
import tomllib

import pytest

from routes.kit import address_of, children, free_port
from support.processes import NO_ROUTES, Member, has, wait_until
from web.kit import web_link

CLOUDFLARE = "INF Terms: https://terms.invalid/terms/\nINF |  {url}    |"
TAILSCALE = "Available on the internet:\n\n{url}/\n|-- proxy http://127.0.0.1:1"
NO_FUNNEL = "Funnel is not enabled on your tailnet.\nTo enable, visit:\n\n https://login.invalid/f?node=n1\n"
LOCALHOST_RUN = r"See https://admin.invalid/\nx tunneled with tls termination, \033[1m{url}\033[0m"


def invite_now(member):
    return member.ask("/invite", "notice", text=has("hackhouse://"))["text"]


def test_cloudflare_carries_a_terminal_and_a_browser(house, far, visit):
    far.program("cloudflare", "cloudflared", CLOUDFLARE)
    alice = house.host("--via", "auto")
    assert "Cloudflare will carry" in alice.events[0]["text"]
    assert "serves the page" in alice.events[0]["text"]
    arguments = (far.folder / "cloudflared.arguments").read_text()
    assert arguments.startswith("tunnel --config /dev/null --no-autoupdate --url http://127.0.0.1:")

    shown = alice.ask("/invite web", "notice", text=has("https://"))["text"]
    assert shown.startswith(web_link(alice))
    assert "serves the page (Cloudflare)" in shown
    assert "self-signed" not in shown
    carol = visit(alice).enter("carol")
    house.join(alice, "bob").chat("hello")
    carol.sees("hello")


def test_the_host_s_agent_keeps_to_the_direct_way(house, far, server):
    far.program("tailscale", "tailscale", TAILSCALE)
    (far.settings / "models.toml").write_text(
        f'[local]\nprovider = "ollama"\nmodel = "stand-in"\nbase_url = "http://127.0.0.1:{server.port}"\n'
    )
    alice = house.host("--via", "tailscale")
    assert (far.folder / "tailscale.arguments").read_text().startswith("funnel ")
    (service,) = children(alice)
    os.kill(service, signal.SIGSTOP)
    alice.say("/ai start local")
    alice.wait_roster(lambda roster: len(roster) == 2)


@pytest.mark.parametrize(
    ("row", "user", "banner"),
    [
        ("localhost.run", "nokey", LOCALHOST_RUN),
        ("pinggy", "tcp", "You are not authenticated.\\ntcp://127.0.0.1:{port}"),
    ],
    ids=["localhost.run", "pinggy"],
)
def test_an_ssh_service_gets_no_key_and_must_keep_its_own(house, far, root, row, user, banner):
    sshd = far.service(row, user, banner)
    alice = house.host("--via", "auto")
    assert address_of(alice.invite) == sshd.address
    assert len(alice.seen("notice", text=has("failed"))) == (row == "pinggy")
    house.join(alice, "bob").chat("hello")
    assert "method none" in sshd.log.read_text()
    assert "method publickey" not in sshd.log.read_text()

    alice.stop()
    sshd.terminate()
    sshd.wait()
    far.service(row, user, banner, port=sshd.port)
    assert "host key has changed" in far.failure(row)


def test_a_browser_comes_through_an_ssh_service_and_its_http_proxy(house, far, root, visit):
    far.service("localhost.run", "nokey", LOCALHOST_RUN)
    alice = house.host("--via", "localhost.run")
    carol = visit(alice).enter("carol")
    alice.chat("hello")
    carol.sees("hello")


def test_a_service_that_asks_for_a_password_gets_an_empty_one(far, root):
    sshd = far.service("pinggy", "tcp", "", "PermitEmptyPasswords no")
    assert "refused the login" in far.failure("pinggy")
    assert "method password" in sshd.log.read_text()


def test_members_follow_a_new_address_by_the_other_route(house, far):
    far.program("cloudflare", "cloudflared")
    alice = house.host("--via", f"cloudflare,{far.sshd().url}")
    bob = house.join(alice, "bob")
    alice.chat("bob has heard of both routes by now")
    bob.wait("chat")

    os.kill(children(alice)[0], signal.SIGKILL)
    alice.wait("notice", text=has("cloudflare has a new address"))
    renewed = alice.wait("notice", text=has("hackhouse://"))["text"]
    assert address_of(renewed) != address_of(alice.invite)
    bob.chat("by ssh")

    alice.chat("and of the new address")
    bob.wait("chat", text="and of the new address")
    mark = bob.mark()
    alice.say(f"/via off {alice.seen('notice', text=has('ssh://'))[0]['text'].split()[3][:-1]}")
    bob.wait("connection", after=mark, state="down")
    bob.chat("by the new address")
    assert invite_now(bob) == renewed


def test_a_renamed_tunnel_is_followed_by_those_who_are_in(house, far, visit):
    far.program("cloudflare", "cloudflared")
    alice = house.host("--via", "cloudflare")
    carol = visit(alice).enter("carol")
    bob = house.join(alice, "bob")
    os.kill(children(alice)[0], signal.SIGUSR1)
    renewed = alice.wait("notice", text=has("hackhouse://"))["text"]
    wait_until(lambda: invite_now(bob) == renewed, "bob to learn the address")
    stale = house.run("join", alice.invite, "--json")
    assert "ask the host" in stale.stderr

    # A page cannot follow, so it offers the way.
    link = carol.banner.get_by_role("link").get_attribute("href")
    assert "left this address" in carol.banner.inner_text()
    assert address_of(link) == address_of(renewed)
    carol.audit("new-address")
    visit(link).enter("carol2")


def test_a_route_that_hangs_is_restarted(house, far):
    far.program("cloudflare", "cloudflared", patience=5)
    alice = house.host(
        "--via",
        "cloudflare",
        env={"HACKHOUSE_ROUTE_CHECK_MS": "100", "HACKHOUSE_CONNECT_MS": "2000"},
    )
    (stuck,) = children(alice)
    os.kill(stuck, signal.SIGSTOP)
    alice.wait("notice", text=has("cloudflare has a new address"))
    assert stuck not in children(alice)


def test_a_route_that_is_full_keeps_those_who_are_in(house, far):
    far.program("cloudflare", "cloudflared", "Mind our rate limit.\n{url}", patience=2)
    alice = house.host("--via", "cloudflare", env={"HACKHOUSE_ROUTE_CHECK_MS": "100"})
    bob, refused = house.join(alice, "bob"), far.folder / "cert.pem.refused"
    (service,) = children(alice)
    os.kill(service, signal.SIGUSR2)
    # More checks than fit into its patience.
    wait_until(lambda: refused.exists() and refused.read_text().count("429") > 25, "the checks")
    bob.chat("still in")
    assert not bob.seen("connection")

    os.kill(service, signal.SIGKILL)
    assert "ended with status 137" in alice.wait("notice", text=has("is down"))["text"]


def test_an_address_that_leads_to_another_room_is_not_taken(house, far):
    far.program("cloudflare", "cloudflared")
    other = house.host("--via", "cloudflare")
    far.install("wrong", f"echo https://{address_of(other.invite)}; exec cat")
    far.point({"wrong": {"command": "wrong", "patience": 3}})
    line = far.failure("wrong")
    assert "no address that it gave leads back to this room (another room answered)" in line


def test_each_failure_is_one_line_with_its_cause(far):
    assert "no-cloudflared is not installed" in far.failure("cloudflare")
    far.install("no-cloudflared", "echo 'ERR status_code=\"429 Too Many Requests\"' >&2; exit 1")
    assert "rate limit" in far.failure("cloudflare")
    far.install("no-tailscale", f"printf '{NO_FUNNEL}'; exec cat")
    assert "not allow it yet (https://login.invalid/f?node=n1)" in far.failure("tailscale")
    far.install("waits", "echo 'Welcome'; exec cat")
    far.point({"mine": {"command": f"{far.bin}/waits\u00a0{{port}}", "patience": 2}})
    assert "no address in time; it last said: Welcome" in far.failure("mine")
    assert "the route pinggy failed: it cannot be reached" in far.failure("auto")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("[mine]\ncommand = ' '", "1: the command of mine is empty"),
        ("[mine]\nport = 1", "1: mine needs either a command or a server"),
        ("[mine]\ncomand = 'x'", '2: unknown key "comand"; did you mean command?'),
        ("[localhost.run]\nport = 1", '1: a name with a dot needs quotes: ["localhost.run"]'),
        ("[mine]\nserver = '-oX'", "1: '-oX' is not [USER@]HOST[:PORT]"),
    ],
)
def test_a_bad_row_is_named_with_its_line(far, text, complaint):
    (far.settings / "routes.toml").write_text(text)
    assert f"routes.toml:{complaint}" in far.failure("mine")


def test_a_test_with_no_routes_of_its_own_can_start_no_service(house, far):
    replaced = tomllib.loads(NO_ROUTES.read_text())
    assert all(row["command"].startswith("no-") for row in replaced.values())
    built_in = far.failure("nonsense").partition("[:PORT], ")[2].split(", ")
    assert set(built_in) == set(replaced) == set(far.rows)

    house.env["HACKHOUSE_ROUTES"] = str(NO_ROUTES)
    assert "no program for auto is installed" in far.failure("auto")
    house.env["HACKHOUSE_ROUTES"] = str(far.folder / "missing.toml")
    assert "missing.toml" in far.failure("mine")


def test_waiting_for_a_route_can_be_interrupted(house, far):
    far.point({"slow": {"command": "cat"}})
    alice = house.start("host", "--json", "--listen", "127.0.0.1:0", "--via", "slow", kind=Member)
    wait_until(lambda: children(alice), "the route's program")
    alice.signal(signal.SIGINT)
    alice.wait_exit()
    assert not alice.seen("ready")


def test_idle_callers_on_a_route_are_limited_and_keep_no_guest_out(house, far):
    far.program("cloudflare", "cloudflared")
    alice = house.host("--via", "cloudflare")
    inlet = int((far.folder / "cloudflared.arguments").read_text().rpartition(":")[2])
    bob = house.join(alice, "bob")
    with contextlib.ExitStack() as stack:
        idle = [
            stack.enter_context(socket.create_connection(("127.0.0.1", inlet), 40))
            for _ in range(330)
        ]
        assert idle[0].recv(1) == b""  # dropped, where a time-out would have been answered
        house.join(alice, "carol").chat("hello")
    bob.wait("chat", text="hello")
    assert not bob.seen("connection")


def test_a_private_invite_says_so_wherever_it_is_shown(house, far, tmux):
    alice = house.host("--address", "192.168.7.7")
    alice.wait("notice", text=has("only on this network. For guests elsewhere, type /via auto"))
    assert "/via auto" in alice.ask("/invite", "notice", text=alice.invite)["warning"]
    assert not house.host("--address", "far.invalid").seen("notice")
    guest = house.join(house.host(), "bob")
    shown = guest.ask("/invite", "notice", text=guest.invite)
    assert shown["warning"] == "This invite works only on this machine."

    port = free_port()
    sshd = far.sshd()
    far.point({sshd.url: {"port": port}})
    window = tmux.hackhouse("host", "--listen", "127.0.0.1:0")
    window.wait("only on this machine")
    window.say(f"/via {sshd.url}")
    window.wait("on your clipboard")
    window.press("Escape")
    window.wait_gone("on your clipboard")
    window.wait(f"hackhouse://127.0.0.1:{port}#")
