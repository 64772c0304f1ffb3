import json
import os
import socket
import subprocess
import sys
import threading
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from importlib.util import find_spec
from types import SimpleNamespace

import numpy as np
import pytest

import rpdmw
from rpdmw.training import corpus
from rpdmw.training.federated import join, serve, simulate
from rpdmw.training.federated.plan import Plan, public_words, require_flower
from rpdmw.training.federated.simulation import split_sites

needs_flower = pytest.mark.skipif(not find_spec("flwr"), reason="needs the federated extra")
SMALL = {"embedding": 32, "filters": 16, "batch_size": 4}
# Each site has words that no other has.
OWN = [
    ["walrus", "violin", "glacier", "lantern"],
    ["falcon", "marble", "pyramid", "whistle"],
    ["badger", "cobalt", "meadow", "trumpet"],
]
TOKEN = "a token of the test's own"


def columns(rows):
    return [row["text"] for row in rows], [row["label"] for row in rows]


def accuracy(folder, rows):
    texts, labels = columns(rows)
    predictions = rpdmw.Defense(folder, method="none").predict(texts)
    return np.mean([p.label == label for p, label in zip(predictions, labels, strict=True)])


class Federation:
    """Three sites and a server, with a record of everything that passes between them."""

    def __init__(self, rows, secure=True, leaves_at=None, epochs=1):
        require_flower()
        from rpdmw.training.federated.relay import Member, Relay
        from rpdmw.training.federated.server import Server
        from rpdmw.training.federated.site import Site

        public, relay = public_words(), Relay()
        labels = {row["label"] for row in rows}
        plan = Plan.checked(labels, 3, True, secure, public, SMALL | {"epochs": epochs})
        self.server, self.sites, self.log = Server(plan, public, relay), [], [[], [], []]
        for at, own in enumerate(OWN):
            texts, labels = columns(rows[at * 60 : at * 60 + 60])
            texts = [f"{text} {' '.join(own)} Zzyzxowski" for text in texts]
            texts[0] += " Aardvark"
            self.sites.append(Site(corpus.checked_examples(texts, labels), public, secure=secure))
            self.sites[at].accept(plan)

            def ask(request, at=at):
                if at == 2 and len(self.log[at]) == leaves_at:
                    return None
                self.log[at].append((request, self.sites[at].answer(request)))
                return self.log[at][-1][1]

            relay.members[at + 1] = Member(60, ask)

    def train(self, folder):
        return self.server.train(folder, False, lambda _: None)

    def uploads(self, at):
        """For the word count and the first round: the arrays sent to a site, and those back."""
        from flwr.common import bytes_to_ndarray

        from rpdmw.training.federated.relay import NODE_BYTES, unpacked

        for request, reply in self.log[at]:
            sent, back = unpacked(request[NODE_BYTES:]), unpacked(reply)
            if "fitres.parameters" in back:
                masked = back.get("secaggplus_configs", {}).get("masked_params", [])
                blobs = masked[1:] or [a.data for a in back["fitres.parameters"].values()]
                given = sent["fitins.parameters"].values()
                weights = [bytes_to_ndarray(array.data) for array in given if array.data]
                yield weights, [bytes_to_ndarray(blob).astype(float) for blob in blobs]


def moved(before, after):
    """How far each embedding row is from a scaled and shifted copy of what was sent."""
    distances = []
    for old, new in zip(before[1:], after[1:], strict=True):
        line = np.polynomial.Polynomial.fit(old, new, 1)
        distances.append(np.std(new - line(old)))
    return np.array(distances)


@needs_flower
@pytest.mark.parametrize("secure", [False, True])
def test_the_server_reads_a_sites_words_only_without_secure_aggregation(rows, tmp_path, secure):
    federation = Federation(rows, secure)
    folder = federation.train(tmp_path / "model").folder
    vocabulary = json.loads((folder / "vocabulary.json").read_text())
    assert {"zzyzxowski", "aardvark"}.isdisjoint(vocabulary)  # not public; too rare
    public, special = public_words(), [word for own in OWN for word in own]
    found = {"count": 0, "update": 0}
    for at, own in enumerate(OWN):
        (_, [counts]), (sent, back) = federation.uploads(at)
        distances = moved(sent[0], back[0])
        clues = {
            "count": lambda word: counts[public.index(word)],  # noqa: B023
            "update": lambda word: distances[vocabulary.index(word)],  # noqa: B023
        }
        for name, clue in clues.items():
            found[name] += set(sorted(special, key=clue)[-4:]) == set(own)
        received = b"".join(reply for _, reply in federation.log[at])
        assert not any(word.encode() in received for word in [*own, "Zzyzxowski"] if len(word) > 6)
        if secure:
            for array in (counts, np.concatenate([a.ravel() for a in back])):
                sixteenths = np.bincount(array.astype(np.int64) >> 28, minlength=16)
                assert np.allclose(sixteenths / len(array), 1 / 16, atol=0.03)
    # A blind guess names one site's four words once in 495 times.
    assert max(found.values()) <= 1 if secure else found == {"count": 3, "update": 3}


@needs_flower
def test_the_linear_path_is_the_one_that_pooled_rows_would_give(rows, tmp_path):
    from rpdmw.training import linear

    texts, labels = columns(rows[:180])
    folder = simulate(texts, labels, tmp_path / "m", sites=3, skew=2, epochs=1, **SMALL).folder
    model, examples = rpdmw.load_model(folder), corpus.checked_examples(texts, labels)
    pooled, _ = linear.fit(model.words, examples, model.labels)
    assert np.corrcoef(pooled[1:].ravel(), model.weights.linear[1:].ravel())[0, 1] > 0.99


@needs_flower
def test_masks_come_from_the_whole_secret(rows, tmp_path, monkeypatch):
    from rpdmw.training.federated import masks

    # Flower's own generator gives these two the same mask.
    first, second = (masks.expand(s, 2**32, [(64,)])[0] for s in (bytes(32), b"abcd" * 8))
    assert not (first == second).any()
    monkeypatch.setattr(np.random, "RandomState", None)
    assert Federation(rows).train(tmp_path / "model").history[0]["sites"] == 3


@needs_flower
def test_a_site_declines_to_send_an_update_without_masks(rows, tmp_path):
    from dataclasses import replace

    federation = Federation(rows)
    federation.server.plan = replace(federation.server.plan, secure=False)
    with pytest.raises(rpdmw.Error, match="declined"):
        federation.train(tmp_path / "model")
    assert not any(reply for log in federation.log for _, reply in log)
    with pytest.raises(rpdmw.Error, match="no-secure-aggregation"):
        federation.sites[0].accept(federation.server.plan)


@needs_flower
@pytest.mark.parametrize("stage", range(4))
def test_a_site_may_leave_at_any_stage_of_a_round(rows, tmp_path, stage):
    trained = Federation(rows, leaves_at=4 + stage, epochs=5).train(tmp_path / "model")
    assert [epoch["sites"] for epoch in trained.history] == [3 if stage == 3 else 2, 2, 2, 2, 2]
    assert accuracy(trained.folder, rows) > 0.9


@needs_flower
def test_a_simulation_learns_from_skewed_sites_and_repeats(rows, tmp_path):
    runs = [
        simulate(*columns(rows), tmp_path / name, sites=3, skew=0.5, epochs=6, **SMALL)
        for name in "ab"
    ]
    assert accuracy(runs[0].folder, rows) > 0.9
    assert len({(run.folder / "model.onnx").read_bytes() for run in runs}) == 1


def test_splits_keep_every_row_and_skew_only_when_asked(rows):
    examples = corpus.checked_examples(*columns(rows))
    for skew, uneven in ((None, False), (0.5, True)):
        parts = split_sites(examples, 4, skew)
        assert sorted(e.text for part in parts for e in part) == sorted(columns(rows)[0])
        gardens = [sum(e.label == "garden" for e in part) for part in parts]
        assert (max(gardens) - min(gardens) > 1) == uneven


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sites": 2}, "sites must be"),
        ({"skew": 0}, "skew must be"),
        ({"sites": 50, "skew": 0.001}, "got no rows"),
        ({"epoch": 3}, "Did you mean 'epochs'"),
    ],
)
def test_bad_plans_are_refused(rows, tmp_path, options, message):
    with pytest.raises(rpdmw.Error, match=message):
        simulate(*columns(rows), tmp_path / "model", **options)


def test_a_list_of_labels_is_no_class(tmp_path):
    with pytest.raises(rpdmw.Error, match="one label at position 0"):
        simulate(["a", "b"], [["x", "y"], ["x"]], tmp_path / "model")


def test_bad_credentials_are_refused(rows, tmp_path):
    (junk := tmp_path / "junk.pem").write_text("junk")
    with pytest.raises(rpdmw.Error, match="token needs"):
        join(*columns(rows), certificate=junk, token="short")
    with pytest.raises(rpdmw.Error, match="no certificate"):
        join(*columns(rows), certificate=junk, token=TOKEN)
    with pytest.raises(rpdmw.Error, match="no certificate and its key"):
        serve("ab", tmp_path / "model", sites=3, certificate=junk, key=junk, token=TOKEN)


def place(folder):
    """A certificate, its key and a free address."""
    certificate, key = folder / "server.pem", folder / "server.key"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext"
    files = ["-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1", *files], check=True)
    with socket.create_server(("127.0.0.1", 0)) as free:
        return certificate, key, f"127.0.0.1:{free.getsockname()[1]}"


@needs_flower
def test_a_server_and_three_site_processes_outlast_a_killed_site(rows, write_jsonl, tmp_path):
    def start(*arguments):
        command = [sys.executable, "-m", "rpdmw.cli", "federate", *map(str, arguments)]
        command += ["--address", address, "--certificate", certificate, "--token-file", token]
        one_thread = os.environ | {"OMP_NUM_THREADS": "1"}
        started.append(subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=one_thread))
        return started[-1]

    certificate, key, address = place(tmp_path)
    (token := tmp_path / "token").write_text(TOKEN)
    started = []
    try:
        plan = "--sites 3 --labels kitchen,harbour,garden --epochs 8 --embedding 32 --filters 16"
        plan += " --batch-size 8 --timeout 120"
        server = start("server", *plan.split(), "--key", key, "--output", tmp_path / "model")
        files = [write_jsonl(tmp_path / f"{at}.jsonl", rows[at * 60 :][:60]) for at in range(3)]
        sites = [start("site", "--input", file) for file in files[:2]]
        connection = {"certificate": certificate, "address": address}
        with pytest.raises(rpdmw.Error, match="refused this site"):
            join(*columns(rows), token="not the token of this test", **connection)
        with pytest.raises(rpdmw.Error, match="other public words"):
            join(*columns(rows), token=TOKEN, words=["zzyzxowski"], **connection)
        leaver = start("site", "--input", files[2])
        assert server.stderr.readline().startswith("round 1: 3 sites")
        leaver.kill()
        assert "round 8: 2 sites" in server.communicate(timeout=120)[1]
        assert [process.wait(30) for process in (server, *sites)] == [0, 0, 0]
    finally:
        for process in started:
            process.kill()
            process.communicate()
    assert accuracy(tmp_path / "model", rows) > 0.9


@needs_flower
def test_a_silent_site_is_dropped_and_a_late_one_finds_no_place(tmp_path):
    require_flower()
    from rpdmw.training.federated.transport import Reception, visit

    certificate, key, address = place(tmp_path)
    plan, wake = Plan.checked("ab", 2, True, False, [], {}), threading.Event()
    asleep = SimpleNamespace(examples=[1], accept=id, answer=lambda sent: wake.wait(30) and sent)
    reception, trusted = Reception(plan, TOKEN, 1), certificate.read_bytes()
    with ThreadPoolExecutor(3) as pool, reception.listening(address, key.read_bytes(), trusted):
        visits = [pool.submit(visit, asleep, address, trusted, TOKEN, 30) for _ in range(3)]
        wait(visits, 30, FIRST_COMPLETED)
        assert reception.relay.members[1].ask(b"a") is None
        wake.set()
    assert sorted(str(v.exception()).split(" ", 4)[-1][:7] for v in visits) == [
        "None",
        "hung up",
        "refused",
    ]
