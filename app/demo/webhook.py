"""A webhook and a line of its log. A demo's worker sends nothing to any webhook."""

from secondread.app.demo.stage import Stage
from secondread.app.models import Webhook
from secondread.app.notices.webhooks import add_delivery, new_secret


def add(stage: Stage) -> None:
    url = "https://chat.example.invalid/hooks/releases-7f3a"
    webhook = Webhook(project=stage.project, url=url, secret=new_secret())
    stage.session.add(webhook)
    stage.session.flush()
    add_delivery(stage.session, webhook)
