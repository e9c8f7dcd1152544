"""The command that translates."""

import os
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Exit, Option, Typer

import mtfarm
from mtfarm.cli.options import (
    AsJson,
    Command,
    Encoding,
    Home,
    Name,
    Priority,
    Project,
    output_option,
    print_json,
)
from mtfarm.cli.summary import (
    describe,
    glossary_use,
    recorded_warnings,
    skipped_by_all,
    summarize,
    tell,
    tell_skipped,
)
from mtfarm.cli.systems import farm_with, system_named
from mtfarm.core.documents.formats import DOCUMENTS, format_of, output_name
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_number
from mtfarm.core.io.plurals import counted
from mtfarm.core.translate.settings import FUZZY, LEAST_FUZZY, REVIEW_SHARE

app = Typer()


@app.command(cls=Command)
def translate(
    system: Annotated[str, Argument(help="A system's name or id.")],
    source: Annotated[str, Argument(help="A file, a folder, or - for standard input.")] = "-",
    to: Annotated[
        str, output_option("--output", "-o", help="A file, a folder, or - to print.")
    ] = "-",
    in_place: Annotated[
        bool, Option("--in-place", help="Fill in each target language's own files of a project.")
    ] = False,
    format: Annotated[
        str | None,
        Option(
            help="Such as po, markdown or text. Of a folder, only those files. Default: by suffix."
        ),
    ] = None,
    glossary: Annotated[
        list[Path] | None, Option(help="Terms, as CSV, TSV or TBX. Repeat it for several.")
    ] = None,
    memory: Annotated[
        list[Path] | None,
        Option(help="TMX, XLIFF, PO or a folder. Repeat it for several: the last one wins."),
    ] = None,
    glossary_encoding: Annotated[str | None, Option(help="If it is not UTF-8.")] = None,
    memory_encoding: Annotated[str | None, Option(help="If it is not UTF-8.")] = None,
    fuzzy: Annotated[
        float | None,
        Option(help=f"The least similarity of a near match. Default: {FUZZY}. 0 uses none."),
    ] = None,
    approve_matches: Annotated[
        bool, Option("--approve-matches", help="Leave the memory's exact matches approved.")
    ] = False,
    protect: Annotated[
        list[str] | None, Option(metavar="REGEX", help="More text to copy. Repeat it for several.")
    ] = None,
    bare: Annotated[
        bool, Option("--bare", help="Protect nothing, and leave the model's answers as they are.")
    ] = False,
    review: Annotated[str | None, output_option(help="Write what to check here, as CSV.")] = None,
    review_share: Annotated[
        float, Option(help="The share of the drafts to review as doubtful, beside all faults.")
    ] = REVIEW_SHARE,
    fail_on_fault: Annotated[
        bool, Option("--fail-on-fault", help="Exit with 3 if any segment has a fault.")
    ] = False,
    list_skipped: Annotated[
        bool, Option("--list-skipped", help="Name each file of the folder that is skipped.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the input, keeping a backup.")
    ] = False,
    beam: Annotated[int | None, Option(help="The beam size, if not the system's.")] = None,
    nbest: Annotated[int, Option(help="Above 1, write lists in Moses's format.")] = 1,
    encoding: Encoding = None,
    name: Name = None,
    priority: Priority = 0,
    as_json: AsJson = False,
    home: Home = None,
    project: Project = None,
) -> None:
    """Translate a text, a document, a folder of them, or a project in place."""
    from mtfarm.core.text.line_files import decode_lines
    from mtfarm.files.destinations import STANDARD_OUTPUT, destination, is_stream, place_of
    from mtfarm.files.edits import note_inputs
    from mtfarm.files.origins import check_output
    from mtfarm.handles.translation import save_together

    path = Path(source)
    if in_place and (to != "-" or source == "-" or nbest > 1):
        raise InputError("--in-place takes a file or a folder, and neither --output nor --nbest.")
    output = path if in_place else _output_for(path, to, nbest)
    inputs = [given.resolve() for given in (path, *(glossary or ()), *(memory or ()))]
    if nbest > 1 or not (overwrite or in_place):
        check_output(output, inputs, overridable=nbest == 1)
    sheet = destination(review) if review else None
    if sheet and place_of(sheet) in [*inputs, place_of(output)]:
        raise InputError(f"{review} is also an input or the output. Choose another for --review.")
    if as_json and place_of(STANDARD_OUTPUT) in map(place_of, filter(None, [output, sheet])):
        raise InputError(
            "--json takes standard output, so give --output, and any --review, a file."
        )
    if protect and bare:
        raise InputError("--bare protects nothing, so leave out either it or --protect.")
    check_number("--review-share", review_share, 0, 1)
    if fuzzy:
        check_number("--fuzzy", fuzzy, LEAST_FUZZY, 1)
    if not format and path.is_file() and format_of(path) == "tmx":
        raise InputError(
            f"{source} is a memory, not a document. Give it as --memory, or to mtfarm train."
        )
    with (
        recorded_warnings() as warned,
        farm_with([system], home, project) as farm,
        tempfile.TemporaryDirectory() as scratch,
    ):
        chosen, given = system_named(farm, system), cast(Any, path)
        if beam is not None:
            chosen = chosen.with_options(beam=beam)
        if protect or bare:
            chosen = chosen.with_options(protect=protect or False)
        if fuzzy is not None:
            chosen = chosen.with_options(fuzzy=fuzzy or False)
        chosen = _guided(chosen, "glossary", glossary, glossary_encoding)
        chosen = _guided(chosen, "memory", memory, memory_encoding)
        if source == "-":  # It may be a file, as in `< file`.
            note_inputs(farm._session.store, ["/dev/stdin"])
        if source == "-" and format in (None, "text"):
            given, format = decode_lines(sys.stdin.buffer, "standard input", encoding), None
        elif source == "-":
            with (given := Path(scratch, "standard input")).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        options: dict[str, Any] = {"format": format, "encoding": encoding, "priority": priority}
        options |= {"nbest": nbest, "approve_matches": approve_matches}
        if in_place or (path.is_dir() and len(chosen.pairs) > 1):
            translations = _in_each_language(farm, chosen, path, name, options)
            output = cast(Path, translations[0]._tree) if in_place else output
        else:
            existing = (
                output if isinstance(given, Path) and nbest == 1 and output.exists() else None
            )
            translations = [farm.translate(chosen, given, existing=existing, name=name, **options)]
        # This waits for the reviews before any file changes.
        listed, share = as_json or fail_on_fault, review_share if sheet else None
        doubts, faults = _reviewed(translations, share, listed)
        # A lone file's lines are those of the output, whatever that is called.
        is_renamed = not (in_place or path.is_dir() or is_stream(output))
        renamed = output.name if is_renamed else None
        doubts[:] = (
            replace(doubt, file=doubt.file and (renamed or doubt.file)) for doubt in doubts
        )
        changed = None
        if nbest > 1:
            translations[0].save_nbest(output)
        elif in_place or len(translations) > 1:
            changed = save_together(translations, output, overwrite)
        else:
            translations[0].save(output, overwrite=overwrite)
        if sheet:
            doubts.save(sheet)
        shown = _filled(path, translations) if in_place else output
        for translation, count in zip(translations, faults, strict=True):
            summarize(translation, shown, count, named=len(chosen.pairs) > 1)
        if in_place:
            tell(f"{counted(changed, 'file') if changed else 'No file'} changed.")
        skipped = skipped_by_all(translations)
        tell_skipped(skipped, listed=list_skipped)
        if glossary and len(chosen.pairs) == 1:
            tell(glossary_use(translations[0], chosen.stats["glossary"]))
        has_segments = any(own.stats["lines"] for own in translations)
        if review:
            tell(f"Wrote {review}: {counted(len(doubts), 'segment')} to check.")
        elif fail_on_fault and any(faults):
            tell(str(doubts))
        elif output != STANDARD_OUTPUT and "files" in translations[0].stats and has_segments:
            tell("For a sheet of the segments to check first, add --review check.csv.")
        if as_json:
            print_json(describe(translations, shown, doubts, skipped, warned, renamed))
        if refused := sum(not failure.line for own in translations for failure in own.failures):
            raise InputError(f"{refused} of the files were left out. The others are in {shown}.")
        if fail_on_fault and any(faults):
            raise Exit(3)


def _output_for(source: Path, to: str, nbest: int) -> Path:
    from mtfarm.files.destinations import STANDARD_OUTPUT, destination

    if (output := destination(to or "-", folder=None)) == STANDARD_OUTPUT:
        if source.is_dir():
            raise InputError(
                f"{source} is a folder, so give --output a folder for its translations, or "
                "give --in-place."
            )
    elif source.is_file() and (to.endswith("/") or output.is_dir()):
        format = format_of(source)  # A test set's translation is lines of text.
        output /= output_name(source.name) + ".txt" * bool(format and format not in DOCUMENTS)
    if source.exists():
        destination(output, folder=source.is_dir() and nbest == 1)
    return output


def _filled(given: Path, translations: list["mtfarm.Translation"]) -> Path:
    """Return the given path if it has all the outputs, or else the nearest that does."""
    from mtfarm.files.targets import output_files

    files = (output_files(own._result, cast(Path, own._tree)) for own in translations)
    common = Path(os.path.commonpath([file for own in files for file in own]))
    return given if common.is_relative_to(given.absolute()) else Path(os.path.relpath(common))


def _guided(
    system: "mtfarm.System", part: str, files: list[Path] | None, encoding: str | None
) -> "mtfarm.System":
    """Give the system these files as its "glossary" or its "memory"."""
    given: Any = {part: files}
    try:
        return system.with_options(**given, encoding=encoding) if files else system
    except InputError as error:
        raise InputError(str(error).replace("encoding=", f"--{part}-encoding ")) from None


def _in_each_language(
    farm: "mtfarm.Farm", system: "mtfarm.System", tree: Path, name: str | None, options: Any
) -> list["mtfarm.Translation"]:
    """Ask for a project's files in each of the system's languages, which then run side by side."""
    from mtfarm.files.documents import NothingToTranslate

    translations, unused = [], []
    for pair in system.pairs:
        own = f"{name} {'-'.join(pair)}" if name and len(system.pairs) > 1 else name
        try:
            one = system.pair(*pair)
            translations.append(farm.translate(one, tree, in_place=True, name=own, **options))
        except NothingToTranslate as error:
            unused.append(error)
    if not translations:
        raise unused[0]
    for nothing in unused if tree.is_dir() else ():
        tell(str(nothing))
    return translations


def _reviewed(
    translations: list["mtfarm.Translation"], share: float | None, listed: bool
) -> tuple["mtfarm.Review", list[int]]:
    """Return one review of them all, where a `share` or a list is wanted, and each one's faults."""
    together, counts = mtfarm.Review(), []
    for translation in translations:
        faults = translation.stats.get("faults")
        unknown = faults is None and not translation._traits.tokenized
        if share is not None or (listed and faults != 0) or unknown:
            doubts = translation.review_with(share=share or 0)
            together._store, faults = doubts._store, sum(doubt.fault for doubt in doubts)
            together += doubts
        counts.append(faults or 0)
    together.sort(key=lambda doubt: -doubt.score)
    return together, counts
