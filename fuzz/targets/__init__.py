"""One module a parser: `SEEDS`, valid inputs as bytes, and `check(data)`, which raises on a fault."""
