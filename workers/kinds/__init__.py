"""The job kinds that a worker can run. Each imports its algorithm only when it runs."""

from mtfarm.workers.job import Job
from mtfarm.workers.kinds import corpora, evaluation, nmt, probe, split, systems, translation

KINDS: dict[str, type[Job]] = {
    kind.kind: kind
    for kind in (
        corpora.AddText,
        corpora.AddCorpus,
        corpora.Side,
        corpora.Concatenate,
        split.Split,
        nmt.PrepareNmt,
        nmt.TrainNmt,
        nmt.FitNmt,
        systems.WithOptions,
        translation.Translate,
        translation.TranslateShard,
        translation.JoinShards,
        evaluation.Evaluate,
        probe.Probe,
    )
}
