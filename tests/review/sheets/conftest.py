import pytest

from tests.support.sheets import read_rows, write_rows


@pytest.fixture
def download(cli):
    def download(queue, *options):
        done = cli("queue", "sheet", queue.id, "-o", "out.csv", *options)
        assert done.code == 0, done.err
        return read_rows("out.csv")

    return download


@pytest.fixture
def upload(cli):
    def upload(queue, rows, *options, columns=None):
        path = write_rows("back.csv", rows, columns)
        return cli("queue", "upload", queue.id, path, "--as", "adam", *options)

    return upload
