"""Read and write RecBole's atomic files, keeping ids exactly as they are spelt."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from recbole_social.data.text import line_error, quoted, to_utf8
from recbole_social.errors import UserError

FIELD_TYPES = ("token", "float", "token_seq", "float_seq")
UNWRITABLE = re.compile("[\t\n\r\0]")
ROWS_PER_WRITE = 10_000


def read_atomic(
    path: Path, *, required: Sequence[str] = (), separator: str = "\t"
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Read an atomic file, whose header gives each column as `name:type`.

    Args:
        required: Columns that must exist and have no blank value.

    Returns:
        The rows, indexed by their line in the file, and each column's type. `float` columns are
        float64, with NaN for a blank; all others are literal text. Column names are in lower
        case, or spelt as in `required`.
    """
    try:
        data = to_utf8(path.read_bytes(), path, remedy="Save the file as UTF-8.")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    data = data.replace(separator.encode(), b"\t") + b"\n"
    if data.endswith(b"\t", 0, data.find(b"\n")):  # the writer ended every line with a tab
        data = data.replace(b"\t\n", b"\n")

    widths, is_empty = _measure_lines(data)
    lines = np.flatnonzero(~is_empty) + 1
    if not len(lines):
        raise line_error(path, 1, "the file is empty; it needs a header of name:type columns.")
    header = data.split(b"\n", lines[0])[lines[0] - 1].decode()
    types = _parse_header(header, required, path, lines[0])
    for line in lines[widths[lines - 1] != len(types)][:1]:
        problem = f"the header has {len(types)} columns, but this row has {widths[line - 1]}."
        raise line_error(path, line, problem)

    frame = pd.read_csv(
        io.BytesIO(data),
        sep="\t",
        names=list(types),
        usecols=range(len(types)),
        skiprows=[lines[0] - 1, *np.flatnonzero(is_empty)],
        dtype=object,
        na_filter=False,
        quoting=csv.QUOTE_NONE,
        skip_blank_lines=False,
    ).set_axis(lines[1:])
    for name, kind in types.items():
        if kind == "float":
            frame[name] = _parse_floats(frame[name], path)
    for name in required:
        _refuse_blanks(frame[name], path)
    return frame, types


def write_atomic(path: Path, frame: pd.DataFrame, types: Mapping[str, str]) -> None:
    """Write the columns named in `types`, so that `read_atomic` gives them back unchanged."""
    columns = [
        _spell_floats(frame[name]) if kind == "float" else _spell_tokens(frame[name], path)
        for name, kind in types.items()
    ]
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\t".join(f"{name}:{kind}" for name, kind in types.items()) + "\n")
        for block in zip(*columns, strict=True):
            file.write("\n".join(map("\t".join, zip(*block, strict=True))) + "\n")


def _measure_lines(data: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Each line's number of values, and whether it holds nothing but tabs and spaces."""
    characters = np.frombuffer(data, np.uint8)
    ends = np.flatnonzero(characters == ord("\n"))
    tabs_so_far = np.searchsorted(np.flatnonzero(characters == ord("\t")), ends)
    visible_ends = np.flatnonzero(np.frombuffer(data.translate(None, b" \t"), np.uint8) == 10)
    return np.diff(tabs_so_far, prepend=0) + 1, np.diff(visible_ends, prepend=-1) == 1


def _parse_header(header: str, required: Sequence[str], path: Path, line: int) -> dict[str, str]:
    spelling = {name.lower(): name for name in required}
    types: dict[str, str] = {}
    for cell in header.split("\t"):
        name, _, kind = (part.strip() for part in cell.lower().rpartition(":"))
        name = spelling.get(name, name)
        if not name or ":" in name or kind not in FIELD_TYPES:
            problem = (
                f"the header needs tab-separated name:type columns, such as user_id:token, but has "
                f"{quoted(cell)}. The types are {', '.join(FIELD_TYPES)}. `prepare` converts "
                "other tables."
            )
            raise line_error(path, line, problem)
        if name in types:
            raise line_error(path, line, f"the header names {quoted(name)} twice.")
        types[name] = kind
    for name in required:
        if name not in types:
            raise line_error(path, line, f"no column '{name}' among {quoted(', '.join(types))}.")
    return types


def _parse_floats(column: pd.Series, path: Path) -> np.ndarray:
    codes, texts = pd.factorize(column.to_numpy())
    numbers = np.array([_float_or_infinity(text) for text in texts], dtype=np.float64)[codes]
    for line in column.index[np.isinf(numbers)][:1]:
        raise line_error(path, line, f"{column.name} {quoted(column[line])} is not a number.")
    return numbers


def _float_or_infinity(text: str) -> float:
    try:
        return float(text.strip() or "nan")
    except ValueError:
        return np.inf


def _refuse_blanks(column: pd.Series, path: Path) -> None:
    if column.dtype != object:
        blank = column.index[column.isna()]
    elif spellings := [text for text in column.unique() if not text.strip()]:
        blank = column.index[column.isin(spellings)]
    else:
        return
    for line in blank[:1]:
        raise line_error(path, line, f"{column.name} is blank.")


def _spell_tokens(column: pd.Series, path: Path) -> Iterator[list[str]]:
    codes, values = pd.factorize(column)
    texts = [str(value) for value in values]
    for text in filter(UNWRITABLE.search, texts):
        problem = f"{column.name} {quoted(text)} holds a tab, a line break or a zero byte"
        raise UserError(f"Cannot write {path}: {problem}.")
    # A missing value has the code -1, which picks the blank at the end.
    spellings = np.array([*texts, ""], dtype=object)
    return (spellings[block].tolist() for block in _blocks(codes))


def _spell_floats(column: pd.Series) -> Iterator[list[str]]:
    for block in _blocks(column.to_numpy(np.float64)):
        codes, numbers = pd.factorize(block)  # a few ratings, each formatted only once
        if np.all((numbers % 1 == 0) & (np.abs(numbers) < 2**53)):
            texts = list(map(str, numbers.astype(np.int64).tolist()))  # quicker than as floats
        else:
            texts = [repr(number).removesuffix(".0") for number in numbers.tolist()]
        yield np.array([*texts, ""], dtype=object)[codes].tolist()


def _blocks(values: np.ndarray) -> Iterator[np.ndarray]:
    return (values[n : n + ROWS_PER_WRITE] for n in range(0, len(values), ROWS_PER_WRITE))
