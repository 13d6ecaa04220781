"""Time budgets of timelines or annotations, with error bars from a person's checks."""
