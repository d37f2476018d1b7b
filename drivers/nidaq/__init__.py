"""The NI-DAQ driver."""
