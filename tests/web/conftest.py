import pytest

from engines.fixtures import *  # noqa: F403
from web.kit import DESKTOP, Guest, chromium, web_link


# Not for the session: Playwright's event loop would be in the way of other tests' own.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, house):
    """Opens a link, or a member's invite, in a new browser profile."""
    guests = []

    def visit(link, device=DESKTOP, **options):
        context = browser.new_context(ignore_https_errors=True, **device, **options)
        host = None if isinstance(link, str) else link
        guests.append(Guest(context, web_link(host) if host else link, host))
        return guests[-1]

    yield visit
    for guest in guests:
        guest.page.context.close()
    assert [fault for guest in guests for fault in guest.faults] == []


@pytest.fixture
def alice(house):
    """A host with a sandbox."""
    alice = house.host()
    alice.summon()
    return alice
