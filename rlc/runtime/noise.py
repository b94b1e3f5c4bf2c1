"""The noise of a table's rewards. SIMD makes the normal draws of the stream's next words, before any is asked for."""

from typing import Any

import numpy as np

from . import row_maths, rows
from .chance import GOLDEN
from .episodes import world_word
from .jit import inline, rarely
from .records import NORMALS

_PER_STRIDE = np.uint64(pow(int(GOLDEN), -1, 2**64))


@inline
def next_normal(stream: Any, normals: np.ndarray, first: np.ndarray) -> float:
    """That of the stream's next word. `normals` are those of the words from the position `first[0]` on."""
    place = (stream[0] - first[0]) * _PER_STRIDE
    if rarely(place >= np.uint64(NORMALS)):
        first[0], place = stream[0], np.uint64(0)
        rows.store(normals, 0, row_maths.normal(stream[0], rows.filled(-1, 1, NORMALS)))
    world_word(stream)
    return normals[place]
