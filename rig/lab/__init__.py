"""Experiments, subjects and training stages."""
