"""The `exactile` command: arguments and printing, one module a command."""

from exactile.cli.main import main

__all__ = ["main"]
