"""A translation model's BLEU on dev, while it trains."""

from collections.abc import Sequence

from mtfarm.core.io.host import Host
from mtfarm.core.metrics.sacrebleu_adapter import bleu_scorer
from mtfarm.core.neural.engine import Translator
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.translate.pipeline import translate_lines


def dev_bleu(model: Model, dev: Sequence[tuple[str, ...]], host: Host) -> float:
    """Of greedy search, through the pipeline that users' text goes through.

    Each row of `dev` is a source and its references.
    """
    convention = model.config.convention
    engine = Translator(model, SearchSettings(beam=1), host, linking=False)
    sources, *references = zip(*dev, strict=True)
    lines = translate_lines(engine, sources, convention, 1)
    texts = [line.hypotheses[0].text if line.hypotheses else "" for line in lines]
    metric = bleu_scorer(convention.target_lang, convention.tokenized, convention.lowercase)
    metric.effective_order = True  # A dev set of single words still tells models apart.
    return round(float(metric.corpus_score(texts, references).score), 3)
