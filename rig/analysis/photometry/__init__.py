"""Fibre photometry: from a recording to the responses around a session's events."""
