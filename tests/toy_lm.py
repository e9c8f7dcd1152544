"""Random backoff language models, and their probabilities by the definition."""

import math

SOURCE, TARGET = "abcd", "vwxyz"


def random_lm(rng, order, path):
    """Log10 probabilities and backoffs, which lack a target word and have a source word."""
    words = [*TARGET[:-1], "q"]
    lm, level = {}, [(word,) for word in ["<unk>", "<s>", "</s>", *words]]
    counts, sections = [], []
    for n in range(1, order + 1):
        sections.append(f"\n\\{n}-grams:")
        for gram in level:
            is_context = n < order and gram[-1] not in ("</s>", "<unk>")
            lm[gram] = -2 * rng.random(), -rng.random() if is_context else 0.0
            backoff = f"\t{lm[gram][1]:.9f}" if is_context else ""
            sections.append(f"{lm[gram][0]:.9f}\t{' '.join(gram)}{backoff}")
        counts.append(f"ngram {n}={len(level)}")
        longer = [(*g, w) for g in level if lm[g][1] for w in [*words, "</s>"]]
        level = [gram for gram in longer if gram[1:] in lm and rng.random() < 0.5]
    path.write_text("\n".join(["\\data\\", *counts, *sections, "\n\\end\\\n"]))
    return lm


def log_probability(lm, words, history):
    def score(gram):
        return lm[gram][0] if gram in lm else lm.get(gram[:-1], (0, 0))[1] + score(gram[1:])

    total = 0.0
    for word in words:
        history = (*history[-5:], word if (word,) in lm else "<unk>")
        total += score(history)
    return total * math.log(10)
