"""Specs on disk and what is made from them: finding, loading, configuring and building."""

from rlc.project.specs import (
    Configured,
    Params,
    SpecSource,
    configure,
    find_specs,
    load,
    parse_spec,
    reconfigure,
    shipped_specs,
    with_tiling,
)
