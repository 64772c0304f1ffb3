import json
import random

import pytest

TOPICS = {
    "kitchen": "butter flour oven garlic pepper saucepan",
    "harbour": "anchor vessel tide cargo sailor rudder",
    "garden": "tulip hedge compost spade orchard blossom",
}
FILLER = "the morning was long and people spoke about several ordinary things near town"


@pytest.fixture(scope="session")
def rows():
    draw = random.Random(0)

    def text(label):
        words = draw.choices(TOPICS[label].split(), k=5) + draw.choices(FILLER.split(), k=12)
        draw.shuffle(words)
        return " ".join(words).capitalize() + "."

    labels = [*TOPICS] * 60
    return [{"id": at, "text": text(label), "label": label} for at, label in enumerate(labels)]


@pytest.fixture(scope="session")
def write_jsonl():
    def write(path, rows):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return str(path)

    return write
