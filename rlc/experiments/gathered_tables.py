"""Every run's own tables, gathered in the arrays that the Dataset will hold."""

import numpy as np

from rlc.experiments.design import Design, Shard
from rlc.experiments.statistics import Arrays
from rlc.experiments.table_variables import TableVariable, table_variables


class GatheredTables:
    """An array's first axes are the position in the grid, flattened, and the run. A cell fills its first position.

    The system supplies memory only as it is written to, so padding and repeats take none until `completed`.
    """

    def __init__(self, design: Design) -> None:
        self._cells, self.variables = design.positions().ravel(), table_variables(design)
        self._homes = np.unique(self._cells, return_index=True)[1]
        self._arrays = {
            variable.name: np.zeros((len(self._cells), design.runs, *variable.sizes.values()))
            for variable in self.variables
            if not (variable.is_q or design.summary)
        }

    def add(self, shard: Shard, measures: Arrays) -> None:
        runs = slice(shard.first_run, shard.first_run + shard.runs)
        for variable in self.variables:
            if (table := variable.tables.get(shard.cell)) and not table.is_q:
                self._arrays[variable.name][self._homes[shard.cell], runs, *table.extent] = measures[table.measure]

    def of_runs(self, cell: int) -> Arrays:
        """A cell's tables, by their measures, each with the run in front."""
        tables = ((variable.name, variable.tables.get(cell)) for variable in self.variables)
        stored = {name: table for name, table in tables if table and not table.is_q}
        return {
            table.measure: self._arrays[name][self._homes[cell], :, *table.extent] for name, table in stored.items()
        }

    def completed(self, variable: TableVariable, q: np.ndarray, finished: np.ndarray) -> np.ndarray:
        """The array with its repeats, and with NaN for whatever a cell lacks. The arguments go by cell and run."""
        array = self._arrays[variable.name]
        for position, cell in enumerate(self._cells.tolist()):
            values = array[position]
            if not (table := variable.tables.get(cell)):
                values[:] = np.nan
            elif position != self._homes[cell]:
                values[:] = array[self._homes[cell]]
            else:
                if table.is_q:
                    values[:, *table.extent] = q[cell][:, *table.extent]
                for axis, length in enumerate(table.shape, 1):
                    values.swapaxes(0, axis)[length:] = np.nan
                values[~finished[cell]] = np.nan
        return array
