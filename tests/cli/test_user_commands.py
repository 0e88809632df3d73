def test_account_added_by_a_script_gets_a_link_to_choose_its_password(team, cli, visit):
    added = cli("user", "add", "nia", "--email", "nia@example.org", "--role", "member")
    assert added.code == 0
    nia, link = visit(), added.out.split()[-1].removeprefix("http://127.0.0.1:8000")
    assert nia.post("/login", name="nia", password="").status_code == 422
    assert nia.post(link, password="her own words", again="her own words").status_code == 303
    assert nia.get("/").status_code == 200


def test_password_cannot_be_asked_for_with_no_terminal(team, cli):
    refused = cli("user", "password", "mia")
    assert (refused.code, "--password-stdin" in refused.err) == (2, True)
