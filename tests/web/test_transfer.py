import io
import zipfile

import pytest

from softgauge.web import transfer


def upload(client, name, content):
    return client.put("files", params={"name": name}, content=content)


def test_an_upload_overwrites_nothing(client, folder):
    names = [upload(client, "化验 1.csv", content).json()["name"] for content in (b"one", b"two", b"one")]
    assert names == ["化验 1.csv", "化验 1-2.csv", "化验 1.csv"]
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {names[0]: b"one", names[1]: b"two"}


@pytest.mark.parametrize(
    "name", ["../out.csv", "/out.csv", "..\\out.csv", "C:out.csv", "NUL.csv", "-o.csv", ".workbench/1.json"]
)
def test_any_name_lands_inside_the_folder_and_suits_windows(client, folder, name):
    saved = upload(client, name, b"one").json()["name"]
    assert (folder / saved).read_bytes() == b"one"
    assert list(folder.parent.iterdir()) == [folder]
    assert not saved.startswith((".", "-", "NUL")) and not set(saved) & set(":\\")


def test_an_upload_past_the_limit_leaves_nothing(client, folder, monkeypatch):
    monkeypatch.setattr(transfer, "MOST_UPLOAD_BYTES", 10)
    assert "at most" in upload(client, "a.csv", b"x" * 11).json()["problem"]
    assert upload(client, "a.csv", iter([b"x"] * 11)).status_code == 400  # of no stated size
    assert not list(folder.iterdir())


@pytest.mark.parametrize("route", ["download", "report", "rows", "recipe", "model", "plant"])
def test_nothing_outside_the_folder_is_read(client, folder, route):
    (outside := folder.parent / "private.csv").write_text("<body>private")
    (folder / "link.csv").symlink_to(outside)
    for name in ("../private.csv", str(outside), "link.csv"):
        assert "outside" in client.get(route, params={"name": name}).json()["problem"]
    assert client.get("files").json()["files"] == []


def test_a_page_among_the_files_is_downloaded_and_never_run(client):
    upload(client, "page.html", b"<script>alert(1)</script>")
    headers = client.get("download?name=page.html").headers
    assert headers["content-type"] == "application/octet-stream"
    assert headers["content-disposition"].startswith("attachment")


def test_a_folder_is_downloaded_as_a_zip(client):
    upload(client, "flames/hot/a.png", b"one")
    assert zipfile.ZipFile(io.BytesIO(client.get("download?name=flames").content)).read("hot/a.png") == b"one"


def test_results_are_shown_letter_for_letter(client):
    upload(client, "plates.csv", b"file,text\na.png,007\n")
    assert client.get("rows?name=plates.csv").json() == [["file", "text"], ["a.png", "007"]]
