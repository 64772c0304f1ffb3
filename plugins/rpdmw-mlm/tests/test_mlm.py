import subprocess
import sys

import pytest
from rpdmw_mlm import DEFAULT_MODEL, MaskedWords, _load

import rpdmw


def test_a_replacement_fits_its_context_and_case():
    text = "She poured a cup of MILK and sat down."
    others = [word for word in text.rstrip(".").split() if word != "MILK"]
    perturber = rpdmw.Perturber([MaskedWords(top=2)], seed=0, protect=others)
    assert set(perturber.perturb([text], k=1, replicates=20)[0]) == {
        text.replace("MILK", drink) for drink in ("COFFEE", "TEA")
    }


def test_negation_is_neither_removed_nor_put_in():
    perturber = rpdmw.Perturber("mlm", seed=0, protect=["i", "do", "know"])
    kept, changed = perturber.perturb(["I do not know.", "I do really know."], k=1, replicates=30)
    assert set(kept) == {"I do not know."}
    assert not {"not", "never", "really"} & set(" ".join(changed).split())


def test_the_graph_guesses_as_transformers_does():
    transformers = pytest.importorskip("transformers")
    fill = transformers.pipeline("fill-mask", DEFAULT_MODEL, top_k=3)
    for before, after in [("The doctor wrote a", "for the pain."), ("It was a very", "film.")]:
        expected = {guess["token_str"] for guess in fill(f"{before} [MASK] {after}")}
        assert expected <= {word for word, _ in _load(DEFAULT_MODEL).guesses(before, after)[:8]}


def test_an_unused_plugin_loads_no_runtime():
    code = "import sys, rpdmw; rpdmw.Perturber(); print('rpdmw_mlm' in sys.modules, end=' ');"
    code += "print('onnxruntime' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"


def test_a_bad_model_is_an_error_that_names_the_plugin(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(rpdmw.Error, match=r"maskedwords.*not a DistilBERT"):
        rpdmw.Perturber([MaskedWords(str(tmp_path))]).perturb(["some words"])


def test_the_plugin_passes_the_checks():
    assert len(rpdmw.check_plugin(MaskedWords(), budget_ms=float("inf"))) == 5
