def returned(download, queue, values):
    return [row | {"value": value} for row, value in zip(download(queue), values, strict=True)]


def test_a_word_for_no_value_is_a_row_left_blank(team, download, upload):
    team.run()
    queue = team.queue(sample=4, vendor_annotators=["ann"])
    done = upload(queue, returned(download, queue, ["pass", "NULL", "N/A", "nan"]))
    assert "3 rows with no value" in done.out
    assert len(team.labels(queue)) == 1


def test_such_a_word_is_kept_where_it_is_one_of_the_choices(team, download, upload):
    team.run()
    question = {"name": "cited", "type": "choice", "labels": ["Yes", "No", "N/A"]}
    queue = team.queue(kind="annotation", sample=2, vendor_annotators=["ann"], questions=[question])
    assert upload(queue, returned(download, queue, ["N/A", "NULL"])).code == 0
    assert [label.answers for label in team.labels(queue)] == [{"cited": "N/A"}]
