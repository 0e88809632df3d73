"""Every route against every role, from the route table."""

import pytest

from secondread.app.web import create_app
from secondread.app.web.shared.access import Access
from tests.support.routes import addresses, routes
from tests.support.team import Visitor

MEMBERS = {"member", "assigned member", "adjudicator"}
ADMINS = {"admin", "assigned admin", "owner"}
STRANGERS = {"anonymous", "deactivated account"}
ADMITTED = {
    Access.ANYONE: MEMBERS | ADMINS | STRANGERS,
    Access.SIGNED_IN: MEMBERS | ADMINS,
    Access.REVIEWER: {"assigned member", "assigned admin"},
    Access.ADJUDICATOR: ADMINS | {"adjudicator"},
    Access.ADMIN: ADMINS,
    Access.OWNER: {"owner"},
}
NAMES = {
    "owner": "olive",
    "assigned admin": "adam",
    "admin": "ada",
    "assigned member": "mia",
    "member": "max",
    "adjudicator": "mo",
    "deactivated account": "gone",
    "anonymous": None,
}
# By blueprint or endpoint. Opening any other route to non-admins has to be a change here too.
NOT_ONLY_ADMINS = {
    "account": Access.SIGNED_IN,
    "adjudication": Access.ADJUDICATOR,
    "api.described": Access.ANYONE,
    "api.labelling": Access.REVIEWER,
    "health": Access.ANYONE,
    "images": Access.SIGNED_IN,
    "quota": Access.OWNER,
    "reviewer": Access.REVIEWER,
    "reviewer.home": Access.SIGNED_IN,
    "sign_in": Access.ANYONE,
    "sign_in.sign_out": Access.SIGNED_IN,
    "single_sign_on": Access.ANYONE,
    "static": Access.ANYONE,
}


def rule_for(endpoint):
    blueprint = endpoint.rpartition(".")[0]
    return NOT_ONLY_ADMINS.get(endpoint) or NOT_ONLY_ADMINS.get(blueprint, Access.ADMIN)


def is_turned_away(response):
    to_sign_in = response.status_code == 302 and response.location.startswith("/login")
    by_rule = response.status_code == 403 and "This is only for" in response.text
    return to_sign_in or by_rule or response.status_code == 401


def test_every_route_declares_the_rule_expected_of_it(app):
    declared = {name: getattr(view, "access", None) for name, view in app.view_functions.items()}
    assert declared == {name: rule_for(name) for name in declared}


def test_route_with_no_rule_is_refused_even_to_the_owner(workspace, team):
    app = create_app(workspace)
    app.add_url_rule("/forgotten", "forgotten", lambda: "secret")
    assert Visitor(app, "olive").get("/forgotten").status_code == 403


@pytest.mark.parametrize("by_token", [False, True], ids=["session", "token"])
@pytest.mark.parametrize("role", NAMES)
def test_route_admits_exactly_the_roles_of_its_rule(app, team, role, by_token):
    team.hire("ada", "admin")
    gone = team.hire("gone", "owner")
    team.run()
    routing = {"adjudicator_users": ["mo"]}
    queue = team.queue(kind="annotation", reviewers=["adam", "mia", "gone"], adjudication=routing)
    name = NAMES[role]
    visitor = Visitor(app, None if by_token else name)
    headers = {"Authorization": f"Bearer {team.token(name)}"} if by_token and name else {}
    gone.active = False
    team.session.commit()

    # Ids of nothing, so that a request which gets in changes nobody's standing.
    absent = dict.fromkeys(["account_id", "reviewer_id", "token_id"], 999)
    values = {"project": "default", "run": "v1", "queue_id": queue.id, **absent}
    wrong = []
    for rule, method in sorted(routes(app), key=lambda route: "sign_out" in route[0].endpoint):
        access, on_api = rule_for(rule.endpoint), rule.rule.startswith("/api/")
        counts = on_api if by_token else method == "GET" or not on_api
        admitted = (role if counts else "anonymous") in ADMITTED[access]
        if "sign_out" in rule.endpoint and role not in STRANGERS and not by_token:
            visitor = Visitor(app, name)
        address = addresses(app, rule, method, values)[0]
        form = {} if method == "GET" else {"csrf_token": visitor.csrf}
        response = visitor.client.open(address, method=method, data=form, headers=headers)
        if is_turned_away(response) == admitted or response.status_code >= 500:
            wrong.append((method, address, response.status_code))
    assert not wrong


def test_no_page_takes_a_post_without_its_csrf_token(app, team, visit):
    team.run()
    values = {"project": "default", "run": "v1", "queue_id": team.queue(reviewers=["olive"]).id}
    for rule, method in routes(app, "POST"):
        if not rule.rule.startswith("/api/") and rule_for(rule.endpoint) != Access.ANYONE:
            response = visit("olive").client.post(addresses(app, rule, method, values)[0])
            assert (rule.rule, response.status_code) == (rule.rule, 400)
