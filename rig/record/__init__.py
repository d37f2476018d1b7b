"""The event log, sessions on disk, import and export."""
