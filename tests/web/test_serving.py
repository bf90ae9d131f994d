"""How the page is built and served, and what reaches its server."""

import base64
import contextlib
import gzip
import json
import os
import re
import shutil
import subprocess
from http.client import HTTPConnection
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from relay.fronts import nginx
from relay.kit import place_of
from support import sealed
from support.processes import PROGRAM
from support.proxy import Proxy
from web.kit import web_link

pytestmark = pytest.mark.xdist_group("web")
ROOT = Path(__file__).parents[2]


def test_the_pages_unit_tests_and_the_published_vectors():
    if not shutil.which("node"):
        pytest.skip("node is not installed")
    env = os.environ | {"DOOR_TOOL": str(Path(PROGRAM).with_name("door_tool"))}
    done = subprocess.run(["node", ROOT / "web/test.mjs"], capture_output=True, text=True, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    if left_out := re.findall(r".*(?:# SKIP|# TODO|\b(?:skipped|todo) [1-9]).*", done.stdout):
        pytest.skip("\n".join(left_out))


def test_the_lock_file_pins_each_package_and_names_no_registry():
    packages = json.loads((ROOT / "web/package-lock.json").read_text())["packages"]
    del packages[""]
    assert all("integrity" in row and "resolved" not in row for row in packages.values())


@pytest.mark.parametrize("strips", [True, False])
def test_it_works_behind_nginx_under_a_prefix(house, visit, tmp_path, strips):
    relay = house.relay("--no-tls")
    with nginx(tmp_path, SimpleNamespace(place=place_of(relay.url)), strips) as place:
        base = f"http://127.0.0.1:{place.port}/team/hh/"
        alice = house.host("--relay", base)
        link = base + "#" + alice.invite.partition("#")[2]
        alice.ask("/invite web", "notice", text=lambda text: link in text)

        bob = visit(link).enter("bob")
        bob.say("through nginx")
        alice.wait("chat", text="through nginx")
        bob.say("/invite")
        bob.sees(alice.invite)
        assert all(urlsplit(url).path.startswith("/team/hh/") for url in bob.urls)


def test_nothing_that_the_browser_sends_holds_the_secret(house, visit):
    relay = house.relay("--no-tls")
    alice = house.host("--relay", relay.url)
    secret, token = sealed.read_token(alice.invite)[1], alice.invite.partition("#")[2]
    frames = []
    with Proxy() as proxy:
        bob = visit(web_link(proxy.carry(alice.invite)).replace("https", "http", 1))
        # On the wire a browser's WebSocket messages are masked.
        bob.page.on("websocket", lambda ws: ws.on("framesent", lambda frame: frames.append(frame)))
        bob.enter("bartholomew")
        bob.say("a confidence")
        bob.wait_chats(["a confidence"])
        sent = b"".join(proxy.recorded("up") + frames)

    assert len(frames) >= 2 and b"GET /assets/app.js" in sent and b"GET /room/" in sent
    forms = [secret, secret.hex().encode(), base64.b64encode(secret)[:20], token[4:20].encode()]
    for hidden in [*forms, b"bartholomew", b"a confidence", b"Referer:", b"Cookie:"]:
        assert hidden not in sent


def test_the_page_is_served_under_a_strict_policy_compressed_and_cached(house, visit):
    relay = house.relay("--no-tls")
    bob = visit(relay.url)
    headers = bob.response.headers
    policy = headers["content-security-policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
    assert "'unsafe-" not in policy
    assert headers["referrer-policy"] == "no-referrer"
    assert headers["x-content-type-options"] == "nosniff"

    def get(path, **headers):
        with contextlib.closing(HTTPConnection("127.0.0.1", relay.port)) as connection:
            connection.request(
                "GET", path, headers={k.replace("_", "-"): v for k, v in headers.items()}
            )
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    _, headers, script = get("/assets/app.js")
    assert gzip.decompress(get("/assets/app.js", Accept_Encoding="br, gzip")[2]) == script
    assert get("/assets/app.js", If_None_Match=headers["ETag"])[::2] == (304, b"")
    assert get("/assets/missing.js")[0] == 404
