"""The noisy channel, and what a log-linear model gains over it.

    python examples/noisy_channel.py train.de train.en de en

By Bayes's rule, the best translation y of x has the largest p(x | y) p(y): a channel model times a
language model. That is a log-linear model of two features, each with a weight of 1. With more
features, and weights that are tuned, such a model does better (Och and Ney 2002).
"""

import sys

import mtfarm

source, target, *langs = sys.argv[1:]
with mtfarm.connect() as farm:
    train, dev, test = farm.add_corpus(source, target, langs=tuple(langs)).split(0.03, 0.03)
    full = farm.train_phrase(train, lms=farm.train_lm(train.target))

    # "tm0" is log p(x | y), phrase by phrase, and "distortion" is the channel's model of order.
    channel = {"tm0": 1, "distortion": 1, "lm0": 1, "unknown": 1}
    weights = dict.fromkeys(full.stats["weights"], 0) | channel
    systems = [
        full.with_options(weights=weights | {"lm0": 0}, name="the channel alone"),
        full.with_options(weights=weights, name="noisy channel"),
        farm.tune(full, dev, name="log-linear"),
    ]
    print(farm.evaluate(systems, test))
