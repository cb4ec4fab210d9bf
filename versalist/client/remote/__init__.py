"""The HTTP client that the CLI, the runner and the MCP tools use to reach a Versalist server."""
