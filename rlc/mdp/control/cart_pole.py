"""The cart and pole of Barto, Sutton and Anderson (1983). A state is the cart's place and speed, and the pole's."""

from typing import Any

from rlc.mdp.control.angles import cosine, sine

State = tuple[float, float, float, float]
PARAMS: dict[str, type] = {"_sutton_barto_reward": bool}
PARAMS |= dict.fromkeys(("gravity", "masscart", "masspole", "length", "force_mag"), float)
PARAMS |= dict.fromkeys(("tau", "theta_threshold_radians", "x_threshold"), float)


def is_usual(core: Any) -> bool:
    """Gymnasium works out two of its numbers only once, so they miss any later change of a mass or the length."""
    derived = core.masspole + core.masscart, core.masspole * core.length
    return core.kinematics_integrator == "euler" and (core.total_mass, core.polemass_length) == derived


def ranges(core: Any) -> tuple[State, State]:
    """As far as the cart and the pole may go, and the speeds from which they can still be caught."""
    place, angle = core.x_threshold, core.theta_threshold_radians
    return (-place, -3.0, -angle, -3.5), (place, 3.0, angle, 3.5)


def reset(rng: Any, p: Any) -> State:
    return rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05), rng.uniform(-0.05, 0.05)


def step(state: State, action: int, rng: Any, p: Any) -> tuple[State, float, bool]:
    place, speed, angle, spin = state
    lean, upright = sine(angle), cosine(angle)
    per_mass, moment = 1 / (p.masspole + p.masscart), p.masspole * p.length
    push = ((2 * action - 1) * p.force_mag + moment * spin * spin * lean) * per_mass
    inertia = p.length * (4 / 3 - p.masspole * upright * upright * per_mass)
    turning = (p.gravity * lean - upright * push) / inertia
    thrust = push - moment * turning * upright * per_mass
    place, angle = place + p.tau * speed, angle + p.tau * spin
    has_failed = (abs(place) > p.x_threshold) | (abs(angle) > p.theta_threshold_radians)
    reward = 0.0 - has_failed if p.sutton_barto_reward else 1.0
    return (place, speed + p.tau * thrust, angle, spin + p.tau * turning), reward, has_failed
