from secondread.app.accounts.invitations import invite, open_invitations
from secondread.app.models import Role
from tests.support.mail import folder_mail, link_in
from tests.support.team import PASSWORD, text_of


def account(team, name):
    team.session.expire_all()
    return team.accounts[name]


def ask(team, visitor, email):
    assert visitor.post("/account/email", email=email, current=PASSWORD).status_code == 303
    letter = folder_mail(team.workspace)[-1]
    assert letter["To"] == email.lower()
    return link_in(letter.get_content())


def test_email_changes_only_once_its_holder_opens_the_link_sent_there(team, visit, cli):
    mia = visit("mia")
    reset = link_in(cli("user", "reset-link", "mia").out)
    mistyped = ask(team, mia, "mia@nwe.example")
    link = ask(team, mia, "Mia@New.example")
    assert "confirm mia@new.example" in text_of(mia.get("/account"))
    assert link not in visit("olive").get("/admin/mail").text
    assert mia.post(mistyped).status_code == 404
    assert visit().post(link).location == "/login"
    assert visit("max").post(link).status_code == 403
    assert mia.get(link).status_code == 200
    assert account(team, "mia").email == "mia@example.org"

    assert mia.post(link).status_code == 303
    assert account(team, "mia").email == "mia@new.example"
    assert visit().get(reset).status_code == 404
    assert mia.post(link).status_code == 404


def test_changed_email_takes_no_account_and_no_invited_role(team, visit):
    mia = visit("mia")
    for email, password, words in [
        ("olive@example.org", PASSWORD, "already an account"),
        ("mia@new.example", "wrong", "password is not right"),
        ("no address", PASSWORD, "not an email address"),
    ]:
        assert words in text_of(mia.post("/account/email", email=email, current=password))

    too_late = ask(team, mia, "newcomer@example.org")
    team.hire("newcomer")
    assert "already an account" in text_of(mia.post(too_late))

    invite(team.session, "boss@example.org", Role.OWNER, team.accounts["olive"])
    team.session.commit()
    link = ask(team, mia, "boss@example.org")
    assert len(open_invitations(team.session)) == 1
    mia.post(link)
    assert (account(team, "mia").role, open_invitations(team.session)) == ("member", [])


def test_command_changes_an_email_at_once(team, cli):
    assert cli("user", "email", "mia", "max@example.org").code == 2
    assert cli("user", "email", "mia", " Mia@New.example").code == 0
    assert account(team, "mia").email == "mia@new.example"
