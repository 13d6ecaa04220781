"""`temporal`: the method for recordings, which sees each step in its context. Only fitting needs torch."""
