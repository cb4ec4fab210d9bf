"""Logs, metrics and worker heartbeats. None of them holds text that users wrote."""
