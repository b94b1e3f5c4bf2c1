"""Simulators as the training loop runs them, and what went wrong when one stops it."""

from collections.abc import Mapping, Sequence

import numpy as np

from rlc.backends.simulators import compiled_form
from rlc.codegen import Variant
from rlc.mdp import Problem, Simulator
from rlc.mdp.simulators.params import in_form_of
from rlc.mdp.simulators.rules import Position, Rules
from rlc.project.runtime_files import Flavour
from rlc.reference import Draws, SplitMix64
from rlc.reference.words import STRIDE
from rlc.runtime.records import RUNNING
from rlc.support.diagnostics import InputError
from rlc.support.validators import seal
from rlc.training.worlds.world import MODEL_SLOTS, OFTEN, World, keyed, legality


def _rules(problem: Problem) -> Rules:
    assert isinstance(problem, Simulator)
    return problem.rules


def simulator_world(members: Sequence[Problem], flavour: Flavour) -> World:
    """Each parameter becomes an array with a row for each member."""
    every = list(map(_rules, members))
    first, *others = every
    for other in others:
        if (other.pinned.digest, other.numbering.states) != (first.pinned.digest, first.numbering.states):
            raise InputError(
                "simulators that are trained together must have the same functions, and differ only in their "
                "parameters: make each with resolve(simulator, name=value), or use rlc.tabulate"
            )
        shapes = [{name: np.shape(value) for name, value in rules.params.items()} for rules in (first, other)]
        if shapes[0] != shapes[1]:
            raise InputError(f"simulators that are trained together need parameters of the same shapes, not {shapes}")
    stacked = {name: seal(np.array([rules.params[name] for rules in every])) for name in first.params}
    widest = {name: in_form_of(first.params[name], np.asarray(values[0])) for name, values in stacked.items()}
    form = compiled_form(first.changed(widest, first.numbering), flavour)

    arrays = keyed({f"p_{name}": values for name, values in stacked.items()})
    masks = [mask for member in members if (mask := member.legal) is not None]  # none if they depend on hidden state
    legal = np.array(masks)
    if masks:
        arrays |= {"legal": legal, **keyed({"has_action": np.asarray(legal.any(axis=2))})}
    variant = Variant(
        "train",
        legal=legality(legal) if masks else "given",
        n_actions=first.n_actions,
        short_episodes=form.ending_share >= OFTEN,
        defers_fold=True,
        model_slots=MODEL_SLOTS,
        model_grows=True,
        environment="simulator",
        simulator=form,
        hides_masks=not masks,
        has_dead_ends=bool(masks) and not legal.any(axis=2).all(),
    )
    return World(variant, arrays)


def failure(
    error: Exception, variant: Variant, runs: range, learners: Sequence[tuple[Problem, Mapping[str, np.ndarray]]]
) -> InputError:
    """Repeat the call that raised `error`, in plain Python and with the same draws.

    `learners` has each one's problem and arrays. The first has made the call.
    """
    assert variant.simulator
    form, state = variant.simulator, learners[0][1]
    lane, position = state["environment.call"][0].tolist()
    cursors = [arrays["cursors"][lane] for _, arrays in learners]
    run, step = runs[cursors[0]["run"]], int(cursors[0]["step"])
    wholes, reals = (state[f"environment.{name}"][lane].tolist() for name in ("wholes", "reals"))
    items = tuple(real if is_real else whole for is_real, whole, real in zip(form.reals, wholes, reals, strict=True))
    actions = tuple(int(cursor["a"]) for cursor in cursors)
    action = actions if variant.seated else actions[0]
    is_step, when = cursors[0]["status"] == RUNNING, f" (run {run}, after {step:,} steps)"
    for (problem, _), cursor in zip(learners, cursors, strict=True):
        rules, rng = _rules(problem.at(run, step)), Draws(SplitMix64(position - STRIDE))  # its next word is made early
        at = Position(items if form.is_tuple else items[0], int(cursor["s"]))
        ended = at if step else None
        try:
            reached, _, terminated = rules.move(at, action, rng) if is_step else (rules.start(rng, ended), 0.0, False)
            if not terminated:
                rules.mask(reached.state)
        except InputError as refusal:
            return InputError(f"{refusal}{when}")
    call = rules.spelled_call(*(("step", at.state, action) if is_step else rules.starting_call(ended)))
    return InputError(
        f"{rules.name}: {call} fails when it is compiled, though not in plain Python{when}: "
        f"{type(error).__name__}: {error}. Compiled integers have 64 bits, and stay integers"
    )
