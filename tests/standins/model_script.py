"""What the stand-in model server can be told to say, and its record of what it was asked."""

import threading
from dataclasses import dataclass, field

WAIT = 60


@dataclass
class Call:
    """A tool call. Arguments given as a string are sent as they are, broken or not."""

    name: str
    arguments: dict | str = field(default_factory=dict)
    id: str | None = None


@dataclass
class Think:
    """Reasoning, in the provider's own field."""

    text: str


@dataclass
class Break:
    """An error in mid-stream. With no message, the connection is just cut."""

    message: str | None = None


class Hold:
    """The reply stops here until release(), or for `seconds`. As its first part, even the status
    is held back."""

    def __init__(self, seconds=None):
        self.seconds = seconds
        self.reached = threading.Event()
        self.released = threading.Event()
        self.abandoned = threading.Event()

    def wait_reached(self):
        assert self.reached.wait(WAIT), "the reply never got as far as the hold"

    def wait_abandoned(self):
        assert self.abandoned.wait(WAIT), "the client did not hang up"

    def release(self):
        self.released.set()


class Reply:
    """Parts in order: text, Think, Call, Hold, Break, or bytes to put in the stream as they are."""

    def __init__(self, *parts, truncated=False):
        self.parts = parts
        self.truncated = truncated


@dataclass
class Failure(Exception):
    """An HTTP error in the provider's format, or with `body` as it is."""

    status: int
    message: str = "scripted failure"
    code: str | None = None
    headers: dict = field(default_factory=dict)
    body: str | None = None


def text_of(content):
    if not isinstance(content, list):
        return content or ""
    return "\n".join(block.get("text") or text_of(block.get("content")) for block in content)


@dataclass
class Request:
    """One request. The properties read a chat the same way for every provider."""

    method: str
    path: str
    headers: dict  # names in lower case
    body: dict | None
    provider: str = ""
    kind: str = ""  # chat, list, show or embed

    @property
    def model(self):
        return self.body["model"]

    @property
    def system(self):
        inline = [m["content"] for m in self.body["messages"] if m["role"] == "system"]
        return text_of(self.body.get("system") or (inline[0] if inline else ""))

    @property
    def turns(self):
        """(role, text) for each message but the system prompt."""
        messages = [m for m in self.body["messages"] if m["role"] != "system"]
        return [(m["role"], text_of(m.get("content"))) for m in messages]

    @property
    def prompt(self):
        """All the text that the model was given."""
        return "\n".join([self.system] + [text for _, text in self.turns])

    @property
    def tools(self):
        return [tool.get("function", tool)["name"] for tool in self.body.get("tools") or []]

    @property
    def results(self):
        """The text of each tool result, oldest first."""
        found = []
        for message in self.body["messages"]:
            content = message.get("content")
            if message["role"] == "tool":
                found.append(text_of(content))
            elif isinstance(content, list):
                found += [text_of(b.get("content")) for b in content if b["type"] == "tool_result"]
        return found
