"""Readers for the YAML files and tables that people type and save."""
