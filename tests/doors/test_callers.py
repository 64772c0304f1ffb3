"""Data frames, event loops, threads and processes as callers of a `Defense`."""

import asyncio
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import datasets
import pandas as pd
import polars as pl
import pyarrow
import pytest

import rpdmw

TEXTS = [f"A great film with {n} fine actors. The dull end was bad." for n in range(24)]
COLUMNS = {
    "pandas": lambda texts: pd.Series(texts, index=range(5, 5 + len(texts))),
    "pandas objects": lambda texts: pd.Series(texts, dtype=object),
    "pandas nullable": lambda texts: pd.Series(texts, dtype="string"),
    "polars": pl.Series,
    "arrow": pyarrow.array,
    "datasets": lambda texts: datasets.Dataset.from_dict({"text": texts})["text"],
    "generator": lambda texts: (text for text in texts),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_is_input_and_a_missing_value_is_named(make_defense, kind):
    defense = make_defense()
    assert defense.predict(COLUMNS[kind](TEXTS)) == defense.predict(TEXTS)
    with pytest.raises(rpdmw.Error, match="position 1 is missing"):
        defense.predict(COLUMNS[kind](["fine", None]))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, datasets.Dataset.from_dict])
def test_a_whole_table_is_refused(make_defense, make):
    with pytest.raises(rpdmw.Error):
        make_defense().predict(make({"text": TEXTS}))


def test_datasets_map(remote):
    defense = rpdmw.Defense(rpdmw.RemoteModel(remote.url), method="rpd")

    def score(batch):
        return {"score": [prediction.score for prediction in defense.predict(batch["text"])]}

    mapped = datasets.Dataset.from_dict({"text": TEXTS}).map(score, batched=True, batch_size=5)
    assert list(mapped["score"]) == score({"text": TEXTS})["score"]


def test_apredict_leaves_the_event_loop_free(remote):
    defense = rpdmw.Defense(rpdmw.RemoteModel(remote.url), method="none")

    async def main():
        pending = asyncio.ensure_future(defense.apredict(["hold great"]))
        assert await asyncio.to_thread(remote.holding.wait, 30) and not pending.done()
        remote.release.set()
        return await pending

    assert asyncio.run(main()) == defense.predict(["hold great"])


def test_threads_get_the_single_threaded_answers(make_defense):
    defense = make_defense(seed=None)
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda text: defense.predict([text])[0], TEXTS * 8))
    assert answers == defense.predict(TEXTS) * 8


def test_a_worker_process_shares_the_secret(remote):
    defense, other = (rpdmw.Defense(rpdmw.RemoteModel(remote.url), method="rpd") for _ in range(2))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as worker:
        answers = worker.submit(defense.predict, TEXTS).result()
    assert answers == defense.predict(TEXTS) != other.predict(TEXTS)
