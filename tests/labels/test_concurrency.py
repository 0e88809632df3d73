from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx

from tests.support.team import PASSWORD, field_of


def work(url, queue_id, name):
    """Label until no case is offered, and return the items whose labels were acknowledged."""
    with httpx.Client(base_url=url, timeout=60) as client:
        form = {"csrf_token": field_of(client.get("/login").text, "csrf_token")}
        client.post("/login", data={**form, "name": name, "password": PASSWORD})
        page, saved = client.get(f"/queues/{queue_id}/review"), []
        while item := field_of(page.raise_for_status().text, "item"):
            label = {
                **form,
                "csrf_token": field_of(page.text, "csrf_token"),
                "item": item,
                "value": "pass",
            }
            page = client.post(
                f"/queues/{queue_id}/labels", data=label, headers={"HX-Request": "1"}
            )
            saved.append((int(item), name))
        return saved


def test_eight_reviewers_at_once_lose_no_label_and_add_no_surplus(team, server):
    names = [team.hire(f"reviewer{number}").name for number in range(8)]
    team.run(size=120)
    queue = team.queue(reviewers=names, num_annotators_per_item=3)
    with ThreadPoolExecutor(len(names)) as pool:
        saved = [
            one for own in pool.map(lambda n: work(server.url, queue.id, n), names) for one in own
        ]
    stored = [(label.item_id, label.reviewer.name) for label in team.labels(queue)]
    assert sorted(stored) == sorted(saved)
    assert Counter(Counter(item for item, _ in stored).values()) == {3: 120}
    assert {item.state for item in team.items(queue)} == {"settled"}
    assert (queue.label_count, queue.wanted) == (360, 0)
