import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from rpdmw import Error
from rpdmw._fast import kernels
from rpdmw.models import load_model
from rpdmw.models.folder import read_manifest, write_manifest, writing

DATA = Path(__file__).with_name("data")
FORMAT_1 = DATA / "format-1"
READS_FIRST_INT8 = bool(set(kernels.usable()) - {"avx2"})


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "my-model")


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-5), ("int8", 0.02)])
def test_format_1_still_opens(precision, tolerance):
    if precision == "int8" and not READS_FIRST_INT8:
        pytest.skip("needs inputs of 8 bits")
    expected = json.loads((DATA / "format-1-answers.json").read_text())
    model = load_model(FORMAT_1, device="cpu", precision=precision)
    answers = model.probabilities(list(expected))
    assert answers == pytest.approx(np.array(list(expected.values())), abs=tolerance)


def test_newer_format_is_refused_by_name(folder):
    (folder / "rpdmw.json").write_text('{"format": 3}')
    with pytest.raises(Error, match=r"my-model has format 3.*Upgrade"):
        load_model(folder)


def test_a_new_folder_is_not_marked_for_readers_of_format_1(tmp_path):
    """They would take a softmax over a multi-label model's logits, and say nothing."""
    write_manifest(tmp_path, "fused", ["a", "b"], {"multi_label": True})
    assert json.loads((tmp_path / "rpdmw.json").read_text())["format"] == 2


@pytest.mark.parametrize("name", sorted(path.name for path in FORMAT_1.iterdir()))
@pytest.mark.parametrize("harm", ["cut", "flip", "remove"])
def test_any_damage_is_refused_by_name(folder, name, harm):
    content = bytearray((folder / name).read_bytes())
    content[len(content) // 2] ^= 0x40
    if harm == "remove":
        (folder / name).unlink()
    else:
        (folder / name).write_bytes(content[: len(content) // 3] if harm == "cut" else content)
    with pytest.raises(Error, match=f"my-model.*{name}"):
        load_model(folder)


@pytest.mark.parametrize("content", ["[]", "null", '{"format": "1"}', '{"format": 1}', "[" * 10**5])
def test_foreign_manifest_is_refused(folder, content):
    (folder / "rpdmw.json").write_text(content)
    with pytest.raises(Error, match="my-model is damaged"):
        load_model(folder)


@pytest.mark.parametrize("name", ["tokenizer.json", "cpu-fp32.onnx"])
def test_nonsense_under_a_valid_checksum_is_refused(folder, name):
    manifest = read_manifest(folder)
    (folder / name).write_text("{}")
    write_manifest(folder, manifest.kind, manifest.labels, manifest.settings)
    with pytest.raises(Error, match="my-model"):
        load_model(folder, device="cpu")


@pytest.mark.skipif(not READS_FIRST_INT8, reason="needs inputs of 8 bits")
@pytest.mark.parametrize("offset", [-17, 1, 207_680, 10**30])
def test_weights_outside_their_file_are_refused(folder, offset):
    manifest, index = read_manifest(folder), json.loads((folder / "int8.json").read_text())
    index["words"]["offset"] = offset
    (folder / "int8.json").write_text(json.dumps(index))
    write_manifest(folder, manifest.kind, manifest.labels, manifest.settings)
    with pytest.raises(Error, match="my-model is damaged"):
        load_model(folder, precision="int8")


def test_full_disk_leaves_the_old_model(folder):
    with pytest.raises(Error, match="No space"), writing(folder, force=True) as draft:
        (draft / "half").write_text("of a model")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert read_manifest(folder) == read_manifest(FORMAT_1)
    assert list(folder.parent.iterdir()) == [folder]


def test_old_model_stays_until_the_new_one_is_whole(folder):
    with writing(folder, force=True) as draft:
        write_manifest(draft, "new", ["a", "b"], {})
        assert read_manifest(folder).kind == "fused"
    assert read_manifest(folder).kind == "new"
    assert list(folder.parent.iterdir()) == [folder]
    with pytest.raises(Error, match="unknown kind of model, 'new'"):
        load_model(folder)


def test_another_model_that_arrives_meanwhile_is_kept(tmp_path):
    with pytest.raises(Error, match="already holds"), writing(tmp_path / "out") as draft:
        write_manifest(draft, "new", ["a", "b"], {})
        shutil.copytree(FORMAT_1, tmp_path / "out")
    assert read_manifest(tmp_path / "out").kind == "fused"


def test_force_never_deletes_other_files(tmp_path, folder):
    (tmp_path / "notes.txt").write_text("mine")
    for output in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(Error, match="not a model folder"), writing(output, force=True):
            pass
    (tmp_path / "notes.txt").rename(folder / "notes.txt")
    with writing(folder, force=True) as draft:
        write_manifest(draft, "new", ["a", "b"], {})
    assert sorted(path.name for path in folder.iterdir()) == ["notes.txt", "rpdmw.json"]


@pytest.mark.parametrize("model", ["./absent", "/absent/model", Path("absent"), "", __file__])
def test_missing_folder_is_not_looked_up_online(model):
    with pytest.raises(Error, match="no model folder at"):
        load_model(model)


def test_a_private_folder_stays_private(folder):
    folder.chmod(0o700)
    with writing(folder, force=True) as draft:
        write_manifest(draft, "new", ["a", "b"], {})
        assert draft.stat().st_mode & 0o777 == 0o700
    assert folder.stat().st_mode & 0o777 == 0o700
