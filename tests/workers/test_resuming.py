"""The main job on a farm whose worker is killed in training and in translation."""

from cluster import until
from toy_text import pairs, write_corpus

import mtfarm


def test_killed_workers_and_an_emptied_redis_lose_no_update_and_no_line(cluster, tmp_path):
    def kill_when(condition, worker):
        until(lambda: cluster.query(f"SELECT 1 FROM jobs WHERE {condition}"), condition, 240)
        worker.kill()
        cluster.redis.stop()
        cluster.redis.start()
        return cluster.worker("gpu")

    cluster.worker("cpu", slots=1)
    worker = cluster.worker("gpu")
    with mtfarm.connect() as farm:
        train = farm.add_corpus(*write_corpus(tmp_path, 1500), langs=("de", "en"))
        dev = farm.add_corpus(*write_corpus(tmp_path, 40, seed=1), langs=("de", "en"))
        system = farm.train_nmt(train, dev, size="tiny", updates=200, batch_tokens=200)
        worker = kill_when("kind = 'fit_nmt' AND checkpoint IS NOT NULL", worker)
        assert system.wait(240).stats["updates"] == 200
        ((attempt, log),) = cluster.query("SELECT attempt, log FROM jobs WHERE kind = 'fit_nmt'")
        assert attempt == 2
        assert "Resuming after update" in log

        # A list marker is copied, so each output line says which input line it came from.
        source = [f"{n % 999 + 1}. {german}" for n, (german, _) in enumerate(pairs(4000, seed=2))]
        translation = farm.translate(system, source)
        second_shard = "kind = 'translate_shard' AND status = 'running' AND EXISTS "
        kill_when(second_shard + "(SELECT 1 FROM jobs WHERE stats->>'hypotheses' > '')", worker)
        lines = translation.wait(240).lines()
    assert [line.split()[0] for line in lines] == [line.split()[0] for line in source]
    attempts = cluster.query("SELECT attempt FROM jobs WHERE kind = 'translate_shard'")
    assert len(attempts) == 8
    assert sum(attempt for (attempt,) in attempts) <= 9
