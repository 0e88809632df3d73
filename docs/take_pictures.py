"""Walk through the tutorial in Chromium, and save the manual's pictures in docs/images.

Run it from the checkout, after `make test`: `.venv/bin/python -m docs.take_pictures`.
"""

import os
import re
import subprocess
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.support import servers
from tests.support.browser import answer, case_on, ready
from tests.support.paths import ROOT
from tests.support.team import PASSWORD
from tests.support.tutorial import FILES, is_right

IMAGES = ROOT / "docs" / "images"


def save(page, name, **options):
    path = IMAGES / f"{name}.png"
    page.screenshot(path=path, **options)
    Image.open(path).quantize(64).save(path, optimize=True)


def make_account(page, link):
    page.goto(link)
    page.get_by_label("Name").fill("ana")
    page.get_by_label("Email").fill("ana@example.org")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("The same again").fill(PASSWORD)
    page.get_by_role("button", name="Make the account").click()


def import_run(page, run):
    page.get_by_role("link", name="Import a run").first.click()
    page.get_by_label("File").first.set_input_files(FILES / f"{run}.csv")
    page.get_by_label("Run name").fill(run)
    page.get_by_role("button", name="Import").click()


def walk(page, link):
    make_account(page, link)
    import_run(page, "week-1")
    page.get_by_label("How many answers in 100 must pass").fill("75")
    page.get_by_label("What passes?").fill("Pass if the number is the expected one.")
    # Once scrolled, the header would cover the top of the card.
    page.evaluate("scrollTo(0, 0)")
    save(page, "start", full_page=True, clip=page.locator("#needed").bounding_box())
    page.get_by_role("button", name="Have people decide").click()
    ready(page)
    save(page, "review")
    while case := case_on(page):
        answer(page, "p" if is_right("week-1", case) else "f")
    page.get_by_role("link", name="See the decision").click()
    expect(page.locator("[data-decision=PASS]")).to_be_visible()
    save(page, "decision")


def main():
    with TemporaryDirectory() as home, sync_playwright() as playwright:
        clean = {name: value for name, value in os.environ.items() if "SECONDREAD_" not in name}
        settings = {**clean, "SECONDREAD_HOME": home}
        with servers.serve(env=settings, stdout=subprocess.PIPE, text=True) as server:
            links = (re.search(r"http\S+token=\S+", line) for line in server.process.stdout)
            link = next(filter(None, links))[0]
            browser = playwright.chromium.launch(executable_path=servers.require("chromium"))
            walk(browser.new_page(viewport={"width": 960, "height": 600}), link)


if __name__ == "__main__":
    main()
