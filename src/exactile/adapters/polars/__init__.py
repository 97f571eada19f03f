"""The methods of `.ex` for Polars. Importing `exactile.polars` is what adds them to its objects."""
