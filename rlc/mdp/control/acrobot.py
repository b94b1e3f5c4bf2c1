"""The acrobot of Sutton (1996). A state is the angles of the shoulder and the elbow, and how fast they turn."""

from typing import Any

from rlc.mdp.control.angles import cosine, sine, wrapped

State = tuple[float, float, float, float]
PARAMS = dict.fromkeys(("dt", "LINK_LENGTH_1", "LINK_MASS_1", "LINK_MASS_2", "LINK_MOI"), float)
PARAMS |= dict.fromkeys(("LINK_COM_POS_1", "LINK_COM_POS_2", "MAX_VEL_1", "MAX_VEL_2"), float)
_GRAVITY = 9.8


def is_usual(core: Any) -> bool:
    return (core.book_or_nips, core.torque_noise_max, list(core.AVAIL_TORQUE)) == ("book", 0, [-1, 0, 1])


def ranges(core: Any) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """The joints seldom reach half of their top speeds before the tip is up."""
    high = 1.0, 1.0, 1.0, 1.0, core.MAX_VEL_1 / 2, core.MAX_VEL_2 / 2
    return tuple(-bound for bound in high), high


def reset(rng: Any, p: Any) -> State:
    return rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1), rng.uniform(-0.1, 0.1)


def step(state: State, action: int, rng: Any, p: Any) -> tuple[State, float, bool]:
    """One step of the classic Runge-Kutta method."""
    end, rates = state, (0.0, 0.0, 0.0, 0.0)
    for ahead, weight in ((0.0, 1 / 6), (0.5, 1 / 3), (0.5, 1 / 3), (1.0, 1 / 6)):
        rates = _rates(_moved(state, rates, ahead * p.dt), action - 1.0, p)
        end = _moved(end, rates, weight * p.dt)
    shoulder, elbow = wrapped(end[0]), wrapped(end[1])
    is_up = -cosine(shoulder) - cosine(wrapped(shoulder + elbow)) > 1.0
    return (shoulder, elbow, _held(end[2], p.MAX_VEL_1), _held(end[3], p.MAX_VEL_2)), is_up - 1.0, is_up


def _rates(state: State, torque: float, p: Any) -> State:
    shoulder, elbow, swing, bend = state
    coupling = p.LINK_MASS_2 * p.LINK_LENGTH_1 * p.LINK_COM_POS_2
    stretched, whirl = coupling * cosine(elbow), coupling * sine(elbow)
    lower_inertia = p.LINK_MASS_2 * p.LINK_COM_POS_2**2 + p.LINK_MOI
    upper_inertia = p.LINK_MASS_1 * p.LINK_COM_POS_1**2 + p.LINK_MASS_2 * p.LINK_LENGTH_1**2 + p.LINK_MOI
    whole, shared = upper_inertia + lower_inertia + 2 * stretched, lower_inertia + stretched
    lower_weight = _GRAVITY * p.LINK_MASS_2 * p.LINK_COM_POS_2 * sine(wrapped(shoulder + elbow))
    upper_weight = _GRAVITY * (p.LINK_MASS_1 * p.LINK_COM_POS_1 + p.LINK_MASS_2 * p.LINK_LENGTH_1) * sine(shoulder)
    on_shoulder = whirl * bend * (bend + 2 * swing) - upper_weight - lower_weight
    on_elbow = torque - whirl * swing * swing - lower_weight
    inverse = 1 / (whole * lower_inertia - shared * shared)
    swinging, bending = lower_inertia * on_shoulder - shared * on_elbow, whole * on_elbow - shared * on_shoulder
    return swing, bend, swinging * inverse, bending * inverse


def _moved(x: State, rates: State, time: float) -> State:
    return x[0] + time * rates[0], x[1] + time * rates[1], x[2] + time * rates[2], x[3] + time * rates[3]


def _held(speed: float, most: float) -> float:
    return min(max(speed, -most), most)


def observe(state: State, p: Any) -> tuple[float, ...]:
    shoulder, elbow, swing, bend = state
    return cosine(shoulder), sine(shoulder), cosine(elbow), sine(elbow), swing, bend
