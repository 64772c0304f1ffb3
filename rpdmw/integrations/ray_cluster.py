"""Starting or joining a Ray cluster, without the calls to other hosts that Ray makes by default."""

import logging
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from rpdmw._fast.threads import usable_cores
from rpdmw.errors import Error, import_extra

# Despite its name, this works on every system. New nodes then listen on loopback alone, and Ray
# does not look for its own address by opening a socket toward a public DNS server.
LOOPBACK = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# Even with statistics off, Ray's head asks the cloud metadata addresses where it runs, and has no
# setting against that. Given a proxy without a host, those requests fail before they are sent.
NO_HTTP = {"http_proxy": "http://", "no_proxy": "localhost"}
OBJECT_STORE_BYTES_A_CORE = 100 << 20


@contextmanager
def _environment(changes: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    try:
        yield
    finally:
        for name in changes:
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def quiet_ray() -> Iterator[Any]:
    """The `ray` module. Nodes that start within the block contact nothing but their cluster."""
    with _environment(LOOPBACK | NO_HTTP):
        yield import_extra("ray", "ray")


@contextmanager
def connected(address: str = "local") -> Iterator[Any]:
    """The `ray` module, connected to `address`. "local" starts a cluster that ends with the block.

    Ray reads its settings as it is imported, so import it no earlier.
    """
    if "://" in address:
        raise Error("Ray Data cannot work through Ray Client. Run on a node, with --ray HOST:PORT.")
    is_local = address == "local"
    # Without a token, any user of this machine could run code in the cluster. Ray reads the
    # mode once, so it cannot be set for a program that uses Ray itself.
    token = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex(32)}
    settings = token if is_local and "ray" not in sys.modules else {}
    # At any lower level, Ray's core prints an error about each sound actor of Ray Data.
    settings["RAY_BACKEND_LOG_LEVEL"] = os.environ.get("RAY_BACKEND_LOG_LEVEL", "fatal")
    proxies = {name: os.environ.get(name, os.environ.get(name.upper(), "")) for name in NO_HTTP}
    local = {
        "num_cpus": usable_cores(),
        "object_store_memory": OBJECT_STORE_BYTES_A_CORE * usable_cores(),
        "include_dashboard": False,
        "runtime_env": {"env_vars": proxies},  # a worker may have to fetch the model
    }
    with _environment(settings):
        with quiet_ray() as ray:
            is_ours = not ray.is_initialized()
            if is_ours:
                _start(ray, address, local if is_local else {})
        try:
            yield ray
        finally:
            if is_ours:
                ray.shutdown()


def _start(ray: Any, address: str, options: dict[str, Any]) -> None:
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR, **options)
    except (ConnectionError, ValueError) as error:
        raise Error(
            f"Cannot use the Ray cluster {address!r}: {error}. Give local, or run on one of "
            "the cluster's nodes and give auto or the head's HOST:PORT."
        ) from error
