"""The long fault run: `PYTHONPATH=tests python -m faults --faults 500`."""

import argparse
import sys

from faults.harness import campaign

parser = argparse.ArgumentParser("faults", description="Strike scripted runs with faults, and check them.")
parser.add_argument("--faults", type=int, default=500, help="go on until this many have struck")
parser.add_argument("--seed", type=int, default=0, help="the seed of the first run; each next run adds one")
parser.add_argument(
    "--no-mount", action="store_true", help="use a file-size limit, even if a tmpfs can be had"
)
arguments = parser.parse_args()
sys.exit(1 if campaign(arguments.faults, arguments.seed, not arguments.no_mount) else 0)
