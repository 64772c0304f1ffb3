"""Adversarial examples: their kinds, their generators and their review."""
