"""What a training declares, and what a local farm does when it cannot hold that."""

import pytest
import toy_pretrained
from toy_text import write_corpus

import mtfarm
from mtfarm import InputError


@pytest.fixture(scope="module")
def small_farm(tmp_path_factory):
    """A farm whose device has 512 MiB, and a corpus."""
    folder = tmp_path_factory.mktemp("small")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mtfarm.workers.runtime.machine.memory", lambda: 512 << 20)
        patch.setattr("mtfarm.session._PATIENCE", 0)
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        with mtfarm.connect(folder / "home") as farm:
            yield farm, farm.add_corpus(*write_corpus(folder, 100), langs=("de", "en"))


@pytest.mark.parametrize(("length", "kind"), [("updates", "fit_nmt"), ("minutes", "time_nmt")])
def test_a_network_that_no_device_holds_fails_with_the_reason(small_farm, length, kind):
    farm, corpus = small_farm
    system = farm.train_nmt(corpus, corpus, size="base", **{length: 1})
    with pytest.raises(mtfarm.JobFailed, match=r"needs 1 device of 0\.8 GiB.* of 0\.5 GiB"):
        system.wait(timeout=120)
    (step,) = (step for step in system.lineage() if step["kind"] == kind)
    assert (step["status"], step["attempt"]) == ("failed", 0)


def test_a_model_is_timed_and_tuned_with_lora(small_farm):
    farm, corpus = small_farm
    model = farm.import_model(toy_pretrained.imported("marian")[0] / "theirs", langs=("de", "en"))
    tuned = farm.train_nmt(corpus, corpus, init=model, lora=2, minutes=0.02).wait()
    assert [step["kind"] for step in tuned.lineage()[-3:]] == ["fit_nmt", "time_nmt", "train_nmt"]
    assert (tuned.stats["recipe"]["lora"], tuned.stats["recipe"]["learning_rate"]) == (2, 0.001)
    assert all(farm.translate(tuned, ["rot hund"]).lines())


def test_lora_without_a_model_is_refused_at_the_call(small_farm):
    farm, corpus = small_farm
    with pytest.raises(InputError, match="lora= adapts a pretrained model"):
        farm.train_nmt(corpus, corpus, lora=8)
