"""The command that translates."""

import shutil
import sys
import tempfile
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
    summarize,
    tell,
)
from mtfarm.cli.systems import farm_with, system_named
from mtfarm.core.documents.formats import format_of, output_name
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_number
from mtfarm.core.io.plurals import counted
from mtfarm.core.translate.settings import REVIEW_SHARE

app = Typer()


@app.command(cls=Command)
def translate(
    system: Annotated[str, Argument(help="A system's name or id.")],
    source: Annotated[str, Argument(help="A file, a folder, or - for standard input.")] = "-",
    to: Annotated[
        str, output_option("--output", "-o", help="A file, a folder, or - to print.")
    ] = "-",
    format: Annotated[
        str | None,
        Option(
            help="po, xliff, srt, html or text. Of a folder, only those files. Default: by suffix."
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
    """Translate a text, a document or a folder of them."""
    from mtfarm.core.text.line_files import decode_lines
    from mtfarm.files.destinations import STANDARD_OUTPUT, destination, place_of
    from mtfarm.files.edits import note_inputs
    from mtfarm.files.origins import check_output

    path, output = Path(source), destination(to or "-", folder=None)
    if output == STANDARD_OUTPUT:
        if path.is_dir():
            raise InputError(
                f"{source} is a folder, so give --output a folder for its translations."
            )
    elif path.is_file() and (to.endswith("/") or output.is_dir()):
        output /= output_name(path.name)
    if path.exists():
        destination(output, folder=path.is_dir() and nbest == 1)
    inputs = [given.resolve() for given in (path, *(glossary or ()), *(memory or ()))]
    if nbest > 1 or not overwrite:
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
        if glossary:
            try:
                chosen = chosen.with_options(glossary=glossary, encoding=glossary_encoding)
            except InputError as error:
                raise InputError(str(error).replace("encoding=", "--glossary-encoding ")) from None
        if source == "-":  # It may be a file, as in `< file`.
            note_inputs(farm._session.store, ["/dev/stdin"])
        if source == "-" and format in (None, "text"):
            given, format = decode_lines(sys.stdin.buffer, "standard input", encoding), None
        elif source == "-":
            with (given := Path(scratch, "standard input")).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        options: Any = {"format": format, "encoding": encoding, "name": name, "priority": priority}
        translation = farm.translate(chosen, given, nbest=nbest, memory=memory or None, **options)
        faults, doubts = translation.stats.get("faults"), mtfarm.Review()
        listed = (as_json or fail_on_fault) and faults != 0
        if sheet or listed or (faults is None and not chosen._traits.tokenized):
            # This waits for the review before any file changes.
            doubts = translation.review_with(share=review_share if sheet else 0)
            faults = sum(doubt.fault for doubt in doubts)
        if nbest > 1:
            translation.save_nbest(output)
        else:
            translation.save(output, overwrite=overwrite)
        if sheet:
            doubts.save(sheet)
        summarize(translation, output, faults or 0)
        if glossary:
            tell(glossary_use(translation, chosen.stats["glossary"]))
        if review:
            tell(f"Wrote {review}: {counted(len(doubts), 'segment')} to check.")
        elif fail_on_fault and faults:
            tell(str(doubts))
        elif output != STANDARD_OUTPUT and "files" in translation.stats:
            tell("For a sheet of the segments to check first, add --review check.csv.")
        if as_json:
            print_json(describe(translation, output, doubts, warned))
        if refused := sum(not failure.line for failure in translation.failures):
            raise InputError(f"{refused} of the files were left out. The others are in {output}.")
        if fail_on_fault and faults:
            raise Exit(3)
