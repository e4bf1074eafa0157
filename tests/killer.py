"""Kills this process just before its nth write, or with 0, counts them."""

import atexit
import os
import signal
import sys

WRITES = {"execute", "executemany", "replace", "fsync", "__exit__"}
count = 0


def install(point):
    def watch(frame, event, function):
        global count
        is_ours = event == "c_call" and frame.f_code.co_filename.endswith(("database.py", "files.py", "pathlib.py"))
        if is_ours and function.__name__ in WRITES and frame.f_code.co_name not in ("rows", "query", "snapshot"):
            count += 1
            if count == point:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.setprofile(watch)
    if not point:
        atexit.register(lambda: print(count, file=sys.stderr))
