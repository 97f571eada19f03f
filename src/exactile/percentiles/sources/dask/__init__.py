"""Dask collections. Dask schedules every task; this package only says what each pass does."""
