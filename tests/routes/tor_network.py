"""A Tor network on loopback, whose only authorities are its own."""

import re
import subprocess

from routes.kit import free_port
from support.processes import wait_until

AUTHORITIES, RELAYS = 3, 4
PATIENCE = 240
RELAY = """Address 127.0.0.1
AssumeReachable 1
SocksPort 0
ExitRelay 0
ContactInfo none
"""
AUTHORITY = """AuthoritativeDirectory 1
V3AuthoritativeDirectory 1
V3AuthVotingInterval 20
V3AuthVoteDelay 4
V3AuthDistDelay 4
TestingV3AuthInitialVotingInterval 20
TestingV3AuthInitialVoteDelay 4
TestingV3AuthInitialDistDelay 4
TestingDirAuthVoteGuard *
TestingDirAuthVoteHSDir *
"""
ENV = {"PATH": "/usr/bin:/bin"}


def tor(*flags):
    return ["tor", "--defaults-torrc", "/dev/null", *map(str, flags)]


def make_authority(folder, name, or_port, dir_port):
    """Makes its keys, and gives the line by which the others know it."""
    keys = folder / "keys"
    keys.mkdir(mode=0o700)
    quiet = {"env": ENV, "check": True, "capture_output": True, "input": b"\n"}
    making = ["tor-gencert", "--create-identity-key", "--passphrase-fd", "0"]
    subprocess.run([*making, "-a", f"127.0.0.1:{dir_port}"], cwd=keys, **quiet)
    listing = tor("--list-fingerprint", "--ignore-missing-torrc", "-f", folder / "none")
    more = ["--DataDirectory", folder, "--ORPort", "127.0.0.1:1", "--DisableNetwork", "1"]
    subprocess.run([*listing, *more], **quiet)
    identity = re.search(r"fingerprint (\w+)", (keys / "authority_certificate").read_text())[1]
    fingerprint = (folder / "fingerprint").read_text().split()[1]
    return (
        f"DirAuthority {name} orport={or_port} no-v2 v3ident={identity} "
        f"127.0.0.1:{dir_port} {fingerprint}\n"
    )


class TorNetwork:
    """`torrc` joins it. Its one client has `socks` and `control`."""

    def __init__(self, far):
        self.torrc = "TestingTorNetwork 1\nShutdownWaitLength 0\n"
        nodes = {}
        for number in range(AUTHORITIES + RELAYS):
            name, or_port, dir_port = f"node{number}", free_port(), free_port()
            folder = far.folder / name
            folder.mkdir(mode=0o700)
            nodes[folder] = f"{RELAY}Nickname {name}\nORPort 127.0.0.1:{or_port}\n"
            if number < AUTHORITIES:
                nodes[folder] += f"{AUTHORITY}DirPort 127.0.0.1:{dir_port}\n"
                self.torrc += make_authority(folder, name, or_port, dir_port)

        client = far.folder / "client"
        client.mkdir(mode=0o700)
        self.socks, self.control = f"127.0.0.1:{free_port()}", client / "control"
        nodes[client] = (
            f"SocksPort {self.socks}\nControlSocket {self.control}\nCookieAuthentication 1\n"
        )
        for folder, own in nodes.items():
            place = f"DataDirectory {folder}\nLog notice file {folder}/log\n"
            (folder / "torrc").write_text(self.torrc + own + place)
            (folder / "log").touch()
            far.run(tor("--quiet", "-f", folder / "torrc"), env=ENV)
        log = (client / "log").read_text
        wait_until(lambda: "Bootstrapped 100%" in log(), log, PATIENCE)
