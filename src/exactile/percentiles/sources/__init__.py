"""Where the values are. Each source gives the values at ranks, and the weight up to a value."""
