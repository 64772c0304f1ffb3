"""TextAttack's DeepWordBug and PWWS beside our attacks, at equal budgets.

    python -m benchmarks.textattack_peer [--model MODEL] [--rows 100] [--methods none shield]
        [--data ag-news/test] [--recipes PWWS]

TextAttack 0.3.11 needs transformers 4, so it takes an environment of its own, with
nltk's WordNet and stop words installed.
"""

import argparse
import time
from typing import Any
from unittest.mock import patch

import transformers

import rpdmw
from benchmarks.common import held_out_sst2, print_table
from benchmarks.harden import sample
from rpdmw._fast.words import word_places
from rpdmw.evaluation.labels import match_labels
from rpdmw.models.cache import ALIASES

with patch("nltk.download"):  # TextAttack fetches data when it is first imported
    from textattack.attack_recipes import DeepWordBugGao2018, PWWSRen2019
    from textattack.attack_results import FailedAttackResult
    from textattack.constraints.overlap import MaxWordsPerturbed
    from textattack.models.wrappers import HuggingFaceModelWrapper
    from textattack.shared.utils import set_seed

    from rpdmw.integrations.textattack import DefenseWrapper

QUERIES = 500
RECIPES = {"DeepWordBug": (DeepWordBugGao2018, "typo"), "PWWS": (PWWSRen2019, "synonym")}


def their_attack(recipe: Any, wrapper: Any, texts: list[str], truth: list[int]) -> list[str]:
    set_seed(0)
    with patch("nltk.download"):  # PWWS would fetch its data even when it is there
        attack, limit = recipe.build(wrapper), MaxWordsPerturbed(max_num_words=2)
    attack.constraints.append(limit)
    attack.goal_function.query_budget = QUERIES
    start, results = time.perf_counter(), []
    for text, label in zip(texts, truth, strict=True):
        limit.max_num_words = max(2, len(word_places([text])) // 10)
        results.append(attack.attack(text, label))
    accuracy = sum(isinstance(result, FailedAttackResult) for result in results) / len(texts)
    queries = sum(result.num_queries - 1 for result in results) / len(texts)
    return [f"{accuracy:.0%}", f"{queries:.0f}", f"{time.perf_counter() - start:.1f}"]


def our_attack(
    kind: str, defense: Any, texts: list[str], labels: list[str], queries: int
) -> list[str]:
    start = time.perf_counter()
    report = rpdmw.attack(defense, texts, labels, kind, queries=queries)
    spent = sum(example.queries for example in report.examples) / len(texts)
    return [f"{report.attacked_accuracy:.0%}", f"{spent:.0f}", f"{time.perf_counter() - start:.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", default="sentiment")
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--methods", nargs="+", default=["none", "shield"])
    parser.add_argument("--data", help="default: the held-out half of SST-2 dev")
    parser.add_argument("--recipes", nargs="+", choices=RECIPES, default=list(RECIPES))
    args = parser.parse_args()
    chosen = (sample(args.data) if args.data else held_out_sst2())[: args.rows]
    defense = rpdmw.Defense(args.model, "none", seed=0)
    texts = [row["text"] for row in chosen]
    labels = match_labels([row["label"] for row in chosen], defense.labels)
    truth = [defense.labels.index(label) for label in labels]
    table = []
    for name in args.recipes:
        recipe, kind = RECIPES[name]
        if args.model in ALIASES:
            source = ALIASES[args.model]
            stock = HuggingFaceModelWrapper(
                transformers.AutoModelForSequenceClassification.from_pretrained(source),
                transformers.AutoTokenizer.from_pretrained(source),
            )
            # The wrapper pads every query to this length, which is 512 by default.
            stock.tokenizer.model_max_length = 64
            table.append(
                [name, "TextAttack's own wrapper", *their_attack(recipe, stock, texts, truth)]
            )
            for queries in (int(table[-1][3]), QUERIES):
                figures = our_attack(kind, defense, texts, labels, queries)
                table.append([f"rpdmw {kind}, at most {queries} queries", "none", *figures])
        for method in args.methods:
            wrapper = DefenseWrapper(defense.replace(method=method))
            table.append([name, method, *their_attack(recipe, wrapper, texts, truth)])
    print_table(["Attack", "Target", "Accuracy left", "Queries a text", "Seconds"], table)


if __name__ == "__main__":
    main()
