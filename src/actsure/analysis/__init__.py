"""What is made of answers: scores and comparisons, time budgets, and search."""
