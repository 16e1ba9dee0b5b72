"""Commands for skills and roles that agents have proposed."""

import typer

commands = typer.Typer(help="Try, promote and roll back what agents propose.", no_args_is_help=True)
