"""An array of a known shape from a file: .npy, text, a workbook or Parquet."""

import math
from pathlib import Path
from tokenize import TokenError

import numpy as np

from rlc.support.diagnostics import InputError
from rlc.support.tables.formats import FOREIGN_FORMATS
from rlc.support.wording import counted


def read_numbers(path: Path, shape: tuple[int, ...], what: str) -> np.ndarray:
    """Finite float64 of exactly `shape`. `what` names the array in errors, as in "the input Phi[s]".

    A grid is read row by row where `shape` has one axis. Only .npy can have more than two.
    """
    try:
        return _fitted(path, _read(path, shape), shape)
    except InputError as error:
        raise InputError(f"{error}; {what} needs {_described(shape)}") from None


def _read(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    if (suffix := path.suffix.lower()) == ".npy":
        return _read_npy(path)
    if len(shape) > 2:
        raise InputError(f"{path} is not a .npy file, and no other can have {len(shape)} axes: save it with np.save")
    if any(suffix in suffixes for suffixes in FOREIGN_FORMATS.values()):
        raise InputError(f"{path} is in a format that rlc does not read ({suffix}): save one array as .npy or as CSV")
    from rlc.support.tables.number_grids import read_number_grid  # pandas is slow to load

    return read_number_grid(path, shape or (1,))


def _read_npy(path: Path) -> np.ndarray:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # it takes no pickle, and no memory for a wrong shape
    except (OSError, ValueError, TokenError) as error:
        raise InputError(f"cannot read {path} as an array of plain numbers ({error})") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{path} holds {array.dtype}, not real numbers")
    return array


def _fitted(path: Path, array: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    is_flattened = len(shape) <= 1 and array.ndim <= 2 and array.size == math.prod(shape)
    if array.shape != shape and not is_flattened:
        hint = ", so it seems to be transposed" if array.shape == shape[::-1] else ""
        raise InputError(f"{path} has {_described(array.shape)}{hint}")
    numbers = np.array(array, np.float64, order="C")
    if not (finite := np.isfinite(numbers)).all():
        index = np.unravel_index(finite.argmin(), finite.shape)
        raise InputError(f"{path} has {numbers[index]} at {list(map(int, index))}, which is not a finite number")
    return numbers.reshape(shape)


def _described(shape: tuple[int, ...]) -> str:
    return f"{counted(math.prod(shape), 'number')} in the shape {shape}"
