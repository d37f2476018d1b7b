"""The tasks, one a file, with their presets."""
