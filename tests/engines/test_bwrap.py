"""What a bwrap sandbox can and cannot have of the owner's machine."""

import platform

import pytest

from engines.fixtures import on_engines
from engines.test_sbx import run
from support.processes import has

pytestmark = pytest.mark.xdist_group("engines")

# Becomes hackhouse, in a new session keyring that holds one key. Anyone of its user may read it.
WITH_A_KEY = """\
#!/usr/bin/python3
import ctypes, os, sys
keys = ctypes.CDLL("libkeyutils.so.1")
assert keys.keyctl_join_session_keyring(None) > 0
key = keys.add_key(b"user", b"test-of-hackhouse", b"sesame", 6, -3)
assert keys.keyctl_setperm(key, 0x3F3F0000) == 0
open("key", "w").write(str(key))
os.execv("{program}", sys.argv)
"""
READ_KEY = (
    'import ctypes as c; b = c.create_string_buffer(9); k = c.CDLL("libkeyutils.so.1"); '
    "k.keyctl_read({key}, b, 9); print(b.value)"
)
# Reads the key and makes a user namespace through the 32-bit calls of x86-64.
OLD_CALLS = r"""
#include <stdio.h>
#include <stdlib.h>
static char secret[9];
static int call(int number, long a, long b, void *c, long d) {
    __asm__ volatile("int $0x80" : "+a"(number) : "b"(a), "c"(b), "d"(c), "S"(d) : "memory");
    return number;
}
int main(int argc, char **argv) {
    call(288, 11, atol(argv[1]), secret, 8);
    printf("%d [%s] %d\n", call(20, 0, 0, 0, 0) > 0, secret, call(310, 0x10000000, 0, 0, 0));
}
"""
APPARMOR_REFUSALS = [
    "loopback: Failed RTM_NEWADDR: Operation not permitted",
    "setting up uid map: Permission denied",
]


def host_through(site, house, script):
    site.add_program("wrapper", script.replace("{program}", str(site.program)))
    return house.host(program=site.bin / "wrapper", **site.launch)


def write(member, name, text):
    digits = text.encode().hex().upper()
    assert run(member, f"echo {digits} | basenc -d --base16 >{name}; echo $?") == "0"


def test_the_distributions_toolchains_work(engine_for, house):
    site = engine_for("bwrap")
    alice = site.host(house)
    alice.summon(site.summon)
    java = "class Hi { public static void main(String[] a) throws Exception { System.out.print("
    java += "javax.net.ssl.SSLContext.getDefault().getProtocol()); } }"
    write(alice, "Hi.java", java)
    write(alice, "hi.c", 'int puts(const char *); int main(void) { puts("c"); }')
    assert run(alice, "java Hi.java") == "Default"
    assert run(alice, "cc hi.c && ./a.out") == "c"
    threads = "import ssl, threading; threading.Thread(target=print, args=[7]).start()"
    assert run(alice, f"python3 -c '{threads}'") == "7"

    dangling = "find /usr/lib/jvm /usr/lib/python3* /usr/lib/ssl/certs -xtype l | wc -l"
    assert run(alice, dangling) == site.run("sh", "-c", dangling).stdout.strip()
    secret_holders = "{shadow,ssh,ssl/private,npmrc,pip.conf,maven/settings.xml,apt,machine-id}"
    assert run(alice, f"ls -d /etc/{secret_holders} 2>/dev/null | wc -l") == "0"


def test_a_private_file_in_a_shared_folder_is_covered(engine_for, house):
    site = engine_for("bwrap")
    plant = """
        mkdir -p planted/open planted/closed && cd planted
        for name in public key open/key closed/public; do echo $name >$name; done
        chmod 600 key open/key && chmod 700 closed
    """
    assert site.run("sh", "-c", plant, umask=0o022).returncode == 0
    view = f"--dev-bind / / --bind {site.home}/planted /etc/terminfo"
    alice = host_through(site, house, f'#!/bin/sh\nexec bwrap {view} {{program}} "$@"\n')
    alice.summon(site.summon)
    assert run(alice, "grep -rsh . /etc/terminfo | xargs") == "public"
    assert alice.end_input() == 0


@on_engines(["local", "bwrap"])
def test_the_owners_keyring_and_user_namespaces_are_out_of_reach(engine_for, house, engine):
    """`local` shows that each attempt works where nothing is in its way."""
    site = engine_for(engine)
    alice = host_through(site, house, WITH_A_KEY)
    alice.summon(site.summon)
    key = (site.home / "key").read_text()
    secret, listed, status = ("", "0", "1") if engine == "bwrap" else ("sesame", "1", "0")

    assert run(alice, f"python3 -c '{READ_KEY.format(key=key)}'") == f"b'{secret}'"
    assert run(alice, f"cat /proc/keys 2>/dev/null | grep -c ^{int(key):08x}") == listed
    assert run(alice, "unshare --user true 2>/dev/null; echo $?") == status
    assert run(alice, "bwrap --ro-bind / / true 2>/dev/null; echo $?") == status
    if platform.machine() != "x86_64":
        return
    write(alice, "old.c", OLD_CALLS)
    assert run(alice, "cc -no-pie old.c && echo built") == "built"
    # A kernel with no 32-bit calls kills the program.
    said = run(alice, f"(./a.out {key} || echo none) 2>/dev/null")
    assert said in (f"1 [{secret}] -{status}".replace("-0", "0"), "none")


@pytest.mark.parametrize("refusal", APPARMOR_REFUSALS)
def test_a_refusal_by_apparmor_names_its_cause_and_offers_the_profile(engine_for, house, refusal):
    site = engine_for("bwrap")
    ran = site.home / "ran"
    site.add_program(
        "bwrap",
        f'#!/bin/sh\ngrep -qs apparmor_parser {ran} && exec /usr/bin/bwrap "$@"\n'
        f"echo 'bwrap: {refusal}' >&2; exit 1\n",
    )
    site.add_program("sudo", f'#!/bin/sh\necho "sudo $*" >>{ran}\n')
    alice = site.host(house)
    mark = alice.mark()
    error = alice.refused(site.summon)
    alice.wait("sandbox", after=mark, state="stopped")
    offer = alice.ask("/sbx bwrap install", "notice", text=has("/sbx yes"))["text"]
    doctor = site.run(site.program, "doctor").stdout
    for text in (error, offer, doctor):
        assert refusal in text and "AppArmor" in text and "bwrap-userns-restrict" in text
    commands = [line.strip() for line in offer.splitlines()[1:-1]]
    assert all(command in doctor for command in commands) and not ran.exists()

    alice.ask("/sbx yes", "notice", text=has("starts a sandbox"))
    assert ran.read_text().splitlines() == commands
    alice.summon(site.summon)


def test_an_installed_bwrap_that_does_not_work_is_not_called_complete(engine_for, house):
    site = engine_for("local")
    site.add_program("bwrap", "#!/bin/sh\necho 'bwrap: Unknown option --size' >&2; exit 1\n")
    alice = site.host(house)
    said = alice.ask("/sbx bwrap install", "notice", text=has("does not work"))["text"]
    assert "0.7 or later" in said
    assert "nothing waits" in alice.refused("/sbx yes")


def test_each_folder_holds_as_much_as_the_setting_says(engine_for, house):
    site = engine_for("bwrap")
    site.configure(memory_mb=128)
    alice = site.host(house)
    alice.summon(site.summon)
    for folder in ("/tmp", "/home/house"):
        fill = f"fallocate -l {{}} {folder}/big 2>/dev/null; echo $?; rm {folder}/big"
        assert run(alice, fill.format(128 << 20)) == "0"
        assert run(alice, fill.format((128 << 20) + 1)) == "1"
