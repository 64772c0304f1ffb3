"""The share of one core's int8 peak that the model reaches: python -m benchmarks.model_peak"""

import ctypes
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table, race
from rpdmw._fast.avx512.linear import Linear
from rpdmw.models.int8 import MOST_ROWS

# Nothing but independent multiply-adds between registers, 128 operations each.
REGISTERS = 16
LOOPS = 2_000_000
INSTRUCTIONS = "".join(f"vpdpbusd %zmm31, %zmm30, %zmm{i}\n" for i in range(REGISTERS))
PEAK = f".globl peak\npeak:\n1: {INSTRUCTIONS}dec %edi\njnz 1b\nvzeroupper\nret\n"
SHAPES = ((768, 768), (768, 1536), (768, 3072), (3072, 768))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        library = str(Path(folder, "peak.so"))
        command = ["cc", "-shared", "-Wa,--noexecstack", "-x", "assembler", "-", "-o", library]
        subprocess.run(command, input=PEAK, text=True, check=True)
        runners = {"registers only": partial(ctypes.CDLL(library).peak, LOOPS)}
    operations = {"registers only": 128 * REGISTERS * LOOPS}
    random = np.random.default_rng(0)
    for inputs, outputs in SHAPES:
        levels = random.integers(-127, 128, (outputs, inputs), np.int8)
        linear = Linear(
            levels, *np.ones((2, outputs), np.float32), *np.ones((2, inputs), np.float32)
        )
        for count in (24, MOST_ROWS):
            name = f"{count} x {inputs} x {outputs}"
            runners[name] = partial(linear, random.standard_normal((count, inputs), np.float32))
            operations[name] = 2 * count * inputs * outputs
    speeds = {name: operations[name] / spent for name, spent in race(runners, rounds=41).items()}
    print_table(
        ("Product, with its rounding and bias", "10^9 operations/s", "share of peak"),
        (
            (name, f"{speed / 1e9:.0f}", f"{speed / speeds['registers only']:.0%}")
            for name, speed in speeds.items()
        ),
    )


if __name__ == "__main__":
    main()
