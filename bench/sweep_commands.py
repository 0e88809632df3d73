"""Every command that ends by itself, timed in this process, and so without its imports."""

import io
import os
import shlex
import time
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from secondread.app.cli import main

FILES = {
    "queue.yaml": "run: new\ncriterion: correct\nsample: 100\nreviewers: [mia]\n",
    "run.csv": "id,input,output\n1,Why?,Because.\n",
    "raters.csv": "case,rater,value\n1,a,x\n1,b,x\n2,a,y\n2,b,x\n",
}
# `backups` times restoring and moving, and `harness` running a system.
COMMANDS = """\
gate new
compare new --baseline old
plan new
overview
judges new
breakdown new --by domain
reasons list wrong vague
reasons show new
reasons show new --field domain --value b
cases new --people fail --output cases.jsonl
gate new --record record.json
verify record.json
agreement raters.csv
queue list
queue sheet 5 -o sheet.xlsx
queue export 1 -o labels.csv
queue extend 2
queue open queue.yaml --as olive
queue close 4 --yes
labels export new --criterion correct --sample 50 -o local.csv
import run.csv --run typed
rename typed renamed
delete renamed --yes
erase --matching 'Question 71:' --yes
user list
user token mia
user role mo admin
user deactivate reviewer1
user reactivate reviewer1
user anonymise reviewer2 --yes
webhook list
webhook log
init project
backup all.backup"""


def command_times(settings: dict[str, str]) -> dict[str, float]:
    times = {}
    with TemporaryDirectory() as folder, chdir(folder), patch.dict(os.environ, settings):
        for name, text in FILES.items():
            Path(name).write_text(text)
        for command in COMMANDS.splitlines():
            started = time.perf_counter()
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as errors:
                code = main(shlex.split(command))
            if code in (2, 5):
                raise RuntimeError(f"`{command}` exited {code}: {errors.getvalue()}")
            times[command] = time.perf_counter() - started
    return times
