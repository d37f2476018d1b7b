"""Measures, fits, group statistics, photometry and reports, from the record alone."""
