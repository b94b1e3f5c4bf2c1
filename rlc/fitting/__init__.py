"""Specs and data: replaying logged transitions, and estimating parameters from choices."""
