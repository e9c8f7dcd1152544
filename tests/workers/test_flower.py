import re
import socket
import urllib.error
import urllib.request
from base64 import b64encode
from contextlib import suppress

import pytest
import redis
from cluster import free_port, until
from flower.urls import handlers
from playwright.sync_api import expect
from toy_jobs import Block, Break, Say, events
from toy_text import write_corpus

import mtfarm
from mtfarm.db.tables import CANCELLED
from mtfarm.workers.runtime.delivery import TASK, celery_app
from mtfarm.workers.runtime.flower import serve
from mtfarm.workers.runtime.settings import Settings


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
        row.get_by_role("link").last.click()
        expect(page.locator("body")).to_contain_text(name)
        assert page.title() != "run"
        system.cancel()


def test_flower_opens_on_the_newest_jobs_and_each_row_is_the_job_that_ran(
    cluster, page, open_client, folder
):
    def rows():
        page.goto(url)
        expect(page.locator("#tasks-table_info")).to_contain_text("task")
        cells = (row.locator("td").all_inner_texts() for row in page.locator("tbody tr").all())
        return [(row[0], row[1], row[3]) for row in cells if len(row) > 1]

    expect.set_options(timeout=90_000)
    (url, _), client = start_flower(cluster), open_client()
    with redis.from_url(cluster.redis.url) as broker:
        until(broker.pubsub_numpat, "Flower to listen")
    worker = cluster.worker("cpu", slots=1)
    client.run(first := Say(folder, "first"))
    with celery_app(cluster.redis.url) as app:
        app.send_task(TASK, [first.id], queue="cpu")  # A doubled message runs nothing.
    client.ask(block := Block(folder))
    until(lambda: len(events(folder)) == 2, "the job to start")
    until(lambda: rows() == [("block", block.id, "STARTED"), ("say", first.id, "SUCCESS")], "them")
    until(lambda: rows() and "25% " in page.locator("#tasks-table").inner_text(), "its progress")
    assert rows()[0] == ("block", block.id, "STARTED")
    page.goto(f"{url}/worker/{client.row(block).worker}")
    until(lambda: f"/task/{block.id[:8]}-1-" in page.content() or not page.reload(), "its link")

    # The queue holds messages for two of these, and their tasks go on to run the others.
    small = [client.ask(Say(folder, str(n))) for n in range(8)]
    client.change(lambda graph: graph.abort(block.id, CANCELLED))
    small.sort(key=lambda job_id: client.wait(job_id, 120).started_at)
    with pytest.raises(mtfarm.JobFailed):
        client.run(broken := Break(folder, "input"))
    expected = [("say", first.id, "SUCCESS"), ("block", block.id, "REVOKED")]
    expected += [*(("say", job_id, "SUCCESS") for job_id in small), ("break", broken.id, "FAILURE")]
    until(lambda: rows() == expected[::-1], "every job")
    expect(page.locator("#tasks-table tbody tr").first).to_contain_text("Line 3 is bad.")

    client.ask(block)
    until(lambda: rows()[0] == ("block", block.id, "STARTED"), "its second attempt")
    worker.terminate()
    until(lambda: rows()[0] == ("block", block.id, "REVOKED"), "the worker's last word")


def test_a_password_guards_every_route_but_the_health_check(cluster):
    def status(path, login="", form=None):
        headers = {"Authorization": f"Basic {b64encode(login.encode()).decode()}"} if login else {}
        try:
            with urllib.request.urlopen(urllib.request.Request(url + path, form, headers)) as reply:
                return reply.status
        except urllib.error.HTTPError as error:
            return error.code

    url, flower = start_flower(cluster, "--basic-auth=user:secret")
    patterns = (getattr(route, "regex", None) or re.compile(route[0]) for route in handlers)
    paths = {"/" + re.sub(r"\(?\.[*+]\)?|[?$]", "", p.pattern).lstrip("/") for p in patterns}
    assert {"/metrics", "/logout", "/static/", "/api/tasks"} < paths
    for login in "", "user:wrong", "user:sécret":
        assert {path for path in paths if status(path, login) != 401} == {"/healthcheck"}
    assert status("/tasks/datatable", form=b"") == 401
    assert {status(path, "user:secret") for path in ("/", "/metrics", "/api/tasks")} == {200}
    flower.terminate()
    assert flower.wait(60) == 0
    assert list((cluster.folder / "cache/mtfarm").glob("flower-*"))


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
