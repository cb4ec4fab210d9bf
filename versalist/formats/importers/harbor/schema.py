"""The fields taken from Harbor's two kinds of result.json."""

from typing import Any

from versalist.formats.importers.shapes import Count, Measure, Moment, Number, Shape, Text

NO_DATASET = "adhoc"


class Timing(Shape):
    started_at: Moment = None
    finished_at: Moment = None


class Model(Shape):
    name: Text = ""
    provider: Text = ""


class Agent(Shape):
    name: Text
    model_info: Model = Model()


class AgentResult(Shape):
    n_input_tokens: Count = None
    n_cache_tokens: Count = None
    n_output_tokens: Count = None
    cost_usd: Measure = None


class VerifierResult(Shape):
    rewards: dict[str, Number] = {}


class ErrorPolicy(Shape):
    has_valid_reward: bool = True


class Failure(Shape):
    exception_type: Text
    exception_message: Text = ""
    policy: ErrorPolicy = ErrorPolicy()


class Stage(Shape):
    """A whole trial, or one step of a task that has several."""

    step_name: Text = ""
    agent_result: AgentResult | None = None
    exception_info: Failure | None = None
    agent_execution: Timing | None = None
    verifier: Timing | None = None


class TrialConfig(Shape):
    job_id: Text = ""


class Trial(Stage, Timing):
    id: Text = ""
    task_name: Text
    trial_name: Text
    source: Text = NO_DATASET
    config: TrialConfig = TrialConfig()
    agent_info: Agent
    verifier_result: VerifierResult = VerifierResult()
    reward_valid: bool = True
    step_results: list[Stage] = []

    @property
    def is_void(self) -> bool:
        """Whether Harbor's policy for one of the trial's errors says that its reward does not count."""
        failures = (stage.exception_info for stage in (self, *self.step_results))
        return not all(failure.policy.has_valid_reward for failure in failures if failure)

    @property
    def group(self) -> str:
        """The name under which a job lists this trial."""
        return "__".join(filter(None, (self.agent_info.name, self.agent_info.model_info.name, self.source)))


class GroupStats(Shape):
    metrics: list[dict[str, Any]] = []
    # Trial names, by the reward's name and then its value.
    reward_stats: dict[str, dict[str, list[Text]]] = {}
    exception_stats: dict[str, list[Text]] = {}


class JobStats(Shape):
    evals: dict[str, GroupStats] = {}


class Job(Timing):
    id: Text
    n_total_trials: Count = None
    stats: JobStats
    trial_results: list[Trial] = []
