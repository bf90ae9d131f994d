"""A guest in real Chromium, who uses the page as a person does: by its labels and its keys."""

import contextlib
import os
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from support.processes import PATIENCE, wait_until

DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
LOOPBACK_ONLY = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
AXE = Path(__file__).parents[2] / "web/node_modules/axe-core/axe.min.js"

expect.set_options(timeout=PATIENCE * 1000)


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=LOOPBACK_ONLY)


def web_link(invite):
    """Of a member or an invite, on a relay with TLS."""
    invite = invite if isinstance(invite, str) else invite.invite
    return invite.replace("hackhouse://", "https://").replace("#", "/#")


class Guest:
    """`faults` gathers uncaught errors, breaches of the policy and requests to other origins."""

    def __init__(self, context, link, host=None):
        self.host = host
        self.page = page = context.new_page()
        self.is_phone = page.viewport_size == PHONE["viewport"]
        self.origin = urlsplit(link).netloc
        self.faults, self.urls = [], []
        self.log = page.get_by_role("log")
        self.input = page.get_by_role("textbox", name="Message")
        self.people = page.locator("#members")
        self.hint = page.locator("#hint")
        self.keys_go = page.locator("#keys-go")
        self.banner = page.locator("#banner")

        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.on("console", self._take_console)
        page.on("request", self._take_request)
        page.on("websocket", self._take_request)
        self.response = page.goto(link)

    def _take_console(self, message):
        is_network = "WebSocket" in message.text or "Failed to load resource" in message.text
        if message.type == "error" and not is_network:
            self.faults.append(message.text)

    def _take_request(self, request):
        self.urls.append(request.url)
        if urlsplit(request.url).netloc not in (self.origin, ""):
            self.faults.append(f"a request for {request.url}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def give_name(self, name):
        self.name = name
        self.page.get_by_label("Your name").fill(name)
        self.page.keyboard.press("Enter")

    def enter(self, name):
        self.give_name(name)
        self.sees("You are in the room as")
        if self.host:
            self.host.wait_roster(lambda roster: name in roster)
        return self

    def say(self, line):
        self.input.fill(line)
        self.input.press("Control+Enter" if self.is_phone else "Enter")

    def sees(self, text):
        expect(self.log).to_contain_text(text)

    def is_told(self, title):
        """Waits for the page that takes the room's place, and returns its explanation."""
        expect(self.page.get_by_role("heading", name=title)).to_be_visible()
        return self.page.locator("#ending-text").inner_text()

    def chats(self):
        return [text.strip() for text in self.log.locator(".body").all_text_contents()]

    def wait_chats(self, texts):
        wait_until(lambda: self.chats() == texts, lambda: f"{texts}; it has {self.chats()}")

    def rows(self, pane="screen"):
        rows = self.page.locator(f"#{pane} .xterm-rows > div").all_text_contents()
        # xterm.js has the widths of Unicode 11: a newer emoji is one cell, and then a blank one.
        return [row.replace("\xa0", " ").replace("🫠 ", "🫠").rstrip() for row in rows]

    def wait_row(self, wanted, pane="screen"):
        wait_until(lambda: wanted in self.rows(pane), lambda: f"{wanted!r} in {self.rows(pane)}")

    def tab(self, name):
        return self.page.get_by_role("group", name="Shells").get_by_role("button", name=name)

    def wait_same_screen(self, member):
        wait_until(
            lambda: self.rows() == member.screen()["rows"],
            lambda: f"equal screens: {self.rows()} and {member.screen()['rows']}",
        )

    def take_drive(self, owner):
        owner.wait_roster(lambda roster: self.name in roster)
        owner.say(f"/grant {self.name}")
        self.button("You have drive").click()

    def card(self, text):
        return self.log.locator(".card", has_text=text)

    def paste(self, text):
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        self.page.evaluate("text => navigator.clipboard.writeText(text)", text)
        self.press("Control+Shift+V")

    def clipboard(self):
        self.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        return self.page.evaluate("navigator.clipboard.readText()")

    def audit(self, screen):
        """Runs axe on what is in view. With SCREENSHOTS set to a folder, leaves a picture there."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=Path(folder) / f"{screen}.png")
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        # Programs in the shell choose their own colours.
        run = "axe.run({exclude: ['.xterm-rows']}, {resultTypes: ['violations'], preload: false})"
        self.faults += [
            f"{screen}: {rule['id']}: {node['html'][:200]}: {node['failureSummary']}"
            for rule in self.page.evaluate(f"{run}.then(results => results.violations)")
            for node in rule["nodes"]
        ]

    def type(self, text):
        self.page.keyboard.type(text)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
