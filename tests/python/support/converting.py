"""Conversions whose result pyarrow reads back."""

import contextlib
import os
import threading
import warnings

import pyarrow.parquet as pq

import lamella


class Converter:
    """Calling it gives the table. `warnings` holds those of the last call."""

    def __init__(self, folder):
        self.folder = folder
        self.warnings = []

    def __call__(self, source, **options):
        source = source.encode() if isinstance(source, str) else source
        out = self.folder / "converted.parquet"
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            result = lamella.convert(source, out, **{"compression": "none"} | options)
        self.warnings = [str(warning.message) for warning in caught]
        table = pq.read_table(out)
        assert result.rows == table.num_rows
        return table

    def piped(self, data, **options):
        """Converts from a named pipe, which cannot be read twice."""
        pipe = self.folder / "pipe"
        os.mkfifo(pipe)

        def feed():
            with contextlib.suppress(BrokenPipeError), open(pipe, "wb") as file:
                file.write(data.encode() if isinstance(data, str) else data)

        feeder = threading.Thread(target=feed, daemon=True)
        feeder.start()
        try:
            return self(pipe, **options)
        finally:
            feeder.join(5)
            pipe.unlink()

    def warned(self, text):
        return any(text in warning for warning in self.warnings)
