"""Other programs' data files, read into ordinary sessions: one module a format."""
