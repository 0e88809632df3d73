import io
import json
import zipfile
from base64 import b64encode

import pytest
from sqlalchemy import select

from secondread.app.files.case_images import ImageTaker
from secondread.app.files.records import CaseRecord
from secondread.app.models import Case, CaseImage, Run, StoredImage
from secondread.app.runs.queries import find_run
from secondread.app.runs.store import discard_run
from tests.support.pictures import data_url, mark, picture

RED = picture()
BLUE = picture("blue", "JPEG")
BASE64 = b64encode(RED).decode()
URL_SAFE = BASE64.replace("+", "-").replace("/", "_")


def lines(*inputs, output="a"):
    cases = ({"id": f"c{n}", "input": one, "output": output} for n, one in enumerate(inputs))
    return "".join(json.dumps(case) + "\n" for case in cases)


def zipped(members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def stored(team, name):
    run = find_run(team.session, team.project, name)
    return team.session.scalars(select(Case).filter_by(run_id=run.id).order_by(Case.position)).all()


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "run"
    (path / "img").mkdir(parents=True)
    (path / "img/red one.png").write_bytes(RED)
    (path / "blue.JPG").write_bytes(BLUE)
    return path


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": data_url(RED), "detail": "low"}},
        {"type": "input_image", "image_url": data_url(RED, "image/jpeg")},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}},
        {"type": "blob", "modality": "image", "mime_type": "image/png", "content": BASE64},
        {"type": "image", "image": {"url": data_url(RED)}},
        {"type": "image", "data": BASE64, "mimeType": "image/png"},
        {"inlineData": {"mimeType": "image/png", "data": BASE64}},
        {"text": None, "inline_data": {"mime_type": "image/png", "data": URL_SAFE}},
        {"type": "image", "image": BASE64},
        {"type": "file", "mediaType": "image/png", "data": BASE64},
        {"type": "file", "mediaType": "image/png", "url": data_url(RED)},
    ],
)
def test_each_providers_part_becomes_the_same_mark(part):
    case, images = ImageTaker().take(CaseRecord("a", [{"role": "user", "content": [part]}]))
    assert case.input == [{"role": "user", "content": [{"type": "text", "text": mark(RED)}]}]
    assert [(one.media_type, one.content) for one in images.values()] == [("image/png", RED)]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF"])
def test_a_whole_image_is_taken_and_one_cut_short_is_not(kind):
    whole = picture(kind=kind, size=(300, 300))
    taker = ImageTaker()
    _, images = taker.take(CaseRecord("a", data_url(whole), data_url(whole[: len(whole) // 2])))
    assert [one.media_type for one in images.values()] == [f"image/{kind.lower()}"]
    assert len(taker.problems) == 1


def test_other_files_and_the_names_in_a_tool_call_stay_as_written():
    parts = [
        {"inlineData": {"mimeType": "audio/wav", "data": "UklGRg=="}},
        {"functionCall": {"name": "crop", "args": {"image": "a.png"}}},
        {"type": "tool-crop", "toolCallId": "c", "input": {"image": "a.png"}},
    ]
    taker = ImageTaker()
    assert (taker.take(CaseRecord("a", parts))[0].input, taker.problems) == (parts, [])


def test_text_that_only_speaks_of_images_stays_as_written():
    output = [
        "Write `![a](b.png)`, or ![chart](docs/chart.png), or ![up](../up.png).",
        "![made up](data:image/png;base64,iVBOR) and ![far](https://example.org/a.png)",
        "/tmp/plot.png",
        {"type": "image", "title": "A cat", "url": "cat"},
    ]
    steps = [{"tool": "open", "arguments": {"image": "cat.png"}, "result": None}]
    case = CaseRecord("a", "Rename it to logo.png", output, steps=steps, metadata={"image": "py:3"})
    taker = ImageTaker()
    assert taker.take(case) == (case, {})
    assert not taker.problems
    assert "which is at a remote address, and is never fetched" in " ".join(taker.notes)


@pytest.mark.databases("sqlite", "postgresql")
def test_folder_zip_table_and_data_urls_give_the_same_cases(cli, team, folder):
    text = lines("What?\n\n![](img/red%20one.png)", "And?\n\n![](blue.JPG)")
    (folder / "run.jsonl").write_text(text)
    (folder / "run.csv").write_text(
        "id,input,output,Image\nc0,What?,a,img\\red one.png\nc1,And?,a,./blue.JPG\n"
    )
    inline = lines(f"What?\n\n![]({data_url(RED)})", f"And?\n\n![]({data_url(BLUE)})")
    (folder / "inline.jsonl").write_text(inline)
    members = {"v/run.jsonl": text, "v/img/red one.png": RED, "v/blue.JPG": BLUE}
    (folder / "run.zip").write_bytes(zipped(members | {"__MACOSX/v/._run.jsonl": "x"}))
    names = ("run.jsonl", "run.csv", "inline.jsonl", "run.zip")
    for name in names:
        assert "Read 2 images." in cli("import", folder / name, "--run", name).out
        inputs = [case.input for case in stored(team, name)]
        assert inputs == [f"What?\n\n{mark(RED)}", f"And?\n\n{mark(BLUE)}"]
    assert (team.count(StoredImage), team.count(CaseImage)) == (2, 8)
    for name in names:
        assert team.count(StoredImage) == 2
        discard_run(team.session, find_run(team.session, team.project, name))
    assert (team.count(StoredImage), team.count(CaseImage)) == (0, 0)


def test_bad_images_are_listed_and_nothing_is_kept(cli, team, folder, monkeypatch):
    monkeypatch.setattr("secondread.app.runs.store.BATCH", 1)
    (folder / "fake.png").write_text("<svg onload='x'/>")
    (folder / "heavy.png").write_bytes(RED + bytes(10_000_000))
    (folder / "vast.png").write_bytes(picture(0, size=(8000, 8000), mode="1"))
    (folder.parent / "outside.png").write_bytes(RED)
    (folder / "link.png").symlink_to(folder.parent / "outside.png")
    faults = {
        "fake.png": "is not a PNG, JPEG, WebP or GIF",
        "heavy.png": "is over the limit of 10 MB",
        "vast.png": "is over the limit of 50 million pixels",
        "../outside.png": "is outside the run file's folder",
        "link.png": "is outside the run file's folder",
        "gone.png": "is not in the run file's folder",
    }
    (folder / "run.jsonl").write_text(lines(*({"image": path} for path in ("blue.JPG", *faults))))
    result = cli("import", folder / "run.jsonl", "--run", "v1")
    assert result.code == 2
    for number, (path, fault) in enumerate(faults.items(), 1):
        assert f"case 'c{number}': '{path}' {fault}" in result.err
    assert (team.count(Run), team.count(StoredImage)) == (0, 0)
    assert cli("import", folder / "run.jsonl", "--run", "v1", "--images-as-text").code == 0
    assert stored(team, "v1")[0].input == {"image": "blue.JPG"}


def test_zip_needs_one_run_file_and_its_own_images(cli, team, tmp_path):
    link = zipfile.ZipInfo("a.png")
    link.external_attr = 0o120777 << 16
    for members, said in [
        ({"a.png": RED}, "holds no run file"),
        ({"a.jsonl": lines("q"), "b.csv": "x"}, "must hold one run file"),
        ({"v/a.jsonl": lines("![](../a.png)"), "a.png": RED}, "is outside the run file's folder"),
        ({"a.jsonl": lines("![](a.png)"), link: "b.png"}, "is a link"),
    ]:
        (tmp_path / "run.zip").write_bytes(zipped(members))
        result = cli("import", "run.zip", "--run", "v1")
        assert result.code == 2 and said in result.err


def test_images_beside_the_file_go_to_a_server_with_it(cli, team, server, folder):
    (folder / "run.jsonl").write_text(lines(str(folder / "blue.JPG"), output="![b](blue.JPG)"))
    where = ("--server", server.url, "--token", team.token())
    assert cli("import", folder / "run.jsonl", "--run", "v1", *where).code == 0
    [case] = stored(team, "v1")
    assert (case.input, case.output) == (mark(BLUE), mark(BLUE, "b"))
    assert find_run(team.session, team.project, "v1").source == "run.jsonl"


def test_page_previews_and_imports_a_zip(visit, team):
    bundle = zipped({"run.csv": "id,question,answer,image\nc0,What?,a,a.png\n", "a.png": RED})
    client = visit("olive")
    form = {"name": "v1", "file": (io.BytesIO(bundle), "run.zip")}
    assert "Match the columns" in client.post("/projects/default/import", **form).text
    columns = {"map-id": "id", "map-input": "question", "map-output": "answer", "score-rows": 1}
    client.post("/projects/default/import/1", name="v1", **columns)
    assert stored(team, "v1")[0].input == f"What?\n\n{mark(RED)}"
