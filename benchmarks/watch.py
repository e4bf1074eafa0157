"""The memory of `ladder watch` through 48 hours on the mock, looking every half hour, with an outage of three hours."""

import os
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import time_machine

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import Mock
from loopback.world import STATIONS

START, LOOKS, OUTAGE = datetime(2026, 12, 1, 20, tzinfo=UTC), 96, range(40, 46)
# Each sleep reports the memory in use, and waits to be told the time.
WATCH = f"""
import sys, time_machine, types, pathlib, ladder.cli.watch
from ladder.cli.app import run
clock = time_machine.travel({START.timestamp()}).start()
def sleep(seconds):
    print("memory", int(pathlib.Path("/proc/self/statm").read_text().split()[1]) * 4096 // 2**20, flush=True)
    clock.move_to(float(sys.stdin.readline()))
ladder.cli.watch.time = types.SimpleNamespace(sleep=sleep)
run()
"""

with TemporaryDirectory() as folder, time_machine.travel(START) as clock:
    mock, received, printed, memory = Mock(), [], [], []
    mock.routes["hook"] = lambda path, event: received.append(event["id"]) or "taken"
    mock.serve(Path(folder))
    Path(folder, "stations.yaml").write_text("".join(f"{key}: off\n" for key in list(STATIONS)[2:]))
    command = [sys.executable, "-c", WATCH, "watch", "--alert", f"{mock.url}/hook/", "--out", f"{folder}/board.html"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with subprocess.Popen(command, env=os.environ | {"LADDER_HOME": folder}, **pipes) as process:
        for line in process.stdout:
            if not line.startswith("memory"):
                printed.append(line)
                continue
            memory.append(int(line.split()[1]))
            if len(memory) > LOOKS:
                process.kill()
                break
            mock.faults.clear()
            if len(memory) in OUTAGE:
                mock.fail("", 403)
            clock.move_to(moment := START + len(memory) * timedelta(minutes=30))
            print(moment.timestamp(), file=process.stdin, flush=True)
    mock.close()
print(f"MB at every eighth hour: {memory[::16]}")
print(f"{len(printed)} events printed, {len(received)} delivered, {len(set(received))} distinct")
