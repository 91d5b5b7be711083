"""Schemas and batches of rows."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from lamella import _checks, _core
from lamella._errors import InvalidArgument, Unsupported

if TYPE_CHECKING:
    import pyarrow
    from numpy.typing import NDArray

_DLPACK_CPU = 1


class Field(NamedTuple):
    """A column. Its type is spelled as pyarrow spells it, such as "timestamp[us, tz=UTC]"."""

    name: str
    type: str
    nullable: bool


@contextmanager
def importing_types() -> Iterator[None]:
    """pyarrow lets an extension type parse its own metadata, which may be damaged."""
    try:
        yield
    except (AssertionError, LookupError, NotImplementedError, TypeError, ValueError) as error:
        raise Unsupported(f"pyarrow cannot import a column's type: {error!r}") from error


class Schema:
    """A sequence of fields. It equals any schema of equal fields, pyarrow's included."""

    def __init__(self, native: _core.Schema) -> None:
        self._native = native

    @cached_property
    def _fields(self) -> list[Field]:
        return [Field(*field) for field in self._native.fields()]

    @cached_property
    def _by_name(self) -> dict[str, Field | None]:
        """A name that several columns have maps to None."""
        fields: dict[str, Field | None] = {}
        for field in self._fields:
            fields[field.name] = None if field.name in fields else field
        return fields

    @property
    def names(self) -> list[str]:
        """The columns' names, in order."""
        return [field.name for field in self._fields]

    def to_arrow(self) -> pyarrow.Schema:
        """The schema with all its metadata. Needs pyarrow."""
        arrow = _checks.require("pyarrow", "to_arrow")
        with importing_types():
            return arrow.schema(self)

    def _tensor_layout(self, position: int) -> bytes | None:
        """The JSON that gives the shape of a column of Arrow's fixed_shape_tensor."""
        metadata = dict(self._native.field_metadata(position))
        is_tensor = metadata.get(b"ARROW:extension:name") == b"arrow.fixed_shape_tensor"
        return metadata.get(b"ARROW:extension:metadata") if is_tensor else None

    def __arrow_c_schema__(self) -> object:
        return self._native.export()

    def __len__(self) -> int:
        return len(self._fields)

    def __iter__(self) -> Iterator[Field]:
        return iter(self._fields)

    def __getitem__(self, key: int | str) -> Field:
        """The field at a position, or the only one of exactly this name."""
        if not isinstance(key, str):
            return self._fields[key]
        if key not in self._by_name:
            raise KeyError(f"no column is named {key!r}; the columns are {describe(self)}")
        if (field := self._by_name[key]) is None:
            raise KeyError(f"several columns are named {key!r}")
        return field

    def __contains__(self, item: object) -> bool:
        """Whether the schema has this field, or a field of this name."""
        return item in (self._by_name if isinstance(item, str) else self._fields)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Schema):
            return self._fields == other._fields
        if _checks.is_instance(other, "pyarrow", "Schema"):
            return bool(self.to_arrow().equals(other))
        return NotImplemented

    def __repr__(self) -> str:
        return f"<lamella.Schema {describe(self)}>"

    def __str__(self) -> str:
        return "\n".join(map(_describe_field, self))


def _describe_field(field: Field) -> str:
    return f"{field.name}: {field.type}{'' if field.nullable else ' not null'}"


def describe(schema: Schema, most: int = 12) -> str:
    """The first fields on one line."""
    parts = [_describe_field(field) for field in list(schema)[:most]]
    if len(schema) > most:
        parts.append(f"and {len(schema) - most} more")
    return f"({', '.join(parts)})"


def check_requested(requested_schema: object, schema: Schema) -> None:
    """A consumer may ask for other types, which is ignored, but not for other columns."""
    if requested_schema is None:
        return
    count = _core.field_count(requested_schema)
    if count != len(schema):
        raise InvalidArgument(
            f"the requested schema has {count} fields, but the rows have {len(schema)}"
        )


class Column:
    """One column of a Batch. `numpy.asarray` and `torch.from_dlpack` take it without a copy."""

    def __init__(self, field: Field, native: _core.Array, tensor_layout: bytes | None) -> None:
        self._field = field
        self._native = native
        self._tensor_layout = tensor_layout

    def to_numpy(self) -> NDArray[Any]:
        """The column as `Batch.to_numpy` gives it. Needs NumPy."""
        _checks.require("numpy", "to_numpy")
        from lamella._numpy import column_to_numpy

        return column_to_numpy(self._native, self._tensor_layout)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        values = self.to_numpy()
        if hasattr(values, "mask"):
            raise InvalidArgument(f"column {self._field.name!r} has nulls, which to_numpy masks")
        return values.astype(values.dtype if dtype is None else dtype, copy=bool(copy))

    def __dlpack__(self, **request: Any) -> object:
        """Raises BufferError unless the column has numbers, or such lists of one length."""
        values = self.to_numpy()
        from lamella._numpy import Tensor, is_tensor, why_no_tensor

        if not is_tensor(values):
            raise BufferError(
                f"column {self._field.name!r} of type {self._field.type} is no tensor, since "
                f"{why_no_tensor(self._native)}"
            )
        return Tensor(values).__dlpack__(**request)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU, 0

    def __len__(self) -> int:
        return self._native.size()

    def __repr__(self) -> str:
        return f"<lamella.Column of {len(self)} rows ({_describe_field(self._field)})>"


class Batch:
    """Columns of equal length in Arrow's layout. A batch may outlive its scan.

    `pyarrow.record_batch(batch)` and `polars.DataFrame(batch)` take it without a copy.
    """

    def __init__(self, native: _core.Batch) -> None:
        self._native = native

    @cached_property
    def schema(self) -> Schema:
        """The columns' names and types."""
        return Schema(self._native.schema())

    def column(self, key: int | str) -> Column:
        """The column at a position, or the only one of exactly this name."""
        field = self.schema[key]
        position = self.schema.names.index(key) if isinstance(key, str) else key % len(self.schema)
        return Column(field, self._native.columns()[position], self.schema._tensor_layout(position))

    def to_arrow(self) -> pyarrow.RecordBatch:
        """The batch, without a copy. Needs pyarrow."""
        arrow = _checks.require("pyarrow", "to_arrow")
        with importing_types():
            return arrow.record_batch(self)

    def to_numpy(self) -> dict[str, NDArray[Any]]:
        """An array for each column. Needs NumPy.

        A column with nulls in this batch is a `numpy.ma.MaskedArray`, masked at the nulls. Numbers,
        timestamps and durations are read-only views of the batch. Lists of numbers of one length
        are a matrix, and a view too. docs/python.md has every type.
        """
        _checks.require("numpy", "to_numpy")
        from lamella._numpy import column_to_numpy

        names = self.schema.names
        if len(set(names)) < len(names):
            raise InvalidArgument("to_numpy needs columns of distinct names")
        layouts = map(self.schema._tensor_layout, range(len(names)))
        return dict(zip(names, map(column_to_numpy, self._native.columns(), layouts), strict=True))

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        check_requested(requested_schema, self.schema)
        return self.__arrow_c_schema__(), self._native.export()

    def __len__(self) -> int:
        return self._native.row_count()

    def __repr__(self) -> str:
        return f"<lamella.Batch of {len(self)} rows {describe(self.schema)}>"
