"""Runs a challenge's cases on the user's own machine, and sends the answers to the server."""
