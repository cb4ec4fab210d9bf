"""The fields taken from promptfoo's output."""

from typing import Any

from pydantic import Field

from versalist.formats.importers.shapes import CamelShape, Count, Measure, Moment, Number, Text
from versalist.records import Usage


class TokenDetails(CamelShape):
    reasoning: Count = None
    cache_read_input_tokens: Count = None


class Tokens(CamelShape):
    prompt: Count = None
    completion: Count = None
    total: Count = None
    num_requests: Count = None
    completion_details: TokenDetails = TokenDetails()

    def as_usage(self, cost: float | None = None) -> Usage:
        """promptfoo writes 0 for what it did not measure, such as an answer from its cache or an unknown price."""
        if not (self.prompt or self.completion):
            return Usage(cost_usd=cost or None)
        details, generated = self.completion_details, self.completion
        if details.reasoning and self.total == (self.prompt or 0) + (generated or 0) + details.reasoning:
            generated = (generated or 0) + details.reasoning
        return Usage(self.prompt, generated, details.cache_read_input_tokens, details.reasoning, cost or None)


class Assertion(CamelShape):
    type: Text = ""
    value: Any = None
    metric: Text = ""
    weight: Measure = 1


class GradingFlags(CamelShape):
    grader_error: bool = False


class Grading(CamelShape):
    passed: bool = Field(default=False, alias="pass")
    score: Number = None
    reason: Text = ""
    assertion: Assertion | None = None
    named_scores: dict[str, Number] = Field(default_factory=dict)
    named_score_weights: dict[str, Number] = Field(default_factory=dict)
    component_results: list["Grading"] = Field(default_factory=list)
    tokens_used: Tokens = Tokens()
    metadata: GradingFlags = GradingFlags()


class Test(CamelShape):
    description: Text = ""
    vars: dict[str, Any] = Field(default_factory=dict)
    assertions: list[Assertion] = Field(default_factory=list, alias="assert")


class Provider(CamelShape):
    id: Text = ""
    label: Text = ""


class Prompt(CamelShape):
    raw: Text = ""
    label: Text = ""
    display: Text = ""


class Response(CamelShape):
    output: Any = None
    cached: bool = False
    token_usage: Tokens = Tokens()


class Row(CamelShape):
    id: Text = ""
    success: bool | None = None
    score: Number = None
    error: Text = ""
    failure_reason: Count = None
    prompt_idx: Count = None
    test_idx: Count = None
    provider: Provider = Provider()
    prompt: Prompt = Prompt()
    vars: dict[str, Any] = Field(default_factory=dict)
    test_case: Test | None = None
    response: Response = Response()
    grading_result: Grading | None = None
    named_scores: dict[str, Number] = Field(default_factory=dict)
    latency_ms: Measure = None
    cost: Measure = None


class TableRow(CamelShape):
    test: Test = Test()


class Heading(CamelShape):
    provider: Text = ""
    label: Text = ""


class TableHead(CamelShape):
    prompts: list[Heading] = []


class Table(CamelShape):
    head: TableHead = TableHead()
    body: list[TableRow] = []


class Stats(CamelShape):
    duration_ms: Measure = None


class Summary(CamelShape):
    # Version 1 has no scores.
    version: int | None = Field(default=None, ge=2)
    timestamp: Moment = None
    # Read one at a time, and not kept here.
    results: list[Any]
    table: Table = Table()
    stats: Stats = Stats()


class Versioned(CamelShape):
    """An export or its summary, read for the version alone."""

    version: Count = None
    results: Any = None


class Config(CamelShape):
    description: Text = ""


class Export(CamelShape):
    results: Summary
    config: Config = Config()
