"""A strict stand-in for `multipass`, written from its reference manual.

It takes only documented commands and flags, enforces the documented rules on names and states, and
exits 2 on anything else. An instance is a Podman container, so what runs inside is real.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from pathlib import Path

STATE = Path.home() / "multipass.json"
NAME = re.compile(r"[A-Za-z]([A-Za-z0-9-]*[A-Za-z0-9])?")
IMAGES = {"24.04", "noble", "22.04", "jammy", "lts"}
FIRST_BOOT = "useradd -m ubuntu; echo 'ubuntu ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/90-cloud"

instances = json.loads(STATE.read_text()) if STATE.exists() else {}


def refuse(reason):
    print(f"{sys.argv[1]} failed: {reason}", file=sys.stderr)
    sys.exit(2)


def podman(*arguments):
    subprocess.run(["podman", *arguments], check=True, stdout=subprocess.DEVNULL)


def instance(name, state=None):
    if name not in instances:
        refuse(f'instance "{name}" does not exist')
    if state and instances[name]["state"] != state:
        refuse(f'instance "{name}" is not {state.lower()}')
    return instances[name]


def size(text):
    if not re.fullmatch(r"\d+(\.\d+)?[KMG]?", text):
        raise ValueError(text)
    return text


def create(name, image):
    podman(
        "create",
        "--stop-signal=KILL",
        "--hostname=localhost",
        f"--name={name}",
        image,
        "sleep",
        "infinity",
    )


def launch(options):
    if not NAME.fullmatch(options.name) or options.name == "primary" or options.name in instances:
        refuse(f"Invalid instance name supplied: {options.name}")
    if options.image not in IMAGES:
        refuse(f'Unable to find an image matching "{options.image}"')
    instances[options.name] = {"state": "Running", "snapshots": []}
    STATE.write_text(json.dumps(instances))
    create(options.name, os.environ["MULTIPASS_STANDIN_IMAGE"])
    podman("start", options.name)
    podman("exec", options.name, "sh", "-c", FIRST_BOOT)
    print(f"Launched: {options.name}")


def execute(options):
    instance(options.name, "Running")
    if not options.no_map_working_directory:
        refuse("the working directory could be mapped")
    os.execvp("podman", ["podman", "exec", "-i", "--user=ubuntu", options.name, *options.inside])


def start(options):
    instance(options.name)["state"] = "Running"
    podman("start", options.name)


def stop(options):
    instance(options.name)["state"] = "Stopped"
    podman("stop", options.name)


def snapshot(options):
    snapshots = instance(options.instance, "Stopped")["snapshots"]
    if not NAME.fullmatch(options.name) or options.name in snapshots:
        refuse(f'Invalid snapshot name: "{options.name}"')
    podman("commit", "--quiet", options.instance, f"localhost/{options.instance}:{options.name}")
    snapshots.append(options.name)


def restore(options):
    name, _, label = options.snapshot.partition(".")
    if label not in instance(name, "Stopped")["snapshots"]:
        refuse(f"No such snapshot: {options.snapshot}")
    if not options.destructive:
        refuse("Unable to query client for confirmation. Use '--destructive'")
    podman("rm", name)
    create(name, f"localhost/{name}:{label}")


def delete(options):
    instance(options.name)["state"] = "Deleted"
    if options.purge:
        podman("rm", "--force", "--ignore", "--time=0", options.name)
        del instances[options.name]


def show(options):
    print("Instance,Snapshot,Parent,Comment" if options.snapshots else "Name,State,IPv4,IPv6")
    for name, about in instances.items():
        for field in about["snapshots"] if options.snapshots else [about["state"]]:
            print(f"{name},{field},,")


SWITCH = {"action": "store_true"}
COMMANDS = {
    "launch": (
        launch,
        {
            "image": {},
            "--name": {"required": True},
            "--cpus": {"type": int},
            "--memory": {"type": size},
            "--disk": {"type": size},
            "--timeout": {"type": int},
        },
    ),
    "exec": (execute, {"name": {}, "--no-map-working-directory": SWITCH}),
    "start": (start, {"name": {}}),
    "stop": (stop, {"name": {}}),
    "snapshot": (snapshot, {"instance": {}, "--name": {"required": True}}),
    "restore": (restore, {"snapshot": {}, "--destructive": SWITCH}),
    "delete": (delete, {"name": {}, "--purge": SWITCH}),
    "list": (show, {"--snapshots": SWITCH, "--format": {"choices": ["csv"], "required": True}}),
}


def main():
    parser = argparse.ArgumentParser("multipass", allow_abbrev=False)
    commands = parser.add_subparsers(required=True)
    for name, (handler, arguments) in COMMANDS.items():
        command = commands.add_parser(name, allow_abbrev=False)
        command.set_defaults(handler=handler)
        for argument, rules in arguments.items():
            command.add_argument(argument, **rules)
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    options = parser.parse_args(sys.argv[1:split])
    options.inside = sys.argv[split + 1 :]
    options.handler(options)
    if options.handler is not show:
        STATE.write_text(json.dumps(instances))


if __name__ == "__main__":
    main()
