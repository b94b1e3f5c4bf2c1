"""Subjects' choices, in the order and form in which a likelihood goes through them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Trials:
    """A data row is a trial of one or more steps, and a step is one choice. A missed trial has no steps.

    Each subject's steps lie together, in the order of the data. A step that neither terminates nor is truncated leads
    to the state of the next step. The last step before a new start, and a subject's last, is one of the two.
    """

    name: str
    steps: np.ndarray  # of the dtype runtime.records.CHOICE
    bounds: np.ndarray  # (subjects + 1,) int64: subject i has steps[bounds[i] : bounds[i + 1]], which may be none
    subjects: Mapping[str, np.ndarray]  # each `by` column, with an entry for each subject, in order of first appearance
    states: tuple[Any, ...]  # the label of each; None for that of a step without a state column
    actions: tuple[Any, ...]
    rows: np.ndarray  # (steps,) the data row of each, from 0
    steps_in_a_row: int
    data: Callable[[], "pd.DataFrame"]  # all the data rows, with all their columns
    offered: np.ndarray | None = None  # (steps, actions) booleans, unless all actions always are
    inputs: Mapping[str, np.ndarray] = field(default_factory=dict)  # (steps,) or (steps, actions) float64, by name
    unordered: frozenset[str] = frozenset()  # "states" and "actions", if they are words whose order nobody has given
    path: Path | None = None
    missed: int = 0  # the data rows without steps
