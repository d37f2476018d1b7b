"""Lines, the driver interface and the rig file."""
