"""The methods of `.ex` for pandas. Importing `exactile.pandas` is what adds them to its objects."""
