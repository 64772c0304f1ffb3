"""Starting or joining a Ray cluster, without the calls to other hosts that Ray makes by default."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

from rpdmw._fast.threads import usable_cores
from rpdmw.errors import Error, import_extra

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this works on every system. New nodes then listen on loopback alone, and
    # Ray does not look for its own address by opening a socket toward a public DNS server.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}
OBJECT_STORE_BYTES_A_CORE = 100 << 20


@contextmanager
def quiet_ray() -> Iterator[Any]:
    """The `ray` module. Nodes that start within the block contact nothing but their cluster."""
    with patch.dict(os.environ, QUIET):
        ray = import_extra("ray", "ray")
        with (
            # Read from the environment at import, which may have come earlier.
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
            # Even with statistics and the dashboard off, this process asks the cloud metadata
            # addresses where it runs, and reports to Ray's makers that statistics are off.
            patch("ray._private.node.Node.start_api_server"),
        ):
            yield ray


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection to `address`. "local" starts a cluster that ends with the block."""
    if "://" in address:
        raise Error("Ray Data cannot work through Ray Client. Run on a node, with --ray HOST:PORT.")
    is_local = address == "local"
    # Without a token, any user of this machine could run code in the cluster. Ray reads the
    # mode once, so it cannot be set for a program that uses Ray itself.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    settings = token if is_local and "ray" not in sys.modules else {}
    # At any lower level, Ray's core prints an error about each sound actor of Ray Data.
    settings["RAY_BACKEND_LOG_LEVEL"] = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    with patch.dict(os.environ, settings), quiet_ray() as ray:
        if ray.is_initialized():
            yield
            return
        local = {
            "num_cpus": usable_cores(),
            "object_store_memory": OBJECT_STORE_BYTES_A_CORE * usable_cores(),
            "include_dashboard": False,
        }
        try:
            ray.init(
                address,
                log_to_driver=False,
                logging_level=logging.ERROR,
                **(local if is_local else {}),
            )
        except (ConnectionError, ValueError) as error:
            raise Error(
                f"Cannot use the Ray cluster {address!r}: {error}. Give local, or run on one of "
                "the cluster's nodes and give auto or the head's HOST:PORT."
            ) from error
        try:
            yield
        finally:
            ray.shutdown()
