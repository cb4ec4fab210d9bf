"""A Versalist server as the CLI, the runner and the MCP tools reach it: over HTTP, with a key."""
