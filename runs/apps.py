from django.apps import AppConfig


class RunsConfig(AppConfig):
    name = "runs"

    def ready(self) -> None:
        from accounts.mail import sending
        from runs import hooks, notices
        from runs.recording import counts
        from runs.reported.abandoned import end_abandoned_runs

        hooks.run_finished.append(notices.notify_of_end)
        hooks.housekeeping += [end_abandoned_runs, counts.merge_counts, sending.send_mail_in_background]
