"""`rpdmw generate`"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path
from typing import Any

from rpdmw import tables
from rpdmw.cli import options
from rpdmw.errors import Error
from rpdmw.models import load_model
from rpdmw.tables.columns import UnclearColumn
from rpdmw.tables.formats import format_of
from rpdmw.training import generate
from rpdmw.training.corpus import digest
from rpdmw.training.examples.clinician import write_review
from rpdmw.training.examples.kinds import BUILT_INS
from rpdmw.training.examples.wording import SETS

SENTIMENT_LABELS = {"negative", "positive"}
PASSED_ON = ("label_map", "rows", "variants", "templates", "seed", "device", "dry_run")


def _numbers(value: str) -> list[float]:
    return [float(number) for number in options.names(value)]


GENERATOR_OPTIONS: dict[str, tuple[Any, str, str]] = {
    "candidates": (int, "N", "offline: edits to try for each row (default: 8)"),
    "strength": (int, "N", "offline: misleading cues to add for each 200 words (default: 1)"),
    "endpoint": (str, "URL", "llm: an OpenAI-compatible server, which will see the texts"),
    "llm": (str, "NAME", "llm: the language model to ask there"),
    "api_key_env": (str, "NAME", "llm: the variable with the key (default: OPENAI_API_KEY)"),
    "temperatures": (_numbers, "T,...", "llm: default: 0.4,0.7,1.0"),
    "concurrency": (int, "N", "llm: requests at a time (default: 4)"),
    "requests_per_minute": (int, "N", "llm: the most to start (default: no limit)"),
    "retries": (int, "N", "llm: for each request (default: 5)"),
}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    options.add(parser, "input", "output", required=True)
    add("--kind", type=options.names, action="extend", help=f"{','.join(BUILT_INS)} (default: all)")
    add("--generator", help="offline (the default), llm (with --endpoint) or a plugin's")
    options.add(
        parser,
        "model",
        default=None,
        help="the model to attack (default: sentiment if its labels fit, else naive Bayes)",
    )
    options.add(parser, "labels")
    options.add(parser, "multi-label", help="a row has any number of labels, as a list or a,b")
    add("--rows", type=options.positive, metavar="N", help="use a sample of this many rows")
    add("--variants", type=options.positive, default=1, metavar="N", help="of each row and kind")
    add("--templates", choices=SETS, default="test", help="`train` never uses test (the default)")
    add("--review", metavar="PAGE.html", help="also write a page that marks each difference")
    add("--rejected", nargs="+", action="extend", default=[], metavar="FILE", help="saved from it")
    add("--dry-run", action="store_true", help="estimate the work, and send and write nothing")
    options.add(
        parser, "seed", type=int, default=0, help="fixes the sample and the edits (default: 0)"
    )
    options.add(parser, "device", *options.READING, *options.LABELS, "exact-cells", "force", "json")
    for name, (parse, metavar, help) in GENERATOR_OPTIONS.items():
        add(f"--{name.replace('_', '-')}", type=parse, metavar=metavar, help=help)


def _rows(path: str) -> list[tables.Row]:
    try:
        with tables.open_table(path, text_column="rejected") as table:
            return [row for _, row in table.placed]
    except UnclearColumn as error:  # --text-column is no way out here
        raise Error(f"--rejected takes a file that the --review page saved, not {path}.") from error


def run(args: Namespace) -> None:
    output = Path(args.output)
    format_of(output)
    ending = "".join(output.suffixes[-2 if output.suffix.lower() == ".gz" else -1 :])
    rejects = output.with_name(f"{output.name.removesuffix(ending)}.rejects{ending}")
    for path in (output, rejects):
        options.spare_inputs(path, args.input, *args.rejected, force=args.force)
    options.spare_page(args.review, args.input, output, rejects, *args.rejected, force=args.force)
    with tables.open_table(args.input, **options.reading(args)) as table:
        rows, texts, labels = zip(*table.examples(args.label_column, args.multi_label), strict=True)

    generator = args.generator or ("llm" if args.endpoint else "offline")
    own = {name: value for name in GENERATOR_OPTIONS if (value := getattr(args, name)) is not None}
    model = args.model
    if generator == "llm":
        own["journal"] = output.with_name(f"{output.name}.journal")
    elif model is None and {label.casefold() for label in labels} <= SENTIMENT_LABELS:
        model = "sentiment"
    if model and args.labels:
        placed = {"multi_label": bool(args.multi_label), "device": args.device}
        model, args.device = load_model(model, labels=args.labels, **placed), "auto"
    result = generate(
        texts,
        labels,
        args.kind or list(BUILT_INS),
        generator=generator,
        model=model,
        multi_label=bool(args.multi_label),
        ids=[row.get("id", number) for number, row in zip(table.numbers(), rows, strict=False)],
        **{name: getattr(args, name) for name in PASSED_ON},
        rejected=[row for path in args.rejected for row in _rows(path)],
        **own,
    )
    if result.estimate:
        words = ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in result.estimate.items())
        print(tables.to_json(result.estimate) if args.json else f"About {words}.")
        return

    tables.write_rows(rejects, [result.rejects], line=lambda r: f"{r['reason']}: {r['text']}")
    if not result.rows:
        raise Error(f"Review rejected every variant. The reasons are in {rejects}.")
    tables.write_rows(output, [result.rows], exact=args.exact_cells)
    if args.review:
        sources = {digest(text): text for text in texts}
        write_review(args.review, result.rows, [sources[r["source_digest"]] for r in result.rows])
    reasons = Counter(row["reason"].partition(":")[0] for row in result.rejects)
    if args.json:
        print(tables.to_json({"rows": len(result.rows), "rejected": reasons, "rejects": rejects}))
    else:
        why = ", ".join(f"{count} {reason}" for reason, count in reasons.most_common())
        rejected = f" Rejected: {why} (see {rejects})." if why else ""
        print(f"Wrote {len(result.rows):,} rows to {output}.{rejected}")
