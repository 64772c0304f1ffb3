"""What the server and the sites agree on. All of it is public."""

import json
import logging
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rpdmw._fast.vocabulary import all_words
from rpdmw.errors import Error, import_extra, unknown
from rpdmw.limits import checked_count
from rpdmw.perturb.language import english_words
from rpdmw.perturb.word_files import read_dictionary
from rpdmw.tables import label_key, label_name
from rpdmw.training.corpus import digest
from rpdmw.training.settings import NAMES, Settings

PROTOCOL = 3
GRADIENT_GAIN = 16  # fills more of the range to which masking rounds
MAX_SITES = 100  # each pair of sites shares a mask, so a site's work grows with their number
# No site holds rows out, since a held-out score would need rounds of its own.
SETTINGS = tuple(
    name for name in NAMES if name not in ("validation", "distil", "hold", "disguises")
)

Words = str | Path | Iterable[str] | None


def require_flower() -> None:
    """Set Flower up for the whole process, since undoing it could catch a thread in mid-round."""
    import_extra("flwr", "federated")
    import_extra("torch", "federated")
    from flwr.supercore.task_identity import TaskIdentity

    from rpdmw.training.federated import masks

    masks.strengthen()
    # Flower stamps each message with these, which only SuperLink reads.
    TaskIdentity.run_id = TaskIdentity.node_id = TaskIdentity.task_id = 0
    # Flower would narrate each message, and print a traceback for each `Error`.
    logging.getLogger("flwr").setLevel(logging.CRITICAL)


def public_words(added: Words = None) -> list[str]:
    """The words that the model may know: English, and a list that every party holds."""
    more = [] if added is None else all_words(list(read_dictionary(added)))[0]
    return sorted({*filter(str.isalpha, all_words([english_words()])[0]), *more})


@dataclass(frozen=True)
class Plan:
    labels: tuple[str, ...]
    sites: int
    plain: bool
    secure: bool
    words: str  # a digest of the public words
    settings: Settings

    @classmethod
    def checked(
        cls,
        labels: Iterable[object],
        sites: int,
        plain: bool,
        secure: bool,
        words: list[str],
        settings: dict[str, Any],
    ) -> "Plan":
        for name in settings.keys() - SETTINGS:
            raise unknown("setting", name, SETTINGS)
        names = tuple(sorted(map(label_name, labels)))
        if len(set(map(label_key, names))) < max(len(names), 2):
            raise Error(f"Expected two or more labels that all differ, not {', '.join(names)}.")
        # Of two sites, each could take its own update from the average and read the other's.
        sites = checked_count("sites", sites, 3 if secure else 2, MAX_SITES)
        chosen = Settings(**settings).completed(plain)
        return cls(names, sites, plain, secure, words_digest(words), chosen)

    @property
    def quorum(self) -> int:
        """The fewest sites whose updates are averaged."""
        return self.sites // 2 + 1

    def to_json(self) -> str:
        return json.dumps({"protocol": PROTOCOL, **asdict(self)})

    @classmethod
    def from_json(cls, text: str) -> "Plan":
        fields = json.loads(text)
        if fields.pop("protocol") != PROTOCOL or fields["settings"].keys() != set(NAMES):
            raise Error("The server runs another release of rpdmw. Install the same one.")
        parsed = {"labels": tuple(fields["labels"]), "settings": Settings(**fields["settings"])}
        return cls(**fields | parsed)


def words_digest(words: list[str]) -> str:
    return digest(" ".join(words))
