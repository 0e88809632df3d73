"""A page's POST forms, as a browser would send them untouched."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urljoin


@dataclass
class Form:
    action: str
    values: dict[str, list[str]] = field(default_factory=dict)
    file_field: str | None = None


class _Reader(HTMLParser):
    def __init__(self, address: str) -> None:
        super().__init__()
        self.address = address
        self.forms: list[Form] = []
        self.form: Form | None = None
        # The name of the select or textarea that is open.
        self.within = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {key: value or "" for key, value in attrs}
        name = given.get("name")
        value = given.get("value", "")
        if tag == "form" and (given.get("method", "").lower() == "post" or "hx-post" in given):
            action = given.get("action") or given.get("hx-post", "")
            self.form = Form(urljoin(self.address, action))
            self.forms.append(self.form)
        elif self.form is None:
            return
        elif other := given.get("hx-post") or given.get("formaction"):
            self.forms.append(Form(urljoin(self.address, other), self.form.values))
        if tag == "option" and ("selected" in given or self.within not in self.form.values):
            self.form.values[self.within] = [value]
        elif not name or "disabled" in given:
            return
        elif tag in ("select", "textarea"):
            self.within = name
        elif given.get("type") == "file":
            self.form.file_field = name
        elif tag == "button":
            self.form.values.setdefault(name, [value])
        elif given.get("type") not in ("checkbox", "radio") or "checked" in given:
            self.form.values.setdefault(name, []).append(value)

    def handle_data(self, data: str) -> None:
        if self.form and self.within and self.lasttag == "textarea":
            self.form.values[self.within] = [data]

    def handle_endtag(self, tag: str) -> None:
        if tag in ("select", "textarea"):
            self.within = ""
        elif tag == "form":
            self.form = None


def forms_on(page: str, address: str) -> list[Form]:
    reader = _Reader(address)
    reader.feed(page)
    return reader.forms
