"""Commands that make, import, scan, install and publish teams."""

import typer

app = typer.Typer()
team = typer.Typer()
"""Joins `recif team`."""
