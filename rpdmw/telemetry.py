"""Turns off the reports that rpdmw's dependencies send to their makers."""

import os

# Each library reads its variable once, as it is imported, and child processes inherit them all.
OFF = {
    "ORT_DISABLE_TELEMETRY": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "FLWR_TELEMETRY_ENABLED": "0",
}


def turn_off() -> None:
    """A variable that the user has set is their choice, and stays."""
    for name, value in OFF.items():
        os.environ[name] = os.environ.get(name) or value
