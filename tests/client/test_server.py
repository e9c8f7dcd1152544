"""The server, over real connections on loopback. Most tests serve a system that swaps words."""

import json
import logging
import os
import re
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from cluster import until
from first_release import ARCHIVE

import mtfarm
from mtfarm.cli import serve as command
from mtfarm.core.documents.pairs.reading import read_units
from mtfarm.core.systems.tool import ToolSystem
from mtfarm.server import batches, service
from mtfarm.server.app import server_of
from mtfarm.server.corrections import Correction, Corrections
from mtfarm.server.listener import KEY_VARIABLE, listen, read_key
from mtfarm.server.refusals import MAX_BODY_BYTES

KEY = "0123456789abcdef"
WORDS = {"Der": "The", "der": "the", "Hund": "dog", "Kater": "cat", "schläft": "sleeps"}
JSON, FORM = "application/json", "application/x-www-form-urlencoded"
CAT = "/MTRestService/TranslateJson?tokenCode=0&srcLangCode=de&trgLangCode=en&input="


class Toy:
    """A source whose system swaps `words`. It records its `batches`, which wait until `open`."""

    def __init__(self, name="toy", pairs=(("de", "en"),)):
        self.name, self.pairs, self.words = name, pairs, WORDS
        self.batches, self.open = [], threading.Event()
        self.open.set()

    def version(self):
        return str(self.words)

    def load(self, device):
        toy, words = self, dict(self.words)

        class Held(mtfarm.Translator):
            def _run(self, task):
                if task.lines != ["Test."]:
                    toy.batches.append(task.lines)
                    assert toy.open.wait(60)
                return super()._run(task)

        def swap(lines):
            if any("Geheimnis" in line for line in lines):
                raise RuntimeError(f"Cannot translate {lines}")
            return [re.sub(r"\w+", lambda word: words.get(word[0], word[0]), own) for own in lines]

        form = {"tokenized": False, "lowercase": False}
        forms = [form | {"source_lang": s, "target_lang": t} for s, t in self.pairs]
        keys = {"search": {}, "seen": [], "call": {"name": "swap", "digest": "1"}}
        trees = [ToolSystem.json(convention=own, **keys) for own in forms]
        return [Held(tree, None, device, lambda _: swap) for tree in trees]


class Client:
    def __init__(self, port, served=None):
        self.port, self.service = port, served

    def ask(self, path, body=None, **headers):
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if isinstance(body, dict):
            body, headers["Content-Type"] = json.dumps(body), JSON
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            text = response.read().decode()
        value = json.loads(text) if response.headers["Content-Type"] == JSON else text
        return SimpleNamespace(status=response.status, value=value, headers=response.headers)

    def post(self, q, path="/translate", **fields):
        return self.ask(path, {"q": q, "source": "de", "target": "en"} | fields)

    def translate(self, q, **fields):
        return self.post(q, **fields).value["translatedText"]

    def metric(self, name):
        return self.service.metrics.registry.get_sample_value(f"mtfarm_{name}")


@pytest.fixture
def start(tmp_path):
    def start(*sources, key=None):
        kept = Corrections(tmp_path / "corrections.jsonl")
        served = service.Service(sources or [Toy()], kept, key)
        listener, server = stack.enter_context(listen("127.0.0.1", 0, key)), server_of(served)
        (thread := threading.Thread(target=server.run, args=[[listener]])).start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        return Client(listener.getsockname()[1], served)

    with ExitStack() as stack:
        yield start


def test_libretranslates_requests_in_every_encoding(start):
    client, fields = start(), {"q": "Der Hund schläft.", "source": "de", "target": "en"}
    parts = "".join(
        f'--x\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'
        for name, value in fields.items()
    )
    for body, kind in [
        (json.dumps(fields | {"api_key": None}), JSON),
        (json.dumps(fields), FORM),
        (urlencode(fields), FORM),
        ("q=Der Hund schläft.&source=DE&target=en_GB", FORM),
        (parts + "--x--\r\n", "multipart/form-data; boundary=x"),
    ]:
        answer = client.ask("/translate", body.encode(), Content_Type=kind)
        assert answer.value == {"translatedText": "The dog sleeps."}
    assert client.translate(["Der Hund", "", " ", "Der Hund"]) == ["The dog", "", " ", "The dog"]
    assert client.post(["Hund"], alternatives=2).value["alternatives"] == [[]]
    assert client.ask("/health").value == {"status": "ok"}
    counted = 'mtfarm_requests_total{route="/translate",status="200"} 7.0'
    assert counted in client.ask("/metrics").value


def test_weblate_can_save_its_settings_and_gets_its_marks_back(start):
    toy = Toy()
    toy.words = WORDS | {"X4X": "lost"}
    client = start(toy)
    assert client.translate(["test"], source="en", target="de") == ["test"]
    assert client.post(["tests"], source="en", target="de").status == 400
    assert client.translate(["Der [X4X] schläft."]) == ["The [X4X] sleeps."]


def test_line_breaks_and_html_keep_their_shape(start):
    client = start(toy := Toy())
    assert client.translate("Der Hund\nschläft.\n\n  Kater\n") == "The dog\nsleeps.\n\n  cat\n"
    assert toy.batches == [["Der Hund schläft.", "Kater"]]
    assert client.translate("Hund.\r\nKater.") == "dog.\r\ncat."
    page = '<p class="Hund">Der <b>Hund</b> &amp; der Kater</p><pre>Hund</pre>'
    expected = '<p class="Hund">The <b>dog</b> &amp; the cat</p><pre>Hund</pre>'
    assert client.translate(page, format="html") == expected


def test_languages_are_listed_chosen_and_detected(start):
    client = start(Toy(pairs=[("fr", "en"), ("de", "en"), ("de", "pt-BR")]))
    listed = client.ask("/languages").value
    assert listed[0] == {"code": "de", "name": "German", "targets": ["en", "pt", "pt-BR"]}
    assert [own["code"] for own in listed] == ["de", "en", "fr", "pt", "pt-BR"]
    assert client.translate("Hund", target="pt") == "dog"
    german = "Der Hund schläft heute nicht in seinem kleinen Haus."
    assert client.post(german, source="auto").value["detectedLanguage"]["language"] == "de"
    (found,) = client.post("Le chien ne dort pas dans sa petite maison.", "/detect").value
    assert found["language"] == "fr" and 50 < found["confidence"] <= 100


def test_opus_cats_plugins_get_what_they_read(start):
    other = Toy("other", [("de", "en"), ("de", "zh-Hant")])
    other.words = {"Hund": "hound"}
    client = start(Toy(), other)
    found = client.ask(CAT + "Der+Hund+schl%C3%A4ft.").value
    assert found["translation"] == found["Translation"] == "The dog sleeps."
    assert found["SegmentedTranslation"] == ["▁The", "▁dog", "▁sleeps", "."]
    assert found["SegmentedAlignmentSourceToTarget"] == {str(n): [n] for n in range(4)}
    assert client.ask(CAT).value["translation"] == ""
    memoq = '/MtRestService/translatejson?INPUT=Hund&srcLangCode=ger&trgLangCode=eng-GB&modelTag=""'
    assert client.ask(memoq).value["translation"] == "dog"
    assert client.ask(CAT + "Hund&modelTag=other").value["translation"] == "hound"
    assert client.ask(CAT.replace("=en", "=zh") + "Hund").value["translation"] == "hound"
    assert client.ask("/MtRestService/ListSupportedLanguagePairs").value == ["de-en", "de-zh"]
    tags = CAT.replace("TranslateJson", "GetLanguagePairModelTags")
    assert client.ask(tags).value == ["toy", "other"]
    assert client.ask("/MtRestService/PreOrderBatch?tokenCode=0", '["Hund"]').status == 200


def test_a_fault_is_in_the_answer(start):
    toy = Toy()
    toy.words = WORDS | {"Kater": "cat cat"}
    client = start(toy)
    answer = client.post(["Der Hund", "Der Kater"])
    assert answer.headers["X-Mtfarm-Faults"] == "1" and client.metric("faults_total") == 1
    assert answer.value["faults"][0] == [] and "cat" in answer.value["faults"][1][0]
    assert client.ask(CAT + "Der+Kater").value["faults"] == answer.value["faults"][1]


def test_waiting_requests_are_one_batch_and_fail_alone(start, caplog):
    client = start(toy := Toy())
    toy.open.clear()
    texts = ["Hund", "Kater", "Ein Geheimnis", "Der Hund"]
    with ThreadPoolExecutor(5) as pool:
        pool.submit(client.post, "Der")
        until(lambda: toy.batches, "the first batch")
        answers = pool.map(client.post, texts)
        until(lambda: client.metric("waiting_segments") == 5, "the others")
        toy.open.set()
        answers = list(answers)
    assert sorted(toy.batches[1]) == sorted(texts)
    assert [own.value.get("translatedText") for own in answers] == ["dog", "cat", None, "The dog"]
    assert answers[2].status == 500 and "RuntimeError" in caplog.text
    assert "Geheimnis" not in caplog.text + str(answers[2].value)
    assert client.metric("waiting_segments") == 0


def test_a_short_request_passes_a_long_one_and_a_full_queue_refuses(start, monkeypatch):
    monkeypatch.setattr(batches, "QUEUE_SEGMENTS", 401)
    client, texts = start(toy := Toy()), [f"Hund {n}" for n in range(100, 500)]
    toy.open.clear()
    with ThreadPoolExecutor(2) as pool:
        long = pool.submit(client.translate, texts)
        until(lambda: toy.batches, "the first batch")
        pool.submit(client.translate, "Kater")
        until(lambda: client.metric("waiting_segments") == 401, "the short request")
        refused = [client.ask("/translate", "", Content_Length="99"), client.ask(CAT + "Hund")]
        toy.open.set()
    assert [(own.status, own.headers["Retry-After"]) for own in refused] == [(429, "1")] * 2
    assert long.result() == [text.replace("Hund", "dog") for text in texts]
    assert "Kater" in toy.batches[1] and len(toy.batches) == 4


def test_a_move_drops_no_request_and_a_failed_one_keeps_the_system(start):
    client = start(toy := Toy())
    client.post("Kater", "/suggest", s="tomcat")
    toy.open.clear()
    with ThreadPoolExecutor(1) as pool:
        early = pool.submit(client.translate, "Hund")
        until(lambda: toy.batches, "the request")
        toy.words = {"Hund": "hound"}
        client.service.refresh()
        toy.open.set()
    assert (early.result(), client.translate(["Hund", "Kater"])) == ("dog", ["hound", "tomcat"])
    toy.words = None
    client.service.refresh()
    assert client.translate("Hund") == "hound" and client.metric("stale_systems") == 1


def test_corrections_count_at_once_and_are_an_ordinary_memory(start, tmp_path):
    pairs = [("de", "en"), ("de", "pt-BR"), ("de", "pt-PT")]
    client = start(Toy(pairs=pairs))
    made = [("Der Hund", "A dog"), ("Der Hund", "Dog & co"), ("Eins.\nZwei.", "One.\nTwo.")]
    for source, target in made:
        assert client.post(source, "/suggest", s=target).value == {"success": True}
    client.post("Kater", "/suggest", s="gato", target="pt-BR")
    assert client.post("%d Hund", "/suggest", s="%s dog").status == 400
    for own in client, start(Toy(pairs=pairs)):
        assert own.translate([" Der  Hund", "Zwei.\nKater"]) == [" Dog & co", "Two.\ncat"]
        assert own.translate("Der Hund", format="html") == "Dog &amp; co"
        assert [own.translate("Kater", target=to) for _, to in pairs] == ["cat", "gato", "cat"]
    units = read_units(tmp_path / "corrections.jsonl", ("de", "en"), None, memory=True)
    assert [(source, target) for _, source, target in units] == made


def test_a_correction_changes_a_similar_sentence(start):
    client, source = start(), "Der Hund schläft in Berlin, Paris, London."
    similar = source.replace("Hund", "Kater")
    assert client.translate(similar) == "The cat sleeps in Berlin, Paris, London."
    client.post(source, "/suggest", s="The dog naps in Berlin, Paris, London.")
    assert client.translate(similar) == "The cat naps in Berlin, Paris, London."


def test_a_crash_or_an_editor_loses_no_correction(tmp_path, monkeypatch):
    first, second = Correction("de", "en", "ä", "a"), Correction("de", "en", "b", "b")
    Corrections(file := tmp_path / "new/own.jsonl").add(first)
    whole = file.read_bytes()
    for content in whole + whole[:30], b"\xef\xbb\xbf" + whole.strip():
        file.write_bytes(content)
        Corrections(file).add(second)
        assert Corrections(file).taken == [first, second]
    kept = Corrections(file)
    with monkeypatch.context() as patch, pytest.raises(mtfarm.InputError, match="be written"):
        patch.setattr(os, "fsync", lambda _: os.close(-1))
        kept.add(first)
    assert kept.taken == Corrections(file).taken == [first, second]
    file.write_bytes(whole + b"{}\n" + whole)
    with pytest.raises(mtfarm.InputError, match="line 2 is no correction"):
        Corrections(file)


def test_pages_of_other_sites_are_refused(start):
    client, form = start(), "q=Hund&s=bad&source=de&target=en"
    for headers in [
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "cross-site"},
        {"Sec_Fetch_Site": "same-site"},
        {"Host": "example.org:8500"},
        {"Host": "127.0.0.1.example.org"},
    ]:
        assert client.ask("/suggest", form, **headers).status == 403
        assert client.ask(CAT + "Hund", **headers).status == 403
    for host in "localhost:8500", "[::1]:8500":
        assert client.ask(CAT + "Hund", Host=host, Sec_Fetch_Site="none").status == 200
    assert client.service.corrections.taken == []


def test_a_key_guards_all_but_health_and_languages(start):
    client = start(key=KEY)
    for path in "/translate", "/detect", "/suggest":
        for key in None, "", KEY[:-1], "ü\ud800", [KEY]:
            assert client.post("Hund", path, s="bad", api_key=key).status == 403
    for path in CAT, "/metrics", "/wrong/:8500" + CAT:
        assert client.ask(path).status == 403
        assert client.ask(path, Authorization=f"Bearer {KEY}").status == 200
    assert client.translate("Hund", api_key=KEY) == "dog"
    for path in f"/{KEY}/:8500{CAT}", f"/{KEY}{CAT}", CAT.replace("=0", f"={KEY}"):
        assert client.ask(path, Host="server:8500").status == 200
    assert [client.ask(path).status for path in ("/health", "/languages")] == [200, 200]


def test_bad_and_large_requests_are_refused_without_their_text(start, caplog):
    client, secret = start(), "Geheimnis"
    caplog.set_level(logging.INFO)
    bad = [client.post(q) for q in (None, "", [], 3, [secret, 3], secret + "\ud800")]
    bad += [client.post(secret, **{name: secret}) for name in ("source", "format", "alternatives")]
    bad += [client.ask("/translate", body, Content_Type=JSON) for body in (secret, "[" * 10**5)]
    bad += [client.ask("/translate", secret, Content_Type="multipart/form-data; boundary=x")]
    bad += [client.ask(CAT + secret + "%E4")]
    large = [client.post(q) for q in (secret * 20_000, [secret] * 2_001, f"{secret}.\n" * 2_001)]
    large += [client.ask("/translate", "", Content_Length=str(MAX_BODY_BYTES + 1))]
    large += [client.ask("/translate", iter([b"q" * (MAX_BODY_BYTES + 1)]))]
    assert [own.status for own in bad + large] == [400] * len(bad) + [413] * len(large)
    assert [client.ask(path).status for path in (f"/{secret}", "/translate")] == [404, 405]
    said = str([own.value["error"] for own in bad + large]) + client.ask("/metrics").value
    assert secret not in said + caplog.text


def test_the_command_refuses_a_bad_start(monkeypatch, write):
    with pytest.raises(mtfarm.InputError, match="needs a key"):
        listen("0.0.0.0", 0, None)
    with listen("127.0.0.1", 0, None) as taken, pytest.raises(mtfarm.InputError, match="--port"):
        listen("127.0.0.1", taken.getsockname()[1], None)
    monkeypatch.setenv(KEY_VARIABLE, KEY)
    assert read_key(None) == KEY and KEY_VARIABLE not in os.environ
    assert read_key(write("key", f"\ufeff{KEY}\r\n")) == KEY
    for content in "", "short":
        with pytest.raises(mtfarm.InputError, match="16 or more"):
            read_key(write("key", content))
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(mtfarm.InputError, match=r"extra mtfarm\[serve\]"):
        command.serve(["best"])


def test_the_command_serves_a_name_and_follows_it(tmp_path):
    shutil.unpack_archive(ARCHIVE, tmp_path)
    recorded = json.loads((tmp_path / "recorded.json").read_bytes())
    sources = recorded["sources"]
    tuned, guided = ([h["text"] for h in recorded["translations"][n]] for n in ("tuned", "guided"))
    line = [sys.executable, "-m", "mtfarm", "serve", "live", "--port=0", "--home=home"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with mtfarm.connect(tmp_path / "home") as farm:
        farm.get("tuned").with_options(name="live").wait()
        with subprocess.Popen(line, cwd=tmp_path, **pipes) as server:
            try:
                client = Client(int(server.stdout.readline().rpartition(":")[2]))
                assert client.translate(sources) == tuned != guided
                assert any(client.post(sources, alternatives=2).value["alternatives"])
                assert client.ask(CAT + "Geheimnis").status == 200
                farm.get("guided").with_options(name="live").wait()
                until(lambda: client.translate(sources) == guided, "the move")
            finally:
                server.terminate()
            log = server.stderr.read()
    assert log.count("Loaded live: de→en") == 2 and "Geheimnis" not in log
