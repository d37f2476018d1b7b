"""A real-time operant rig controller."""

__version__ = "0.1.0"
