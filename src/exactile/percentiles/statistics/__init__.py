"""The statistics, one to a file. Each says which ranks it needs, and how to combine them."""
