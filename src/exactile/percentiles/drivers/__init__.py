"""Finding the neighbours of each wanted rank: by sieving pieces, or within segments of a copy."""
