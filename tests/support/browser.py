from tests.support.team import PASSWORD


class Browsers:
    """Signed-in Chromium pages. A script error or policy violation on any fails the test."""

    def __init__(self, chromium, url):
        self.chromium, self.url = chromium, url
        self.contexts, self.errors = [], []

    def __call__(self, name, path=None, password=PASSWORD, **options):
        context = self.chromium.new_context(base_url=self.url, **options)
        context.set_default_timeout(30_000)
        self.contexts.append(context)
        page = context.new_page()
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note_violation)
        if name:
            sign_in(page, name, password)
        if path:
            page.goto(path)
        return page

    def _note_violation(self, message):
        if "Content Security Policy" in message.text:
            self.errors.append(message.text)

    def close(self):
        for context in self.contexts:
            context.close()
        assert not self.errors


def sign_in(page, name, password=PASSWORD):
    page.goto("/login")
    page.get_by_label("Name or email").fill(name)
    page.get_by_label("Password").fill(password)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_role("button", name="Sign out").wait_for()


def case_on(page):
    """The id of the case on the page, or None."""
    return page.evaluate("document.querySelector('[data-case]')?.textContent ?? null")


def ready(page):
    """Wait until the case on the page takes presses."""
    page.wait_for_function("() => document.querySelector('#case[data-ready]')")


def answer(page, *keys, hurry=False):
    """Press keys, and wait until the next case takes presses.

    `hurry` moves the page's clock on in place of waiting, for tests of many cases.
    """
    ready(page)
    page.evaluate("document.querySelector('#case').dataset.answered = ''")
    for key in keys:
        page.keyboard.press(key)
    page.wait_for_selector("#case:not([data-answered])")
    if hurry:
        page.clock.fast_forward(400)
    ready(page)
