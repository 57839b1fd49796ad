"""Runs a command, then writes its CPU seconds, wall seconds and peak bytes to a file.

A process starts with its parent's peak memory, so this parent imports next to nothing.
"""

import os
import sys
import time

result, *command = sys.argv[1:]
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
wall = time.perf_counter() - started
peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
with open(result, "w") as file:
    print(usage.ru_utime + usage.ru_stime, wall, peak, file=file)
sys.exit(os.waitstatus_to_exitcode(status))
