"""`versalist check`: the two sides of a change to a team's own agent, and the trials that the server asks of them."""
