"""Backup, restore and the move to PostgreSQL. All three use one dump format that works with either database."""
