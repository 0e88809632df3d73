"""Every route of the app, for the tests and benchmarks that must miss none."""

import re
from collections import Counter, deque
from html import unescape
from itertools import product
from urllib.parse import unquote, urljoin, urlsplit

from werkzeug.routing import AnyConverter


def routes(app, method=None):
    """(rule, method) pairs."""
    return [
        (rule, one)
        for rule in app.url_map.iter_rules()
        for one in sorted(rule.methods - {"HEAD", "OPTIONS"})
        if method in (None, one)
    ]


def addresses(app, rule, method, values):
    """The rule's addresses: each choice of each argument, and 1 for an argument not in `values`."""
    choices = {}
    for name in sorted(rule.arguments):
        converter = rule._converters[name]
        given = sorted(converter.items) if isinstance(converter, AnyConverter) else [1]
        given = values.get(name, given)
        choices[name] = given if isinstance(given, list) else [given]
    build = app.url_map.bind("").build
    return [
        build(rule.endpoint, dict(zip(choices, chosen, strict=True)), method=method)
        for chosen in product(*choices.values())
    ]


def crawl(app, visitor, starts=("/",), per_endpoint=3):
    """Follow links and htmx requests. Yields (endpoint, address, response), a few an endpoint."""
    waiting, seen, visits = deque(starts), set(starts), Counter()
    while waiting:
        address = waiting.popleft()
        endpoint, arguments = app.url_map.bind("localhost").match(unquote(urlsplit(address).path))
        kind = (endpoint, arguments.get("queue_id"))
        visits[kind] += 1
        if endpoint == "static" or visits[kind] > (1 if kind[1] else per_endpoint):
            continue
        response = visitor.get(address)
        yield endpoint, address, response
        links = [response.location] if response.location else []
        if response.mimetype == "text/html":
            links += map(unescape, re.findall(r'(?:href|hx-get)="((?!//)[/?][^"]*)', response.text))
        for link in {urljoin(address, link).partition("#")[0]: None for link in links}:
            if link not in seen:
                seen.add(link)
                waiting.append(link)
