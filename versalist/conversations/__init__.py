"""Reading an agent's conversation, and making it fit to store."""
