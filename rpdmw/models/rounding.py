"""Measures how far int8 or fp16 moves a model's answers from those of fp32."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rpdmw._fast.text import Texts
from rpdmw.models.tokenizer import Ids, Windower, sample_texts
from rpdmw.models.transformer import Logits, Runner, decisive_gaps

TEXTS = Path(__file__).parent / "data" / "calibration.txt"
PAIRS, ROUNDS, PART_TOKENS = 32, 4, 16
# A call is close within 2.5 mean errors, or more if a few errors are far larger. Where the search
# finds only RARE within STEEP errors, the model errs more near its decision and is seldom there.
MEAN_ERRORS, RMS_ERRORS, MOST_ERRORS, RARE, STEEP = 2.5, 1.5, 10, 8, 6
# Rounding suits a model whose error is small, in log odds or beside its usual gaps.
MOST_ERROR, MOST_ERROR_SHARE = 0.3, 0.1


class Cost(NamedTuple):
    error: float  # the mean, in log odds
    close_call: float  # a text this near to another answer must be run again
    is_safe: bool


def varied_windows(windower: Windower) -> list[Ids]:
    texts = sample_texts() + TEXTS.read_text("utf-8").splitlines()
    return windower.windows(Texts(texts), whole=False)[0]


def measure(
    run: Runner, again: Runner, windows: list[Ids], exact: Logits, multi_label: bool
) -> Cost | None:
    """`exact` holds the logits of `windows`, and `again` settles close calls. None on overflow."""
    quick = run(windows)
    close, close_quick = _close_calls(run, windows, quick, multi_label)
    of_close = _errors(close_quick, again(close), multi_label)
    of_varied = _errors(quick, exact, multi_label)
    error = float(np.maximum(of_varied.mean(), of_close.mean()))
    if not math.isfinite(error):
        return None
    usual = float(decisive_gaps(exact, exact, multi_label).mean())
    rare = decisive_gaps(close_quick, close_quick, multi_label)[RARE]
    rms = math.sqrt(np.mean(np.concatenate([of_varied, of_close]) ** 2))
    widest = max(MEAN_ERRORS * error, RMS_ERRORS * rms, float(rare) if rare > STEEP * error else 0)
    close_call = min(widest, MOST_ERRORS * error)
    return Cost(error, close_call, error <= max(MOST_ERROR, MOST_ERROR_SHARE * usual))


def _close_calls(
    run: Runner, windows: list[Ids], logits: Logits, multi_label: bool
) -> tuple[list[Ids], Logits]:
    """Rounding moves most a text that speaks both ways. So this joins the start of one text to the
    end of another that has another answer, and looks by halving for where the answer changes.
    """

    def answers(logits: Logits) -> NDArray[np.bool_]:
        return logits > 0 if multi_label else logits == logits.max(axis=1, keepdims=True)

    random, own = np.random.default_rng(0), answers(logits)
    least_sure = np.argsort(decisive_gaps(logits, logits, multi_label))[: PAIRS // 4]
    firsts = random.permutation(len(windows))[:PAIRS]
    rivals = (np.flatnonzero((own != own[row]).any(axis=1)) for row in firsts)
    seconds = [random.choice(rows if len(rows) else least_sure) for rows in rivals]
    shares, made, scored = np.full(PAIRS, 0.5), [], []
    for step in 0.25 / 2 ** np.arange(ROUNDS):
        for first, second, share in zip(firsts, seconds, shares, strict=True):
            start, end = windows[first][:-1][:PART_TOKENS], windows[second][1:][-PART_TOKENS:]
            parts = start[: math.ceil(len(start) * share)], end[int(len(end) * share) :]
            made.append(np.concatenate(parts))
        scored.append(run(made[-PAIRS:]))
        shares += np.where((answers(scored[-1]) == own[firsts]).all(axis=1), -step, step)
    logits = np.concatenate(scored)
    closest = np.argsort(decisive_gaps(logits, logits, multi_label))[:PAIRS]
    return [made[row] for row in closest], logits[closest]


def _errors(quick: Logits, exact: Logits, multi_label: bool) -> NDArray[np.float32]:
    """How far, in log odds, rounding moves each text to or from another answer."""
    return np.abs(decisive_gaps(quick - exact, exact, multi_label))
