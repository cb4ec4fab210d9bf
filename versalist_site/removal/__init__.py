"""Deleting a challenge, a skill, an environment or a company, which reaches into every app."""
