import contextlib
from urllib.parse import urlsplit

import pytest

from classic import theirs
from engines.fixtures import engine_for, engine_yard  # noqa: F401


class Room:
    """One classic relay, and a way for each kind of program to enter it."""

    def __init__(self, house, cleanup, relay):
        self.house, self.cleanup, self.relay = house, cleanup, relay
        self.address = ("127.0.0.1", relay.port, "--no-tls")
        self.env = {"CMD_CHAT_PASSWORD": theirs.PASSWORD}

    def ours(self, name, *flags):
        return self.house.member("connect", *self.address, name, *flags, env=self.env)

    def theirs(self, name, kind=theirs.Client, **options):
        client = kind(self.relay, name, **options)
        self.cleanup.callback(client.close)
        return client

    def their_owner(self, name="olga", **status):
        owner = self.theirs(name, theirs.Owner)
        owner.summon(**status)
        return owner


@pytest.fixture
def cleanup():
    with contextlib.ExitStack() as stack:
        yield stack


@pytest.fixture
def serve(house, cleanup):
    """Starts our relay, with no limit on logins unless `flags` are given."""

    def start(*flags, tls=False, **launch):
        flags = (*(flags or ("--max-logins", 0)), *([] if tls else ["--no-tls"]))
        relay = house.start("serve", "127.0.0.1", 0, "-p", theirs.PASSWORD, *flags, **launch)
        relay.url = relay.wait_line("listening on ").removeprefix("listening on ")
        relay.port = urlsplit(relay.url).port
        return Room(house, cleanup, relay)

    return start


@pytest.fixture
def their_room(house, cleanup):
    room = Room(house, cleanup, theirs.Relay())
    cleanup.callback(lambda: room.relay.stop())
    return room


@pytest.fixture
def our_room(serve):
    return serve()


@pytest.fixture(params=["our_room", "their_room"])
def room(request):
    return request.getfixturevalue(request.param)
