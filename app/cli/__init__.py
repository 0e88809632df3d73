"""The command line. A command's module is imported only when it runs, so `--help` is quick."""

import sys
import traceback
from importlib import import_module

import click

from secondread.app.cli.output import warn
from secondread.app.cli.repeats import refuse_repeats
from secondread.app.errors import Outage, Refusal

# Name: (module in this package, its click command, one line of help)
COMMANDS = {
    "agreement": ("results.agreement", "agreement", "Report how far the raters in a sheet agree."),
    "backup": ("server.backups", "backup", "Write the whole workspace to one file."),
    "cases": ("runs.cases", "cases", "Save some of a run's cases as a data set."),
    "breakdown": ("results.breakdown", "breakdown", "Show a run's figures by a metadata field."),
    "compare": ("results.gate", "compare", "Decide on a run against a baseline."),
    "delete": ("runs.removal", "delete", "Delete a run or a project."),
    "erase": ("runs.removal", "erase", "Remove a text from every case, note and file."),
    "rename": ("runs.removal", "rename", "Give a run or a project a new name."),
    "demo": ("server.demo", "demo", "Serve a throwaway workspace of synthetic data."),
    "gate": ("results.gate", "gate", "Decide whether a run may be released."),
    "labels": ("review.label_sheets", "labels", "Label a local sample in a spreadsheet."),
    "review": ("review.command", "review", "Label a sample in the terminal, and check the judge."),
    "queue": ("queues.commands", "queue", "Open and manage queues."),
    "diagnose": (
        "harness.diagnose",
        "diagnose",
        "Rerun a RAG system's failed cases to see where to look.",
    ),
    "import": ("runs.imports", "import_file", "Store a run from a file or another tool's export."),
    "init": ("harness.commands", "init", "Write a small project that runs as it is."),
    "judge": (
        "harness.commands",
        "judge",
        "Score a stored run's answers with a judge, as a new run.",
    ),
    "judges": ("results.judges", "judges", "Set judges and their versions side by side."),
    "move-to-postgresql": (
        "server.backups",
        "move",
        "Move the workspace from SQLite to PostgreSQL.",
    ),
    "overview": ("results.overview", "overview", "Show a project's decisions, run by run."),
    "plan": ("results.plan", "plan", "Say how many labels a decision needs."),
    "potato": ("queues.potato", "potato", "Bring in a Potato project as an annotation queue."),
    "reasons": ("results.reasons", "reasons", "Say why answers fail."),
    "restore": ("server.backups", "restore", "Bring the workspace back from a backup."),
    "run": ("harness.commands", "run", "Run a system on a data set, and score its answers."),
    "serve": ("server.serve", "serve", "Serve the workspace's pages and API."),
    "user": ("server.users", "user", "Manage accounts and their API tokens."),
    "webhook": ("server.webhooks", "webhook", "Tell a channel or a program of decisions."),
    "worker": ("server.worker", "worker", "Send mail and compute heavy statistics, through RQ."),
    "verify": ("results.records", "verify", "Replay a decision record, with no workspace."),
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module, attribute, _ = COMMANDS[cmd_name]
        command: click.Command = getattr(import_module(f"secondread.app.cli.{module}"), attribute)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            refuse_repeats(command, args, ctx)
        return name, command, rest

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, COMMANDS[name][2]) for name in self.list_commands(ctx)])


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="secondread")
def secondread() -> None:
    """Human review for AI systems, with release decisions on intervals that hold.

    Data lives in $SECONDREAD_HOME, by default ./.secondread.
    """


def main(arguments: list[str] | None = None) -> int:
    """Exit 1 means that a rule failed, so no error may leave with Python's or click's own 1."""
    try:
        return int(secondread.main(arguments, "secondread", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        return 2
    except Refusal as refusal:
        warn(f"Error: {refusal}")
        return 2
    except click.Abort:
        warn("Interrupted.")
        return 130
    except Outage as outage:
        warn(f"Error: {outage}")
        return 5
    except SystemExit as leaving:
        # Click leaves with 1 when the reader of our output has gone.
        if isinstance(leaving.__context__, BrokenPipeError):
            return 141
        raise
    except Exception:
        traceback.print_exc(file=sys.stderr)
        warn("Secondread itself broke, so this is no result.")
        return 5
