"""A pretrained model on Multi30k en→de, beside Transformers itself.

MTFARM_TEST_DATA=… python bench/pretrained.py [search] [tuning] [lora] [--test] [--lines 1000]
"""

import time

import sacrebleu
import torch
import transformers
from measure import CORES, DATA, options_of

import mtfarm
from mtfarm.core.text.line_files import read_lines

MODEL, PREFIX = "google-t5/t5-small", "translate English to German: "


def peer(sources: list[str], beam: int, longest: int = 200) -> tuple[list[str], float]:
    """In float32, in batches of 32 sentences of like length. Loading is not timed."""
    torch.set_num_threads(CORES)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(MODEL)
    started, found = time.monotonic(), {}
    order = sorted(sources, key=lambda source: len(tokenizer(source).input_ids))
    for start in range(0, len(order), 32):
        batch = order[start : start + 32]
        inputs = tokenizer([PREFIX + line for line in batch], padding=True, return_tensors="pt")
        ids = model.generate(
            **inputs, num_beams=beam, early_stopping=beam > 1, max_new_tokens=longest
        )
        found |= zip(batch, tokenizer.batch_decode(ids, skip_special_tokens=True), strict=True)
    return [found[source] for source in sources], time.monotonic() - started


def search(
    farm: mtfarm.Farm, system: mtfarm.System, sources: list, references: list, beams: list
) -> None:
    def bleu(texts: list[str]) -> str:
        return f"BLEU {sacrebleu.corpus_bleu(texts, [references]).score:.2f}"

    for beam in beams:
        theirs, took = peer(sources, beam)
        print(f"Beam {beam}, Transformers: {len(sources) / took:.1f} a second, {bleu(theirs)}")
        for precision in ("float32", "int8"):
            chosen = system.with_options(beam=beam, precision=precision)
            warm = [farm.translate(chosen, [f"Go {n} {time.time()}."] * 9) for n in range(CORES)]
            [translation.wait() for translation in warm]
            started, ours = time.monotonic(), farm.translate(chosen, sources)
            texts, seconds = ours.lines(), time.monotonic() - started
            same = sum(map(str.__eq__, texts, theirs))
            print(
                f"  {precision}: {len(sources) / seconds:.1f} a second, "
                f"{took / seconds:.2f} times, {bleu(texts)}, {same} of {len(texts)} the same"
            )


def tuning(farm: mtfarm.Farm, system: mtfarm.System, corpora: list, ranks: list) -> None:
    """Ten minutes for each rank of LoRA, where `None` trains every weight. They run in turn."""
    (train, dev, test), tuned = corpora, []
    for rank in ranks:
        name = f"LoRA of rank {rank}" if rank else "full fine-tuning"
        tuned.append(farm.train_nmt(train, dev, init=system, minutes=10, lora=rank, name=name))
        stats = tuned[-1].wait().stats
        print(
            f"{name}: {stats['updates']} updates of {stats['trained_parameters']:,} parameters, "
            f"{stats['training_mebibytes']} MiB of weights, gradients and optimizer state",
            flush=True,
        )
    print(farm.evaluate([system, *tuned], test))


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("parts", nargs="*", default=["search", "tuning", "lora"])
    parser.add_argument("--lines", type=int)
    parser.add_argument("--beams", type=int, nargs="+", default=[1, 4])
    parser.add_argument("--rank", type=int, default=16, help="of LoRA")
    options, langs = parser.parse_args(), ("en", "de")
    farm, part = mtfarm.connect(options.home), "test" if options.test else "dev"
    system = farm.import_model(MODEL, langs=langs, prefix=PREFIX)
    files = {
        name: [next((DATA / "multi30k").glob(f"{name}.{lang}*")) for lang in langs]
        for name in ("train", "dev", "test")
    }
    if "search" in options.parts:
        search(
            farm,
            system,
            *(list(read_lines(file))[: options.lines] for file in files[part]),
            options.beams,
        )
    ranks = [None] * ("tuning" in options.parts) + [options.rank] * ("lora" in options.parts)
    if ranks:
        corpora = [farm.add_corpus(*files[name], langs=langs) for name in ("train", "dev", part)]
        tuning(farm, system, corpora, ranks)


if __name__ == "__main__":
    main()
