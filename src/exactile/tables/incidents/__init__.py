"""Finding when, and for which rows, the values were worse than usual."""
