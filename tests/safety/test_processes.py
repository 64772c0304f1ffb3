"""What rpdmw does to the process that it runs in: no reports, and no hang after a fork."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import urllib.request
from pathlib import Path

import pytest

from rpdmw import Defense, telemetry

TESTS = Path(__file__).parents[1]
MODELS = [TESTS / "models/data/format-1", TESTS / "training/data/cnn-format-1"]
LOAD = "import os, sys, rpdmw; defense = rpdmw.Defense({!r}, seed=0)\n"
ISOLATED = ["unshare", "--net", "--map-root-user"]


def test_a_prediction_reports_nothing_and_leaves_the_home_empty(tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("needs a network namespace, in which a failure can send nothing")
    script = LOAD.format(str(MODELS[0])) + (
        "defense.predict(['good'])\n"
        "from huggingface_hub import constants\n"
        "assert constants.HF_HUB_DISABLE_TELEMETRY\n"
        "assert os.environ['RAY_USAGE_STATS_ENABLED'] == '0'\n"
        "assert os.environ['FLWR_TELEMETRY_ENABLED'] == '0'"
    )
    bare = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "PYTHONPATH": str(TESTS.parent)}
    subprocess.run([*ISOLATED, sys.executable, "-c", script], env=bare, check=True)
    assert not list(tmp_path.iterdir())


def test_a_choice_to_report_stays(monkeypatch):
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "1")
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "")
    telemetry.turn_off()
    assert os.environ["RAY_USAGE_STATS_ENABLED"] == os.environ["ORT_DISABLE_TELEMETRY"] == "1"


@pytest.mark.parametrize("model", MODELS, ids=["transformer", "cnn"])
def test_a_forked_child_answers_and_exits(model, tmp_path):
    folder = shutil.copytree(model, tmp_path / "model")
    script = LOAD.format(str(folder)) + (
        "import shutil, signal\n"
        "expected = defense.predict(['a good film'])\n"
        "for step in ('exits', 'answers', 'answers without its folder'):\n"
        f"    'folder' in step and shutil.rmtree({str(folder)!r})\n"
        "    if not os.fork():\n"
        "        signal.alarm(30)\n"
        "        sys.exit(step != 'exits' and defense.predict(['a good film']) != expected)\n"
        "    assert os.wait()[1] == 0, step"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_gunicorn_preloads_a_defence_and_its_workers_come_and_go(tmp_path):
    (tmp_path / "site_app.py").write_text(
        LOAD.format(str(MODELS[0])) + "def app(request, start):\n"
        "    start('200 OK', [])\n"
        "    return [defense.predict(['a good film'])[0].label.encode()]\n"
    )
    expected = Defense(MODELS[0], seed=0).predict(["a good film"])[0].label
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--preload", "--max-requests=1", "--timeout=20", "--no-control-socket"]
        place = [f"--bind=fd://{listener.fileno()}", f"--pythonpath={tmp_path}"]
        server = subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, *place, "site_app:app"],
            pass_fds=[listener.fileno()],
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            answers = [urllib.request.urlopen(url, timeout=60).read().decode() for _ in range(3)]
        finally:
            os.killpg(server.pid, signal.SIGKILL)  # a worker that is starting can miss SIGTERM
            log = server.communicate(timeout=60)[1]
    assert answers == [expected] * 3
    assert log.count("Booting worker") >= 3
    assert "TIMEOUT" not in log and "SIGKILL" not in log


def test_pyarrow_loads_only_for_parquet(tmp_path):
    (tmp_path / "in.csv").write_text("text\ngood\n")
    script = (
        "import sys; from rpdmw.cli import main\n"
        "for name in ('out.csv', 'out.parquet'):\n"
        "    main(['predict', '--model', sys.argv[1], '--input=in.csv', '--output', name])\n"
        "    print('pyarrow' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, MODELS[0]], cwd=tmp_path, capture_output=True
    )
    assert done.stdout.split() == [b"False", b"True"]
