from django.apps import AppConfig


class CorpusConfig(AppConfig):
    name = "corpus"

    def ready(self) -> None:
        from corpus import failures, payloads, retention, sweeps
        from runs import hooks

        hooks.run_finished += [failures.record_failures, payloads.keep_payload]
        hooks.runs_deleting.append(sweeps.keep_endings)
        hooks.visibility_changed.append(failures.follow_visibility)
        hooks.housekeeping += [retention.purge, payloads.build_pending_payload]
