"""Usage: script.py LABFUZZ DIR [--record]

A user's script against labfuzz 0.1.0, on the lab in DIR. Every later version must pass it as it stands.
replies.json has what that release answered, and --record wrote it. A reply may gain keys, but keeps those.
"""
import hashlib
import io
import json
import re
import subprocess
import sys
import tarfile
import time
import urllib.error
import urllib.request
from pathlib import Path

LABFUZZ, LAB, RECORD = sys.argv[1], Path(sys.argv[2]).resolve(), "--record" in sys.argv
REPLIES = Path(__file__).with_name("replies.json")
VIEWER, REVOKED = "labfuzz_" + "0" * 48, "labfuzz_" + "1" * 48

COMMANDS = ["bug list", "bug show 1", "bug show 3", "campaign list", "campaign show 3", "kernel list", "token list",
            "token log", "notify list", "board calls qemu-x86_64"]
# A daemon takes up the test that is queued for bug 2, and forgets the settings of a hub that has left lab.conf.
COMMANDS_AT_REST = ["bug show 2", "hub status"]
ROUTES = ["bugs/3", "builds", "builds/1", "inquiries/1", "corpus/programs?kernel=demo-x86_64", "actions", "notices",
          "boards/qemu-x86_64/events?event=crash", "boards/qemu-x86_64/events?event=boot", "hub"]
KEYS = ["keys/lab", "boards/qemu-x86_64/host-key"]
CRASH = b"""------------[ cut here ]------------
WARNING: CPU: 0 PID: 7 at sensor.c:12 sensor_poll+0x10/0x20
CPU: 0 PID: 7 Comm: init Not tainted 6.12.0 #1
RIP: 0010:sensor_poll+0x10/0x20
Call Trace:
 do_sys_poll+0x10/0x20
 do_syscall_64+0x10/0x20
 entry_SYSCALL_64_after_hwframe+0x10/0x20
---[ end trace 0000000000000000 ]---
"""


def run(words, *more, status=0, conf="lab.conf", stdin=b""):
    done = subprocess.run([LABFUZZ, *words.split(), *more, "-c", LAB / conf], input=stdin, capture_output=True)
    assert done.returncode == status, f"{words}: exit status {done.returncode}: {done.stderr.decode()}"
    return done.stdout


def ask(words, *more, **options):
    return json.loads(run(words, *more, "--json", **options))


def request(route, body=None, token=None, status=200):
    url = (LAB / "state/api.url").read_text().strip()
    token = token or (LAB / "state/api.token").read_text().strip()
    message = urllib.request.Request(url + (route if route[0] == "/" else "/api/v1/" + route),
                                     None if body is None else json.dumps(body).encode(),
                                     {"Authorization": "Bearer " + token, "Content-Type": "application/json"})
    try:
        reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(message)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    data = reply.read()
    assert reply.getcode() == status, f"{route}: status {reply.getcode()}: {data}"
    return json.loads(data) if reply.headers.get_content_type() == "application/json" else data


def brief(value):
    """A long text is recorded by its hash, and a path from the lab's folder on."""
    if isinstance(value, str):
        value = value.replace(f"{LAB}/", "")
    if isinstance(value, dict):
        return {key: brief(each) for key, each in value.items()}
    if isinstance(value, list):
        return [brief(each) for each in value]
    if isinstance(value, str) and len(value) > 100:
        return "sha256:" + hashlib.sha256(value.encode()).hexdigest()[:16]
    return value


def expect(got, wanted, where):
    if isinstance(wanted, dict):
        for key, each in wanted.items():
            assert isinstance(got, dict) and key in got, f"{where} has lost the key {key}"
            expect(got[key], each, f"{where}.{key}")
    elif isinstance(wanted, list):
        assert isinstance(got, list) and len(got) == len(wanted), f"{where} is {got}, not {wanted}"
        for index, each in enumerate(wanted):
            expect(got[index], each, f"{where}.{index}")
    else:
        same = got == wanted and isinstance(got, bool) == isinstance(wanted, bool)
        assert same, f"{where} is {got!r}, not {wanted!r}"


def check_settings():
    settings = ask("check", conf="sections.conf")
    expect(settings, {
        "lab": {"state": "/var/lib/labfuzz", "repro.budget": 3600, "logs.max-age": 30 * 86400,
                "disk.min-free": 4 << 30},
        "boards": [{"name": "rpi4-a", "power": "gpio", "power.line": "17"}, {"name": "rpi4-b"},
                   {"name": "evk-1", "deploy.initrd-address": 0x50000000}, {"name": "xeon-1", "power": "ipmi"},
                   {"name": "qemu-1", "qemu.memory": 2 << 30}],
        "kernels": [{"name": "next-arm64", "branch": "master"}, {"name": "next-x86_64"}],
        "modules": [{"name": "sensor"}],
        "campaigns": [{"name": "nightly", "duration": 8 * 3600}, {"name": "smoke", "seats": [{"board": "qemu-1"}]}],
    }, "check")
    run("check", conf="keys.conf")


def check_tools():
    expect(ask("report -", stdin=CRASH), {"crashes": [{"title": "WARNING in sensor_poll", "kind": "WARNING",
                                                       "corrupted": False, "guilty_file": "sensor.c"}]}, "report")
    expect(ask("report -", stdin=b"login:\n"), {"crashes": []}, "report")
    counts = ask("sys check --arch arm64")
    assert counts["calls"] >= counts["runnable"] > 0, counts
    programs = run("prog gen --seed 1 --count 3")
    assert len(programs.strip().split(b"\n\n")) == 3 and run("prog fmt -", stdin=programs) == programs
    run("prog fmt -", stdin=b"no_such_call()\n", status=2)


def flags_of_commands():
    usage = subprocess.check_output([LABFUZZ, "--help"], text=True)
    return {command: dict.fromkeys(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", run(command, "--help").decode()), True)
            for command in re.findall(r"(?m)^  (\w[\w-]*(?: \w[\w-]*)?)  ", usage)}


def parameters_of_routes():
    return {f"{method} {path}": {each["name"]: True for each in operation.get("parameters", []) if "name" in each}
            for path, methods in request("openapi.json")["paths"].items() for method, operation in methods.items()}


def check_whole(reply, count):
    """A later version may check more files."""
    expect(reply, {"ok": True, "findings": []}, "db")
    assert reply["files"] >= count, reply


def check_finding():
    next((LAB / "backup/records").iterdir()).unlink()
    done = subprocess.run([LABFUZZ, "db", "verify", "--json", "--state", LAB / "backup"], capture_output=True)
    assert done.returncode == 1, done
    expect(json.loads(done.stdout), {"ok": False, "findings": [{"problem": "it is missing"}]}, "db verify")


def check_files(count):
    check_whole(ask("db verify"), count)
    bundle = tarfile.open(fileobj=io.BytesIO(run("bug export 1 -")))
    assert bundle.extractfile("bug-1/kernel.config").read() == b"CONFIG_KCOV=y\nCONFIG_KASAN=y\n"
    assert bundle.extractfile("bug-1/repro.c").read() == run("bug show 1 --c")
    programs = run("corpus export -")
    assert b"getpid()" in programs and programs.count(b"openat$planted") >= 3
    assert b"KASAN: invalid-free in planted_resize_buffer" in run("campaign export 3 --format junit")
    inputs = LAB / f"inputs-{count}"
    run("corpus export --harness loader", f"{inputs}/")
    assert [each.read_bytes() for each in inputs.iterdir()] == [b"\x01\xff"]
    assert run("kernel log 3") == (LAB / "state/kernels/logs/3.log").read_bytes()
    run("bug show 99", status=2)


def make_keys():
    """The release's are Ed25519 keys in OpenSSH's form. No private key is kept with the script."""
    for name in KEYS:
        (LAB / "state" / name).parent.mkdir(exist_ok=True)
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", LAB / "state" / name], check=True)
    return {name: (LAB / "state" / name).read_bytes() for name in KEYS}


def check_resumed_test():
    deadline = time.monotonic() + 120
    while (test := request("inquiries/3"))["state"] in ("queued", "running") and time.monotonic() < deadline:
        time.sleep(0.05)
    expect(test, {"state": "failed", "fault": "input", "subject": "next.patch"}, "the queued test")


def check_changes():
    assert b"proof of restore" in request("boards/qemu-x86_64/console/log")
    expect(request("corpus/calls?kernel=demo-x86_64&search=openat$planted"),
           {"calls": [{"name": "openat$planted", "runs": 7}]}, "corpus/calls")
    expect(ask("status"), {"bugs": 3, "paused": None, "campaigns": [],
                           "boards": [{"name": "qemu-x86_64", "quarantined": True, "cause": "its console is silent",
                                       "hold": {"holder": "lab", "reason": "on the bench"}}]},
           "status")
    expect(request("overview", token=VIEWER), {"bugs": 3, "plans": [{"last_run": {"id": 3}}]}, "overview")
    assert b"\nlabfuzz_paused 0\n" in request("/metrics", token=VIEWER)
    request("status", token=REVOKED, status=401)
    request("bugs/3/set", {"state": "open"}, token=VIEWER, status=403)
    expect(request("bugs/99", status=404), {"error": {"kind": "not_found"}}, "an error")
    expect(request("bugs/3/set", {"state": "open", "note": "It is back"}), {"state": "open"}, "bugs/3/set")
    expect(ask("bug set 2 invalid"), {"state": "invalid"}, "bug set")
    expect(request("boards/qemu-x86_64/release", {}), {"hold": None}, "release")
    check_whole(ask("db backup", LAB / "backup"), 10)


def main():
    recorded = {}
    wanted = {} if RECORD else json.loads(REPLIES.read_text())

    def compare(name, reply):
        recorded[name] = brief(reply)
        if not RECORD:
            expect(recorded[name], wanted[name], name)

    def read(commands):
        for command in commands:
            compare(command, ask(command))

    keys = make_keys()
    check_settings()
    check_tools()
    compare("flags", flags_of_commands())
    read(COMMANDS + COMMANDS_AT_REST)
    check_files(12)
    run("status", status=3)
    with subprocess.Popen([LABFUZZ, "daemon", "-c", LAB / "lab.conf"], stderr=subprocess.PIPE) as daemon:
        try:
            log = b""
            while b"dashboard: " not in log:
                line = daemon.stderr.readline()
                assert line, f"the daemon did not start: {log}"
                log += line
            check_resumed_test()
            read(COMMANDS)
            check_files(10)
            for route in ROUTES:
                compare("GET " + route, request(route))
            compare("routes", parameters_of_routes())
            expect(request("corpus")["kernels"][0], {"name": "demo-x86_64"}, "corpus")
            check_changes()
        finally:
            daemon.terminate()
            log = daemon.stderr.read()
    assert daemon.returncode == 0, log
    expect(ask("bug show 3"), {"state": "open"}, "after the daemon")
    assert all((LAB / "backup" / name).read_bytes() == key for name, key in keys.items()), "a key was replaced"
    check_finding()
    if RECORD:
        REPLIES.write_text("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(reply)}"
                                              for name, reply in recorded.items()) + "\n}\n")


main()
