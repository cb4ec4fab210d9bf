"""Finds credentials and personal data in untrusted text, and removes them."""
