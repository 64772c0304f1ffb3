"""The state of an unfinished run, saved after each epoch."""

import zipfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from rpdmw.atomic import atomic_file
from rpdmw.errors import Error

FORMAT = 2


@dataclass(frozen=True)
class Checkpoint:
    """`run` identifies the rows and settings, so that no other run resumes from this file.

    Format 1 may know it as `first_run`. For a CNN, `first_rows` tells where that format had each of
    today's embeddings.
    """

    path: Path
    run: str
    first_run: Callable[[], str]
    first_rows: Callable[[], list[int]] | None

    def save(self, state: dict[str, Any]) -> None:
        with atomic_file(self.path) as file:
            try:
                torch.save({"format": FORMAT, "run": self.run, "state": state}, file)
            except RuntimeError as error:  # how torch reports a failed write
                raise OSError(str(error.__context__ or error)) from error

    def load(self) -> dict[str, Any] | None:
        if not self.path.exists():
            return None
        try:
            with zipfile.ZipFile(self.path) as archive:  # torch writes checksums, but reads none
                if name := archive.testzip():
                    raise ValueError(f"{name} does not match its checksum")
            stored = torch.load(self.path, map_location="cpu", weights_only=True)
            newer = stored["format"] > FORMAT
        except Exception as error:  # what torch raises depends on where the damage is
            raise self.refusal("is damaged") from error
        if newer:
            raise self.refusal(f"has format {stored['format']}, from a newer rpdmw")
        is_first = stored["format"] == 1
        if stored.get("run") not in (self.run, self.first_run() if is_first else self.run):
            raise self.refusal("is from an unfinished run with other rows or settings")
        state = stored["state"]
        if is_first and self.first_rows:
            rows, moments = self.first_rows(), state["optimizer"]["state"][0]
            for weights in (state["weights"], state["best"]):
                weights["embeddings"] = weights["embeddings"][rows]
            moments |= {name: moments[name][rows] for name in ("exp_avg", "exp_avg_sq")}
        return state

    def refusal(self, problem: str) -> Error:
        return Error(f"The checkpoint {self.path} {problem}. Delete it to start afresh.")
