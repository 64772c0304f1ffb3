"""Attacks, metrics, reports and latency."""
