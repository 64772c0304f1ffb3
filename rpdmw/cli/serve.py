"""`rpdmw serve`: answer over HTTP."""

import os
from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from rpdmw.cli import options
from rpdmw.errors import import_extra
from rpdmw.serving.settings import Settings


def add_arguments(parser: ArgumentParser) -> None:
    options.add(parser, "model", "method", "device", "precision")
    options.add(
        parser,
        "seed",
        type=str,
        default=os.environ.get("RPDMW_SEED") or None,
        help="any string, for servers to share a secret (default: $RPDMW_SEED, else random)",
    )
    parser.add_argument("--host", default="127.0.0.1", help="any but loopback needs an API key")
    parser.add_argument("--port", type=int, default=8000, help="default: 8000; 0 picks a free one")
    parser.add_argument(
        "--api-key",
        default=os.environ.get("RPDMW_API_KEY"),
        help="default: $RPDMW_API_KEY, which unlike an argument is hidden from other users",
    )
    parser.add_argument("--workers", type=options.positive, default=1, help="processes")
    parser.add_argument(
        "--queue",
        type=options.positive,
        default=Settings.queue,
        help="requests that a worker holds before it answers 503 (default: %(default)s)",
    )
    parser.add_argument(
        "--labels-only", action="store_true", help="return no scores, which guide attackers"
    )
    parser.add_argument(
        "--playground",
        action=BooleanOptionalAction,
        help="serve the page at / (default: on loopback, unless --labels-only)",
    )


def run(args: Namespace) -> None:
    for module in ("fastapi", "uvicorn", "prometheus_client"):
        import_extra(module, "serve")
    from rpdmw.serving.server import is_loopback, listen, serve

    by_default = is_loopback(args.host) and not args.labels_only
    settings = Settings(
        api_key=args.api_key and args.api_key.strip(),  # a secret's file ends in a line break
        labels_only=args.labels_only,
        playground=by_default if args.playground is None else args.playground,
        queue=args.queue,
    )
    with listen(args.host, args.port, settings) as listener:
        serve(options.defense(args), listener, settings, args.workers)
