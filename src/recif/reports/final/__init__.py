"""The final report. `report.py` puts the sections in order."""
