"""The fuzz targets on the same random inputs every time.

libFuzzer steers by addresses and timing, so its runs differ even with a seed.
"""

import random

from targets import TARGETS, run_one

INPUTS, LONGEST = 20_000, 600

if __name__ == "__main__":
    draws = random.Random(0)
    for number in range(INPUTS):
        # A small alphabet repeats pieces, which is what reaches the deeper rules.
        alphabet = draws.randbytes(draws.choice([3, 8, 30, 256]))
        body = draws.choices(alphabet, k=draws.randrange(LONGEST))
        raw = bytes([number % len(TARGETS), *body, *draws.randbytes(16)])
        try:
            run_one(raw)
        except Exception as error:
            error.add_note(f"Input {number}: {raw!r}")
            raise
    print(f"{INPUTS:,} fuzz inputs passed.")
