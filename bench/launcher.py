"""Runs a command, and writes its CPU seconds and peak megabytes to the file named first.

Linux counts a parent's memory in its child's peak, so the parent has to be as small as this.
"""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    _, report, *command = sys.argv
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
    with Path(report).open("w") as file:
        print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, file=file)
    sys.exit(os.waitstatus_to_exitcode(status))
