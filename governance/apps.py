from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from governance.deciding import decisions
        from runs import hooks

        hooks.run_finished.append(decisions.decide_when_both_runs_end)
