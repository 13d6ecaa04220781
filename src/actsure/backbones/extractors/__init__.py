"""The extractors that run a backbone."""
