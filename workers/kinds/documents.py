"""Translated documents: a translation of all their lines, with the `documents` that it gives.

Each of those has its `name` and `file`, and the hash of the `original`. A client reads the files to
find their lines, and this job reads them again, so its version covers what the readers find.
"""

from dataclasses import dataclass
from itertools import islice

from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class WriteDocuments(Job):
    """Each of `files` has its `name`, `format`, `encoding`, `file` and `lines`."""

    kind = "write_documents"
    product = "translation"

    system: Input
    source: Input
    nbest: int
    translation: Input
    files: tuple[Json, ...]
    folder: bool
    refused: tuple[Json, ...]

    @property
    def traits(self) -> Traits:
        return self.translation.traits

    def run(self, context: Context) -> Result:
        from mtfarm.core.documents.formats import open_document

        store, translation = context.store, context.inputs[self.translation]
        lines, documents = read_text(store, translation), []
        source, target = self.system.traits.langs
        for number, given in enumerate(self.files):
            context.progress(number, len(self.files), "writing")
            name, data = given["name"], store.read(given["file"])
            document = open_document(
                name, data, given["format"], (source, target), given["encoding"]
            )
            if len(document.lines) != given["lines"]:
                raise LookupError(
                    f"This worker reads {name} differently. Upgrade it, or the client."
                )
            file = store.put_bytes(document.render(list(islice(lines, given["lines"]))))
            written = {"name": name, "file": file, "lines": given["lines"]}
            documents.append(written | {"original": given["file"]["sha256"]})
        stats: Json = context.inputs.stats(self.translation) | {"files": len(documents)}
        stats["warnings"] = [*stats["warnings"], *(f"Left out: {r['cause']}" for r in self.refused)]
        more = {"documents": documents, "folder": self.folder, "refused": list(self.refused)}
        return Result(translation | more, stats)
