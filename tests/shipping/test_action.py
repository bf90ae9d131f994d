"""action.yml's steps, run as GitHub's runner would run them, with a real sshd as the route."""

import functools
import hashlib
import json
import os
import re
import shutil
import signal
import subprocess
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from routes.kit import Far, children, descendants, is_running, new_key
from shipping.kit import ROOT, package
from support.processes import PROGRAM, Member, wait_until

READ_YAML = "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)"
EXPRESSION = re.compile(r"\$\{\{ (\S+) \}\}")
DOWNLOAD = f"hackhouse-linux-{os.uname().machine}.tar.gz"


@functools.cache
def action():
    text = (ROOT / "action.yml").read_bytes()
    return json.loads(subprocess.check_output(["/usr/bin/python3", "-c", READ_YAML], input=text))


class Job:
    def __init__(self, house, far, folder):
        self.house, self.far, self.folder = house, far, folder
        self.sshd = far.sshd("GatewayPorts clientspecified")
        self.key, self.keys = folder / "key", folder / "allowed keys"
        self.keys.write_text(new_key(self.key))
        self.download, programs = folder / DOWNLOAD, folder / "hackhouse/bin"
        programs.mkdir(parents=True)
        (programs / "hackhouse").symlink_to(PROGRAM)
        shutil.copy(ROOT / "deploy/hackhouse-ci.sh", programs / "hackhouse-ci")
        subprocess.check_call(["tar", "-czf", self.download, "-C", folder, "hackhouse"])
        self.env = {
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_SERVER_URL": f"https://127.0.0.1:{far.closed_port}",
            "GITHUB_REPOSITORY": "someone/theirs",
            "GITHUB_OUTPUT": str(folder / "output"),
            "RUNNER_TEMP": str(folder),
            "CURL_CA_BUNDLE": str(far.cert),
        }

    def start(self, **given):
        """Returns the last step as it runs, or the one that failed."""
        given = {"allow": self.keys, "via": self.sshd.url, "download": self.download, **given}
        known = {"github.action_repository": "makers/hackhouse"}
        for name, about in action()["inputs"].items():
            known[f"inputs.{name}"] = str(given.pop(name, about.get("default", "")))
        assert not given
        steps = action()["runs"]["steps"]
        for number, step in enumerate(steps):
            assert step["shell"] == "bash" and "${{" not in step["run"]
            script = self.folder / f"step{number}.sh"
            script.write_text(step["run"])
            env = {k: EXPRESSION.sub(lambda e: known[e[1]], v) for k, v in step["env"].items()}
            flags = ("--noprofile", "--norc", "-eo", "pipefail")
            running = self.house.start(*flags, script, program="bash", env=self.env | env)
            if step is steps[-1] or running.wait_exit() != 0:
                return running
            for line in (self.folder / "output").read_text().splitlines():
                name, _, value = line.partition("=")
                known[f"steps.{step['id']}.outputs.{name}"] = value

    def failure(self, **given):
        step = self.start(**given)
        assert step.wait_exit() != 0
        assert "hackhouse://" not in "".join(step.lines)
        return step.stderr


@pytest.fixture
def job(house, tmp_path):
    with Far(house) as far:
        yield Job(house, far, tmp_path)


def invite_in(step):
    return re.search(r"hackhouse join '(\S+)'", step.wait_line("hackhouse join"))[1]


@pytest.mark.parametrize("download", ["this build", pytest.param("real", marks=pytest.mark.real)])
@pytest.mark.timeout(1800)
def test_an_allowed_key_gets_the_shell_and_the_log_lets_nobody_else_in(job, house, download):
    if download == "real":
        job.download = package()[f"{os.uname().machine}.tar.gz"]
    (job.folder / "more").write_text(new_key(job.folder / "other"))
    new_key(job.folder / "unlisted")
    job.env["BUILD_NUMBER"] = "4711"
    step = job.start(allow=f" {job.folder}/more, {job.keys}\r\n")
    invite = invite_in(step)

    unlisted = ("--ssh-key", job.folder / "unlisted", "--name", "##[error]eve", "--json")
    eve = house.start("join", invite, *unlisted, kind=Member)
    eve.wait("waiting")
    bob = house.join(invite, "bob", "--ssh-key", job.key)
    bob.wait_roster(lambda roster: roster["bob"]["driver"])
    bob.wait_screen(any)
    bob.chat("the password is swordfish")
    bob.say(r"/type echo build $BUILD_NUMBER; touch here\n")
    bob.wait_screen("build 4711")
    wait_until((house.work / "here").exists)
    step.wait_line(f"came in: {bob.roster()['bob']['key']}")

    bob.end_input()
    assert step.wait_exit() == 0
    assert not eve.seen("ready")
    log = "\n".join(step.lines) + step.stderr
    assert set(re.findall(r"hackhouse://[^\s']+", log)) == {invite}
    assert not re.search(r"swordfish|4711|##\[|^\s*::", log, re.M)


def test_it_fetches_its_own_release_and_goes_on_when_nobody_comes(job, house):
    version = house.run("--version").stdout.split()[1]
    release = job.folder / f"site/makers/hackhouse/releases/download/v{version}"
    release.mkdir(parents=True)
    shutil.copy(job.download, release)
    handler = functools.partial(SimpleHTTPRequestHandler, directory=job.folder / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        job.env["GITHUB_SERVER_URL"] = job.far.tls_front(site.server_port)
        digest = hashlib.sha256(job.download.read_bytes()).hexdigest()
        step = job.start(download="", sha256=digest.upper(), wait=1)
        site.shutdown()
    assert step.wait_exit() == 0
    assert invite_in(step) and step.lines[-1] == "The room has closed."


def test_a_route_with_a_new_address_puts_a_new_invite_in_the_log(job, house):
    job.far.program("cloudflare", "cloudflared")
    step = job.start(via="auto")
    first = invite_in(step)
    (tunnel,) = (p for p in children(step) if "tunnel" in Path(f"/proc/{p}/cmdline").read_text())
    os.kill(tunnel, signal.SIGKILL)
    wait_until(lambda: first not in step.lines[-1], "another invite")
    renewed = step.lines[-1].split("'")[-2]
    assert renewed.partition("#")[2].endswith(".door")
    assert house.join(renewed, "bob", "--ssh-key", job.key).wait_screen(any)
    assert "Cloudflare" in step.lines[0]


def test_a_cancelled_job_leaves_nothing_running(job):
    step = job.start()
    invite_in(step)
    started = descendants(step)
    step.signal(signal.SIGINT)
    step.wait_exit()
    assert started
    wait_until(lambda: not any(map(is_running, started)))


def test_bad_inputs_are_named_and_never_run(job, house):
    assert "input 'allow'" in job.failure(allow=" ,\n")
    assert "SHA-256" in job.failure(sha256="0" * 64)
    assert "input 'download'" in job.failure(download=f"http://127.0.0.1:{job.far.closed_port}/")
    for name in action()["inputs"]:
        assert job.failure(**{name: "$(touch ran) `touch ran` \"; touch ran; '; touch ran #"})
    assert not (house.work / "ran").exists()
