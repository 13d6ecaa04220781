"""The methods for clips that answer in numpy."""
