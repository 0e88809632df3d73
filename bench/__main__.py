"""`python -m bench [NAME ...]` prints each benchmark as a Markdown table.

Each runs in a process of its own. One that sets `SHARES_THE_MACHINE` reads no wall clock against a
target, so several of those run at once, after the others.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# A start with these leaves short ones to even out the end.
LONGEST = ("importing", "coverage", "installing", "labels_needed")


def sources() -> dict[str, str]:
    """By name. They are read and not imported, which keeps this process small."""
    modules = sorted(Path(__file__).parent.glob("[a-z]*.py"))
    texts = {module.stem: module.read_text() for module in modules}
    return {name: text for name, text in texts.items() if "\ndef run(" in text}


def passes(name: str) -> bool:
    started = time.perf_counter()
    command = [sys.executable, "-m", "bench.table", name]
    # pip compiles a peer as it installs it, so our code may leave compiled files too.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    seconds = time.perf_counter() - started
    print(f"\n## {name} ({seconds:.0f} s)\n\n{done.stdout}", end="", flush=True)
    return done.returncode == 0


def main() -> int:
    started = time.perf_counter()
    known = sources()
    names = sys.argv[1:] or list(known)
    if unknown := set(names) - set(known):
        sys.exit(f"No benchmark is named {unknown.pop()}. They are: {', '.join(known)}.")
    sharing = [name for name in names if "\nSHARES_THE_MACHINE = True" in known[name]]
    sharing.sort(key=lambda name: name not in LONGEST)
    passed = {name: passes(name) for name in names if name not in sharing}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        passed |= zip(sharing, pool.map(passes, sharing), strict=True)
    failed = [name for name in names if not passed[name]]
    minutes = (time.perf_counter() - started) / 60
    print(f"\n{minutes:.1f} minutes. Missed a target or broke: {', '.join(failed) or 'none'}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
