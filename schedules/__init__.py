"""Reinforcement rules."""
