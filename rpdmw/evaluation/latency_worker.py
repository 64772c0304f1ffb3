"""Times one case in a process of its own, so that no cache or memory is left from another."""

import pickle
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Any

STAGES = ("repair", "perturb", "encode", "classify", "vote")
# Repair loads its tables when a text first needs them, which is no part of a call's time.
MANGLED = "A terrxble, t e d i o u s, gr3at and lоvely endingtoit."


def time_case(
    settings: dict[str, Any], warm_up: list[str], batches: list[list[str]]
) -> dict[str, Any]:
    from rpdmw.defense import Defense
    from rpdmw.stages import recording, stage

    defense = Defense(**settings)
    defense.predict(["A first answer."])
    ready_at = time.time()
    for batch in (warm_up[:1], warm_up, [MANGLED]):
        defense.predict(batch)
    seconds, calls = [], 0
    stages: Counter[str] = Counter()
    for batch in batches:
        # `predict` returns probabilities from the host's memory, so a GPU has finished by then.
        with recording() as spent, stage("vote"):
            predictions = defense.predict(batch)
        seconds.append(sum(spent.values()))
        stages.update(spent)
        calls += sum(prediction.calls for prediction in predictions)
    return {
        "ready_at": ready_at,
        "seconds": seconds,
        "calls": calls,
        "stages": stages,
        "peak_mb": _peak_megabytes(),
        "method": defense.method,
        "device": getattr(defense.model, "device", settings["device"]),
        "precision": getattr(defense.model, "precision", None),
    }


def _peak_megabytes() -> float | None:
    if sys.platform == "win32":
        return None
    if sys.platform == "linux":  # where getrusage counts the parent's peak too
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6


if __name__ == "__main__":
    Path(sys.argv[1]).write_bytes(pickle.dumps(time_case(*pickle.load(sys.stdin.buffer))))
