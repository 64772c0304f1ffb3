import contextlib
import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import rpdmw
from rpdmw.cli import main
from rpdmw.integrations import ray_shards
from rpdmw.integrations.ray import for_workers, predictor
from rpdmw.integrations.ray_cluster import quiet_ray
from rpdmw.models.cache import locate
from rpdmw.tables import write_rows

RPDMW = [sys.executable, "-m", "rpdmw.cli"]
needs_ray = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")


@pytest.fixture(scope="module")
def model(rows, tmp_path_factory):
    texts, labels = zip(*((row["text"], row["label"]) for row in rows), strict=True)
    folder = tmp_path_factory.mktemp("ray") / "model"
    return str(rpdmw.train(texts, labels, folder, plain=True, epochs=3, embedding=16).folder)


@pytest.fixture(scope="module")
def cluster():
    """Two nodes of one core. Commands that run in this process join it."""
    with quiet_ray() as ray, pytest.MonkeyPatch.context() as patch:
        # Another test may have imported Ray, which reads its environment only then.
        patch.setattr("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False)
        from ray.cluster_utils import Cluster

        nodes = Cluster(enable_token_auth=False)
        try:
            nodes.add_node(num_cpus=1, include_dashboard=False, no_monitor=True)
            nodes.add_node(num_cpus=1)
            ray.init(nodes.address, log_to_driver=False)
            yield ray, nodes.address
        finally:
            ray.shutdown()
            nodes.shutdown()


@pytest.fixture
def corpus(rows, write_jsonl, tmp_path):
    """The same rows as one file and as shards, with values that Arrow would change."""
    mixed = [row | {"note": [None, "2020-01-01", 1, {"a": 1.0}][row["id"] % 4]} for row in rows]
    mixed[3]["text"], mixed[100]["text"] = None, ""
    for at in range(4):
        write_jsonl(tmp_path / "shards" / f"{at}.jsonl", mixed[at * 45 :][:45])
    (tmp_path / "shards" / "_SUCCESS").touch()
    return write_jsonl(tmp_path / "whole.jsonl", mixed), str(tmp_path / "shards")


def joined(folder):
    return b"".join(path.read_bytes() for path in sorted(Path(folder).iterdir()))


@needs_ray
def test_a_local_cluster_cuts_one_parquet_file_into_ordered_shards(tmp_path):
    count = ray_shards.PIECE_ROWS + 10
    texts = [f"A fine film, number {at}." for at in range(count)]
    table = pyarrow.table({"id": pyarrow.array(range(count), pyarrow.int32()), "text": texts})
    pyarrow.parquet.write_table(table, source := tmp_path / "in.parquet")
    command = ["perturb", "--input", str(source), "--seed", "1", "--replicates", "2", "--output"]
    assert main([*command, str(tmp_path / "one.parquet")]) == 0
    on_ray = [*RPDMW, *command, tmp_path / "many", "--ray", "local"]
    assert subprocess.run(on_ray, capture_output=True, check=True).stdout == b""
    assert len(list((tmp_path / "many").iterdir())) == 2
    read = pyarrow.parquet.read_table
    assert read(tmp_path / "many").equals(read(tmp_path / "one.parquet"))


@needs_ray
def test_predict_and_evaluate_equal_one_process(cluster, model, corpus, tmp_path, capsys):
    (whole, shards), on_ray = corpus, ["--ray", cluster[1]]
    defense = ["--model", model, "--method", "rpd", "--seed", "7", "--guard", "garden"]
    one, many = tmp_path / "one.jsonl", tmp_path / "many.jsonl"
    assert main(["predict", *defense, "--input", whole, "--output", str(one)]) == 0
    assert main(["predict", *defense, "--input", shards, "--output", str(many), *on_ray]) == 0
    assert joined(many) == one.read_bytes()
    assert capsys.readouterr().err.count("2 rows have an empty") == 2
    assert main(["evaluate", *defense, "--json", "--input", whole]) == 0
    joining = [*RPDMW, "evaluate", *defense, "--json", "--input", shards, *on_ray]
    together = json.loads(subprocess.run(joining, stdout=subprocess.PIPE, check=True).stdout)
    alone = json.loads(capsys.readouterr().out)
    assert alone["rows"] == 178
    assert together == alone | {"input": shards}


@needs_ray
def test_a_killed_worker_loses_no_row_and_a_drawn_secret_is_shared(cluster, write_jsonl, tmp_path):
    from argparse import Namespace

    from rpdmw.cli.cluster import results

    for at in range(6):
        write_jsonl(tmp_path / "in" / f"{at}.jsonl", [{"text": str(at)}])
    died = tmp_path / "died"

    def job(seed, table, name):
        [(_, row)] = table.placed
        if row["text"] == "3" and not died.exists():
            died.touch()
            os.kill(os.getpid(), 9)
        return row["text"], seed

    reading = dict.fromkeys(["text_column", "format", "encoding", "quotes", "no_header"])
    args = Namespace(ray=cluster[1], **reading)
    done = results(args, str(tmp_path / "in"), rpdmw.Settings(), lambda given: given.seed, job)
    texts, seeds = zip(*done, strict=True)
    assert sorted(texts) == list("012345")
    assert died.exists()
    [secret] = set(seeds)
    logs = Path(cluster[0]._private.worker.global_worker.node.get_logs_dir_path())
    written = b"".join(path.read_bytes() for path in logs.rglob("*") if path.is_file())
    assert len(secret) >= 16
    assert secret not in written and repr(secret).encode() not in written


@needs_ray
def test_a_bad_row_is_named_and_earlier_output_stays(cluster, corpus, tmp_path, capsys):
    with Path(corpus[1], "2.jsonl").open("a") as shard:
        shard.write('{"text": 7}\n')
    (earlier := tmp_path / "out" / "part-000000-000000.jsonl").parent.mkdir()
    earlier.write_text("earlier")
    places = ["--input", corpus[1], "--output", str(earlier.parent), "--ray", cluster[1]]
    assert main(["perturb", *places]) == 1
    assert "--force" in capsys.readouterr().err
    places.append("--force")
    assert main(["perturb", *places]) == 1
    assert "2.jsonl, line 46: 'text' is of type int" in capsys.readouterr().err
    assert main(["predict", *places, "--device", "cuda"]) == 1
    assert "no GPU" in capsys.readouterr().err
    assert joined(earlier.parent) == b"earlier"
    assert not list(tmp_path.glob(".*"))


@needs_ray
def test_the_predictor_runs_in_map_batches(cluster, model, rows):
    import ray.data

    step = predictor(model, method="rpd", seed=3)
    dataset = ray.data.from_items(rows, override_num_blocks=1)
    found = dataset.map_batches(step, compute=ray.data.ActorPoolStrategy(size=1)).take_all()
    expected = rpdmw.Defense(model, "rpd", 3).predict(row["text"] for row in rows)
    assert found == [
        row | {"predicted_label": p.label, "predicted_score": p.score}
        for row, p in zip(rows, expected, strict=True)
    ]


def test_the_predictors_actors_share_a_secret_in_every_batch_format(model, rows):
    table = pyarrow.Table.from_pylist(rows)
    step = predictor(model, method="rpd")
    scores = step()(table)["predicted_score"].to_pylist()
    assert step()(table.to_pandas())["predicted_score"].tolist() == scores
    assert step()({"text": table["text"].to_numpy()})["predicted_score"].tolist() == scores
    assert predictor(model, method="rpd")()(table)["predicted_score"].to_pylist() != scores
    with pytest.raises(rpdmw.Error, match="has a column"):
        step()(step()(table))


def test_inputs_and_foreign_folders_are_never_replaced(corpus, tmp_path, capsys):
    whole, shards = corpus
    before = joined(shards)
    for source, output, message in [
        (shards, shards, "is the input"),
        (whole, shards, "not a folder of rpdmw's shards"),
        (shards, whole, "not a folder of rpdmw's shards"),
        (str(tmp_path / "missing"), str(tmp_path / "out"), "Cannot read"),
    ]:
        assert main(["perturb", "--input", source, "--output", output, "--ray", "local"]) == 1
        assert message in capsys.readouterr().err
    assert joined(shards) == before


def test_parquet_shards_share_their_columns(tmp_path, capsys):
    def written(name, *rows):
        with ray_shards.shard_folder(tmp_path / name, force=False) as folder:
            for number, row in enumerate(rows):
                write_rows(folder / f"part-{number}.parquet", [[row]])
        return tmp_path / name

    rows = [{"n": 1, "label": None}, {"n": 1.5, "label": "a", "late": {"deep": 2}}]
    assert pyarrow.parquet.read_table(written("a", *rows)).to_pylist() == [
        rows[0] | {"late": None},
        rows[1],
    ]
    assert len(list(written("b", {"id": 1}, {"id": "one"}).iterdir())) == 2
    assert "differ in a column's type" in capsys.readouterr().err


def test_the_predictor_carries_flags(model, rows):
    settings = rpdmw.Settings(model, guard=["garden"], seed=0)
    table = pyarrow.Table.from_pylist(rows[:6])
    expected = [p.flagged for p in rpdmw.Defense.from_settings(settings).predict(table["text"])]
    step = predictor(settings)()
    assert any(expected) and not all(expected)
    assert step(table)["predicted_flagged"].to_pylist() == expected
    assert step(table.to_pandas())["predicted_flagged"].tolist() == expected
    assert step({"text": table["text"].to_numpy()})["predicted_hidden"].tolist() == [[]] * 6


def test_workers_open_what_one_process_would(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sentiment", "mine"):
        (tmp_path / name).mkdir()
    for name in ("sentiment", "./sentiment", "mine", Path("sentiment"), "some/id"):
        there, here = for_workers(rpdmw.Settings(name)).model, locate(name)
        with contextlib.chdir(tmp_path.parent):
            assert locate(there) == here


@needs_ray
def test_ray_cannot_ask_where_it_runs(monkeypatch):
    import requests

    monkeypatch.setenv("NO_PROXY", "*")
    with quiet_ray(), pytest.raises(requests.exceptions.InvalidProxyURL):
        requests.get("http://127.0.0.1:0/")
