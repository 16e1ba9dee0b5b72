"""Team folders: reading, writing, importing and scanning them. Knows nothing of runs."""
