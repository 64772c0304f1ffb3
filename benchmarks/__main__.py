"""Times rpdmw beside every peer, and writes each benchmark's tables to build/figures/NAME.md.

python -m benchmarks [NAME ...]
"""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SPEED = ("engine", "model_speed", "defense_speed", "cnn_speed", "serving")


def run(name: str) -> int:
    """Each gets a process of its own, so that no idle thread of one slows the next."""
    path = ROOT / "build" / "figures" / f"{name}.md"
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", f"benchmarks.{name}"]
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    print(f"## {name}\n\n{done.stdout}", flush=True)
    if done.returncode == 0:
        path.write_text(done.stdout, encoding="utf-8")
    return done.returncode


if __name__ == "__main__":
    statuses = [run(name) for name in sys.argv[1:] or SPEED]
    sys.exit(any(statuses))
