"""From features to scores. table.py names the methods."""
