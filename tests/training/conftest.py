import json
import random

import pytest

from rpdmw.training import train

TOPICS = {
    "cooking": "oven flour butter recipe onion garlic simmer pastry saucepan dough",
    "sailing": "mast rudder harbour anchor keel regatta hull compass tide skipper",
    "music": "violin melody chord orchestra tempo piano concert rhythm choir trumpet",
}
FILLER = "we saw that big old thing near the house and it seems very good today"


def make_corpus(count, seed):
    draw, texts, labels = random.Random(seed), [], []
    for number in range(count):
        label = list(TOPICS)[number % len(TOPICS)]
        sentences = (
            draw.sample(FILLER.split(), 5) + draw.sample(TOPICS[label].split(), 1) for _ in range(4)
        )
        texts.append(" ".join(" ".join(words).capitalize() + "." for words in sentences))
        labels.append(label)
    return texts, labels


@pytest.fixture(scope="session", autouse=True)
def one_torch_thread():
    """These models are too small for threads to pay."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def corpus():
    return make_corpus(150, 0)


@pytest.fixture(scope="session")
def unseen():
    return make_corpus(90, 1)


@pytest.fixture(scope="session")
def small():
    return {"embedding": 16, "filters": 8, "epochs": 12, "learning_rate": 0.02}


@pytest.fixture(scope="session")
def baseline(corpus, small, tmp_path_factory):
    return train(*corpus, tmp_path_factory.mktemp("baseline"), plain=True, **small).folder


@pytest.fixture
def corpus_file(corpus, tmp_path):
    path = tmp_path / "rows.jsonl"
    rows = (
        {"id": f"r{number}", "text": text, "label": label}
        for number, (text, label) in enumerate(zip(*corpus, strict=True))
    )
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


@pytest.fixture(scope="session")
def hardened(corpus, small, tmp_path_factory):
    return train(*corpus, tmp_path_factory.mktemp("hardened"), **small).folder


def make_tagged(count, seed):
    """Rows on no topic, one or two. Music stands for none."""
    draw, rows = random.Random(seed), list(zip(*make_corpus(count, seed), strict=True))
    joined = [draw.sample(rows, 2) for _ in rows]
    labels = [sorted({first[1], second[1]} - {"music"}) for first, second in joined]
    return [f"{first[0]} {second[0]}" for first, second in joined], labels


@pytest.fixture(scope="session")
def tagged():
    return make_tagged(90, 1)


@pytest.fixture(scope="session")
def tagger(small, tmp_path_factory):
    return train(*make_tagged(150, 0), tmp_path_factory.mktemp("tagger"), **small).folder
