"""Reading users' tables and annotations, and writing timelines."""
