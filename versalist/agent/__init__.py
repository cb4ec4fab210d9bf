"""A hosted agent: a model that is asked again after each of its calls to a tool, and after each message of its user."""
