from django.urls import path

from runs.api.otlp import export_traces
from runs.views import compare, history, importing, run, sandbox, scales, standings, starting, steps, trials

urlpatterns = [
    path("episodes", history.history, name="runs"),
    path("progress/dashboard", history.my_progress, name="my_runs"),
    path("compare", compare.compare, name="compare"),
    path("settings/sandbox", sandbox.sandbox_settings, name="sandbox_settings"),
    path("settings/sandbox/usage", sandbox.sandbox_usage, name="sandbox_usage"),
    path("import", importing.upload, name="import"),
    path("import/scales", scales.scales_page, name="scales"),
    path("v1/traces", export_traces, name="otlp_traces"),
    path("runs/<uuid:run_id>", run.run_page, name="run"),
    path("runs/<uuid:run_id>/live", run.live, name="run_live"),
    path("runs/<uuid:run_id>/steps", steps.table, name="run_steps"),
    path("runs/<uuid:run_id>/steps/<int:number>", steps.step, name="run_step"),
    path("runs/<uuid:run_id>/steps/<int:number>/trials", trials.side_by_side, name="run_trials"),
    path("runs/<uuid:run_id>/trace", run.trace, name="run_trace"),
    path("runs/<uuid:run_id>/export.csv", run.export, {"file_format": "csv"}, name="run_csv"),
    path("runs/<uuid:run_id>/export.json", run.export, {"file_format": "json"}, name="run_json"),
    path("runs/<uuid:run_id>/cancel", starting.cancel, name="run_cancel"),
    path("runs/<uuid:run_id>/delete", starting.delete, name="run_delete"),
    path("runs/<uuid:run_id>/restate", scales.score_again, name="run_restate"),
    path("runs/<uuid:run_id>/retry", starting.retry, name="run_retry"),
    path("challenges/<str:reference>/run", starting.run_form, name="run_new"),
    path("challenges/<str:reference>/run/estimate", starting.estimate, name="run_estimate"),
    path("challenges/<str:reference>/runs", history.challenge_runs, name="challenge_runs"),
    path("challenges/<str:reference>/leaderboard", standings.leaderboard, name="challenge_leaderboard"),
    path("challenges/<str:reference>/submissions", standings.challenge_submissions, name="challenge_submissions"),
    path("submissions/<uuid:submission_id>/withdraw", standings.withdraw, name="submission_withdraw"),
    path("my-challenges", standings.my_challenges, name="my_challenges"),
    path("skill-bundles/<str:reference>/runs", history.skill_runs, name="skill_runs"),
]
