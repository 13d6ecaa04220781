"""What every package shares: the recording, results, errors, settings and files."""
