"""An option that takes one value is refused when repeated. Click would keep the last in silence."""

from collections import Counter

import click


def refuse_repeats(command: click.Command, words: list[str], parent: click.Context) -> None:
    """`words` start with the command's name. A group's subcommand is checked too."""
    context = click.Context(command, parent, words[0], **command.context_settings)
    _, rest, given = command.make_parser(context).parse_args(words[1:])
    for option, times in Counter(given).items():
        if times > 1 and takes_one_value(option):
            name = max(option.opts, key=len)
            raise click.UsageError(f"{name} takes one value, and was given {times} times.", context)
    if (
        rest
        and isinstance(command, click.Group)
        and (inner := command.get_command(context, rest[0]))
    ):
        refuse_repeats(inner, rest, context)


def takes_one_value(parameter: click.Parameter) -> bool:
    if not isinstance(parameter, click.Option):
        return False
    return not (parameter.multiple or parameter.is_flag or parameter.count)
