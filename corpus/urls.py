from django.urls import path

from corpus.views import policy, records, rescoring, sweeps

urlpatterns = [
    path("corpus", records.record_list, name="records"),
    path("corpus/failures", records.failure_page, name="failures"),
    path("corpus/<uuid:run_id>", records.record_page, name="record"),
    path("corpus/<uuid:run_id>/replay", records.start_replay, name="record_replay"),
    path("corpus/payloads/<uuid:payload_id>", records.payload_page, name="payload"),
    path("runs/score-again", rescoring.score_again_page, name="score_again"),
    path("settings/payloads", policy.policy_page, name="payload_policy"),
    path("settings/payloads/capture", policy.capture, name="trace_capture"),
    path("sweeps", sweeps.sweep_list, name="sweeps"),
    path("sweeps/new", sweeps.new_sweep, name="sweep_new"),
    path("sweeps/new/estimate", sweeps.estimate, name="sweep_estimate"),
    path("sweeps/<uuid:sweep_id>", sweeps.sweep_page, name="sweep"),
    path("sweeps/<uuid:sweep_id>/cancel", sweeps.cancel, name="sweep_cancel"),
]
