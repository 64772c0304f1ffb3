"""`shield` for a model without a safe label: the written text stands unless it is outweighed."""

import numpy as np
from numpy.typing import NDArray

from rpdmw.defense.doubt import common_words, vote_on
from rpdmw.defense.hearing import Hearing
from rpdmw.defense.inquiry import Inquiry
from rpdmw.models.classifier import Probabilities, centred, logs, softmax, windower_of
from rpdmw.models.transformer import pool
from rpdmw.stages import stage

# These are log odds of the model.
NO_EVIDENCE = 0.02
UNSURE, JARGON_LEAD = 2.0, 3.0

LONG_CHARACTERS = 6000
WINDOWS_REREAD = 2  # for each of the two leading labels


def weigh(inquiry: Inquiry, read: list[str]) -> Hearing:
    """`read` holds the repaired texts."""
    if not (windower := windower_of(inquiry.toolkit.model)):
        hearing = Hearing(inquiry.toolkit, read)
        read = _keep_keywords(hearing, inquiry.sent, read)
        rows = [row for row, text in enumerate(read) if len(text) <= LONG_CHARACTERS]
        vote_on(inquiry, hearing, rows, [read[row] for row in rows])
        return hearing
    # A transformer reads anything into a non-word, so a guess at the word serves it better.
    with stage("perturb"):
        mended = inquiry.toolkit.readings.mended(read)
    windows = [windower.window_texts(t) if len(t) > LONG_CHARACTERS else [t] for t in mended]
    flat = [window for own in windows for window in own]
    parts, bounds = Hearing(inquiry.toolkit, flat), np.cumsum([0, *map(len, windows)])
    is_whole = np.diff(bounds) == 1
    guessed = [row for row, text in enumerate(read) if is_whole[row] and text != mended[row]]
    _keep_jargon(parts, {int(bounds[row]): read[row] for row in guessed})

    # Of a long text, only the windows that decide are read again.
    deciding = bounds[:-1][is_whole].tolist()
    for row in np.flatnonzero(~is_whole):
        evidence = centred(logs(parts.scores[bounds[row] : bounds[row + 1]]))
        best = np.argsort(-evidence[:, np.argsort(-evidence.max(0))[:2]], 0)[:WINDOWS_REREAD]
        deciding += np.unique(bounds[row] + best).tolist()
    vote_on(inquiry, parts, deciding, [flat[at] for at in deciding])
    return parts if is_whole.all() else _pooled(parts, mended, bounds)


def _pooled(parts: Hearing, texts: list[str], bounds: NDArray[np.intp]) -> Hearing:
    """Each text's answer from its windows', as the model pools them."""
    sizes = np.diff(bounds)

    def pooled(scores: Probabilities) -> Probabilities:
        strongest = softmax(pool(centred(logs(scores)), bounds))
        return np.where(sizes[:, None] == 1, scores[bounds[:-1]], strongest)

    hearing = Hearing(parts.toolkit, texts, scored=pooled(parts.first))
    hearing.scores = pooled(parts.scores)
    hearing.adopt(parts, np.arange(len(texts)).repeat(sizes).tolist())
    return hearing


def _keep_jargon(hearing: Hearing, unmended: dict[int, str]) -> None:
    """Where guessing at a non-word left the model unsure, it may have known that word after all."""
    margins = hearing.toolkit.decision.margins
    guessed = margins(hearing.scores)
    rows = [row for row in unmended if guessed[row] < UNSURE]
    scored = hearing.hear(rows, [unmended[row] for row in rows])
    for at in np.flatnonzero(margins(scored) > guessed[rows] + JARGON_LEAD):
        hearing.scores[rows[at]] = scored[at]


def _keep_keywords(hearing: Hearing, sent: list[str], read: list[str]) -> list[str]:
    """Undo a repair that only took evidence away, and return the texts that stand.

    A model that counts words may hang on one that no dictionary knows.
    """
    rows = [row for row, text in enumerate(read) if text != sent[row]]
    as_sent = hearing.hear(rows, [sent[row] for row in rows])
    repaired = hearing.scores[rows]
    stands = as_sent.max(1) > repaired.max(1)
    differs = np.flatnonzero(as_sent.argmax(1) != repaired.argmax(1))
    disputed = [rows[at] for at in differs]
    blanks = hearing.hear(disputed, [common_words(sent[row], read[row]) for row in disputed])
    added = centred(logs(repaired[differs]) - logs(blanks))
    stands[differs] = np.abs(added).max(1, initial=0) < NO_EVIDENCE
    standing = list(read)
    for at in np.flatnonzero(stands):
        hearing.scores[rows[at]], standing[rows[at]] = as_sent[at], sent[rows[at]]
    return standing
