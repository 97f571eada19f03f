"""Percentiles: the definitions, the inputs that they accept, and the drivers that find ranks."""
