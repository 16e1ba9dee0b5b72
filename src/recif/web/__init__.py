"""The dashboard: a JSON API over `app`, and a page of plain ES modules."""

from pathlib import Path

STATIC = Path(__file__).resolve().with_name("static")
