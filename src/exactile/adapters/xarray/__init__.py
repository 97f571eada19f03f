"""The methods of `.ex` for xarray. Importing `exactile.xarray` is what adds them to its objects."""
