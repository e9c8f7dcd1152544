"""Neural features in the statistical systems, on tokenized Multi30k de→en.

MTFARM_TEST_DATA=… python bench/joint.py [--test] [decoders] [rescoring] [phrases] [speed]
"""

import time

from measure import add_parts, options_of

import mtfarm

PARTS = ("decoders", "rescoring", "phrases", "speed")


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS)
    options = parser.parse_args()
    farm = mtfarm.connect(options.home)
    train, dev, test = add_parts(farm, "multi30k")
    scored = test if options.test else dev

    def compare(*systems: mtfarm.System) -> None:
        print(farm.evaluate(systems, scored, metrics=["bleu"]), flush=True)

    lms = [farm.train_lm(train.target), joint := farm.train_joint_lm(train, dev)]
    pairs = [
        [farm.tune(make(train, lms=lms[:n]), dev, name=name + " + joint" * (n - 1)) for n in (1, 2)]
        for name, make in [("phrase", farm.train_phrase), ("hiero", farm.train_hiero)]
    ]
    shown = "seconds", "epochs", "size", "dev_perplexity", "mean_log_normalizer"
    print({key: joint.stats[key] for key in shown}, flush=True)
    (phrase, jointly), _ = pairs
    for pair in pairs * ("decoders" in options.parts):
        compare(*pair)
    if "rescoring" in options.parts:
        variants = [
            farm.train_joint_lm(corpus, held_out, arch=arch, updates=600)
            for corpus, held_out in [(train, dev), (train.reversed(), dev.reversed())]
            for arch in ("forward", "backward", "lexical")
        ]
        compare(
            phrase,
            farm.rescore(phrase, joint, dev, name="phrase, rescored by joint"),
            farm.rescore(jointly, variants[1:], dev, name="phrase + joint, rescored by the others"),
        )
    if "phrases" in options.parts:
        extended = farm.score_phrases(phrase, size="micro", updates=1000)
        compare(phrase, farm.tune(extended, dev, name="phrase + encdec"))
    for system in (s for pair in pairs for s in pair if "speed" in options.parts):
        print(f"{system.name}: {speed(farm, system, test):.0f} sentences a second on one core")


def speed(farm: mtfarm.Farm, system: mtfarm.System, corpus: mtfarm.Corpus) -> float:
    """The best of three passes of the loaded decoder over the first 300 lines."""
    from mtfarm.core.io.host import Host
    from mtfarm.core.systems import system_of
    from mtfarm.core.systems.runtime import Runtime

    class OneCore(Host):
        threads = 1

    engine = system_of(system._result).load(Runtime(farm._session.store, OneCore()))
    lines, seconds = corpus.source.lines()[:300], []
    for _ in range(3):
        started = time.process_time()
        engine.translate(lines, 1)
        seconds.append(time.process_time() - started)
    return len(lines) / min(seconds)


if __name__ == "__main__":
    main()
