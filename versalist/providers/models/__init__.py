"""pydantic-ai's models, one module for each wire format. They take long to load, so only `client.py` imports them."""
