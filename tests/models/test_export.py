import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
import transformers
from tokenizers import Tokenizer

from rpdmw import Error
from rpdmw.cli import main
from rpdmw.models import export_model, load_model
from rpdmw.models.folder import read_manifest

pytestmark = pytest.mark.usefixtures("own_cache")


@pytest.fixture
def bert(checkpoint, tmp_path):
    return shutil.copytree(checkpoint("bert"), tmp_path / "bert")


def edit_config(folder, **changes):
    path = folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(
    ("architecture", "kind", "limit"),
    [
        ("bert", "fused", 40),
        ("distilbert", "fused", 40),
        ("roberta", "fused", 38),
        ("deberta-v2", "fused", 40),
        ("modernbert", "fused", 40),
        ("electra", "generic", 40),
    ],
)
def test_export_matches_the_source_model(
    architecture, kind, limit, checkpoint, exported, source_probabilities, texts
):
    expected = source_probabilities(checkpoint(architecture), texts, limit)
    model = load_model(exported(architecture), device="cpu", precision="fp32")
    assert read_manifest(exported(architecture)).kind == kind
    assert model.labels == ("low", "middle", "high")
    assert np.ptp(expected, axis=0).max() > 1e-3
    assert np.log(model.probabilities(texts, whole=False)) == pytest.approx(
        np.log(expected), abs=1e-5
    )


@pytest.mark.parametrize(
    ("architecture", "changes"),
    [
        ("deberta-v2", {"share_att_key": False, "position_buckets": -1, "norm_rel_ebd": "none"}),
        (
            "deberta-v2",
            {"pos_att_type": ["c2p"], "position_biased_input": True, "conv_act": "gelu"},
        ),
        ("deberta-v2", {"relative_attention": False, "type_vocab_size": 2, "conv_kernel_size": 0}),
        (
            "modernbert",
            {"classifier_pooling": "cls", "global_rope_theta": 50, "num_hidden_layers": 2}
            | dict.fromkeys(["norm_bias", "mlp_bias", "attention_bias", "classifier_bias"], True),
        ),
    ],
)
def test_an_architecture_s_options(architecture, changes, checkpoint, source_probabilities, texts):
    folder = checkpoint(architecture, **changes)
    expected = np.log(source_probabilities(folder, texts, 40))
    for precision, tolerance in (("fp32", 1e-5), ("auto", 0.1)):
        model = load_model(folder, device="cpu", precision=precision)
        scores = model.probabilities(texts, whole=False)
        assert np.log(scores) == pytest.approx(expected, abs=tolerance)


def test_sharded_bfloat16_weights(bert, source_probabilities, texts):
    model = transformers.AutoModelForSequenceClassification.from_pretrained(bert, dtype="bfloat16")
    (bert / "model.safetensors").unlink()
    model.save_pretrained(bert, max_shard_size="20KB")
    assert len(list(bert.glob("*.safetensors"))) > 1
    expected = source_probabilities(bert, texts, 40)
    scores = load_model(bert, precision="fp32").probabilities(texts, whole=False)
    assert scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("architecture", ["bert", "roberta"])
def test_tokenizers_stored_as_plain_lists(architecture, checkpoint, exported, tmp_path, texts):
    old = shutil.copytree(checkpoint(architecture), tmp_path / "old")
    Tokenizer.from_file(str(old / "tokenizer.json")).model.save(str(old))
    (old / "tokenizer.json").unlink()
    expected = load_model(exported(architecture)).probabilities(texts)
    assert np.array_equal(load_model(old).probabilities(texts), expected)


def test_first_use_imports_neither_torch_nor_transformers(bert):
    script = (
        "import sys; from rpdmw.models import load_model;"
        "load_model(sys.argv[1]).probabilities(['good']);"
        "print(sorted({'torch', 'transformers', 'onnx', 'huggingface_hub'} & set(sys.modules)))"
    )
    first, second = (
        subprocess.run([sys.executable, "-c", script, bert], capture_output=True, text=True)
        for _ in range(2)
    )
    assert first.stdout == "['onnx']\n"
    assert "Exporting" in first.stderr
    assert (second.stdout, second.stderr) == ("[]\n", "")


def test_cache_follows_a_folder_that_is_saved_again(bert, own_cache):
    load_model(bert)
    edit_config(bert, id2label={"2": "c", "0": "a", "1": "b"})
    assert load_model(bert).labels == ("a", "b", "c")
    assert len(list(own_cache.glob("*/*/rpdmw.json"))) == 1


def test_the_default_cache_is_private(bert, tmp_path, monkeypatch):
    monkeypatch.delenv("RPDMW_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    load_model(bert)
    assert (tmp_path / "rpdmw").stat().st_mode & 0o077 == 0


def test_damaged_cache_is_rebuilt(bert, own_cache):
    expected = load_model(bert).probabilities(["good"])
    next(own_cache.glob("*/*/weights.bin")).write_bytes(b"")
    assert np.array_equal(load_model(bert).probabilities(["good"]), expected)


@pytest.mark.parametrize("call", ["load_model(source)", "export_model(source, output)"])
def test_two_processes_export_at_once(call, bert, tmp_path):
    # Each waits, with its export half done, until the other has started.
    script = f"""
import os, sys, time
from pathlib import Path
from rpdmw.models import export, export_model, load_model
source, output, meeting = map(Path, sys.argv[1:])
def meet():
    (meeting / str(os.getpid())).touch()
    while len(list(meeting.iterdir())) < 2:
        time.sleep(0.01)
write = export.folders.write_manifest
if "output" in {call!r}:
    export.folders.write_manifest = lambda *args: (meet(), write(*args))
else:
    meet()
{call}
"""
    (tmp_path / "meeting").mkdir()
    command = [sys.executable, "-c", script, bert, tmp_path / "out", tmp_path / "meeting"]
    processes = [subprocess.Popen(command) for _ in range(2)]
    assert [process.wait(300) for process in processes] == [0, 0]
    (manifest,) = tmp_path.rglob("rpdmw.json")
    assert load_model(manifest.parent).labels == ("low", "middle", "high")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"architectures": ["BertForMaskedLM"]}, "BertForMaskedLM, not a sequence classifier"),
        ({"problem_type": "regression"}, "not regression"),
        ({"id2label": {"0": "score"}}, "not regression"),
        ({"id2label": {"0": "a", "1": "b"}}, "3 outputs"),
        ({"num_hidden_layers": 4}, "lacks 'bert.encoder.layer.3"),
    ],
)
def test_other_kinds_of_model_are_refused(bert, changes, cause):
    edit_config(bert, **changes)
    with pytest.raises(Error, match=cause):
        load_model(bert)


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.json"])
def test_damaged_checkpoint_is_named_and_leaves_nothing(bert, tmp_path, name):
    (bert / name).write_bytes((bert / name).read_bytes()[:200])
    with pytest.raises(Error, match=f"{bert}.* damaged"):
        export_model(bert, tmp_path / "out")
    assert list(tmp_path.iterdir()) == [bert]


def test_code_in_a_folder_is_not_run(bert, tmp_path):
    (bert / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForSequenceClassification": "own.Model"}
    edit_config(bert, model_type="own", auto_map=classes)
    with pytest.raises(Error, match="cannot load"):
        load_model(bert)
    assert not (tmp_path / "ran").exists()


def test_command_writes_a_folder_that_stands_alone(bert, tmp_path, capsys):
    command = ["export", "--model", str(bert), "--output", str(tmp_path / "out"), "--json"]
    assert main(command) == 0
    assert json.loads(capsys.readouterr().out)["labels"] == ["low", "middle", "high"]
    assert main(command) == 1
    assert "--force" in capsys.readouterr().err
    assert main([*command, "--force"]) == 0
    expected = load_model(bert).probabilities(["good"])
    shutil.rmtree(bert)
    moved = export_model(tmp_path / "out", tmp_path / "copy")
    shutil.rmtree(tmp_path / "out")
    assert np.array_equal(load_model(moved).probabilities(["good"]), expected)
