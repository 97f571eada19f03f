"""Data that comes in pieces, such as a file's batches or Dask's partitions, and is read in passes."""
