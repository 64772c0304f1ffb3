"""`rpdmw train`"""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from rpdmw import tables
from rpdmw.cli import options
from rpdmw.tables.formulas import unguard
from rpdmw.training import train
from rpdmw.training.corpus import digest
from rpdmw.training.run import is_multi_label
from rpdmw.training.settings import NAMES, Settings

SHOWN_CLASSES = 10


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "input", required=True)
    options.add(parser, "output", required=True, metavar="DIR", help="the model folder to write")
    options.add(parser, "model", default=None, help="a transformer to harden (default: a new CNN)")
    parser.add_argument("--plain", action="store_true", help="the baseline: make no variants")
    parser.add_argument(
        "--adversarial",
        metavar="FILE",
        nargs="+",
        action="extend",
        default=[],
        help="also train on these sets, made from the input by `rpdmw generate`",
    )
    options.add(parser, "multi-label", help="a row has any number of labels, as a list or a,b")
    options.add(parser, "device", *options.READING, *options.LABELS, "force", "json")
    add_settings(parser, NAMES)


def add_settings(parser: ArgumentParser, names: tuple[str, ...], **helps: str) -> None:
    for setting in (setting for setting in fields(Settings) if setting.name in names):
        default = "" if setting.default is None else f" (default: {setting.default})"
        parser.add_argument(
            f"--{setting.name.replace('_', '-')}",
            type=float if setting.type in (float, float | None) else int,
            default=setting.default,
            metavar="N",
            help=helps.get(setting.name, setting.metadata["help"]) + default,
        )


def _describe(epoch: dict[str, float]) -> str:
    scores = "".join(
        f", {name} F1 {epoch[f'{name}_micro_f1']:.3f}/{epoch[f'{name}_macro_f1']:.3f}"
        for name in ("validation", "adversarial")
        if f"{name}_loss" in epoch
    )
    return f"epoch {epoch['epoch']}: loss {epoch['loss']:.3f}{scores}"


class _Sources:
    """Finds the text that a row was made from: by its digest, or else by its `source_id`."""

    def __init__(self, rows: Sequence[tables.Row], texts: Sequence[str]) -> None:
        # A stored set may have been made from a CSV cell without its formula's apostrophe.
        self.by_digest = {digest(form(text)): text for form in (unguard, str) for text in texts}
        pairs = zip(rows, texts, strict=True)
        self.by_id = {unguard(str(row["id"])): text for row, text in pairs if "id" in row}

    def text(self, row: tables.Row) -> str | None:
        if row.get("source_digest"):
            return self.by_digest.get(row["source_digest"])
        return self.by_id.get(unguard(str(row.get("source_id"))))

    def digest(self, row: tables.Row) -> str | None:
        text = self.text(row)
        return row.get("source_digest") if text is None else digest(text)


def _variants(paths: list[str], sources: _Sources) -> list[dict[str, Any]]:
    rows = []
    for path in paths:
        with tables.open_table(path) as table:
            for _, row, text in table.texts():
                if row.keys() >= {"reason", "source_text"}:  # as when a wildcard names the sets
                    table.notes.append("left out, since review rejected its rows")
                    break
                if row.get("source_digest") and not (sources.text(row) or "").startswith("'"):
                    text = unguard(text)  # `generate` put the apostrophe there
                rows.append(row | {"text": text, "source_digest": sources.digest(row)})
    return rows


def run(args: Namespace) -> None:
    multi_label = bool(args.multi_label) or is_multi_label(args.model)
    with tables.open_table(args.input, **options.reading(args)) as table:
        rows, texts, labels = zip(*table.examples(args.label_column, multi_label), strict=True)
    if not multi_label:  # a mistyped label becomes a class, so show the rarest
        sizes = [f"{name!r} {count:,}" for name, count in Counter(labels).most_common()[::-1]]
        more = f" and {len(sizes) - SHOWN_CLASSES:,} more" * (len(sizes) > SHOWN_CLASSES)
        print(f"rows: {', '.join(sizes[:SHOWN_CLASSES])}{more}", file=sys.stderr)
    sources = _Sources(rows, texts)
    trained = train(
        texts,
        labels,
        args.output,
        model=args.model,
        plain=args.plain,
        multi_label=multi_label,
        adversarial=_variants(args.adversarial, sources),
        sources=list(map(sources.digest, rows)),
        label_map=args.label_map,
        device=args.device,
        force=args.force,
        on_epoch=lambda epoch: print(_describe(epoch), file=sys.stderr),
        **{name: getattr(args, name) for name in NAMES},
    )
    summary = {"output": args.output, "rows": len(rows), "labels": trained.labels, **trained.best}
    print(
        tables.to_json(summary)
        if args.json
        else f"Wrote {args.output}, from {_describe(trained.best)}"
    )
