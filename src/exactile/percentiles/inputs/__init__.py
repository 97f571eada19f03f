"""Turning what users pass (values, weights, keys) into arrays that the kernel reads."""
