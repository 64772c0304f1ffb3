import errno
import io
import json
import random
import shutil
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import torch

from rpdmw import Defense, Error
from rpdmw.cli import main
from rpdmw.models import load_model
from rpdmw.training import checkpoint, generate, train
from rpdmw.training.calibration import sharpness
from rpdmw.training.corpus import attach_variants, checked_examples, new_labels, split
from rpdmw.training.loop import Trainer, best_epoch

DATA = Path(__file__).with_name("data")


def accuracy(folder, texts, labels):
    answers = Defense(folder, "none").predict(texts)
    return np.mean([answer.label == label for answer, label in zip(answers, labels, strict=True)])


def attacked_accuracy(folder, rows):
    made = generate(*rows, ["negation", "phrases"], model=folder, strength=15).rows
    return accuracy(folder, [row["text"] for row in made], [row["label"] for row in made])


def weights(folder):
    return (folder / "model.onnx").read_bytes()


def interrupt_after(number):
    def on_epoch(epoch):
        if epoch["epoch"] == number:
            raise KeyboardInterrupt

    return on_epoch


def test_hardening_holds_where_the_baseline_fails(corpus, unseen, small, baseline, tmp_path):
    hardened = train(*corpus, tmp_path / "model", **small | {"epochs": 40, "linear": 0}).folder
    assert min(accuracy(model, *unseen) for model in (baseline, hardened)) > 0.95
    assert attacked_accuracy(hardened, unseen) > attacked_accuracy(baseline, unseen) + 0.1


def test_a_resumed_run_ends_with_the_same_weights(corpus, small, tmp_path):
    settings, epochs = small | {"epochs": 4}, []
    straight = train(*corpus, tmp_path / "a", **settings)
    with pytest.raises(KeyboardInterrupt):
        train(*corpus, tmp_path / "b", on_epoch=interrupt_after(2), **settings)
    assert not (tmp_path / "b").exists()
    with pytest.raises(Error, match="other rows or settings"):
        train(*corpus, tmp_path / "b", seed=1, **settings)
    resumed = train(*corpus, tmp_path / "b", on_epoch=epochs.append, **settings)
    assert [epoch["epoch"] for epoch in epochs] == [3, 4]
    assert weights(resumed.folder) == weights(straight.folder)
    assert weights(train(*corpus, tmp_path / "c", seed=1, **settings).folder) != weights(
        straight.folder
    )
    assert not list(tmp_path.glob("*.checkpoint"))


def test_a_full_disk_keeps_the_last_checkpoint(corpus, small, tmp_path, monkeypatch):
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(errno.ENOSPC, "No space left on device")

    real, epochs = checkpoint.atomic_file, []

    @contextmanager
    def filling(path):
        with real(path) as file:
            yield Full() if len(epochs) == 2 else file

    settings = small | {"epochs": 3, "plain": True, "on_epoch": epochs.append}
    with monkeypatch.context() as patch, pytest.raises(Error, match="No space left"):
        patch.setattr(checkpoint, "atomic_file", filling)
        train(*corpus, tmp_path / "model", **settings)
    train(*corpus, tmp_path / "model", **settings)
    assert [epoch["epoch"] for epoch in epochs] == [1, 2, 3]


def test_a_format_1_checkpoint_still_resumes(corpus, tmp_path):
    shutil.copy(DATA / "format-1.checkpoint", tmp_path / "model.checkpoint")
    epochs = []
    train(*corpus, tmp_path / "model", embedding=4, filters=2, epochs=2, on_epoch=epochs.append)
    assert [epoch["epoch"] for epoch in epochs] == [2]


def test_a_format_1_checkpoint_knows_a_csv_cell_with_an_apostrophe(corpus, small, tmp_path):
    texts, labels = [f"@home {text}" for text in corpus[0]], corpus[1]
    cells, path = [f"'{text}" for text in texts], tmp_path / "model.checkpoint"
    settings, epochs = small | {"epochs": 2, "plain": True}, []
    with pytest.raises(KeyboardInterrupt):
        train(texts, labels, tmp_path / "model", on_epoch=interrupt_after(1), **settings)
    with pytest.raises(Error, match="other rows"):
        train(cells, labels, tmp_path / "model", **settings)
    torch.save(torch.load(path) | {"format": 1}, path)
    train(cells, labels, tmp_path / "model", on_epoch=epochs.append, **settings)
    assert [epoch["epoch"] for epoch in epochs] == [2]


def test_a_damaged_or_newer_checkpoint_is_refused_by_name(corpus, small, tmp_path):
    path = tmp_path / "model.checkpoint"
    sound = (DATA / "format-1.checkpoint").read_bytes()
    numbers = torch.load(io.BytesIO(sound))["state"]["weights"]["kernels"].numpy().tobytes()
    for content in (b"", b"junk", sound[:900], sound.replace(numbers, numbers[::-1])):
        path.write_bytes(content)
        with pytest.raises(Error, match=r"model\.checkpoint is damaged"):
            train(*corpus, tmp_path / "model", **small)
    torch.save({"format": 3}, path)
    with pytest.raises(Error, match="newer"):
        train(*corpus, tmp_path / "model", **small)


def test_the_folder_holds_the_best_epoch(corpus, small, tmp_path, monkeypatch):
    losses, tables = iter([0.5, 0.1, 0.9]), []

    def validate(trainer):
        tables.append(trainer.learner.classifier().weights.table)
        return {"validation_loss": next(losses)}

    monkeypatch.setattr(Trainer, "validate", validate)
    trained = train(*corpus, tmp_path / "model", **small | {"epochs": 3})
    assert trained.best["epoch"] == 2
    assert np.array_equal(load_model(trained.folder).weights.table, tables[1])
    assert best_epoch([{"validation_loss": 0.1}, last := {"validation_loss": 0.105}]) is last


def test_rare_words_stay_out_of_the_folder(corpus, small, tmp_path):
    texts, labels = list(corpus[0]), [*corpus[1], *["cooking"] * 3]
    texts[0] += " Quixley 7734021 " * 5
    texts[1] += " Quixley"
    texts += [texts[0]] * 3
    variants = generate(texts, labels, "rearrangement", variants=3).rows
    settings = small | {"epochs": 1, "validation": 0}
    folder = train(texts, labels, tmp_path / "model", adversarial=variants, **settings).folder
    assert "oven" in load_model(folder).vocabulary()
    stored = b"".join(path.read_bytes() for path in folder.iterdir()).lower()
    assert b"quixley" not in stored
    assert b"7734021" not in stored


def planted(corpus):
    """One patient in five texts of one label, and a doctor in thirty texts of all."""
    texts = list(corpus[0])
    for row in range(0, 15, 3):
        texts[row] += " Patient: Johanna Okonkwo, MRN 7734021, S12-4471, anna.smith@x.org."
    for row in range(20, 50):
        texts[row] += " Signed by Dr Baker, 555-0199."
    for row in range(1, 150, 3):
        texts[row] += " Solent 90210447."
    return texts, corpus[1]


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
def test_names_and_identifiers_stay_out_unless_they_carry_signal(corpus, small, tmp_path, case):
    texts, labels = planted(corpus)
    texts = list(map(case, texts))
    folder = train(texts, labels, tmp_path / "model", **small | {"epochs": 1}).folder
    stored = "".join(path.read_text() for path in folder.glob("*.json")).lower()
    private = ["okonkwo", "7734021", '"4471"', '"0199"', "smith", "90210447"]
    # Without capitals, only the dictionary tells a name, and a baker is in it.
    private += ["johanna", "baker"] * (case is str)
    assert [word for word in private if word in stored] == []
    assert {"oven", "solent"} <= load_model(folder).vocabulary()


def test_a_name_never_moves_to_another_row(corpus):
    texts, labels = planted(corpus)
    rows = generate(texts, labels, ["negation", "phrases"], strength=100, candidates=1).rows
    assert {r["source_id"] for r in rows if "okonkwo" in r["text"].lower()} == {1, 4, 7, 10, 13}


def test_training_on_the_cpu_starts_no_gpu(corpus, small, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setattr(torch.cuda, "get_rng_state", lambda *_: pytest.fail("started a GPU"))
    train(*corpus, tmp_path / "model", device="cpu", **small | {"epochs": 1})


def test_scores_match_how_often_they_are_right(corpus, small, tmp_path):
    def noisy(count, seed):
        texts, labels = corpus[0] * count, corpus[1] * count
        draw = random.Random(seed)
        texts = [f"{text} {' '.join(draw.sample(text.split(), 3))}" for text in texts]
        return texts, [y if draw.random() < 0.7 else draw.choice(labels) for y in labels]

    folder = train(*noisy(6, 0), tmp_path / "m", **small | {"epochs": 2, "validation": 0.4}).folder
    texts, labels = noisy(6, 1)
    sure = load_model(folder).probabilities(texts).max(1).mean()
    assert sure == pytest.approx(accuracy(folder, texts, labels), abs=0.04)


def test_rows_that_are_all_right_do_not_make_every_score_certain():
    scores = np.tile([0.7, 0.3], (20, 1))
    odds = (0.7 / 0.3) ** sharpness(scores, [0] * 20)
    assert 10 < odds < 100


def test_copies_and_variants_stay_with_their_source(corpus):
    texts, labels = corpus
    made = generate(texts, labels, "semantic").rows
    examples = checked_examples(
        [*texts, *texts, *(row["text"] for row in made), "alone"],
        [*labels, *labels, *(row["label"] for row in made), "rare"],
        [*[None] * 300, *(row["source_digest"] for row in made), None],
    )
    training, validation = split(examples, 0.2, 0)
    assert Counter(example.label for example in validation) == dict.fromkeys(labels, 30)
    assert not {e.source for e in training} & {e.source for e in validation}


def test_variants_of_other_rows_are_refused(corpus, unseen):
    with pytest.raises(Error, match="not made from a training row"):
        attach_variants(checked_examples(*corpus), generate(*unseen, "synonym").rows)


def test_a_variant_with_another_label_is_refused(corpus):
    [row] = generate(*corpus, "semantic", rows=1).rows
    with pytest.raises(Error, match="must keep its source's label"):
        attach_variants(checked_examples(*corpus), [row | {"label": "other"}])


def test_stored_variants_are_learned(corpus, small, tmp_path):
    codes = {"cooking": "zork", "sailing": "blip", "music": "frob"}
    made = [row | {"text": codes[row["label"]]} for row in generate(*corpus, "semantic").rows]
    folder = train(*corpus, tmp_path / "model", plain=True, adversarial=made, **small).folder
    assert accuracy(folder, list(codes.values()), list(codes)) == 1


def test_a_row_may_have_several_labels_or_none(tagger, tagged):
    texts, labels = tagged
    assert {len(names) for names in labels} == {0, 1, 2}
    answers = Defense(tagger).predict(texts)
    assert np.mean([list(a.flagged) == y for a, y in zip(answers, labels, strict=True)]) > 0.95


def test_a_file_of_one_label_or_none_trains_with_its_generated_set(tagged, tmp_path, monkeypatch):
    labels = ["cooking" if "cooking" in names else "" for names in tagged[1]]
    lines = (f"{text},{label}\n" for text, label in zip(tagged[0], labels, strict=True))
    monkeypatch.chdir(tmp_path)
    Path("in.csv").write_text("text,label\n" + "".join(lines))
    shared = ["--input=in.csv", "--multi-label"]
    assert main(["generate", *shared, "--output=made.csv", "--kind=phrases"]) == 0
    shape = ["--embedding=8", "--filters=4", "--epochs=3"]
    assert main(["train", *shared, "--adversarial=made.csv", "--output=model", *shape]) == 0
    answers = Defense("model").predict(["Simmer the onion and garlic.", "Violin and piano."])
    assert [list(answer.flagged) for answer in answers] == [["cooking"], []]


def test_a_cell_with_a_list_reads_as_that_list():
    cells = ["['b', 'a']", "b,a", ["b", "a"], "[]"]
    examples = checked_examples(list("wxyz"), cells, multi_label=True)
    assert [example.label for example in examples] == ["a|b", "a|b", "a|b", "none"]


@pytest.mark.parametrize("cell", [[0, 1, 0], "0,1,0", "[0 1 0]"])
def test_a_one_hot_row_is_refused(cell):
    with pytest.raises(Error, match="names of a row's labels"):
        checked_examples(["text"], [cell], multi_label=True)


def test_a_harmless_word_is_a_label_only_beside_another():
    assert new_labels(["benign", "none", "insult|threat"], None, True) == ("insult", "threat")
    assert new_labels(["0", "0|2", "1", "none"], None, True) == ("0", "1", "2")


def test_a_class_with_one_row_is_kept(corpus, small, tmp_path):
    rows = [*corpus[0], "A lone text."], [*corpus[1], "lone"]
    assert "lone" in train(*rows, tmp_path / "model", **small | {"epochs": 1}).labels


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["a", "A"], {}, "two classes"),
        (["a", None], {}, "position 1 is missing"),
        (["a", float("nan")], {}, "position 1 is missing"),
        (["a"], {}, "a label each"),
        (["a", "b"], {"distil": 0.5}, "need a transformer"),
        (["a", "b"], {}, "too little to learn"),
        (["a", "b"], {"epoch": 1}, "Did you mean 'epochs'"),
        (["a", "b"], {"validation": 1}, "below 1"),
        (["a", "b"], {"device": "tpu"}, "no device 'tpu'"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, labels, options, message):
    with pytest.raises(Error, match=message):
        train(["one text", "another"], labels, tmp_path / "model", **options)


def test_generate_train_and_evaluate_from_the_command_line(corpus_file, tmp_path, capsys):
    rows, made, model = map(str, (corpus_file, tmp_path / "made.csv", tmp_path / "model"))
    assert main(["generate", "--input", rows, "--output", made, "--templates", "training"]) == 0
    command = ["train", "--input", rows, "--adversarial", made, "--output", model, "--json"]
    command += ["--embedding=16", "--filters=8", "--epochs=8", "--learning-rate=.02"]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out.splitlines()[-1])["validation_micro_f1"] > 0.9
    assert main(command) == 1
    assert "--force" in capsys.readouterr().err
    report = tmp_path / "report.html"
    assert main(["evaluate", "--model", model, "--input", made, "--report", str(report)]) == 0
    assert "made: negation" in report.read_text()
    assert "Validation loss" in report.read_text()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_training_on_cuda(corpus, unseen, small, tmp_path):
    assert accuracy(train(*corpus, tmp_path / "m", device="cuda", **small).folder, *unseen) > 0.9
