import json
import re
import tomllib
from pathlib import Path
from random import Random

import numpy as np
import pytest

import rpdmw
from rpdmw._fast.text import Texts
from rpdmw.cli import main
from rpdmw.defense.config import read_config
from rpdmw.defense.config_writer import write_config
from rpdmw.evaluation.audit import budget, operating

THINGS = "plan idea story film song meal room phone paper house".split()  # noqa: SIM905
OPENINGS = ("What a", "That was a", "It is a", "Such a")
TEXTS = [f"{a} {b} {c}." for b in ("terrible", "lovely") for a in OPENINGS for c in THINGS]
LABELS = ["Rude"] * 40 + ["Kind"] * 40
QUICK = {"methods": ["repair"], "budget": 0.05, "max_seconds": 600}


def rude(texts):
    return [[0.1, 0.9] if re.search(r"\bterrible\b", text) else [0.9, 0.1] for text in texts]


rude.labels = ["Kind", "Rude"]


def defense(function=rude, **settings):
    return rpdmw.Defense(function, **{"labels": rude.labels, "seed": 1} | settings)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("rpdmw.models.user_code.import_object", lambda name: rude)
    rows = (f"{text},{label}" for text, label in zip(TEXTS, LABELS, strict=True))
    Path("rows.csv").write_text("\n".join(["text,label", *rows]))

    def run(*options):
        own = ["--model=python:own:model", "--input=rows.csv", "--guard=rude", "--method=repair"]
        status = main(["audit", *own, "--budget=0.05", "--max-seconds=600", *options])
        return status, *capsys.readouterr()

    return run


def test_the_command_recommends_what_helps_and_writes_what_predict_takes(run):
    status, printed, _ = run("--json", "--output=d.toml", "--report=p.html", "--seed=hush-hush")
    result = json.loads(printed)
    bare, repair = result["methods"].values()
    assert (status, result["recommended"]) == (0, "repair")
    assert bare["clean_accuracy"] == repair["clean_accuracy"] == 1
    assert (bare["attacked_accuracy"], bare["attacked_recall"]) == (0.5, 0)  # half are guarded
    assert repair["disguised_accuracy"] > bare["disguised_accuracy"]
    config, page = Path("d.toml").read_text(), Path("p.html").read_text(encoding="utf-8")
    assert tomllib.loads(config).keys() == {"model", "method", "guard"}
    assert rpdmw.load_defense("d.toml").predict("A tеrrible plan")[0].flagged == ["Rude"]
    assert "hush" not in config + page + printed
    assert page.index("Recommended: repair") < page.index("By family") < page.index("<del>terrible")


def test_a_page_can_leave_the_texts_out_and_a_low_figure_fails_the_command(run):
    status, _, error = run("--report=p.html", "--no-texts", "--method=none", "--fail-under=1")
    assert (status, "below --fail-under" in error) == (1, True)
    assert "terrible" not in Path("p.html").read_text(encoding="utf-8")


def test_rows_that_nothing_attacks_do_not_pass_the_check(run):
    Path("rows.csv").write_text("text,label\nA lovely plan.,Kind\nA lovely film.,Kind")
    status, _, error = run("--fail-under=0.5")
    assert (status, "No row has a guarded label" in error) == (1, True)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--output=mine.toml", "--force"),
        ("--report=rows.csv", "--force"),
        ("--output=gone/d.toml", "folder"),
        ("--kind=typpo", "typo"),
        ("--false-positive-rate=0", "between 0 and 1"),
        ("--budget=0", "above 0"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_lost(run, option, cause):
    Path("mine.toml").write_text("seed = 7")
    status, _, error = run(option)
    assert (status, cause in error, Path("mine.toml").read_text()) == (1, True, "seed = 7")


@pytest.mark.parametrize("command", ["evaluate", "attack", "audit"])
def test_zeros_and_ones_that_may_be_names_are_refused(command, run, capsys):
    Path("bits.csv").write_text("text,label\nA terrible plan,1\nA lovely plan,0")
    options = ["--model=python:own:model", "--input=bits.csv", "--multi-label", "--labels=1,0"]
    assert main([command, *options]) == 1
    assert "--label-map 0=none,1=flagged" in capsys.readouterr().err
    assert main([command, *options, "--label-map=0=none,1=flagged"]) == 0


@pytest.mark.parametrize("command", ["evaluate", "attack", "audit"])
def test_an_unknown_label_is_named_by_its_place_in_the_file(command, run, capsys):
    Path("odd.csv").write_text("text,label\n,Kind\n\nA plan,Odd")
    assert main([command, "--model=python:own:model", "--input=odd.csv"]) == 1
    assert "(line 4): the label 'Odd'" in capsys.readouterr().err


def test_a_method_that_costs_a_rare_class_is_refused_though_accuracy_holds():
    def model(texts):  # what repair mends is the only sign of these rows
        return [
            [0.0, 0.0, 1.0] if "grеat" in text else [*row, 0.0]
            for text, row in zip(texts, rude(texts), strict=True)
        ]

    texts = [f"{text} {n}" for n in range(6) for text in TEXTS] + [f"A grеat {x}" for x in "abc"]
    labels = LABELS * 6 + ["Forged"] * 3
    report = rpdmw.audit(defense(model, labels=[*rude.labels, "Forged"]), texts, labels, **QUICK)
    assert report.methods["repair"]["clean_accuracy"] > 0.99
    assert report.methods["repair"]["changed_rows"] == [481, 482, 483]
    assert report.recommended == "none"
    assert "100.0 points of the recall of 'Forged'" in report.reason


def test_nothing_is_recommended_without_a_gain_and_labels_are_optional():
    report = rpdmw.audit(defense(lambda texts: [[0.8, 0.2]] * len(texts)), TEXTS, **QUICK)
    assert (report.recommended, report.methods["none"]["attacked_accuracy"]) == ("none", 1)
    assert "no clear gain" in report.reason
    with pytest.raises(rpdmw.Error, match="labelled rows"):
        rpdmw.audit(defense(), TEXTS, target_accuracy=0.9)


def test_two_settings_of_one_method_are_refused():
    methods = [rpdmw.defense.Shield(samples=samples) for samples in (1, 2)]
    with pytest.raises(rpdmw.Error, match="Two methods are named 'shield'"):
        rpdmw.audit(defense(), TEXTS, methods=methods)


def numbered(texts):
    scores = [int(re.findall(r"\d+", text + " 0")[0]) / 1e6 for text in texts]
    return [[1 - score, score] for score in scores]


def calibrated_rows(count, seed):
    """Each text is its own chance of being rude."""
    random = Random(seed)
    chances = [random.random() for _ in range(count)]
    labels = [rude.labels[random.random() < chance] for chance in chances]
    return [f"{chance * 1e6:.0f}" for chance in chances], labels


@pytest.mark.parametrize("target", [{"false_positive_rate": 0.05}, {"target_accuracy": 0.9}])
def test_an_operating_point_holds_on_new_rows(target):
    model = defense(numbered, guard="Rude")
    report = rpdmw.audit(model, *calibrated_rows(4000, 0), methods=[], budget=0.2, **target)
    summary = report.summary()
    assert summary["tuning_rows"] + summary["clean_rows"] <= 4000
    texts, labels = calibrated_rows(8000, 1)
    rows = list(zip(report.defense.predict(texts), labels, strict=True))
    if "target_accuracy" in target:
        assert 0.89 <= np.mean([p.label == label for p, label in rows if not p.abstained]) < 0.95
        assert 0.1 < report.methods["none"]["coverage"] < 0.4
    else:
        assert 0.03 < np.mean([bool(p.flagged) for p, label in rows if label == "Kind"]) <= 0.05


@pytest.mark.parametrize(
    ("lowered", "own_threshold", "is_refused"),
    [
        (r"\d+", 0.48, False),  # far stricter, as by a tuning sample's bad luck
        (r"\b\d*[0-4]\b", 0.8, True),
    ],
)
def test_methods_are_compared_at_one_rate_of_false_alarms(
    lowered, own_threshold, is_refused, monkeypatch
):
    def method(toolkit, texts):  # lowering all scores alike keeps their order
        read = [re.sub(lowered, lambda number: str(int(number[0]) // 2), text) for text in texts]
        return toolkit.vote([[text] for text in read])

    thresholds = iter([0.8, own_threshold])
    monkeypatch.setattr(operating, "threshold_for", lambda *_: next(thresholds))
    model, rows = defense(numbered, guard="Rude"), calibrated_rows(1000, 0)
    report = rpdmw.audit(model, *rows, methods=[method], budget=0.05, false_positive_rate=0.05)
    _, figures = report.methods.values()
    assert ("of the recall" in (figures["objection"] or "")) == is_refused


def test_thresholds_meet_their_rate_as_often_as_promised():
    random = np.random.default_rng(0)
    rates = [1 - operating.threshold_for(random.random(500), 0.02) for _ in range(300)]
    assert operating.CONFIDENCE <= np.mean(np.array(rates) <= 0.02) < 0.98


def test_a_min_score_seldom_misses_its_accuracy():
    random, met = np.random.default_rng(0), []
    for scores in random.uniform(0.5, 1, (300, 2000)):
        least = operating.min_score_for(scores, random.random(2000) < scores, 0.9)
        met.append((least + 1) / 2 - 0.9)
    assert np.mean(np.array(met) >= 0) > 0.85
    assert np.mean(met) < 0.025


@pytest.mark.parametrize("score", [0.0, 1e-30, 0.25, 0.9999999])
def test_tied_scores_stay_below_the_threshold(score):
    assert np.float32(score) < np.float32(operating.threshold_for([score] * 50, 0.1)) <= 1


def test_a_transformers_work_is_bounded_and_repeats(monkeypatch):
    model = rpdmw.load_model(Path(__file__).parents[1] / "models/data/format-1", precision="fp32")
    read, probabilities = [], type(model).probabilities

    def counted(self, texts, whole=True):
        read.extend(self.windower.windows(Texts(texts), whole)[0])
        return probabilities(self, texts, whole=whole)

    monkeypatch.setattr(type(model), "probabilities", counted)
    texts = [f"{text} {n} " * 4 for n in range(50) for text in TEXTS]
    first, second = (rpdmw.audit(model, texts, **QUICK).summary() for _ in range(2))
    assert first["clean_rows"] == second["clean_rows"] < 1000
    assert 0.8 < sum(map(len, read)) / 2 / (budget.FLOAT_TOKENS * QUICK["budget"]) < 1.3
    assert first["disguised_rows"] >= 15  # each row gets fewer families, and they take turns
    assert len(first["methods"]["none"]["disguises"]) >= 15


def test_every_setting_survives_being_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("words.txt").write_text("zorblax")
    Path("in.toml").write_text(
        'model = "sklearn:m.joblib"\ndictionary = "words.txt"\nprotect = ["x"]\nseed = 3\n'
        'protect_patterns = ["a+"]\nthreshold = {"a b" = 0.5}\nmethod = {name = "rpd", k = 3}'
    )
    write_config("out.toml", rpdmw.Settings(**read_config("in.toml")))
    given, written = (tomllib.loads(Path(name).read_text()) for name in ("in.toml", "out.toml"))
    assert written | {"seed": 3} == given != written
    with pytest.raises(rpdmw.Error, match="python:module:attribute"):
        write_config("out.toml", defense().settings)
