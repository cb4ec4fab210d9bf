name: Versalist check
description: Compares a change to your agent with its base, and keeps the result in one comment. See docs/ci.md.

inputs:
  server:
    description: The Versalist server's address
    required: true
  api-key:
    description: A service account's key, from a secret
    required: true
  challenge:
    description: The challenge's slug or id
    required: true
  agent:
    description: The agent's name
    required: true
  command:
    description: The agent as a shell command. Give this or `python`
  python:
    description: The agent as MODULE:FUNCTION
  against:
    description: The baseline's commit, or `released`. By default, the base of the pull request, merge group or push
  baseline-command:
    description: The baseline as a command in the same checkout, in place of `against`
  goal:
    description: hold or improve
    default: hold
  io:
    description: text, or json for a command that takes the whole case
    default: text
  junit:
    description: A file to write JUnit XML to
  arguments:
    description: Further options of `versalist check`, such as `--timeout 60`
  working-directory:
    description: The folder that the agent runs in
    default: .
  interpreter:
    description: Python 3.11 or later. With `python`, the one that has the agent's dependencies
    default: python3
  comment:
    description: Whether to comment on the pull request
    default: "true"
  github-token:
    description: Writes the comment
    default: ${{ github.token }}
  comment-author:
    description: The login that `github-token` comments as, if it is an app's
    default: github-actions[bot]

outputs:
  outcome:
    description: promote, reject or manual_review. Empty if nothing was decided
    value: ${{ steps.check.outputs.outcome }}
  amendment-id:
    description: The change's id
    value: ${{ steps.check.outputs.amendment-id }}
  decision-id:
    description: What a release takes
    value: ${{ steps.check.outputs.decision-id }}
  url:
    description: The comparison's page
    value: ${{ steps.check.outputs.url }}

# Inputs reach the scripts only as variables, so none is ever read as code. -I and -P keep the checkout's files from
# taking the place of a module.
runs:
  using: composite
  steps:
    - id: source
      name: Refuse a fork's code
      shell: bash
      run: python3 -I "$GITHUB_ACTION_PATH/versalist/client/action/forks.py"

    - id: install
      name: Install the client
      if: steps.source.outputs.own == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INTERPRETER: ${{ inputs.interpreter }}
        FUNCTION: ${{ inputs.python }}
      run: |
        own="$RUNNER_TEMP/versalist/bin/python"
        "$INTERPRETER" -I -m venv "$RUNNER_TEMP/versalist"
        # A function is called in the client's Python. A command's environment is left as it is.
        if [ -n "$FUNCTION" ]; then target=$(command -v "$INTERPRETER"); else target=$own; fi
        "$own" -I -m pip --python "$target" install --quiet "$GITHUB_ACTION_PATH/client"
        echo "python=$target" >> "$GITHUB_OUTPUT"

    - id: check
      name: Check the change
      if: steps.source.outputs.own == 'true'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CLIENT_PYTHON: ${{ steps.install.outputs.python }}
        VERSALIST_BASE_URL: ${{ inputs.server }}
        VERSALIST_API_KEY: ${{ inputs.api-key }}
        INPUT_CHALLENGE: ${{ inputs.challenge }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_BASELINE_COMMAND: ${{ inputs.baseline-command }}
        INPUT_GOAL: ${{ inputs.goal }}
        INPUT_IO: ${{ inputs.io }}
        INPUT_JUNIT: ${{ inputs.junit }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMENT_AUTHOR: ${{ inputs.comment-author }}
      run: exec "$CLIENT_PYTHON" -P -m versalist.client.action
