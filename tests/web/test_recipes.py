import tomllib

import pytest


def save(client, name, **changes):
    opened = client.get("recipe", params={"name": name}).json()
    return client.post(
        "recipe", params={"name": name}, json=opened | {"settings": opened["settings"] | changes}
    )


def test_a_recipe_names_its_files_from_its_own_folder(client, folder):
    name = client.post("recipes?name=unit 2/purity", json={}).json()["name"]
    save(client, name, data=["history.csv"], forbid=['a "quoted"\ntag'])
    written = tomllib.loads((folder / "unit 2/purity.toml").read_text())
    assert (written["data"], written["forbid"]) == (["../history.csv"], ['a "quoted"\ntag'])


def test_a_typed_recipe_is_copied_before_its_comments_are_lost(client, folder):
    (folder / "a.toml").write_bytes(typed := b'# from the 2024 trial\r\ntarget = "RVP"\r\n')
    assert (folder / save(client, "a.toml", model="pls").json()["kept"]).read_bytes() == typed
    assert save(client, "a.toml", model="bp").json()["kept"] is None


def test_a_change_made_elsewhere_is_not_overwritten(client, folder):
    opened = client.post("recipes?name=a", json={}).json()
    (folder / "a.toml").write_text('target = "RVP"\n')
    assert "changed elsewhere" in client.post("recipe?name=a.toml", json=opened).json()["problem"]
    assert (folder / "a.toml").read_text() == 'target = "RVP"\n'


def test_a_wrong_setting_is_explained_and_not_saved(client, folder):
    client.post("recipes?name=a", json={})
    assert "soon" in save(client, "a.toml", lab_delay="soon").json()["problem"]
    assert (folder / "a.toml").read_text() == ""


@pytest.mark.parametrize("source", ["../private.csv", "..\\private.csv", "sqlite:///plant.db#SELECT 1"])
def test_a_recipe_cannot_lead_outside_the_folder(client, folder, source):
    (folder / "a.toml").write_text(f"data = '{source}'\ntarget = 'y'\n")
    assert client.get("described?name=a.toml").status_code == 400
    assert client.post("fit?name=a.toml", json={}).status_code == 400
    assert client.get("jobs").json() == []
