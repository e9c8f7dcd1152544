"""N-gram language models."""

from dataclasses import asdict, dataclass, replace

from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.systems.language_models import JointLm, joint_engine, lm_kind
from mtfarm.workers.context import Context
from mtfarm.workers.job import Inputs, InstantJob, Json, Result, Traits
from mtfarm.workers.kinds.lm.any_model import TextJob


@dataclass(frozen=True)
class TrainLm(TextJob):
    kind = "train_lm"
    title = "counting n-grams"
    product = "lm"

    settings: LmSettings

    @property
    def traits(self) -> Traits:
        return replace(self.text.traits, engine="ngram")

    def run(self, context: Context) -> Result:
        from mtfarm.core.lm.kneser_ney import estimate

        (text, words, fixed), folder = self.read(context), context.folder("lm")
        stats = estimate(
            text, self.settings, folder, scratch=context.scratch, host=context, vocabulary=fixed
        )
        if text.words[0] == "<s>":
            stats["warnings"].append(
                "The text starts with <s>, which counts as an ordinary word. Remove its sentence "
                "markers: the model adds its own."
            )
        files = context.keep_folder(folder)
        return Result({"engine": "ngram", "words": asdict(words), "files": files}, stats)


@dataclass(frozen=True)
class ImportLm(InstantJob):
    """A model that a client has converted and stored. The id depends on its content."""

    kind = "import_lm"
    title = "importing"
    product = "lm"

    model: Json
    stats: Json

    @property
    def traits(self) -> Traits:
        words, engine = self.model["words"], self.model["engine"]
        langs: tuple[str, ...] = (words["lang"],)
        if lm_kind(engine) is JointLm:
            langs += (self.model["convention"]["source_lang"],)
            engine = joint_engine(self.model["arch"])
        return Traits(langs, words["tokenized"], words["lowercase"], engine=engine)

    def derive(self, inputs: Inputs) -> Result:
        return Result(self.model, self.stats)
