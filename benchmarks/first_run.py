"""From an empty store to a full CSV, and a later day's run, on the mock: 100 ms of latency, and the real throttles.

It takes about ten minutes, since it waits as a user would. The mock's clock is the real one.
"""

import os
import pty
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
import time_machine
from timing import LADDER

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from loopback import Mock, open_data

START = datetime(2026, 12, 1, 20, tzinfo=UTC)


def predict(mock, home, moment):
    """In a terminal, which also gets the provisional ladders."""
    program = (
        f"import time_machine; time_machine.travel({moment.timestamp()}).start(); from ladder.cli.app import run; run()"
    )
    screen, terminal = pty.openpty()
    mock.bytes_sent, mock.refused, mock.requests, provisional = 0, 0, [], None
    with time_machine.travel(moment):
        started, command = time.monotonic(), [sys.executable, "-c", program, "predict", "--out", home / "{date}.csv"]
        process = subprocess.Popen(command, stdout=terminal, env=os.environ | {"LADDER_HOME": str(home)})
        os.close(terminal)
        try:
            while os.read(screen, 2**16):
                provisional = provisional or time.monotonic() - started
        except OSError:  # the terminal has closed
            process.wait()
    table = pl.read_csv(home / f"{moment.date() + timedelta(days=1)}.csv")
    print(
        f"{moment:%Y-%m-%d}: exit {process.returncode} after {time.monotonic() - started:.0f} s, "
        f"{mock.bytes_sent / 1e6:.0f} MB in {len(mock.requests):,} requests, {mock.refused} throttled; "
        f"{table['probability'].count()} rungs" + (f"; provisional after {provisional:.0f} s" if provisional else ""),
        flush=True,
    )


with TemporaryDirectory() as folder:
    mock, home = Mock(latency=0.1, speed=1), Path(folder)
    mock.serve(home)
    for model in open_data.GRIDS:  # so that writing the files is not timed
        for hour in (6, 12):
            open_data.Redated(model, START.replace(hour=hour))
    predict(mock, home, START)
    predict(mock, home, START + timedelta(days=1))
    subprocess.run([LADDER, "status"], env=os.environ | {"LADDER_HOME": folder}, stderr=subprocess.DEVNULL, check=False)
    mock.close()
