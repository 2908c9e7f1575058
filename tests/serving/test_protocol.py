"""LibreTranslate's protocol, through a real server and its real clients."""

import json
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import requests
from commands import Forked, nmt
from deep_translator import LibreTranslator
from libretranslatepy import LibreTranslateAPI
from runs import STORED
from servers import served, served_model, serving, wait_until

from nmt import NmtError, Translator
from nmt.serving import app
from nmt.serving.batcher import Lane
from nmt.serving.languages import listing
from nmt.serving.models import matching

RUN, DOG = STORED / "run", "The dog sleeps."
LINES = (RUN / "test.src").read_text("utf-8").splitlines()[:16]
EN_DE = {"source": "en", "target": "de"}


def ask(server, q=DOG, status=200, **fields):
    answer = requests.post(server + "translate", json={"q": q, **EN_DE, **fields})
    assert answer.status_code == status, answer.text
    return answer.json()


@pytest.fixture(scope="module")
def expected():
    translator = Translator.load(RUN)
    return lambda line: translator.translate([line])[0].text


def test_the_python_clients_work_unchanged(server, expected):
    client = LibreTranslateAPI(server)
    assert client.translate(DOG, "en", "de") == expected(DOG)
    assert [client.detect(text)[0]["language"] for text in (LINES[0], "猫在睡觉")] == ["en", "zh"]
    targets = {each["code"]: each["targets"] for each in client.languages()}
    assert targets == {"en": ["de"], "de": [], "zh": ["en"], "zh-Hans": ["en"]}
    other = LibreTranslator("en", "de", api_key="unused", custom_url=server)
    assert other.translate_batch(LINES[:2]) == list(map(expected, LINES[:2]))


def test_text_equals_the_commands(server, tmp_path):
    text = "THE DOG SLEEPS\n\nThe dog sees [X12X]. My brother has 12 apples, Zoë!\r\n  狗 <b>dog</b> 🐕\n"
    assert ask(server, text)["translatedText"].replace("\r", "") == nmt("translate", RUN, stdin=text).stdout
    assert "[X12X]" in ask(server, text)["translatedText"] and "\r\n" in ask(server, text)["translatedText"]
    page = "<p class=dog>The <b>dog</b> sleeps &amp; runs. &#160;</p><script>dog</script>"
    by_command = nmt("translate", RUN, "--input-format", "html", stdin=page).stdout
    assert ask(server, page, format="html")["translatedText"] == by_command != page
    assert by_command.startswith("<p class=dog>") and " &#160;</p>" in by_command


def test_every_way_to_send_gives_the_same(server):
    fields, url = {"q": "The dog sees `zoë`.", **EN_DE}, server + "translate"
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
    detected = ask(server, source="auto")["detectedLanguage"]
    assert detected["language"] == "en" and 50 < detected["confidence"] <= 100


def test_a_request_chooses_by_language_or_by_name(server):
    simplified = ask(server, "下雨了吗？", source="zh-Hans", target="en")
    assert simplified == ask(server, "下雨了吗？", source="zh", target="en")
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
            {"api_key": "\ud800"}, {"target": "-"},
            {"q": "猫在睡觉，狗在叫。", "source": "auto"},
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
    answer = requests.post(server + "translate", body, headers={"content-type": f"application/{kind}"})
    assert answer.status_code == status and list(answer.json()) == ["error"] and "--" not in answer.text


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("pt-BR", "en", [1, 0]), ("pb", "en", [1, 0]), ("pt", "en", [0, 1]), ("auto", "en", [0, 1, 2]),
        ("de", "eng", [2]), ("en", "zh", [3]), ("en", "zh-CN", [3]), ("en", "zt", [4]), ("en", "zh-Hant", [4]),
        ("en", "zh-HK", [4]), ("en", "nb", [5]), ("en", "nn", []),
    ],
)  # fmt: skip
def test_the_closest_spelling_of_a_language_comes_first(source, target, expected):
    pairs = [("pt", "en"), ("pt-BR", "en"), ("deu", "eng"), ("en", "zh"), ("en", "zh_TW"), ("en", "no")]
    models = [
        SimpleNamespace(name=number, source=pair[0], target=pair[1]) for number, pair in enumerate(pairs)
    ]
    assert [model.name for model in matching(models, source, target)] == expected


def test_languages_are_listed_by_the_codes_that_clients_send():
    (english, *_) = listing([("eng", "zh_TW"), ("en", "pt_BR"), ("en", "no")])
    assert english == {
        "code": "en",
        "name": "English",
        "targets": ["nb", "no", "pb", "pt", "pt-BR", "zh-Hant", "zt"],
    }


def test_bad_multipart_and_endless_bodies(server):
    url = server + "translate"
    assert requests.post(url, files={"q": ("a.txt", DOG)}, data=EN_DE).status_code == 400
    assert (
        requests.post(url, "?", headers={"content-type": "multipart/form-data; boundary=x"}).status_code
        == 400
    )
    assert requests.post(url, iter([b" " * 2**19] * 3)).status_code == 413


def test_the_other_routes(server):
    def get(route):
        return requests.get(server + route).json()

    assert get("health") == {"status": "ok"} and "error" in get("model.json")
    assert "(400)" in requests.post(server, {"q": "a" * 60_000}).json()["error"]  # the page's own limit
    assert "/translate" in get("spec")["paths"]
    assert [requests.head(server + route).status_code for route in ("health", "languages", "")] == [200] * 3
    assert get("frontend/settings")["charLimit"] == 50_000
    assert requests.post(server + "languages").json() == get("languages")
    assert "access-control-allow-origin" not in requests.get(server, headers={"origin": "null"}).headers


def test_clients_at_once_each_get_their_own(server, expected):
    with ThreadPoolExecutor(len(LINES)) as pool:
        found = list(pool.map(lambda line: ask(server, line)["translatedText"], LINES))
    assert found == list(map(expected, LINES))


def test_what_gnome_dialect_looks_for(server, models):
    spec = requests.get(server + "spec").json()
    assert spec["info"]["title"] == "LibreTranslate" and "nmt" in spec["info"]["description"]
    assert "is not supported" in ask(server, target="fr", status=400)["error"]
    assert "exceeds character limit" in ask(server, "a" * 50_001, status=413)["error"]
    with serving(models[0], api_key="key") as url:
        assert ask(url, api_key="other", status=403) == {"error": "Invalid API key"}
        assert "to obtain an API key" in ask(url, status=403)["error"]
        assert "confidence" in requests.post(url + "detect", {"q": "hello", "api_key": "key"}).json()[0]


def test_a_mastodon_post_has_one_language_and_keeps_its_links(server):
    tag = '<a href="https://example.org/tags/dog" class="mention hashtag" rel="tag">#<span>dog</span></a>'
    mention = '<a href="https://example.org/@cat" class="u-url mention">@<span>cat</span></a>'
    texts = [f"<p>{mention} The old dog sleeps in the garden. {tag}</p>", "", "OK", "狗", "Hund"]
    answer = ask(server, texts, source="auto", format="html")
    assert [each["language"] for each in answer["detectedLanguage"]] == ["en"] * 5
    post = answer["translatedText"][0]
    assert tag in post and mention in post and "Garten" in post


@pytest.mark.parametrize("broken", ["a<b", "<code>x = 1", '<a href="/do', "<!-- note", "</b>"])
def test_html_that_browsers_accept_is_translated(server, expected, broken):
    answer = ask(server, f"<p>{DOG}</p>{broken}", format="html")["translatedText"]
    assert answer.startswith(f"<p>{expected(DOG)}</p>") and answer.endswith(broken[1:])


def test_text_in_the_target_language_comes_back(server):
    german = "Der alte Hund schläft im Garten."
    answer = ask(server, german, source="auto")
    assert answer["translatedText"] == german and answer["detectedLanguage"]["language"] == "de"
    for code in ("en", "de"):
        assert ask(server, source=code, target=code, alternatives=1) == {
            "translatedText": DOG,
            "alternatives": [],
        }
    assert ask(server, "Собака спит.", source="auto")["detectedLanguage"]["confidence"] == 0


def test_faults_are_passed_on(server):
    assert ask(server, [DOG, "Собака спит."])["faults"] == [[], ["foreign"]]


def test_verbatim_gives_the_line_to_the_model_as_it_stands(stored_model):
    line = "  the <b>dog</b> has 12 apples"
    with serving(served_model("run", stored_model, verbatim=True)) as url:
        assert (
            ask(url, line)["translatedText"] == Translator.load(RUN).translate([line], verbatim=True)[0].text
        )


def connect(url):
    return socket.create_connection(("127.0.0.1", urlsplit(url).port), timeout=60)


def test_work_stops_when_its_client_has_gone(stored_model, monkeypatch):
    """One client leaves in mid-search, and one from the queue, where its work would join that of a third."""
    model = served_model("run", stored_model, batch_size=1)
    searched, may_go_on, lanes = [], threading.Event(), []
    search, translate = model.translator.searcher._search_batch, Lane.translate

    def held_search(stepper, queries, *rest):
        searched.extend(model.translator.model.tokenizer.source.decode(query.ids) for query in queries)
        assert may_go_on.wait(60)
        return search(stepper, queries, *rest)

    def send(client, text):
        body = json.dumps(
            {"q": text, **EN_DE}
        )  # short, or it would wait to be read, and never reach the queue
        head = f"POST /translate HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
        client.sendall(f"{head}\r\n\r\n{body}".encode())

    monkeypatch.setattr(model.translator.searcher, "_search_batch", held_search)
    monkeypatch.setattr(Lane, "translate", lambda lane, *job: lanes.append(lane) or translate(lane, *job))
    with serving(model) as url, connect(url) as patient:
        with connect(url) as in_search, connect(url) as in_queue:
            send(in_search, "The cat is sleeping. " * 20)
            wait_until(lambda: searched)
            send(in_queue, "The baker is sleeping.")
            wait_until(lambda: len(lanes) == 2)
        wait_until(lambda: not lanes[0].held)
        send(patient, DOG)
        wait_until(lambda: len(lanes) == 3)
        requests.get(url + "health")  # by its answer, the server has queued the third
        may_go_on.set()
        assert patient.recv(1000).startswith(b"HTTP/1.1 200")
    assert searched == ["The cat is sleeping.", DOG]


HEALTH = b"HEAD /health HTTP/1.1\r\nHost: x\r\n\r\n"


def test_a_silent_connection_is_closed(server, monkeypatch):
    monkeypatch.setattr("nmt.serving.connections.SECONDS_FOR_HEADERS", 0.5)
    monkeypatch.setattr("nmt.serving.requests.SECONDS_TO_SEND", 0.6)
    with connect(server) as in_body, connect(server) as in_head, connect(server) as mute:  # all wait at once
        in_body.sendall(b"POST /translate HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nq")
        in_head.sendall(HEALTH[:-5])
        with connect(server) as in_second_head:
            in_second_head.sendall(HEALTH)
            assert in_second_head.recv(1000).startswith(b"HTTP/1.1 200")
            in_second_head.sendall(HEALTH[:-5])
            assert [client.makefile("rb").read() for client in (mute, in_head, in_second_head)] == [b""] * 3
        assert b"did not arrive whole" in in_body.makefile("rb").read()


def test_the_command_takes_a_key_and_a_glossary_and_logs_no_text(tmp_path, monkeypatch):
    (tmp_path / "terms.tsv").write_text("dog\tWauwau\n")
    monkeypatch.setenv("NMT_API_KEY", "钥匙")
    with Forked("serve", RUN, RUN, "--glossary", tmp_path / "terms.tsv", "--port", 0) as process:
        wait_until(lambda: "Serving at" in process.stderr or process.poll() is not None)
        log = process.stderr
        url = log.split()[-1] + "/"
        for route in ("", "detect", "translate"):
            assert requests.post(url + route, {"q": DOG, **EN_DE}).status_code == 403
        assert "Wauwau" in ask(url, api_key="钥匙", model="run-2")["translatedText"]
        assert "Wauwau" in LibreTranslator("en", "de", "钥匙", custom_url=url).translate(DOG)
        process.send_signal(signal.SIGTERM)
        process.wait()
        assert (process.stdout, process.stderr) == ("", log) and "warning" not in log


def test_an_open_address_is_warned_of_and_a_taken_port_explained(server, models, monkeypatch, caplog):
    with pytest.raises(NmtError, match="another `host` or `port`"):
        app.serve(models, "127.0.0.1", urlsplit(server).port, None, 1)
    monkeypatch.setattr("ipaddress.IPv4Address.is_loopback", False)
    monkeypatch.setattr("uvicorn.Server.run", lambda _, listeners: listeners[0].close())
    app.serve(models, "127.0.0.1", 0, None, 1)
    assert "Add --api-key" in caplog.text


def test_an_onnx_server_has_no_torch_and_finishes_its_requests_on_sigterm():
    no_torch = "import sys; sys.modules['torch'] = None; from nmt.cli import main; main()"
    body = f"source=en&target=de&q={DOG}".encode()
    head = (
        f"POST /translate HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nContent-Length: {len(body)}\r\n\r\n"
    )
    with (
        served(STORED.parent / "v1_onnx", command=[sys.executable, "-c", no_torch]) as server,
        connect(server.url) as client,
    ):
        assert "heat" in requests.post(server.url, {"q": DOG}).text
        expected = ask(server.url)["translatedText"]
        client.sendall(head.encode())
        assert b"100 Continue" in client.recv(100)  # the request is now in hand
        server.terminate()
        with pytest.raises(requests.ConnectionError):
            while requests.get(server.url + "health").ok:
                pass
        client.sendall(body)
        assert expected in client.makefile(encoding="utf-8").read()
        assert server.wait(60) == 128 + signal.SIGTERM and server.stdout.read() == ""
