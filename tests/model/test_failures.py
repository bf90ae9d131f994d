"""Retries, time-outs, and what an error may say."""

import email.utils
import http.server
import ssl
import subprocess
import threading
import time

import pytest

from model.kit import KEY, at, keyed
from standins.model_server import Break, Failure, Hold, ModelServer, Reply

AT_ONCE = {"Retry-After": "0"}


def test_passing_trouble_is_tried_again_twice(tool, server, provider):
    server.script(Failure(429, headers=AT_ONCE), Failure(529, headers=AT_ONCE), "third time")
    assert tool("chat", **at(server, provider)).streamed == "third time"
    server.reply = Failure(503, "still loading", headers=AT_ONCE)
    outcome = tool("chat", **at(server, provider))
    assert outcome.err == "offline" and "HTTP 503: still loading" in outcome.why
    assert len(server.chats) == 6


def test_retry_after_is_waited_out(tool, server):
    times = []

    def answer(_):
        times.append(time.monotonic())
        return Failure(429, headers={"Retry-After": "1"}) if len(times) == 1 else "ok"

    server.reply = answer
    assert tool("chat", **at(server, "openai")).err == "ok"
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("headers", "least", "most"),
    [
        ({"retry-after": "30", "retry-after-ms": "1500"}, 1500, 1500),
        ({"Retry-After": email.utils.formatdate(0, usegmt=True)}, 0, 0),
        ({"Retry-After": "soon"}, 375, 500),
    ],
)
def test_the_wait_comes_from_the_headers(tool, server, headers, least, most):
    server.script(Failure(429, headers=headers))
    outcome = tool("chat", **at(server, "anthropic", cancel_at="retrying"))
    assert least <= outcome.one("retrying")["delay"] <= most


@pytest.mark.parametrize(
    ("failure", "err", "said"),
    [
        (Failure(429, headers={"Retry-After": "3600"}), "limit", "wait of 3600 s"),
        (Failure(429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), "limit", "wait"),
        (Failure(429, code="insufficient_quota"), "denied", "no credit"),
        (Failure(500, headers={"x-should-retry": "false"}), "offline", "HTTP 500"),
        (Failure(400, body="<html>" + "x" * 200000), "malformed", "(HTTP 400)"),
        (Failure(200, body="<html>a login page</html>"), "malformed", "--provider"),
    ],
)
def test_what_waiting_cannot_cure_is_not_tried_again(tool, server, failure, err, said):
    server.script(failure)
    outcome = tool("chat", **at(server, "openai"))
    assert outcome.err == err and said in outcome.why
    assert len(server.chats) == 1


def test_a_stream_is_tried_again_only_before_its_first_text(tool, server, provider):
    server.script(Reply(Break("overloaded")), Reply("shown", Break("out of memory")))
    outcome = tool("chat", **at(server, provider))
    assert outcome.streamed == "shown" and "out of memory" in outcome.why
    assert len(server.chats) == 2


def test_silence_times_out(tool, server):
    hold = Hold()
    server.script(Reply(hold))
    outcome = tool("chat", **at(server, "ollama", timeout=1))
    assert outcome.err == "offline" and "sent nothing for 1 s" in outcome.why
    hold.wait_abandoned()


def test_a_stalled_answer_times_out(tool, server):
    server.script(Reply("start", Hold()))
    assert "stalled" in tool("chat", **at(server, "ollama", timeout=3)).why


def test_a_server_that_is_down_is_named(tool):
    outcome = tool("list", base_url="127.0.0.1:0", model="m")
    assert outcome.err == "offline" and "ollama serve" in outcome.why


def test_a_missing_model_and_missing_tools_are_named(tool, server, provider):
    outcome = tool("chat", **at(server, provider, model="absent"))
    assert outcome.err == "missing" and "no model absent" in outcome.why
    server.tools = False
    assert tool("chat", **at(server, provider, tools=True)).err == "unsupported"


def test_an_error_never_shows_the_key(tool, server, provider):
    server.key = "another"
    refused = tool("chat", **at(server, provider, **keyed()))
    assert refused.err == "denied" and "check the key in TEST_KEY" in refused.why

    server.key = KEY
    server.script(Failure(500, f"with {KEY}", headers=AT_ONCE), Reply("a", Break(f"by {KEY[:14]}")))
    echoed = tool("chat", **at(server, provider, **keyed()))
    assert "with [hidden]" in echoed.output and "by [hidden]" in echoed.output
    assert KEY[4:12] not in refused.output + echoed.output


def test_a_redirect_is_not_followed(tool, server, provider):
    with ModelServer() as elsewhere:
        moved = Failure(307, headers={"Location": elsewhere.url() + "/api/chat"})
        server.script(moved)
        outcome = tool("chat", **at(server, provider, **keyed()))
        assert outcome.err == "malformed" and "redirects" in outcome.why
        assert not elsewhere.requests


def test_a_proxy_is_not_used_for_this_machine(tool, server):
    with ModelServer() as proxy:
        env = {"http_proxy": proxy.url(), "all_proxy": proxy.url()}
        assert tool("chat", **at(server, "ollama", env=env)).err == "ok"
        assert not proxy.requests


def test_a_key_goes_over_tls_only_to_a_trusted_server(tool, tmp_path):
    pem, keys = tmp_path / "server.pem", []
    make = (
        "openssl req -x509 -newkey ed25519 -nodes -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)

    class Lister(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            keys.append(self.headers["Authorization"])
            self.wfile.write(b'HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n{"data":[]}')

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with http.server.HTTPServer(("127.0.0.1", 0), Lister) as https:
        https.socket = context.wrap_socket(https.socket, server_side=True)
        threading.Thread(target=https.serve_forever, args=(0.02,), daemon=True).start()
        order = {"base_url": f"https://127.0.0.1:{https.server_port}/v1", "model": "m", **keyed()}
        untrusted = tool("list", **order)
        order["env"]["SSL_CERT_FILE"] = str(pem)
        trusted = tool("list", **order)
        https.shutdown()
    assert untrusted.err == "forged" and "SSL_CERT_FILE" in untrusted.why
    assert trusted.err == "ok" and keys == [f"Bearer {KEY}"]
