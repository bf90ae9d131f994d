"""Real ssh keys, a real ssh-agent, and a stand-in for a code host."""

import contextlib
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from support.processes import wait_until


class Key:
    def __init__(self, path, kind="ed25519", *flags, passphrase=""):
        path.parent.mkdir(exist_ok=True)
        size = ("-b", "2048") if kind == "rsa" else ()
        make = ["ssh-keygen", "-q", "-t", kind, *size, "-a", "1", "-N", passphrase, "-C", path.name]
        subprocess.run([*make, *flags, "-f", path], check=True)
        self.path, self.public = path, path.with_name(path.name + ".pub")
        self.line = self.public.read_text().strip()
        self.name = subprocess.check_output(["ssh-keygen", "-lf", self.public], text=True).split()[
            1
        ]
        self.flag = ("--ssh-key", path)


@contextlib.contextmanager
def ssh_agent(house, *keys):
    """Yields the environment that leads to it. The keys are then nowhere else."""
    socket = house.runtime / "agent"
    env = {"SSH_AUTH_SOCK": str(socket), "PATH": house.env["PATH"]}
    with subprocess.Popen(
        ["ssh-agent", "-D", "-a", socket], env=env, stdout=subprocess.PIPE
    ) as agent:
        try:
            wait_until(socket.exists, "ssh-agent's socket")
            subprocess.run(["ssh-add", "-q", *(key.path for key in keys)], env=env, check=True)
            for key in keys:
                key.path.unlink()
            yield env
        finally:
            agent.terminate()


@contextlib.contextmanager
def code_host(pages):
    """Serves `pages`, a dict by path, and yields the environment that sends every host there."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path in pages else 404)
            self.end_headers()
            self.wfile.write(pages.get(self.path, "Not Found").encode())

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            names = ("github", "gitlab", "codeberg")
            yield {f"HACKHOUSE_{name.upper()}_URL": f"{url}/{name}" for name in names}
        finally:
            server.shutdown()
