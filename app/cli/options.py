"""Options that many commands share."""

import click

from secondread.app.limits import LARGEST_INTEGER

project_option = click.option(
    "--project",
    default="default",
    show_default=True,
    envvar="SECONDREAD_PROJECT",
    help="The project to work in.",
)
queue_argument = click.argument("queue_id", metavar="ID", type=click.IntRange(1, LARGEST_INTEGER))
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
workspace_option = click.option(
    "--workspace", is_flag=True, help="Leave out local samples, as the pages do."
)
yes_option = click.option(
    "--yes", is_flag=True, help="Do it. Without this, only say what would go."
)
group_option = click.option(
    "--group",
    metavar="FIELD|none",
    help="Cases that share FIELD count once.  [default: group, a conversation id, or the input]",
)
