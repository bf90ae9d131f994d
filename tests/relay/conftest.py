from collections.abc import Callable, Iterator
from pathlib import Path

import pytest
from nacl.signing import SigningKey

from relay import kit
from relay.kit import Member, Relay
from support.clocks import FalseTime


@pytest.fixture
def start_relay(tmp_path: Path) -> Iterator[Callable[..., Relay]]:
    relays: list[Relay] = []

    def start(*flags, **options) -> Relay:
        relays.append(Relay(tmp_path / f"relay{len(relays)}.log", *flags, **options))
        return relays[-1]

    yield start
    for member in list(Member.living):
        member.close()
    for relay in relays:
        if relay.process.poll() is None:
            relay.process.terminate()
    try:
        for relay in relays:
            relay.check_exit()
    finally:
        for relay in relays:
            relay.kill()


@pytest.fixture
def door() -> SigningKey:
    """The key of a fresh room."""
    return SigningKey.generate()


@pytest.fixture
def make_certificate(tmp_path: Path) -> Callable[..., tuple[Path, Path]]:
    """Makes a certificate and its key. All are signed by the CA in tmp_path/ca.pem."""

    ca, ca_key = kit.make_certificate(tmp_path, "ca")
    return lambda stem, names="DNS:localhost": kit.make_certificate(
        tmp_path, stem, "-CA", ca, "-CAkey", ca_key, "-addext", f"subjectAltName={names}"
    )


@pytest.fixture
def date(tmp_path: Path) -> FalseTime:
    return FalseTime(tmp_path)
