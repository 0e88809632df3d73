"""A workspace to try Secondread in. Each module that `FEATURES` lists has an `add(stage)`."""

from importlib import import_module

from secondread.app.demo.stage import Stage
from secondread.app.models.workspace_settings import write_setting
from secondread.app.workspace import Workspace

BANNER = "Demo: the shop, its answers and labels are synthetic. Stopping it deletes everything."

FEATURES = [
    "release",
    "annotation",
    "diagnosis",
    "rounds",
    "judge",
    "comparison",
    "flagged",
    "keys",
    "vendor",
    "invitation",
    "conversations",
    "rich_cases",
    "until_decided",
    "weeks",
    "traces",
    "candidates",
    "removal",
    "webhook",
]


def fill(workspace: Workspace, password: str) -> None:
    with workspace.session() as session:
        # Its people are made up, so its mail must reach no mail server, however it is served.
        write_setting(session, "demo", True)
        stage = Stage(session, password)
        for name in FEATURES:
            import_module(f"secondread.app.demo.{name}").add(stage)
            session.commit()
