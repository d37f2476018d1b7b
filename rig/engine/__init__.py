"""The protocol API and its scheduler. Nothing here touches a clock, port, file or thread."""
