import socket

import httpx2
import pytest

from softgauge.web.guard import token_for

TOKEN = "a-token-for-this-test"


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "elsewhere.example"},
        {"host": "127.0.0.1.elsewhere.example:8765"},
        {"origin": "https://elsewhere.example"},
        {"origin": "http://127.0.0.1:9999"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
)
def test_another_web_page_can_neither_read_nor_write(client, folder, headers):
    assert client.get("files", headers=headers).status_code == 403
    assert client.put("files?name=a.csv", content=b"a\n1\n", headers=headers).status_code == 403
    assert not list(folder.iterdir())


@pytest.mark.parametrize("host", ["localhost:8765", "127.0.0.1:8765", "[::1]:8765"])
def test_its_own_page_is_served_under_any_name_of_loopback(client, host):
    assert client.get("files", headers={"host": host, "origin": f"http://{host}"}).status_code == 200


def test_any_address_but_loopback_gets_a_token_of_its_own():
    assert token_for("127.0.0.1", None) is None
    assert len({token_for(host, None) for host in ("0.0.0.0", "::", "", "plant-pc")} - {None}) == 4


def test_with_a_token_only_its_holder_gets_in(serve):
    address = serve(SOFTGAUGE_TOKEN=TOKEN).address
    with httpx2.Client(base_url=address.partition("?")[0], trust_env=False, timeout=60) as visitor:
        assert [visitor.get(path).status_code for path in ("/", "/api/files", "/?token=wrong")] == [401] * 3
        assert TOKEN not in str(visitor.get(address, follow_redirects=True).url)
        assert visitor.get("/api/files").status_code == 200
        assert visitor.get("/api/files", headers={"origin": "http://elsewhere.example"}).status_code == 403


def test_a_huge_request_is_refused(client):
    assert client.post("recipe?name=a.toml", content=b" " * 6_000_000).status_code == 413


def test_a_port_in_use_is_explained(softgauge):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "--port" in softgauge("serve", "--port", taken.getsockname()[1], expect=2).stderr
