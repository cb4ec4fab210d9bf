"""Checks: comparisons of a team's own agent, whose trials its runner answers."""
