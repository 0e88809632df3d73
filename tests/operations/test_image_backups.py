import pytest
from sqlalchemy import select

from secondread.app.files.records import CaseRecord
from secondread.app.models import CaseImage, StoredImage
from tests.operations.contents import looking_at
from tests.support.pictures import data_url, picture


@pytest.mark.databases("sqlite", "postgresql")
def test_images_come_back_from_a_backup(team, cli, elsewhere):
    team.store("v1", [CaseRecord("a", "Draw.", data_url(picture()))])
    assert cli("backup", "team.backup").code == 0
    restored = elsewhere("sqlite")
    assert cli("restore", "team.backup").code == 0
    with looking_at(restored) as connection:
        assert connection.scalars(select(StoredImage.content).join(CaseImage)).all() == [picture()]
