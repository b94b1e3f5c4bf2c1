"""What `rlc run` and `rlc sweep` share: their options, and the steps from those to results."""

from argparse import ArgumentParser, Namespace
from functools import partial

from rlc.cli import options, tables
from rlc.cli.coding import add_coding, coding
from rlc.cli.inputs import watched_inputs
from rlc.cli.terminal import working
from rlc.codegen.monitors import OF_ACTIONS, OF_VALUES
from rlc.experiments.datasets import to_dataset
from rlc.experiments.design import Value
from rlc.experiments.experiment import Experiment, make_experiment
from rlc.experiments.export import check_csv_path, export_csv
from rlc.experiments.gathering import GatheredRuns
from rlc.experiments.ranking import check_measure, ranked
from rlc.experiments.sweeps import carry_out
from rlc.mdp import LiveEnvironment, Players, Problem
from rlc.mdp.options import PROBLEM_PREFIX
from rlc.plots.pictures import check_plot_path
from rlc.support.diagnostics import InputError
from rlc.support.experiment_folder import belongs_to
from rlc.support.outputs import check_apart, check_output
from rlc.support.paths import FilePath, user_path

EPISODES, STEPS = 500, 100_000
_ALGORITHMS = "the name or path of a spec; in a game, one for all players, or one for each between commas"
GridValues = dict[str, list[Value]]


def add_training(parser: ArgumentParser, picture: str) -> None:
    parser.add_argument("algorithms", nargs="+", metavar="ALGORITHM", help=_ALGORITHMS)
    options.add_environment(parser)
    add_coding(parser)
    add_count = partial(parser.add_argument, type=options.count, metavar="N")
    add_budget = partial(parser.add_mutually_exclusive_group().add_argument, type=options.count, metavar="N")
    add_budget("--episodes", help=f"episodes in a run; default: {EPISODES}")
    add_budget("--steps", help=f"steps in a run; default where episodes never end: {STEPS:,}")
    runs = f"{Problem.default_runs}, or {LiveEnvironment.default_runs} where the environment is stepped live"
    add_count("--runs", help=f"independent runs; default: {runs}")
    add_count("--bins", help="the most points in a learning curve; default: every episode, or 1,000 for steps")
    options.add_repeatable(parser, "--record", "NAMES", f"{', '.join(OF_VALUES + OF_ACTIONS)} or a table of the spec")
    add_count("--every", help="episodes or steps between two records; default: a hundredth of the run")
    add_count("--until-stable", help="end a run once its greedy policy has not changed for N steps")
    add_count("--seed", default=0, help="default: 0")
    add_count("--threads", help="default: one for each core; it changes no result")
    options.add_settings(parser)
    parser.add_argument("--q0", type=float, metavar="VALUE", help="the initial action values")
    parser.add_argument("--exact", action="store_true", help="add each policy's exact value and the error against Q*")
    parser.add_argument("--plot", metavar="FILE", help=f"draw {picture} in a .png, .svg or .pdf file")
    parser.add_argument("--csv", metavar="FILE", help="export the learning curves and records")
    parser.add_argument("--out", metavar="DIR", help="save the results in a folder, or resume from it")
    parser.add_argument("--summary", action="store_true", help="save and export statistics in place of every run")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="train on the Dask cluster at this address")
    options.add_device(parser)
    options.add_json(parser)


def train_and_report(
    arguments: Namespace, grid: GridValues | None = None, rank_by: str | None = None, top: int | None = None
) -> None:
    if arguments.csv is not None:
        check_csv_path(arguments.csv)  # before files are watched, as it reads this one
    farewell = "; the same command will resume" if arguments.out else ""
    with working(farewell) as progress, watched_inputs(arguments, _specs(arguments)) as inputs:
        experiment = _experiment(arguments, grid)
        _check_outputs(arguments, inputs())
        if experiment.design.has_tables and not arguments.out:
            raise InputError("a record of q or of a table can only be saved: add --out, or record q_error")
        if rank_by:
            check_measure(experiment.design, rank_by)
        if rank_by in experiment.valueless:
            raise InputError(f"no algorithm here has a {rank_by}, as none estimates a return: rank by policy_value")
        origin = {"env": arguments.env, "env_options": arguments.env_option, **options.table_options(arguments)}
        gathered = carry_out(experiment, arguments.threads, arguments.scheduler, arguments.out, progress, origin)
    rows = ranked(gathered.rows, rank_by) if rank_by else gathered.rows
    try:
        if arguments.json:
            options.print_json(tables.as_json(gathered.design, rows, rank_by))
        else:
            tables.print_table(gathered.design, rows, rank_by, top)
    finally:  # even if the reader, such as `head`, has gone
        _check_outputs(arguments, inputs())  # a live environment may have read more files as it was stepped
        _write_outputs(arguments, gathered, rank_by or "score")


def _lineup(algorithm: str) -> list[str]:
    """The specs between its commas."""
    names = [algorithm] if user_path(algorithm).is_file() else [name.strip() for name in algorithm.split(",")]
    if not all(names):
        raise InputError(f"a spec is missing in '{algorithm}': players have a comma between them, and no space")
    return names


def _specs(arguments: Namespace) -> list[str]:
    return [name for algorithm in arguments.algorithms for name in _lineup(algorithm)]


def _check_outputs(arguments: Namespace, inputs: list[FilePath]) -> None:
    if arguments.plot is not None:
        check_plot_path(arguments.plot, inputs)
    if arguments.csv is not None:
        check_output(arguments.csv, inputs)
    if arguments.out == "":
        raise InputError("--out needs the name of a folder")
    files = {"--plot": arguments.plot, "--csv": arguments.csv}
    check_apart(files, arguments.out)
    for option, path in files.items():
        if path and arguments.out and belongs_to(user_path(arguments.out), user_path(path)):
            raise InputError(f"{option} would replace a part of the experiment that --out saves: choose another name")


def _experiment(arguments: Namespace, grid: GridValues | None) -> Experiment:
    params, states = options.settings(arguments), coding(arguments)
    env, episodes, steps = options.environment(arguments, states), arguments.episodes, arguments.steps
    is_adjusted = any(name.startswith(PROBLEM_PREFIX) for name in (*params, *(grid or ())))  # and so is made again
    if episodes is None and steps is None:
        endless = not env.max_episode_steps and env.endless_state() is not None
        episodes, steps = (None, STEPS) if endless else (EPISODES, None)
    return make_experiment(
        [Players(*names) if names[1:] else names[0] for names in map(_lineup, arguments.algorithms)],
        arguments.env if is_adjusted else env,
        env_options=options.environment_options(arguments, states) if is_adjusted else None,
        grid=grid,
        params=params,
        runs=env.default_runs if arguments.runs is None else arguments.runs,
        summary=arguments.summary or not (arguments.out or arguments.csv),  # a table and a plot need no more
        exact=arguments.exact,
        episodes=episodes,
        steps=steps,
        seed=arguments.seed,
        q0=arguments.q0,
        device=arguments.device,
        bins=arguments.bins,
        record=arguments.record,
        every=arguments.every,
        until_stable=arguments.until_stable,
    )


def _write_outputs(arguments: Namespace, gathered: GatheredRuns, measure: str) -> None:
    if arguments.plot:
        from rlc.plots import charts

        draw = (
            charts.plot_sensitivity
            if gathered.design.varied and (measure != "score" or not gathered.design.records)
            else charts.plot_curves
        )
        draw(gathered.design, gathered.rows, arguments.plot, measure)
    if arguments.csv:
        export_csv(to_dataset(gathered), arguments.csv)
    if not arguments.json and (written := [path for path in (arguments.out, arguments.plot, arguments.csv) if path]):
        print(f"Saved {', '.join(written)}")
