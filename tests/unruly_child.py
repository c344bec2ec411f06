"""A linear Gram matrix that misbehaves on request: `python unruly_child.py MANNER [PID_FILE]`."""

import json
import os
import signal
import subprocess
import sys
import time

manner = sys.argv[1]
NAP = [sys.executable, "-S", "-c", "import time; time.sleep(60)"]


def say(text, stream=sys.stdout):
    print(text, file=stream, flush=True)


def flood(stream, text):
    while True:
        stream.write(text * 4096)


def start_family():
    """Grandchildren in this group, in another group, and in another session."""
    ways = [{}, {"process_group": 0}, {"start_new_session": True}]
    pids = [os.getpid(), *(subprocess.Popen(NAP, **way).pid for way in ways)]
    with open(sys.argv[2], "a") as file:
        say(" ".join(map(str, pids)), file)


def answer(request):
    X = request["arguments"]["X"]
    Z = request["arguments"].get("Z", X)
    match manner:
        case "hangs":
            time.sleep(60)
        case "crashes":
            say("\x1b[31mthe last words", sys.stderr)
            os.kill(os.getpid(), signal.SIGKILL)
        case "crashes_on_three_rows" if len(X) >= 3:
            sys.exit(7)
        case "closes_stdout":
            os.close(1)
            time.sleep(60)
        case "floods_stdout":
            flood(sys.stdout, "7" * 16)
        case "floods_lines":
            flood(sys.stdout, "spam\n")
        case "floods_blank_lines":
            flood(sys.stdout, "\n" * 16)
        case "floods_stderr":
            flood(sys.stderr, "a line in the log\n")
        case "prints_rubbish":
            os.write(1, b"\xff\xfe\x00 debug\n")
        case "chats":
            say("working\n" * 20_000, sys.stderr)
            say("\r")
        case "raises":
            return {"error": "not positive\ndefinite"}
        case "declines":
            return {"unsupported": "only RBF"}
        case "echoes":
            return {"outputs": {"K": X}}
    K = [[sum(a * b for a, b in zip(x, z, strict=True)) for z in Z] for x in X]
    return {"outputs": {"K": K}}


signal.signal(signal.SIGTERM, signal.SIG_IGN)
if len(sys.argv) > 2:
    start_family()
say(json.dumps({"protocol": "kmref", "version": 1}))
if manner == "never_reads":
    time.sleep(60)
for line in sys.stdin:
    request = json.loads(line)
    reply = json.dumps({"id": request["id"], **answer(request)})
    if manner == "forgets_newline":
        os.write(1, reply.encode())
        continue
    say(reply)
    if manner == "answers_twice":
        say(reply)
    if manner == "answers_once":
        sys.exit()
if manner == "lingers":
    time.sleep(60)
