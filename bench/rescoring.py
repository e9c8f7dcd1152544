"""What neural models add to a tuned phrase-based system, by reranking its 200-best lists.

    MTFARM_TEST_DATA=… python bench/rescoring.py multi30k [--test] [--uses] [--nmt-minutes 9 3]

A seed sets the bidirectional model and the tuner. The baseline is the same lists, retuned with the
same seed and no scorer. p is the paired bootstrap's against that.
"""

from statistics import mean

from measure import CORPORA, add_parts, options_of

import mtfarm


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--one-model", action="store_true", help="seeds set only the tuner")
    parser.add_argument("--uses", action="store_true", help="also replace the n-gram model")
    parser.add_argument("--nmt-minutes", type=float, nargs=2, help="add NMT, and reversed NMT")
    options = parser.parse_args()
    farm = mtfarm.connect(options.home)
    train, dev, test = add_parts(farm, options.corpus)
    phrase, rows = farm.tune(farm.train_phrase(train), dev), {}
    for seed in range(1, options.seeds + 1):
        brnn = farm.train_neural_lm(train.target, dev.target, seed=1 if options.one_model else seed)
        uses = {"retuned": ([], None), "brnn added": ([brnn], None)}
        if options.uses:
            uses["brnn in place of the 5-gram"] = [brnn], "lm0"
            uses["brnn interpolated with it"] = [farm.interpolate([brnn, *phrase.lms])], "lm0"
        if minutes := options.nmt_minutes:
            direct = farm.train_nmt(train, dev, minutes=minutes[0])
            channel = farm.train_nmt(train.reversed(), dev.reversed(), minutes=minutes[1])
            uses["brnn and both NMT systems"] = [brnn, direct, channel], None
        systems = [farm.rescore(phrase, s, dev, replace=r, seed=seed) for s, r in uses.values()]
        scores = farm.evaluate(systems, test if options.test else dev, metrics="bleu").rows()
        print(f"Seed {seed}: the model took {brnn.stats['seconds']:.0f} s", flush=True)
        for use, system, score in zip(uses, systems, scores, strict=True):
            rows.setdefault(use, []).append(score["bleu"])
            details = [f"dev {system.stats['dev_bleu']:.2f}"]
            details += [f"p={score['bleu_p']:.3f}"] if score["bleu_p"] else []
            details += [f"λ={weights[0]}" for weights in system.stats["interpolation"].values()]
            print(f"  {use}: {score['bleu']:.2f} ({', '.join(details)})", flush=True)
    stats = systems[0].stats
    print(f"On dev: the decoder {stats['base_bleu']:.2f}, the oracle {stats['oracle_bleu']:.2f}")
    for use, bleus in rows.items():
        print(f"{use}: mean {mean(bleus):.2f}, {mean(bleus) - mean(rows['retuned']):+.2f}")


if __name__ == "__main__":
    main()
