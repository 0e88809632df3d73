"""The memory that an import takes when every case has an image."""

import json
import random
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from bench.costs import measure
from bench.importing import OURS
from bench.report import Row, sized

SHARES_THE_MACHINE = True
# Either is more than the memory allowed.
SIZE = sized(3_000, 10_000)


def write_suite(folder: Path, size: int) -> None:
    """One PNG of 200 KB of noise, which a number after its end makes a different file each time."""
    noise = BytesIO()
    Image.frombytes("RGB", (258, 258), random.Random(0).randbytes(258 * 258 * 3)).save(noise, "PNG")
    with (folder / "run.jsonl").open("w") as run:
        for number in range(size):
            (folder / f"{number}.png").write_bytes(noise.getvalue() + str(number).encode())
            case = {"id": number, "input": f"What is this? ![]({number}.png)", "output": "Noise."}
            run.write(json.dumps(case) + "\n")


def run(size: int = SIZE) -> Iterable[Row]:
    with TemporaryDirectory() as name:
        write_suite(Path(name), size)
        cost = measure(Path(name), OURS, "import", "run.jsonl", "--run", "v1")
    if f"Read {size:,} images" not in cost.output:
        raise RuntimeError(f"The images were not read: {cost.output}")
    cases = f"{size:,} cases with a 200 KB image each"
    yield Row(f"import, {cases}", cost.cpu_seconds, "s CPU")
    yield Row(f"import memory, {cases}", cost.megabytes, "MB", at_most=400)
