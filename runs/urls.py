from django.urls import path

from runs.api.otlp import export_traces
from runs.views import compare, history, importing, run, sandbox, standings, starting, steps, trials

urlpatterns = [
    path("episodes", history.history),
    path("progress/dashboard", history.my_progress),
    path("compare", compare.compare),
    path("settings/sandbox", sandbox.sandbox_settings),
    path("settings/sandbox/usage", sandbox.sandbox_usage),
    path("import", importing.upload),
    path("v1/traces", export_traces),
    path("runs/<uuid:run_id>", run.run_page),
    path("runs/<uuid:run_id>/live", run.live),
    path("runs/<uuid:run_id>/steps", steps.table),
    path("runs/<uuid:run_id>/steps/<int:number>", steps.step),
    path("runs/<uuid:run_id>/steps/<int:number>/trials", trials.side_by_side),
    path("runs/<uuid:run_id>/trace", run.trace),
    path("runs/<uuid:run_id>/export.csv", run.export, {"file_format": "csv"}),
    path("runs/<uuid:run_id>/export.json", run.export, {"file_format": "json"}),
    path("runs/<uuid:run_id>/cancel", starting.cancel),
    path("runs/<uuid:run_id>/delete", starting.delete),
    path("runs/<uuid:run_id>/retry", starting.retry),
    path("challenges/<str:reference>/run", starting.run_form),
    path("challenges/<str:reference>/run/estimate", starting.estimate),
    path("challenges/<str:reference>/runs", history.challenge_runs),
    path("challenges/<str:reference>/leaderboard", standings.leaderboard),
    path("challenges/<str:reference>/submissions", standings.challenge_submissions),
    path("submissions/<uuid:submission_id>/withdraw", standings.withdraw),
    path("my-challenges", standings.my_challenges),
    path("skill-bundles/<str:reference>/runs", history.skill_runs),
]
