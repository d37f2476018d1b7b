"""Running sessions: simulated, or live in the real-time process under its supervisor."""
