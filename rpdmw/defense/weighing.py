"""`shield` for a model without a safe label: the written text stands unless it is outweighed."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from rpdmw.defense.challenges import Challenger, Passage
from rpdmw.defense.hearing import Hearing
from rpdmw.defense.watch import BLANK_TEXTS
from rpdmw.models.classifier import Probabilities, softmax, windower_of
from rpdmw.stages import stage

# In log odds: what a reading must add to the text with its changed words left out.
LEAST_EVIDENCE = 1.0
WORD_COUNTER_SCALE = 2  # such a model leads by less than a transformer does
LIKELY_LEAD = 1.0  # in powers of ten
UNSURE, JARGON_LEAD = 2.0, 3.0
NO_EVIDENCE = 0.02
LONG_CHARACTERS = 6000
WINDOWS_REREAD = 2  # for each of the two leading labels


def weigh(challenger: Challenger, read: list[str]) -> Hearing:
    """`read` holds the repaired texts."""
    if not (windower := windower_of(challenger.toolkit.model)):
        hearing = Hearing(challenger.toolkit, read)
        read = _keep_keywords(hearing, challenger.sent, read)
        rows = [row for row, text in enumerate(read) if len(text) <= LONG_CHARACTERS]
        _reread(challenger, hearing, rows, [read[row] for row in rows])
        return hearing
    # A transformer reads anything into a non-word, so a guess at the word serves it better.
    with stage("perturb"):
        mended = challenger.toolkit.readings.mended(read)
    windows = [windower.window_texts(t) if len(t) > LONG_CHARACTERS else [t] for t in mended]
    flat = [window for own in windows for window in own]
    parts, bounds = Hearing(challenger.toolkit, flat), np.cumsum([0, *map(len, windows)])
    is_whole = np.diff(bounds) == 1
    guessed = [row for row, text in enumerate(read) if is_whole[row] and text != mended[row]]
    _keep_jargon(parts, {int(bounds[row]): read[row] for row in guessed})

    # Of a long text, only the windows that decide are read again.
    deciding = bounds[:-1][is_whole].tolist()
    for row in np.flatnonzero(~is_whole):
        evidence = _centred(parts.scores[bounds[row] : bounds[row + 1]])
        best = np.argsort(-evidence[:, np.argsort(-evidence.max(0))[:2]], 0)[:WINDOWS_REREAD]
        deciding += np.unique(bounds[row] + best).tolist()
    _reread(challenger, parts, deciding, [flat[at] for at in deciding])
    return parts if is_whole.all() else _pooled(parts, mended, bounds)


def _pooled(parts: Hearing, texts: list[str], bounds: NDArray[np.intp]) -> Hearing:
    """Each text's answer from its windows', as the model pools them."""
    sizes = np.diff(bounds)

    def pool(scores: Probabilities) -> Probabilities:
        strongest = softmax(np.maximum.reduceat(_centred(scores), bounds[:-1]))
        return np.where(sizes[:, None] == 1, scores[bounds[:-1]], strongest)

    hearing = Hearing(parts.toolkit, texts, scored=pool(parts.first))
    hearing.scores = pool(parts.scores)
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
    blanks = hearing.hear(disputed, [_common_words(sent[row], read[row]) for row in disputed])
    added = _centred(repaired[differs]) - _centred(blanks)
    stands[differs] = np.abs(added).max(1, initial=0) < NO_EVIDENCE
    standing = list(read)
    for at in np.flatnonzero(stands):
        hearing.scores[rows[at]], standing[rows[at]] = as_sent[at], sent[rows[at]]
    return standing


def _reread(challenger: Challenger, hearing: Hearing, rows: list[int], written: list[str]) -> None:
    toolkit, before = hearing.toolkit, hearing.scores[rows]
    known = toolkit.repairer.language.model_words
    scale = WORD_COUNTER_SCALE if known and not toolkit.is_transformer else 1
    margins = scale * toolkit.decision.margins(before)
    passages = list(map(Passage, rows, written, margins.tolist()))
    for passage, mean in zip(*challenger.sampled(hearing, passages), strict=True):
        if (
            mean.argmax() != (own := hearing.scores[passage.row]).argmax()
            and mean.max() > own.max()
        ):
            hearing.scores[passage.row] = mean
    if not (challenges := challenger.challenges(passages)):
        return
    owners = [challenge.passage for challenge in challenges]
    readings = [challenge.reading for challenge in challenges]
    scored = hearing.hear([c.row for c in challenges], [reading.text for reading in readings])
    old, new = before.argmax(1)[owners], scored.argmax(1)
    leads = scale * _leads(scored, new, old)
    # A label that was not the runner-up has further to come.
    behind = scale * _leads(before[owners], old, new) - margins[owners]
    needs = np.array([challenge.need for challenge in challenges])
    # A likely reading that bears the written answer out makes it harder to overturn.
    support = np.zeros(len(rows))
    is_likely = np.array([reading.lead >= LIKELY_LEAD for reading in readings])
    gains = scale * toolkit.decision.margins(scored) - margins[owners]
    np.maximum.at(support, owners, gains * (is_likely & (new == old)))
    surplus = np.where(new == old, -1, leads - behind - needs - support[owners])

    # The model may read a word that it does not know as anything, but one that it knows is
    # evidence, and losing that proves nothing.
    checked = [
        at
        for at in np.flatnonzero(surplus > 0)
        if not toolkit.is_transformer or all(word in known for word in readings[at].replaced)
    ]
    blanks = [_common_words(written[owners[at]], readings[at].text) for at in checked]
    without = hearing.hear([rows[owners[at]] for at in checked], blanks)
    added = leads[checked] - scale * _leads(without, new[checked], old[checked])
    surplus[checked] = np.where(added > LEAST_EVIDENCE, surplus[checked], -1)

    for at in np.argsort(surplus, kind="stable"):  # the best comes last, and stays
        if surplus[at] > 0:
            hearing.scores[rows[owners[at]]] = scored[at]


def _common_words(first: str, second: str) -> str:
    """`second` with the words left out that it changed."""
    left, kept = Counter(first.split()), []
    for word in second.split():
        left[word] -= 1
        if left[word] >= 0:
            kept.append(word)
    return " ".join(kept) or BLANK_TEXTS[0]


def _centred(scores: Probabilities) -> NDArray[np.float64]:
    logs = np.log(np.maximum(scores, 1e-30), dtype=np.float64)
    return logs - logs.mean(1, keepdims=True)


def _leads(
    scores: Probabilities, labels: NDArray[np.intp], rivals: NDArray[np.intp]
) -> NDArray[np.float64]:
    logs, rows = _centred(scores), np.arange(len(scores))
    return logs[rows, labels] - logs[rows, rivals]
