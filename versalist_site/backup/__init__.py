"""Backing up, restoring and moving an installation, all through one stream of rows that suits either database."""
