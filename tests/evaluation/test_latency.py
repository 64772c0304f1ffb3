import copy
import json
import time
from pathlib import Path
from xml.etree import ElementTree

import pytest

from rpdmw import Error
from rpdmw.cli import main
from rpdmw.evaluation import latency, latency_results, latency_worker
from rpdmw.stages import recording, stage

MODEL = Path(__file__).parents[1] / "models" / "data" / "format-1"
TEXTS = [f"A good film, number {number}. Not a bad one." for number in range(30)]


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bench")
    (folder / "texts.txt").write_text("\n".join(TEXTS * 2))
    command = ["bench", "--model", str(MODEL), "--input", str(folder / "texts.txt")]
    options = ["--method", "none,rpd", "--batch-size", "4", "--rounds", "2"]
    assert main([*command, *options, "--output", str(folder / "run.json")]) == 0
    return folder / "run.json"


def test_command_writes_figures_and_a_plot(measured):
    run = json.loads(measured.read_text())
    bare, defended = run["cases"]
    assert run["hardware"]["cores"] >= 1
    assert (bare["method"], bare["texts"], bare["calls_per_text"]) == ("none", 24, 1)
    assert defended["calls_per_text"] > 1
    assert 0 < defended["p50_ms"] <= defended["p95_ms"] <= defended["p99_ms"]
    stages = defended["stage_ms_per_text"]
    assert sum(stages.values()) == pytest.approx(1000 / defended["texts_per_second"])
    assert stages["perturb"] > 0 == bare["stage_ms_per_text"]["perturb"]
    words = "".join(ElementTree.parse(measured.with_suffix(".svg")).getroot().itertext())
    assert "rpd, cpu, batch 4" in words


def test_no_text_is_seen_twice_and_warming_up_is_not_timed():
    seen = []

    def model(texts):
        seen.extend(texts)
        return [[1, 0]] * len(texts)

    warm_up, batches = latency._workload(TEXTS, 20, 2, 100)
    settings = {"model": model, "labels": ["a", "b"], "method": "none", "device": "cpu"}
    timing = latency_worker.time_case(settings, warm_up, batches)
    timed = [text for batch in batches for text in batch]
    assert len(timing["seconds"]) == len(batches) > 1
    assert all(seen.count(text) == 1 and len(text.split()) == 20 for text in timed)


def test_a_stage_leaves_out_the_stages_inside_it(monkeypatch):
    monkeypatch.setattr(time, "perf_counter", iter([0, 1, 4, 10]).__next__)
    with recording() as seconds, stage("outer"), stage("inner"):
        pass
    assert seconds == {"inner": 3, "outer": 7}


@pytest.mark.parametrize(
    ("rounds", "digest", "verdict"),
    [
        ([20, 21, 19], "a", "slower"),
        ([5, 5.1, 4.9], "a", "faster"),
        ([10.2, 11.5, 10], "a", "within noise"),
        ([20, 21, 19], "b", "different texts"),
    ],
)
def test_comparison_weighs_the_noise(measured, rounds, digest, verdict):
    before = latency_results.read_run(measured)
    after = copy.deepcopy(before)
    before["cases"][0] |= {"round_p50_ms": [10, 10.5, 9.5], "texts_digest": "a"}
    after["cases"][0] |= {"round_p50_ms": rounds, "texts_digest": digest}
    assert latency_results.compare(before, after)[0]["verdict"] == verdict


@pytest.mark.parametrize(
    ("budget", "method"), [(1, None), (6, "none"), (50, "rpd"), (99, "shield")]
)
def test_budget_must_hold_at_every_length(budget, method):
    tails = [("none", 2), ("none", 5), ("shield", 8), ("shield", 60), ("rpd", 40), ("mine", 1)]
    common = {"device": "cpu", "batch_size": 1, "texts_per_second": 1}
    run = {"cases": [common | {"method": name, "p95_ms": tail} for name, tail in tails]}
    assert (latency_results.recommend(run, budget) or {}).get("method") == method


def test_two_saved_runs_are_compared_without_measuring(measured, capsys):
    assert main(["bench", "--compare", str(measured), str(measured), "--budget-ms", "1e6"]) == 0
    printed = capsys.readouterr().out
    assert "--method rpd" in printed
    assert printed.count("within noise") == 2


@pytest.mark.parametrize("content", ["", "[]", '{"format": 1}', '{"format": 2}'])
def test_other_files_are_refused_by_name(tmp_path, content):
    (tmp_path / "old.json").write_text(content)
    with pytest.raises(Error, match=r"old\.json"):
        latency_results.read_run(tmp_path / "old.json")


def test_too_few_different_texts_are_refused():
    with pytest.raises(Error, match="at least 5 different texts"):
        latency.bench(["same"] * 100, batch_sizes=[4], model=MODEL)
