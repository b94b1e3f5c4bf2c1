"""How an object offers a display and a picture without importing the higher packages that make them."""

from typing import Any

# By class and then by purpose, a function as "module:name". The root package, which is above all others, fills it.
PRESENTERS: dict[str, dict[str, str]] = {}


class Presented:
    def _present(self, purpose: str, *arguments: Any) -> Any:
        from pkgutil import resolve_name

        own = (kind.__name__ for kind in type(self).__mro__ if kind.__module__.startswith("rlc."))
        presenters = next(PRESENTERS[name] for name in own if name in PRESENTERS)
        return resolve_name(presenters[purpose])(self, *arguments)

    def _repr_mimebundle_(self, include: object = None, exclude: object = None) -> dict[str, str]:
        """What a notebook shows."""
        return self._present("display")
