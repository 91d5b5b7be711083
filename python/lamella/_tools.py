"""Looking into files, checking them, joining them, tuning them and changing them in place."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal

from lamella import _checks, _core, _options
from lamella._dataset import request
from lamella._errors import InvalidArgument
from lamella._keywords import ReadOptions, WriteOptions
from lamella._lake_tables import with_storage_of
from lamella._options import write_options
from lamella._source import Source, to_source
from lamella._tool_reports import Layout, MergeReport, OptimizeReport, Verification
from lamella._write import WriteResult, to_result

if TYPE_CHECKING:
    from typing_extensions import Unpack


def inspect(
    source: Source,
    depth: Literal["row_groups", "chunks", "pages"] = "chunks",
    *,
    columns: Iterable[str] | None = None,
    where: str | None = None,
    params: Iterable[object] | None = None,
    **options: Unpack[ReadOptions],
) -> Layout:
    """Describes how a table lies in its files.

    Args:
        source: As for `scan`.
        depth: The finest part to list. Only "pages" reads more than footers.
        columns: With `where` and `params`, a scan as `scan` takes it. If either is given, the
            layout lists the pages of that scan's columns, each with its fate: "read", or what
            skips it.
        where: See `columns`.
        params: See `columns`.
        options: The read options.
    """
    finest = _checks.choice("depth", depth, _core.Depth)
    how = _options.read_options(with_storage_of([source], options))
    if columns is None and where is None and params is None:
        return Layout(_core.inspect(to_source(source), finest, how))
    what = request(columns, where, params).native()
    return Layout(_core.inspect_scan(to_source(source), what, how))


def verify(source: Source, **options: Unpack[ReadOptions]) -> Verification:
    """Decodes every page, and compares all that the files claim with their data.

    Damage is reported, not raised: see the result's `ok` and `faults`.
    """
    how = _options.read_options(with_storage_of([source], options))
    return Verification(*_core.verify(to_source(source), how))


def merge(
    source: Source,
    destination: _checks.Path,
    method: Literal["auto", "copy", "compact"] = "auto",
    *,
    read_options: ReadOptions | None = None,
    **options: Unpack[WriteOptions],
) -> MergeReport:
    """Joins files into one, which is replaced atomically and may be among them.

    Args:
        source: As for `scan`.
        destination: A path or a cloud's URL.
        method: "copy" moves column chunks, page indexes and Bloom filters without decoding, or
            fails with the reason. "compact" writes the rows afresh. "auto" copies if it can.
        read_options: For the source. By default it shares `threads`, `memory_limit`,
            `temp_directory` and `storage_options` with the destination.
        options: The write options. Any that shapes pages or row groups rules copying out.
    """
    chosen = _checks.choice("method", method, _core.MergeMethod)
    inputs, path = to_source(source), _checks.path("destination", destination)
    read, write = _both_sides(inputs, path, options, read_options)
    return MergeReport(*_core.merge(inputs, path, chosen, read, write, _given(options)))


def optimize(
    source: Source,
    destination: _checks.Path | None = None,
    filters: str | Iterable[str] = (),
    *,
    take: bool = False,
    dry_run: bool = False,
    read_options: ReadOptions | None = None,
    **options: Unpack[WriteOptions],
) -> OptimizeReport:
    """Diagnoses a table's layout, rewrites it for some filters and measures the outcome.

    The new file gets its name only once it has been read back and found to hold the same rows.

    Args:
        source: As for `scan`.
        destination: A path or a cloud's URL, which may be the source. A dry run needs none.
        filters: SQL conditions, the most important first. Without any, rows keep their order.
        take: Tunes for `Dataset.take`, keeps the rows' numbers, and reports the cost in size.
        dry_run: Only diagnoses and chooses.
        read_options: As for `merge`.
        options: Write options, which override the choices. `sort_by=[]` keeps the rows' order.
    """
    if not _checks.flag("dry_run", dry_run) and destination is None:
        raise InvalidArgument("optimize needs a destination, or else dry_run=True")
    texts, take = _checks.names("filters", filters), _checks.flag("take", take)
    path = b"" if destination is None else _checks.path("destination", destination)
    inputs = to_source(source)
    read, write = _both_sides(inputs, path, options, read_options)
    return OptimizeReport(
        *_core.optimize(inputs, path, texts, dry_run, read, write, _given(options), take)
    )


def delete(
    source: Source,
    where: str,
    params: Iterable[object] | None = None,
    *,
    dry_run: bool = False,
    read_options: ReadOptions | None = None,
    **options: Unpack[WriteOptions],
) -> WriteResult:
    """Removes the rows for which a filter is true, by rewriting only the files that hold one.

    Readers see all of the change or none of it. The result's `removed_rows` counts the deleted
    rows, and its `rows` is 0.

    Args:
        source: A dataset's directory, a glob within it, or one file, on disk or in a cloud.
        where: An SQL condition. Rows for which it is false or null stay.
        params: The values of its question marks.
        dry_run: Changes nothing, and only tells what would be removed.
        read_options: As for `merge`.
        options: Write options. By default a file keeps its codec and its Bloom filters.
    """
    what = request(None, _checks.text("where", where), params).native()
    write, read = write_options(options), _reading(options, read_options)
    is_dry = _checks.flag("dry_run", dry_run)
    return to_result(
        *_core.delete_rows(to_source(source), what, is_dry, read, write, _given(options))
    )


def compact(
    source: Source,
    *,
    file_bytes: int | str | None = None,
    dry_run: bool = False,
    read_options: ReadOptions | None = None,
    **options: Unpack[WriteOptions],
) -> WriteResult:
    """Joins the small files within each partition of a dataset, and leaves the others alone.

    Readers see all of the change or none of it, and other processes may append meanwhile.

    Args:
        source: A dataset's directory or a glob within it, on disk or in a cloud.
        file_bytes: Files of less than half this size are joined up to it. By default 128 MiB.
        dry_run: Changes nothing, and only tells what would be joined.
        read_options: As for `merge`.
        options: Write options. By default the files keep their codec and their Bloom filters.
    """
    size = None if file_bytes is None else _checks.size("file_bytes", file_bytes, least=1)
    write, read = write_options(options), _reading(options, read_options)
    is_dry = _checks.flag("dry_run", dry_run)
    return to_result(*_core.compact(to_source(source), size, is_dry, read, write, _given(options)))


def _given(options: Mapping[str, object]) -> list[str]:
    return [name for name, value in options.items() if value is not None]


def _both_sides(
    source: _core.Source, destination: bytes, writing: Mapping[str, object], reading: object
) -> tuple[_core.ReadOptions, _core.WriteOptions]:
    """Storage options that both sides share are for the source's origin, if that is remote."""
    write, read = write_options(writing), _reading(writing, reading)
    if not isinstance(reading, Mapping) or "storage_options" not in reading:
        _core.give_for(write.storage_options, source, destination)
    return read, write


def _reading(writing: Mapping[str, object], given: object) -> _core.ReadOptions:
    own = {} if given is None else _checks.mapping("read_options", given)
    shared = _options.only(writing, _options.SHARED_KEYWORDS)
    return _options.read_options({**shared, **own})
