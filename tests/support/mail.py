"""A real SMTP server on loopback, and the worker's jobs run in the test's own process."""

import re
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from secondread.jobs.job_kinds import JOB_KINDS
from secondread.jobs.one_job import run_due
from tests.support.servers import free_port


def parse(content):
    return message_from_bytes(content, policy=policy.default)


def run_jobs(workspace):
    for kind in JOB_KINDS.values():
        run_due(workspace, kind)


def folder_mail(workspace):
    """Run what is due, and give every message in the workspace's folder."""
    run_jobs(workspace)
    paths = sorted(workspace.config.mail_folder.glob("*.eml"), key=lambda p: (len(p.name), p.name))
    return [parse(path.read_bytes()) for path in paths]


def link_in(text):
    return re.search(r"/(join|reset|login/link|account/email/confirm)\?token=[\w-]+", text)[0]


class MailServer:
    def __init__(self):
        self.port, self.messages, self.refusals, self.controller = free_port(), [], {}, None

    def start(self, **options):
        self.controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, **options)
        self.controller.start()

    def stop(self):
        if self.controller:
            self.controller.stop()
            self.controller = None

    def subjects(self, name):
        return [one["Subject"] for one in self.messages if one["To"] == f"{name}@example.org"]

    async def handle_RCPT(self, _server, _session, envelope, address, _options):
        if address in self.refusals:
            return self.refusals[address]
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, _server, _session, envelope):
        self.messages.append(parse(envelope.content))
        return "250 OK"
