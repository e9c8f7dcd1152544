import socket
import urllib.error
import urllib.request
from contextlib import suppress

import pytest
from cluster import free_port, until
from playwright.sync_api import expect
from toy_text import write_corpus

import mtfarm
from mtfarm.workers.flower import serve
from mtfarm.workers.settings import Settings


def start_flower(cluster, *options):
    def answers():
        with suppress(OSError), urllib.request.urlopen(f"{url}/healthcheck"):
            return True

    url = f"http://127.0.0.1:{(port := free_port())}"
    flower = cluster.start("flower", f"--port={port}", *options)
    until(answers, "Flower")
    return url, flower


def test_flower_shows_both_queues_workers_and_a_trainings_progress(cluster, page, tmp_path):
    (url, _), name = start_flower(cluster), "<script>document.title='run'</script><b>x</b>"
    cluster.worker("cpu", slots=1)
    cluster.worker("gpu")
    expect.set_options(timeout=90_000)
    with mtfarm.connect() as farm:
        corpus = farm.add_corpus(*write_corpus(tmp_path, 300), langs=("de", "en"))
        system = farm.train_nmt(corpus, corpus, size="tiny", updates=10**6, name=name)

        page.goto(f"{url}/workers")
        for queue in ("cpu", "gpu"):
            expect(page.locator("tbody tr", has_text=f"{queue}-")).to_contain_text("Online")

        training = "SELECT id FROM jobs WHERE kind = 'fit_nmt' AND note LIKE '%loss%'"
        until(lambda: cluster.query(training), "the training to start")
        page.goto(f"{url}/tasks")
        row = page.locator("tbody tr", has_text="fit_nmt")
        expect(row).to_contain_text(name)
        until(lambda: "loss" in row.inner_text() or (page.reload() and None), "its progress")
        expect(row).to_contain_text("% epoch")
        row.get_by_role("link").first.click()
        expect(page.locator("body")).to_contain_text(name)
        assert page.title() != "run"
        system.cancel()


def test_a_password_guards_the_pages(cluster):
    url, flower = start_flower(cluster, "--basic-auth=user:secret")
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{url}/tasks")
    flower.terminate()
    assert flower.wait(60) == 0


def test_flower_opens_to_other_machines_only_with_a_password(tmp_path):
    settings = Settings("", "", tmp_path, broker=f"redis://127.0.0.1:{free_port()}")
    with pytest.raises(mtfarm.InputError, match="--basic-auth"):
        serve(settings, "0.0.0.0", free_port(), None)


def test_a_taken_port_is_named(tmp_path):
    settings = Settings("", "", tmp_path, broker=f"redis://127.0.0.1:{free_port()}")
    with (
        socket.create_server(("127.0.0.1", port := free_port())),
        pytest.raises(mtfarm.InputError, match=f"port {port} .* --port"),
    ):
        serve(settings, "127.0.0.1", port, None)
