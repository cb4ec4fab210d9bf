from django.apps import AppConfig


class GovernanceConfig(AppConfig):
    name = "governance"

    def ready(self) -> None:
        from governance.deciding import decisions
        from governance.deciding.referee import Referee
        from runs import hooks

        hooks.run_finished.append(decisions.decide_when_both_runs_end)
        hooks.new_referee.append(Referee)
