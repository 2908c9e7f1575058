"""LibreTranslate's protocol, through a real server and its real clients."""

import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests
from commands import nmt
from deep_translator import LibreTranslator
from libretranslatepy import LibreTranslateAPI
from runs import STORED
from servers import served

from nmt import Translator
from nmt.serving.models import matching

RUN, DOG = STORED / "run", "The dog sleeps."
LINES = (RUN / "test.src").read_text("utf-8").splitlines()[:32]
EN_DE = {"source": "en", "target": "de"}


def ask(server, q=DOG, status=200, **fields):
    answer = requests.post(server.url + "translate", json={"q": q, **EN_DE, **fields})
    assert answer.status_code == status, answer.text
    return answer.json()


@pytest.fixture(scope="module")
def expected():
    translator = Translator.load(RUN)
    return lambda line: translator.translate([line])[0].text


def test_the_python_clients_work_unchanged(server, expected):
    client = LibreTranslateAPI(server.url)
    assert client.translate(DOG, "en", "de") == expected(DOG)
    assert [client.detect(text)[0]["language"] for text in (LINES[0], "猫在睡觉")] == ["en", "zh"]
    targets = {each["code"]: each["targets"] for each in client.languages()}
    assert targets == {"en": ["de"], "de": [], "zh": ["en"], "zh-Hans": ["en"]}
    other = LibreTranslator("en", "de", api_key="unused", custom_url=server.url)
    assert other.translate_batch(LINES[:2]) == list(map(expected, LINES[:2]))


def test_text_equals_the_commands(server, tmp_path):
    text = "THE DOG SLEEPS\n\nThe dog sees [X12X]. My brother has 12 apples, Zoë!\r\n  狗 <b>dog</b> 🐕\n"
    assert ask(server, text)["translatedText"].replace("\r", "") == nmt("translate", RUN, stdin=text).stdout
    assert "[X12X]" in ask(server, text)["translatedText"] and "\r\n" in ask(server, text)["translatedText"]
    page = "<p title=dog>&nbsp;The <b>dog</b> sleeps &amp; runs. &#160;</p><script>dog</script>"
    by_command = nmt("translate", RUN, "--input-format", "html", stdin=page).stdout
    assert ask(server, page, format="html")["translatedText"] == by_command != page
    assert by_command.startswith("<p title=dog>&nbsp;") and " &#160;</p>" in by_command


def test_every_way_to_send_gives_the_same(server):
    fields, url = {"q": "The dog sees `zoë`.", **EN_DE}, server.url + "translate"
    answers = [
        requests.post(url, json=fields | {"api_key": None, "format": "", "unknown": 1}),
        requests.post(url, data=fields),
        requests.post(url, params=fields),
        requests.post(url, files={key: (None, value) for key, value in fields.items()}),
        requests.post(url, "q=The dog sees `zoë`.&source=en&target=de".encode()),
        requests.post(
            url, json.dumps(fields).encode("utf-8-sig"), headers={"content-type": "application/json"}
        ),
    ]
    assert len({answer.text for answer in answers}) == 1 and "zoë" in answers[0].text


def test_answers_have_the_shape_of_q(server, expected):
    one = ask(server, alternatives=2)
    assert one["translatedText"] == expected(DOG) and len({expected(DOG), *one["alternatives"]}) == 3
    both = {"translatedText": [expected(DOG), ""], "alternatives": [one["alternatives"], []]}
    assert ask(server, [DOG, ""], alternatives=2) == both
    assert ask(server, []) == {"translatedText": []}
    assert ask(server, alternatives=10**9)["translatedText"] == expected(DOG)
    assert ask(server, source="auto")["detectedLanguage"] == {"language": "en", "confidence": 100}


def test_a_request_chooses_by_language_or_by_name(server):
    assert (
        len(
            {
                ask(server, "下雨了吗？", source=code, target="en")["translatedText"]
                for code in ("zh", "zh-Hans")
            }
        )
        == 1
    )
    own = Translator.load(STORED.parent / "v1_kinds/bahdanau_gru").translate(LINES[:3])
    assert ask(server, LINES[:3], model="bahdanau_gru")["translatedText"] == [each.text for each in own]
    assert "no such model" in ask(server, model=str(STORED / "export"), status=400)["error"]
    assert "en to de, zh to en" in ask(server, target="fr", status=400)["error"]


@pytest.mark.parametrize(
    ("body", "kind", "status"),
    [
        *((json.dumps({"q": DOG, **EN_DE, **fault}), "json", 400) for fault in (
            {"q": None}, {"q": [1]}, {"q": {}}, {"q": "\ud800"}, {"source": None}, {"target": ["de"]},
            {"source": "\x00/.."}, {"format": "pdf"}, {"alternatives": -1}, {"alternatives": "x"},
            {"q": "<p", "format": "html"}, {"api_key": "\ud800"}, {"target": "-"},
            {"q": "&#" + "9" * 5000, "format": "html"}, {"q": "猫在睡觉，狗在叫。", "source": "auto"},
        )),
        *((body, "json", 400) for body in ("", "{", "[]", "null", "9" * 5000, "[" * 100_000)),
        ("q=%FF&source=en&target=de", "x-www-form-urlencoded", 400),
        (b"q=\xff&source=en&target=de", "x-www-form-urlencoded", 400),
        (json.dumps({"q": "a" * 50_001, **EN_DE}), "json", 413),
        (json.dumps({"q": [""] * 1001, **EN_DE}), "json", 413),
        (" " * (2**20 + 1), "json", 413),
    ],
    ids=lambda value: repr(value)[-30:],
)  # fmt: skip
def test_a_bad_request_gets_the_protocols_error(server, body, kind, status):
    answer = requests.post(server.url + "translate", body, headers={"content-type": f"application/{kind}"})
    assert answer.status_code == status and list(answer.json()) == ["error"] and "--" not in answer.text


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [("pt-BR", "en", [1, 0]), ("pt", "en", [0, 1]), ("auto", "en", [0, 1, 2]), ("de", "eng", [2])],
)
def test_the_closest_spelling_of_a_language_comes_first(source, target, expected):
    pairs = [("pt", "en"), ("pt-BR", "en"), ("deu", "eng")]
    models = [
        SimpleNamespace(name=number, source=pair[0], target=pair[1]) for number, pair in enumerate(pairs)
    ]
    assert [model.name for model in matching(models, source, target, None)] == expected


def test_bad_multipart_and_endless_bodies(server):
    url = server.url + "translate"
    assert requests.post(url, files={"q": ("a.txt", DOG)}, data=EN_DE).status_code == 400
    assert (
        requests.post(url, "?", headers={"content-type": "multipart/form-data; boundary=x"}).status_code
        == 400
    )
    assert requests.post(url, iter([b" " * 2**19] * 3)).status_code == 413


def test_the_other_routes(server):
    def get(route):
        return requests.get(server.url + route).json()

    assert get("health") == {"status": "ok"} and "error" in get("model.json")
    assert "LibreTranslate" in get("spec")["info"]["title"] and "/translate" in get("spec")["paths"]
    assert get("frontend/settings")["charLimit"] == 50_000
    assert requests.post(server.url + "languages").json() == get("languages")
    assert "access-control-allow-origin" not in requests.get(server.url, headers={"origin": "null"}).headers


def test_clients_at_once_each_get_their_own(server, expected):
    with ThreadPoolExecutor(32) as pool:
        found = list(pool.map(lambda line: ask(server, line)["translatedText"], LINES))
    assert found == list(map(expected, LINES))


def test_a_key_a_glossary_and_a_log_with_no_text(tmp_path):
    (tmp_path / "terms.tsv").write_text("dog\tWauwau\n")
    flags = ["--glossary", tmp_path / "terms.tsv"]
    with served(RUN, RUN, *flags, env=os.environ | {"NMT_API_KEY": "钥匙"}) as server:
        assert "needs an API key" in ask(server, status=403)["error"]
        assert "wrong" in ask(server, api_key="key", status=403)["error"]
        assert [requests.post(server.url + route, {"q": DOG}).status_code for route in ("", "detect")] == [
            403
        ] * 2
        assert "Wauwau" in ask(server, api_key="钥匙", model="run-2")["translatedText"]
        assert "Wauwau" in LibreTranslator("en", "de", "钥匙", custom_url=server.url).translate(DOG)
        server.terminate()
        assert server.stdout.read() == "" and "warning" not in server.log


def test_an_open_address_is_warned_of_and_a_taken_port_explained():
    pretend = "import ipaddress; ipaddress.IPv4Address.is_loopback = False; from nmt.cli import main; main()"
    with served(RUN, command=[sys.executable, "-c", pretend]) as server:
        assert "Add --api-key" in server.log
        assert (
            "another --host or --port"
            in nmt("serve", RUN, "--port", urlsplit(server.url).port, code=2).stderr
        )


def test_an_onnx_server_has_no_torch_and_finishes_its_requests_on_sigterm(tmp_path, expected):
    nmt("export", STORED / "export", "-o", tmp_path / "onnx", "--format", "onnx")
    no_torch = "import sys; sys.modules['torch'] = None; from nmt.cli import main; main()"
    body = f"source=en&target=de&q={DOG}".encode()
    head = (
        f"POST /translate HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with (
        served(tmp_path / "onnx", command=[sys.executable, "-c", no_torch]) as server,
        socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as client,
    ):
        assert "heat" in requests.post(server.url, {"q": DOG}).text
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(100)  # the request is now in hand
        server.terminate()
        with pytest.raises(requests.ConnectionError):
            while requests.get(server.url + "health").ok:
                pass
        client.sendall(body)
        assert expected(DOG) in client.makefile(encoding="utf-8").read()
        assert server.wait(60) == 128 + signal.SIGTERM and server.stdout.read() == ""
