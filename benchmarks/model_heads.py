"""Gives a base model a sentiment head, fitted on its frozen features, so that it can be timed."""

from pathlib import Path

import torch
import transformers
from sklearn.linear_model import LogisticRegression

from benchmarks.common import rows
from rpdmw.models.cache import cache_folder

BASE_MODELS = ("FacebookAI/roberta-base", "answerdotai/ModernBERT-base")


def with_head(model: str) -> str:
    if model not in BASE_MODELS:
        return model
    folder = cache_folder() / "heads" / Path(model).name
    if not folder.exists():
        fit_head(model, folder)
    return str(folder)


def fit_head(base: str, output: Path, count: int = 600) -> None:
    examples = [row for row in rows("sst2/train") if len(row["text"]) > 40][:count]
    examples.sort(key=lambda row: len(row["text"]))
    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        base, id2label={0: "negative", 1: "positive"}, dtype="float32"
    ).eval()
    last = getattr(model.classifier, "out_proj", model.classifier)
    seen = []
    last.register_forward_hook(lambda _, inputs, __: seen.append(inputs[0]))
    with torch.no_grad():
        for start in range(0, count, 32):
            texts = [row["text"] for row in examples[start : start + 32]]
            model(**tokenizer(texts, padding=True, return_tensors="pt"))
        features = torch.cat(seen)
        mean, spread = features.mean(0), features.std(0)
        labels = [row["label"] for row in examples]
        fitted = LogisticRegression(C=0.02).fit((features - mean) / spread, labels)
        weight = torch.tensor(fitted.coef_[0]) / spread
        last.weight[:] = torch.stack([-weight, weight]) / 2
        last.bias[:] = torch.tensor([-0.5, 0.5]) * (fitted.intercept_[0] - weight @ mean.to(weight))
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)
