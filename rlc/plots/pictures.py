"""The frame that every picture shares: its style, its axes, and how it is saved."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rlc.support.diagnostics import InputError
from rlc.support.files import replacing
from rlc.support.outputs import check_output
from rlc.support.paths import FilePath

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FORMATS = ("png", "svg", "pdf", "jpg", "jpeg", "webp")
_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a $ in a name is a dollar sign
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "savefig.dpi": 150,
}


def check_plot_path(path: FilePath, inputs: Iterable[FilePath] = ()) -> Path:
    """Refuse a path at which no picture can be saved. Call it before the work that the picture shows."""
    if Path(path).suffix[1:].lower() not in FORMATS:
        raise InputError(f"cannot tell what kind of picture {path} is: end its name in .{', .'.join(FORMATS)}")
    return check_output(path, inputs)


@contextmanager
def picture(path: FilePath, width: float, height: float) -> Iterator["Figure"]:
    """A figure, which is saved when the block ends. It leaves pyplot's state alone."""
    target = check_plot_path(path)

    import matplotlib
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(width, height), layout="constrained")
        yield figure
        with replacing(target) as file:
            figure.savefig(file, format=target.suffix[1:].lower())


@contextmanager
def drawing(axes: "Axes | None", size: tuple[float, float] = (7.5, 4.5)) -> Iterator["Axes"]:
    """The user's axes, or else those of a new figure of pyplot's, which a notebook shows."""
    import matplotlib
    from matplotlib.axes import Axes

    if axes is None:
        from matplotlib import pyplot

        # Not within the style: the first figure sets up a notebook's back end, and leaving the style would undo that.
        axes = pyplot.subplots(figsize=size, layout="constrained")[1]
        axes.spines[["top", "right"]].set_visible(False)
    elif not isinstance(axes, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not {type(axes).__name__}")
    with matplotlib.rc_context(_STYLE):
        yield axes


def split_off(axes: "Axes", is_beside: bool = False) -> "Axes":
    """New axes below or beside these, in a part of their room, and with the side between them shared."""
    if (room := axes.get_subplotspec()) is None:  # they were placed by hand
        from mpl_toolkits.axes_grid1 import make_axes_locatable

        add = make_axes_locatable(axes).append_axes
        added = add("right", "100%", pad=0.2) if is_beside else add("bottom", "67%", pad=0.2)
    else:
        parts = room.subgridspec(1, 2) if is_beside else room.subgridspec(2, 1, height_ratios=(3, 2))
        axes.set_subplotspec(parts[0])
        added = axes.figure.add_subplot(parts[1])
    if is_beside:
        added.sharey(axes)
        added.tick_params(labelleft=False)
    else:
        added.sharex(axes)
        axes.tick_params(labelbottom=False)
    return added


def show_legend(axes: "Axes", added: Mapping[str, "Artist"]) -> None:
    """Of the `added` artists, after all that had labels before."""
    handles, labels = axes.get_legend_handles_labels()
    for label, artist in added.items():
        artist.set_label(label)
    axes.legend([*handles, *added.values()], [*labels, *added], fontsize="small")
