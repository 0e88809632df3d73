import re

from secondread.app.files.records import CaseRecord
from tests.support.pictures import data_url, picture

RED = picture()
BLUE = picture("blue")


def addresses(page):
    return list(dict.fromkeys(re.findall(r'src="(/images/[^"]+)"', page.text)))


def test_an_image_is_served_only_to_one_who_was_shown_its_case(team, visit):
    team.store("v1", [CaseRecord("a", "Draw.", data_url(RED))])
    team.store("v2", [CaseRecord("a", "Draw.", data_url(BLUE))])
    queue = team.queue("v1", reviewers=["mia", "max"])
    [address] = addresses(visit("mia").get(f"/queues/{queue.id}/review"))
    assert re.fullmatch(r"/images/[0-9a-f]{64}/[0-9a-f]{32}", address)
    reply = visit("mia").get(address)
    assert (reply.data, reply.mimetype) == (RED, "image/png")
    assert "private" in reply.headers["Cache-Control"]
    assert [visit(name).get(address).status_code for name in ("max", "adam")] == [404, 404]
    assert visit().get(address).status_code in (302, 303)

    [other] = addresses(visit("adam").get("/projects/default/runs/v2/cases/0"))
    assert visit("adam").get(other).data == BLUE
    assert visit("mia").get(other[:-32] + address[-32:]).status_code == 404

    team.reviewer(queue, "mia").active = False
    team.session.commit()
    assert visit("mia").get(address).status_code == 404
