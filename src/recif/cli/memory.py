"""Commands for memory and skills."""

import typer

app = typer.Typer()
