from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from threading import Barrier

import pytest
from sqlalchemy import select

from secondread.app import clock
from secondread.app.accounts import authority, invitations
from secondread.app.accounts.queries import active_accounts, find_account, lookup_account
from secondread.app.errors import Refusal
from secondread.app.models import ApiToken, Role
from secondread.app.review.deactivation import deactivate_account
from tests.support.mail import folder_mail, link_in
from tests.support.team import PASSWORD, Visitor, text_of

NEW = {"password": "a new password", "again": "a new password"}


def invite(visitor, email="nia@example.org", role="member"):
    return visitor.post("/admin/people/invitations", email=email, role=role)


def is_signed_in(visitor):
    return visitor.get("/account").status_code == 200


def at_once(workspace, *actions):
    """Each action has a session of its own. Gives how many were not refused."""
    together = Barrier(len(actions))

    def attempt(action):
        with workspace.session() as session:
            known = {one.name: one for one in active_accounts(session)}
            together.wait()
            try:
                action(session, known)
            except Refusal:
                return False
            session.commit()
            return True

    with ThreadPoolExecutor(len(actions)) as pool:
        return sum(pool.map(attempt, actions))


def test_first_owners_link_works_only_while_there_is_no_owner(app, workspace):
    with workspace.session() as session:
        first, spare = (f"/join?token={invitations.first_owner_token(session)}" for _ in range(2))
        session.commit()
        visitor = Visitor(app)
        assert "no Owner yet" in text_of(visitor.get("/login"))
        assert visitor.post(first, name="Ola", email="ola@example.org", **NEW).status_code == 303
        assert "ola@example.org · Owner" in text_of(visitor.get("/account"))
        late = Visitor(app).post(spare, name="Eve", email="eve@example.org", **NEW)
        assert late.status_code == 404
        assert invitations.first_owner_token(session) is None


@pytest.mark.parametrize("used", ["copied", "mailed"])
def test_invitation_works_once_by_either_link_and_fixes_email_and_role(team, visit, used):
    links = {"copied": link_in(invite(visit("adam"), " Nia@Example.org ", "admin").text)}
    links["mailed"] = link_in(folder_mail(team.workspace)[0].get_content())
    visit().post(links[used], name="Nia", email="other@example.org", role="owner", **NEW)
    assert "Nia · nia@example.org · Admin" in text_of(visit().get("/account"))
    assert [visit().get(link).status_code for link in links.values()] == [404, 404]


def test_refused_joining_keeps_what_was_typed_and_the_link(visit):
    link = link_in(invite(visit("adam")).text)
    taken = visit().post(link, name="MIA", **NEW)
    assert "already an account" in taken.text
    assert 'value="MIA"' in taken.text
    assert "not the same" in visit().post(link, name="Nia", password="12345678", again="1").text
    assert "needs at least 8" in visit().post(link, name="Nia", password="1", again="1").text
    assert visit().post(link, name="Nia", **NEW).status_code == 303


@pytest.mark.parametrize("end", ["revoked", "replaced", "expired", "demoted", "deactivated"])
def test_invitation_ends(team, visit, monkeypatch, end):
    link, adam = link_in(invite(visit("adam")).text), team.accounts["adam"].id
    assert visit().get(link).status_code == 200
    later, (invitation,) = (
        clock.now() + timedelta(days=8),
        invitations.open_invitations(team.session),
    )
    {
        "revoked": lambda: visit("olive").post(f"/admin/people/invitations/{invitation.id}/revoke"),
        "replaced": lambda: invite(visit("olive")),
        "expired": lambda: monkeypatch.setattr(clock, "now", lambda: later),
        "demoted": lambda: visit("olive").post(f"/admin/people/{adam}/role", role="member"),
        "deactivated": lambda: visit("olive").post(f"/admin/people/{adam}/deactivate"),
    }[end]()
    assert visit().post(link, name="Nia", **NEW).status_code == 404
    assert len(folder_mail(team.workspace)) == (end == "replaced")


@pytest.mark.parametrize(
    ("email", "role", "cause"),
    [
        ("mia@example.org", "member", "already has the account"),
        ("a@example.org\nBcc: b@example.org", "member", "is not an email address"),
        ("a@example.org", "king", "choose Owner, Admin or Member"),
    ],
)
def test_bad_invitation_is_refused(team, visit, email, role, cause):
    response = invite(visit("adam"), email, role)
    assert (response.status_code, invitations.open_invitations(team.session)) == (422, [])
    assert cause in response.text


def test_only_an_owner_touches_owners(team, visit):
    other, adam = team.hire("otto", "owner").id, visit("adam")
    invite(visit("olive"), role="owner")
    (invitation,) = invitations.open_invitations(team.session)
    refused = [
        invite(adam, "other@example.org", "owner"),
        invite(adam),
        adam.post(f"/admin/people/invitations/{invitation.id}/revoke"),
        adam.post(f"/admin/people/{team.accounts['adam'].id}/role", role="owner"),
        adam.post(f"/admin/people/{other}/role", role="member"),
        adam.post(f"/admin/people/{other}/deactivate"),
    ]
    assert visit("olive").post(f"/admin/people/{other}/deactivate").status_code == 303
    refused.append(adam.post(f"/admin/people/{other}/reactivate"))
    assert {response.status_code for response in refused} == {403}


def test_last_owner_cannot_be_removed(team, visit, cli):
    olive = f"/admin/people/{team.accounts['olive'].id}"
    assert visit("olive").post(f"{olive}/role", role="admin").status_code == 409
    assert visit("olive").post(f"{olive}/deactivate").status_code == 409
    assert "last Owner" in cli("user", "deactivate", "olive").err


def test_two_owners_who_step_down_at_once_leave_one(team):
    team.hire("otto", "owner")
    done = at_once(
        team.workspace,
        lambda session, known: deactivate_account(session, known["olive"], None),
        lambda session, known: authority.change_role(session, known["otto"], Role.ADMIN, None),
    )
    assert (done, invitations.has_owner(team.session)) == (1, True)


def test_deactivation_ends_sessions_tokens_and_leases_but_keeps_labels(app, team, visit):
    team.run()
    queue, mia = team.queue(sample=2, reviewers=["mia", "max"]), team.accounts["mia"].id
    team.token("mia")
    visit("mia").label(queue, "pass")
    held = visit("mia").next_case(queue)
    assert visit("max").next_case(queue) is None
    visit("adam").post(f"/admin/people/{mia}/deactivate")
    assert visit("max").next_case(queue) == held
    assert len(team.labels(queue)) == 1
    assert visit().post("/login", name="mia", password=PASSWORD).status_code == 422
    visit("adam").post(f"/admin/people/{mia}/reactivate")
    assert not is_signed_in(visit("mia"))
    assert team.session.scalar(select(ApiToken.revoked_at))
    assert is_signed_in(Visitor(app, "mia"))


def test_reset_link_works_once_and_ends_other_sessions_and_links(team, visit):
    signed_in = visit("mia")
    for name in ("mia", "MIA@example.org"):
        visit().post("/forgot", name=name)
    links = [link_in(one.get_content()) for one in folder_mail(team.workspace)]
    assert visit().get(links[0].replace("/reset", "/join")).status_code == 404
    assert visit().post(links[0], **NEW).status_code == 303
    assert (is_signed_in(visit()), is_signed_in(signed_in)) == (True, False)
    assert [visit().post(link, **NEW).status_code for link in links] == [404, 404]
    assert visit().post("/login", name="mia", password=NEW["password"]).status_code == 303


def test_asking_for_a_reset_tells_no_names(team, visit):
    def replies(name):
        asked = [visit().post("/forgot", name=name).status_code for _ in range(4)]
        return asked, text_of(visit().get("/forgot"))

    known, unknown = replies("mia"), replies("nobody")
    assert known == unknown
    assert known[0] == [303, 303, 303, 429]
    assert len(folder_mail(team.workspace)) == 3


def test_changing_a_password_needs_the_current_one_and_keeps_only_this_session(app, visit):
    here, elsewhere = visit("mia"), Visitor(app, "mia")
    assert here.post("/account/password", current="wrong", **NEW).status_code == 422
    assert is_signed_in(elsewhere)
    assert here.post("/account/password", current=PASSWORD, **NEW).status_code == 303
    assert (is_signed_in(here), is_signed_in(elsewhere)) == (True, False)


def test_token_is_shown_once_and_only_its_holder_revokes_it(team, visit):
    token = "sr_" + text_of(visit("adam").post("/account/tokens", name="CI")).split("sr_")[1][:43]
    revoke = f"/account/tokens/{team.session.scalar(select(ApiToken.id))}/revoke"

    def works():
        headers = {"Authorization": f"Bearer {token}"}
        gate = visit().get("/api/v1/projects/default/runs/v1/gate", headers=headers)
        return gate.status_code != 401

    assert token not in visit("adam").get("/account").text
    assert (visit("olive").post(revoke).status_code, works()) == (404, True)
    assert (visit("adam").post(revoke).status_code, works()) == (303, False)


def test_commands_manage_accounts(team, visit, cli):
    signed_in = visit("mia")
    assert cli("user", "password", "mia", "--password-stdin", stdin="from stdin\r\n").code == 0
    assert not is_signed_in(signed_in)
    assert visit().post("/login", name="mia", password="from stdin").status_code == 303
    assert visit().get(link_in(cli("user", "reset-link", "mo").out)).status_code == 200
    assert cli("user", "role", "mo", "admin").code == cli("user", "deactivate", "max").code == 0
    assert "max@example.org member, deactivated" in " ".join(cli("user", "list").out.split())
    assert cli("user", "reactivate", "max").code == 0
    assert cli("user", "deactivate", "nobody").code == 2
    team.session.expire_all()
    assert find_account(team.session, "mo").is_admin
    assert lookup_account(team.session, "max").active
