"""Shell completion. Click's own can't choose between a default command and subcommands."""

import glob
from collections.abc import Callable, Mapping

import click
from click.shell_completion import CompletionItem, get_completion_class

VARIABLE = "_EXACTILE_COMPLETE"


def complete(
    instruction: str, subcommands: Mapping[str, str], load: Callable[[str | None], click.Command]
) -> None:
    """Answer an instruction such as bash_source or zsh_complete. `load(None)` is the default command."""
    shell, _, action = instruction.partition("_")
    completion_class = get_completion_class(shell)
    if completion_class is None or action not in ("source", "complete"):
        raise ValueError(f"{VARIABLE}={instruction} is not one of bash_source, zsh_source and fish_source")
    completion = completion_class(load(None), {}, "exactile", VARIABLE)
    if action == "source":
        click.echo(completion.source())
        return
    words, start = completion.get_completion_args()
    # Bash makes three words of --format=json.
    words, start = [word for word in words if word != "="], "" if start == "=" else start
    names = [] if words else [name for name in subcommands if name.startswith(start)]
    if names:
        # A shell offers files by itself only when it is given no words.
        items = [CompletionItem(name, help=subcommands[name]) for name in names]
        items += map(CompletionItem, sorted(glob.glob(glob.escape(start) + "*")))
    else:
        if words and words[0] in subcommands:
            completion.cli = load(words.pop(0))
        items = completion.get_completions(words, start)
    click.echo("\n".join(map(completion.format_completion, items)))
