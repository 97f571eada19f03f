"""`python -m exactile` is the `exactile` command."""

from exactile.cli import main

if __name__ == "__main__":
    main()
