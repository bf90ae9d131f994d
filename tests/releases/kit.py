"""What the tests of releases share."""

import json
import re
from http.client import HTTPConnection
from urllib.parse import urlsplit

from support.processes import PATIENCE, wait_until

PASSWORD = {"CMD_CHAT_PASSWORD": "a long enough password"}


def table(release, heading, page="reference.md"):
    """The cells of each row under a heading of the release's manual that starts with code."""
    section = (release / "docs" / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line[2:-2].split(" | ") for line in section.split("\n") if line.startswith("| `")]
    assert rows
    return rows


def quoted(cell):
    return re.findall(r"`([^`]+)`", cell)


def start_server(house, *args, **launch):
    server = house.start(*args, **launch)
    server.url = server.wait_line("listening on ").removeprefix("listening on ")
    server.port = urlsplit(server.url).port
    return server


def fetch(port, path, method="GET", headers=None):
    """The status, type and body of an answer."""
    connection = HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request(method, path, headers=headers or {})
        answer = connection.getresponse()
        return answer.status, answer.getheader("Content-Type"), answer.read().decode()
    finally:
        connection.close()


class Mcp:
    def __init__(self, house, host):
        self.process = house.start("mcp", host.invite)
        host.wait_roster(lambda roster: "mcp" in roster)

    def request(self, method, **params):
        lines = self.process.lines
        mark = len(lines)
        self.process.say(
            json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
        )
        return json.loads(wait_until(lambda: lines[mark:], method)[0])["result"]

    def call(self, tool, **arguments):
        result = self.request("tools/call", name=tool, arguments=arguments)
        assert not result["isError"], result
        return result["content"][0]["text"]

    def wait_drive(self):
        def has_drive():
            members = json.loads(self.call("status"))["members"]
            return any(member["name"] == "mcp" and member["drive"] for member in members)

        wait_until(has_drive, "the grant")


def shape(value, path=""):
    """Every field in a JSON value, as its path and its type."""
    found = {(path, type(value).__name__)}
    if isinstance(value, dict):
        found.update(*(shape(inner, f"{path}.{key}") for key, inner in value.items()))
    if isinstance(value, list):
        found.update(*(shape(inner, f"{path}[]") for inner in value))
    return found
