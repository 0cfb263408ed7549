"""Options that take one value, and are given several."""

import logging
from collections.abc import Sequence

import click


def warn_of_repeats(command: click.Command, arguments: Sequence[str], parent: click.Context) -> None:
    """The last value counts, since a wrapper may override a flag that way. No value is shown: it may be a secret."""
    if isinstance(command, click.Group):
        if arguments and (inner := command.get_command(parent, arguments[0])):
            warn_of_repeats(inner, arguments[1:], parent)
        return
    options = [option for option in command.params if isinstance(option, click.Option)]
    # The same options, but each keeps all of its values.
    twin = click.Command(None, params=[click.Option(o.opts, multiple=True) for o in options if not o.is_flag])
    context = click.Context(twin, resilient_parsing=True, ignore_unknown_options=True)
    given, _, _ = twin.make_parser(context).parse_args(list(arguments))
    single = {option.opts[0] for option in options if not option.multiple}
    for option in twin.params:
        if option.opts[0] in single and len(set(given.get(str(option.name), ()))) > 1:
            logging.warning("%s takes one value, so only the last one counts", option.opts[0])
