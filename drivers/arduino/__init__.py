"""The Arduino driver and its firmware."""
