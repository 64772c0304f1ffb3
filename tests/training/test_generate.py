import html
import json
import random
import re
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from rpdmw import Error, hooks
from rpdmw.cli import main
from rpdmw.defense.reasons import changes_between
from rpdmw.models import load_model
from rpdmw.perturb.slurs import slurs
from rpdmw.training import Draft, Kind, generate
from rpdmw.training.corpus import Example
from rpdmw.training.examples.jobs import Job
from rpdmw.training.examples.kinds import BUILT_INS
from rpdmw.training.examples.review import objection
from rpdmw.training.examples.wording import wording

SOURCE = "The left lobe holds a firm mass. Its margins are clear of tumour."


def words(text):
    return Counter(re.findall(r"\w+", text.lower()))


def test_rows_record_their_origin_and_keep_their_label(corpus):
    texts, labels = corpus
    result = generate(texts, labels, rows=20)
    assert {row["kind"] for row in result.rows} == set(BUILT_INS)
    assert len({row["id"] for row in result.rows + result.rejects}) == 100
    for row in result.rows:
        source = texts[row["source_id"] - 1]
        assert (row["label"], row["generator"]) == (labels[row["source_id"] - 1], "offline")
        assert row["text"] != source
        if row["kind"] == "rearrangement":
            assert words(row["text"]) == words(source)
        if row["kind"] in ("negation", "phrases"):
            assert all(sentence in row["text"] for sentence in source.split(". "))
    assert generate(texts, labels, rows=20) == result != generate(texts, labels, rows=20, seed=1)


def test_the_model_picks_the_harmful_candidates(unseen, baseline):
    model = load_model(baseline)

    def belief(candidates):
        rows = generate(*unseen, "phrases", model=model, candidates=candidates).rows
        truth = [model.labels.index(row["label"]) for row in rows]
        return model.probabilities([row["text"] for row in rows])[np.arange(90), truth].mean()

    assert belief(16) < belief(1) - 0.01


def test_test_sets_share_no_wording_with_training():
    test, training = wording("test"), wording("training")
    for name in ("negations", "affirmations", "asides", "openings"):
        assert not set(getattr(test, name)) & set(getattr(training, name))
    targets = [{new for news in w.rewordings.values() for new in news} for w in (test, training)]
    assert not targets[0] & targets[1]


def test_a_rare_word_never_moves_to_another_row(corpus):
    texts = [corpus[0][0] + " Quixley quixley.", *corpus[0][1:]]
    rows = generate(texts, corpus[1], ["negation", "phrases"], strength=100, candidates=1).rows
    assert {row["source_id"] for row in rows if "quixley" in row["text"].lower()} == {1}


def test_a_synonym_needs_the_texts_to_use_it_alike():
    draw = random.Random(0)
    parts = ("cortex", "capsule", "hilum", "pelvis", "ureter", "stroma", "calyx", "artery")
    texts = [
        f"Renal cell carcinoma with a safety margin. The lesion lies {near} to the "
        f"{draw.choice(parts)}. Ask {draw.choice(parts)} for a rubber band or an allowance."
        for near in ["closest", "nearest"] * 20
    ]
    rows = generate(texts, ["a", "b"] * 20, "synonym").rows
    changes = {
        (change.before, change.after)
        for row in rows
        for change in changes_between(texts[row["source_id"] - 1], row["text"])
    }
    assert changes == {("closest", "nearest"), ("nearest", "closest")}


def test_a_phrase_with_two_senses_is_left_alone():
    text = "Marked atypia lies close to the margin, as before, in multiple myeloma."
    rows = generate([text, "It consists of fat."] * 5, ["a", "b"] * 5, "semantic").rows
    assert {text in row["text"] for row in rows if row["label"] == "a"} == {True}
    assert not any("consists" in row["text"] for row in rows)


def test_boilerplate_makes_no_distant_synonyms_alike():
    pairs = [("tried", "proved"), ("cleared", "made"), ("closest", "nearest")]
    texts = [f"Form {n} {word} line {n}." for n, pair in enumerate(pairs) for word in pair] * 6
    rows = generate(texts, ["a", "b"] * 18, "synonym").rows
    assert {row["text"].split()[2] for row in rows} == {"closest", "nearest"}


def test_a_multi_label_row_is_never_denied_a_label_of_its_own(tagger, tagged):
    rows = generate(*tagged, "negation", model=tagger, strength=10, candidates=1).rows
    assert {row["label"] for row in rows} == {"none", "cooking", "sailing", "cooking|sailing"}
    for name in ("cooking", "sailing"):
        denied = {row["label"] for row in rows if name in row["text"].lower()}
        assert denied == {"none", "cooking", "sailing"} - {name}


def test_no_example_brings_in_a_slur(corpus):
    slur = max(sorted(slurs()), key=len)
    texts = [f"{text} {slur}" * (y == "music") or text for text, y in zip(*corpus, strict=True)]
    made = generate(texts, corpus[1], "phrases", strength=100, candidates=1)
    assert not made.rejects
    assert {row["label"] for row in made.rows if slur in row["text"]} == {"music"}
    job = Job(Example(SOURCE, "lung", ""), "semantic", BUILT_INS["semantic"], 0)
    assert objection(job, f"{SOURCE} {slur}") == "slur"


def test_the_command_attacks_a_function_and_names_a_wrong_rejections_file(
    tmp_path, monkeypatch, capsys
):
    asked = []

    def model(texts):
        asked.extend(texts)
        return [[0.5, 0.5]] * len(texts)

    monkeypatch.setattr("rpdmw.models.user_code.import_object", lambda name: model)
    rows, output = tmp_path / "rows.csv", tmp_path / "made.jsonl"
    rows.write_text("text,label\nClaim a big prize.,spam\nSee you at lunch.,ham")
    command = ["generate", f"--input={rows}", f"--output={output}", "--kind=phrases"]
    assert main([*command, "--model=python:own:model", "--labels=ham,spam"]) == 0
    assert json.loads(output.read_text().splitlines()[0])["text"] in asked
    assert main([*command, f"--rejected={rows}"]) == 1
    error = capsys.readouterr().err
    assert "--review page" in error and "--text-column" not in error


def test_what_is_ticked_on_the_review_page_stays_out(corpus_file, tmp_path):
    with corpus_file.open("a") as file:
        file.write('{"id": "<b>", "text": "A big <script>x</script> hall.", "label": "music"}\n')
    page, output, saved = (tmp_path / name for name in ("a.html", "a.jsonl", "rejected.jsonl"))
    command = ["generate", f"--input={corpus_file}", f"--output={output}", "--kind=synonym"]

    def made(*more):
        assert main([*command, *more]) == 0
        return {row["id"]: row["text"] for row in map(json.loads, output.read_text().splitlines())}

    saved.write_text("")
    first = made(f"--review={page}", f"--rejected={saved}")
    assert page.read_text().count("<script>") == 1
    boxes = [html.unescape(value) for value in re.findall(r'value="(.*?)"', page.read_text())]
    change = next(box for box in boxes if '"before": "big", "after": "large"' in box)
    saved.write_text(f"{boxes[0]}\n{change}\n")
    second = made(f"--rejected={saved}")
    assert json.loads(boxes[0])["id"] in first.keys() - second.keys()
    assert not any("large" in text.lower() for text in second.values())
    assert sum(" large " in text for text in first.values()) > 50
    assert all(text == first[name] for name, text in second.items() if "arge" not in first[name])


def test_awkward_texts_give_rows_or_rejects():
    texts = ["", " ", "{0} {}", "好极了。", "\ud800 İſ İdentified", "..!", "x" * 5000, "a.\n\nb"]
    result = generate(texts, [0, 1] * 4)
    assert len(result.rows) + len(result.rejects) == 40


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("A firm mass lies in the left lobe, and its margins are clear.", None),
        (SOURCE.upper().replace(".", "!"), "copy"),
        ("I'm sorry, but I can't help with the left lobe mass margins.", "refusal"),
        ("Bananas grow in bunches.", "drifted"),
        (SOURCE * 9, "drifted"),
        ("The left Lung lobe holds a firm mass with clear margins.", "states the label"),
        ("...", "empty"),
    ],
)
def test_review(text, reason):
    job = Job(Example(SOURCE, "lung", ""), "semantic", BUILT_INS["semantic"], 0)
    assert objection(job, text) == reason


def test_plugins_add_kinds_and_generators(corpus, monkeypatch):
    @hooks.hookimpl
    def kinds(register):
        register("polite", Kind(lambda text, brief: f"{text} Thank you."))
        register("broken", Kind(lambda text, brief: 1 / 0))

    @hooks.hookimpl
    def generators(register):
        register("sign", lambda jobs, setup: [Draft(f"{j.example.text} Bye.") for j in jobs])
        register("lazy", lambda jobs, setup: [])

    class Plugin(SimpleNamespace):
        __hash__ = object.__hash__

    plugin = Plugin(rpdmw_register_kinds=kinds, rpdmw_register_generators=generators)
    monkeypatch.setattr(hooks, "installed_plugins", lambda: ({"demo": plugin}, {}))
    assert generate(*corpus, "polite", rows=1).rows[0]["text"].endswith("Thank you.")
    assert generate(*corpus, "polite", rows=1, generator="sign").rows[0]["text"].endswith("Bye.")
    with pytest.raises(Error, match=r"'lazy' \(from demo\)"):
        generate(*corpus, generator="lazy")
    with pytest.raises(Error, match=r"'broken' \(from demo\) raised ZeroDivisionError"):
        generate(*corpus, "broken")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": "negations"}, "Did you mean 'negation'"),
        ({"endpoint": "http://127.0.0.1"}, "option of the offline generator"),
        ({"generator": "llm"}, "--endpoint"),
        ({"variants": 0}, "variants"),
    ],
)
def test_bad_options_name_their_cause(corpus, options, message):
    with pytest.raises(Error, match=message):
        generate(*corpus, **options)


def test_the_command_writes_rejects_and_spares_its_input(corpus_file, tmp_path):
    with corpus_file.open("a") as file:
        file.write('{"id": "short", "text": "One sentence.", "label": "music"}\n')
    command = ["generate", "--input", str(corpus_file), "--kind", "rearrangement", "--output"]
    assert main([*command, str(corpus_file)]) == 1
    assert main([*command, str(tmp_path / "out.jsonl")]) == 0
    [reject] = map(json.loads, (tmp_path / "out.rejects.jsonl").read_text().splitlines())
    assert (reject["source_id"], reject["reason"]) == ("short", "copy")
