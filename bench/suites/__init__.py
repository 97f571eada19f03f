"""One module a suite; each has a `rows()` generator."""
