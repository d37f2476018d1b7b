"""Drivers for real boards."""
