"""Models of behaviour: arrays in, estimates out."""
