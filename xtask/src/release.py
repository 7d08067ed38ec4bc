"""Runs a JSON list of jobs with the `vortex-data` on PYTHONPATH; prints each error, or null."""

import json
import sys
from pathlib import Path

import pyarrow as pa
import vortex
import vortex.expr
import vortex.io


def load(path):
    return pa.ipc.open_file(path).read_all()


def save(batches, path):
    with pa.ipc.new_file(path, batches.schema) as file:
        file.write_table(batches.read_all())


def write(source, target, preset):
    table = load(source)
    match preset:
        case "default":
            vortex.io.write(vortex.array(table), target)
        case "compact":
            vortex.io.VortexWriteOptions.compact().write(table, target)
        case "preview":
            vortex.io.write(table, target, edition="preview2026.11.0")


def read(source, target):
    save(vortex.open(source).to_arrow(), target)


def scan(source, target, function, column, constants):
    values = vortex.array(load(constants)[column].combine_chunks())
    scalars = [values.scalar_at(row) for row in range(len(values))]
    condition = getattr(vortex.expr, function)(vortex.expr.column(column), *scalars)
    save(vortex.open(source).to_arrow(expr=condition), target)


def error_of(name, *arguments):
    try:
        {"write": write, "read": read, "scan": scan}[name](*arguments)
    except KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in Rust is no Exception.
        return f"{type(error).__name__}: {error}"
    return None


# Some faults abort the process, so each outcome is out before the next job starts.
for job in json.loads(Path(sys.argv[1]).read_text()):
    print(json.dumps(error_of(*job)), flush=True)
