"""The mock rig and the virtual animals."""
