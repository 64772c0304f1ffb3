import subprocess
import sys
import textwrap
from itertools import pairwise

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads Linux's memory figures")

PRELUDE = """
import os, resource, numpy, rpdmw
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
resource.setrlimit(resource.RLIMIT_DATA, (1_500_000_000, 1_500_000_000))
model = lambda texts: numpy.full((len(texts), 2), [0.6, 0.4])
defense = rpdmw.Defense(model, labels=["yes", "no"], seed=0)
"""


def run_capped(program):
    command = [sys.executable, "-c", PRELUDE + textwrap.dedent(program)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_megabyte_of_anything_is_answered_under_a_cap():
    labels = run_capped("""
        for piece in ("A fine film. ", "a", "?!", "\\u0301", "a\\n"):
            for method in ("repair", "rpd", "ird", "shield"):
                text = piece * (1_000_000 // len(piece))
                print(defense.replace(method=method).predict([text])[0].label)
    """)
    assert labels == ["yes"] * 20


def test_input_past_a_limit_is_refused_under_a_cap():
    messages = run_capped("""
        for call in (
            lambda: defense.predict(["a" * 100_000_000]),
            lambda: rpdmw.Perturber().perturb(["a b " * 400_000], replicates=10_000),
            lambda: rpdmw.attack(defense, ["a b " * 400_000], ["yes"]),
            lambda: defense.replace(method="smooth").certify(["a " * 2000], samples=1_000_000),
            lambda: defense.replace(method=rpdmw.defense.Ird(10_000)).predict(["a " * 900_000]),
        ):
            try:
                call()
            except rpdmw.Error as error:
                print(error)
    """)
    assert ["limit" in message for message in messages] == [True] * 5


def test_calls_leak_no_memory():
    pages = run_capped("""
        perturber = rpdmw.Perturber(["spell", "synonym", "drop", lambda sites: [None] * len(sites)])
        text = "A grеat, witching flim. " * 20
        for _ in range(3):
            for _ in range(400):
                perturber.perturb([text] * 4), rpdmw.split_sentences(text), defense.predict([text])
            print(open("/proc/self/statm").read().split()[1])
    """)
    # A leak shows in each round, unlike the allocator's own steps. One copy a call is 50 pages.
    assert min(int(after) - int(before) for before, after in pairwise(pages)) < 50
