"""The reports of benchmark tools, as a table with a row for each sample: its `benchmark` and its `value`."""
