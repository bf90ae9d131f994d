"""Debian's Firefox, which Playwright cannot drive, through Marionette."""

import contextlib
import json
import shutil
import socket
import subprocess

import pytest

from support.processes import PATIENCE, wait_until

ELEMENT = "element-6066-11e4-a52e-4f735466cecf"
KEYS = {"Enter": "\ue007", "Shift": "\ue008", "Control": "\ue009", "F2": "\ue032"}
# With no names looked up, only 127.0.0.1 is in reach. The rest keeps Firefox from trying.
SWITCHED_OFF = """
    app.normandy.enabled app.shield.optoutstudies.enabled app.update.auto
    browser.newtabpage.enabled browser.newtabpage.activity-stream.feeds.telemetry
    browser.region.update.enabled browser.safebrowsing.blockedURIs.enabled
    browser.safebrowsing.downloads.enabled browser.safebrowsing.malware.enabled
    browser.safebrowsing.phishing.enabled browser.search.suggest.enabled browser.search.update
    browser.topsites.contile.enabled datareporting.healthreport.uploadEnabled
    datareporting.policy.dataSubmissionEnabled datareporting.usage.uploadEnabled
    dom.push.connection.enabled extensions.blocklist.enabled extensions.getAddons.cache.enabled
    extensions.systemAddon.update.enabled extensions.update.enabled media.gmp-manager.updateEnabled
    network.captive-portal-service.enabled network.connectivity-service.enabled
    security.certerrors.mitm.priming.enabled toolkit.telemetry.enabled toolkit.telemetry.unified
"""
PREFERENCES = dict.fromkeys(SWITCHED_OFF.split(), False) | {
    "app.update.disabledForTesting": True,
    "browser.download.folderList": 2,
    "browser.region.network.url": "",
    "browser.startup.page": 0,
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "security.OCSP.enabled": 0,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
    "toolkit.telemetry.server": "",
}
# The first makes any connection beyond this machine fatal.
ENVIRONMENT = {
    "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1",
    "MOZ_CRASHREPORTER_DISABLE": "1",
    "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",
    "PATH": "/usr/bin:/bin",
}


class MarionetteError(Exception):
    pass


class Firefox:
    def __init__(self, stream, downloads):
        self.stream, self.downloads = stream, downloads
        self._read()
        self.call("NewSession", timeouts={"implicit": int(PATIENCE * 1000)})
        self.call("SetWindowRect", width=1280, height=900)

    def _read(self):
        length = b"".join(iter(lambda: self.stream.read(1).strip(b":"), b""))
        return json.loads(self.stream.read(int(length)))

    def call(self, command, **parameters):
        message = json.dumps([0, 0, f"WebDriver:{command}", parameters]).encode()
        self.stream.write(b"%d:%s" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._read()
        if error:
            raise MarionetteError(f"{error['error']}: {error['message']}")
        return result and result.get("value")

    def run(self, script, *args):
        return self.call("ExecuteScript", script=script, args=args)

    def find(self, css):
        return self.call("FindElement", using="css selector", value=css)[ELEMENT]

    def click(self, css):
        self.call("ElementClick", id=self.find(css))

    def click_in_warning(self, css):
        """Its buttons are in a shadow tree, and some wait a moment before they take a click."""
        script = """const root = document.querySelector("net-error-card")?.shadowRoot;
            const found = root?.querySelector(arguments[0]);
            return found?.matches("[disabled]") ? null : found"""
        self.call("ElementClick", id=wait_until(lambda: self.run(script, css), css)[ELEMENT])

    def text(self, css):
        return self.run("return document.querySelector(arguments[0])?.innerText ?? ''", css)

    def sees(self, css, text):
        wait_until(lambda: text in self.text(css), lambda: f"{text!r} in {self.text(css)!r}")

    def _act(self, steps):
        actions = [{"type": kind, "value": KEYS.get(key, key)} for kind, key in steps]
        self.call("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def type(self, text):
        keys = ["Enter" if key == "\n" else key for key in text]
        self._act([(kind, key) for key in keys for kind in ("keyDown", "keyUp")])

    def press(self, *chord):
        self._act([("keyDown", key) for key in chord] + [("keyUp", key) for key in chord[::-1]])


@contextlib.contextmanager
def firefox(home):
    program = shutil.which("firefox-esr") or pytest.skip("firefox-esr is not installed")
    profile, downloads = home / "profile", home / "downloads"
    for folder in (profile, downloads):
        folder.mkdir(parents=True)
    preferences = PREFERENCES | {"browser.download.dir": str(downloads)}
    (profile / "user.js").write_text(
        "".join(f"user_pref({json.dumps(row)[1:-1]});\n" for row in preferences.items())
    )
    argv = [program, "--headless", "--no-remote", "--marionette", "--profile", profile]
    port = profile / "MarionetteActivePort"

    with subprocess.Popen(argv, env=ENVIRONMENT | {"HOME": str(home)}) as process:
        try:
            wait_until(lambda: port.exists() and port.read_text(), "Firefox", 4 * PATIENCE)
            place = ("127.0.0.1", int(port.read_text()))
            with socket.create_connection(place, 4 * PATIENCE) as link, link.makefile("rwb") as io:
                yield Firefox(io, downloads)
        finally:
            process.terminate()
