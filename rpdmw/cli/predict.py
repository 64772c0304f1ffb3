"""`rpdmw predict`: classify texts."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from rpdmw.cli import cluster, options, stream
from rpdmw.cli.stream import printable
from rpdmw.defense import Defense, Prediction
from rpdmw.defense.reasons import changes_between
from rpdmw.defense.results import Explanation, Repair
from rpdmw.errors import Error
from rpdmw.tables import Row, Table, to_json

# --explain prints this many changes a line, and this much of a text. With --json it has them all.
SHOWN, SHOWN_CHARACTERS = 5, 200


def add_arguments(parser: ArgumentParser) -> None:
    stream.add_arguments(parser)
    cluster.add_argument(parser)
    options.add(parser, *options.DEFENSE)
    parser.add_argument(
        "--signals", action="store_true", help="add agreement, repairs and hidden text to --output"
    )
    parser.add_argument(
        "--explain", action="store_true", help="show the deciding words, the repairs and the votes"
    )


def _answer(defense: Defense, prediction: Prediction) -> str:
    label, score = prediction.label, prediction.score
    if defense.decision.multi_label:  # its highest label says nothing of a harmless text
        label = _flags(prediction) or "(not flagged)"
        score = max(prediction.scores[name] for name in prediction.flagged or defense.guard)
    label = "(abstained)" if prediction.abstained else printable(label)
    return f"{label}\t{score:.3f}"


def _fields(prediction: Prediction) -> Row:
    return asdict(prediction) | ({"label": None} if prediction.abstained else {})


def _flags(prediction: Prediction) -> str:
    return ",".join(prediction.flagged)


def _explain(defense: Defense, table: Table, as_json: bool) -> None:
    bare = defense.replace(method="none", abstain_below=None, min_score=None)

    def work(texts: list[str]) -> list[Any]:
        return list(zip(bare.predict(texts), map(defense.explain, texts), strict=True))

    for batch in stream.results(table, work, stream.no_result):
        for row, both in batch:
            if both is None:
                stream.show_no_result(table, row, Prediction, as_json)
                continue
            undefended, why = both
            if as_json:
                fields = _fields(why.prediction) | asdict(why) | {"bare": asdict(undefended)}
                del fields["prediction"]
                print(to_json(stream.beside(row, fields)), flush=True)
                continue
            print(f"text      {_short(table.text(row), SHOWN_CHARACTERS)}")
            print(f"bare      {_answer(defense, undefended)}")
            print(*_reasons(defense, table.text(row), why), sep="\n", end="\n\n", flush=True)


def _reasons(defense: Defense, text: str, why: Explanation) -> Iterator[str]:
    prediction = why.prediction
    yield f"defended  {_answer(defense, prediction)}\tagreement {prediction.agreement:.0%}"
    yield from (f"hidden    {_short(own, SHOWN_CHARACTERS)}" for own in prediction.hidden[:SHOWN])
    if why.repairs:
        yield f"repair    {_changes(why.repairs, ascii)}"
    if why.words:
        yield "words     " + ", ".join(f"{_short(w.word)} {w.weight:+.1f}" for w in why.words)
    # Of a long text's many sentences, the flagged ones tell most.
    for vote in sorted(why.variants, key=lambda vote: not vote.flagged)[: 2 * SHOWN]:
        if vote.text in prediction.hidden:
            shown = "the hidden text"
        elif vote.end - vote.start < len(text):
            shown = f"the part {_cut(vote.text, 60)!r} {_changes(vote.changes, repr)}".rstrip()
        elif vote.text == text or not (vote.changes or why.repairs):
            shown = "as written"
        else:
            shown = _changes(changes_between(why.repaired, vote.text), repr) or "as repaired"
        yield f"vote x{vote.count:<3} {printable(vote.label)}\t{vote.score:.3f}\t{shown}"
    if (more := len(why.variants) - 2 * SHOWN) > 0:
        yield f"          and {more:,} more variants"


def _changes(changes: list[Repair], quote: Callable[[str], str]) -> str:
    shown = [f"{quote(_cut(c.before))} -> {quote(_cut(c.after))}" for c in changes[:SHOWN]]
    return ", ".join(shown) + f" and {len(changes) - SHOWN:,} more" * (len(changes) > SHOWN)


def _cut(text: str, most: int = 30) -> str:
    return text if len(text) <= most else f"{text[:most]}..."


def _short(text: str, most: int = 30) -> str:
    return printable(_cut(text, most))


def _classify(defense: Defense, table: Table, args: Namespace) -> None:
    columns: dict[str, Callable[[Prediction], object]] = {
        "predicted_label": lambda p: None if p.abstained else p.label,
        "predicted_score": lambda p: p.score,
    }
    if defense.guard:
        columns["predicted_flagged"] = _flags
    if args.signals:
        columns["predicted_agreement"] = lambda p: p.agreement
        columns["predicted_repairs"] = lambda p: p.repairs
        columns["predicted_hidden"] = lambda p: "\n".join(p.hidden)

    def show(row: Row, prediction: Prediction | None) -> None:
        if prediction is None:
            stream.show_no_result(table, row, Prediction, args.json)
        elif args.json:
            print(to_json(stream.beside(row, _fields(prediction))))
        else:
            print(f"{_answer(defense, prediction)}\t{printable(table.text(row))}")

    def line(row: Row) -> str:
        added = [row[name] for name in columns]
        kept = [value for name, value in row.items() if name not in columns]
        return stream.tabbed(added + kept)

    batches = stream.results(table, defense.predict, stream.no_result)
    stream.deliver(args, table, batches, columns=columns, show=show, line=line)


def run(args: Namespace) -> None:
    if args.explain and args.output:
        raise Error("--explain prints its result. To keep it, add --json and redirect the output.")
    if args.ray:
        cluster.write_shards(args, Defense.from_settings, _classify)
        return
    with stream.source(args) as table:
        defense = options.defense(args)
        if args.explain:
            _explain(defense, table, args.json)
        else:
            _classify(defense, table, args)
