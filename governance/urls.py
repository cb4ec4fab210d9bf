from django.urls import path

from governance.views import (
    agents,
    amendments,
    compared_case,
    comparisons,
    findings,
    limits,
    overview,
    proposing,
    releases,
)

urlpatterns = [
    path("governance", overview.overview, name="governance"),
    path("company/audit", overview.audit_page, name="audit_log"),
    path("runs/<uuid:run_id>/finding", findings.new_finding, name="finding_new"),
    path("governance/findings", findings.finding_list, name="findings"),
    path("governance/findings/<uuid:finding_id>", findings.edit_finding, name="finding"),
    path("governance/findings/<uuid:finding_id>/dismiss", findings.dismiss, name="finding_dismiss"),
    path("governance/amendments", amendments.amendment_list, name="amendments"),
    path("governance/amendments/new", proposing.choose_skill, name="amendment_new"),
    path("skill-bundles/<reference>/propose", proposing.propose, name="skill_propose"),
    path("skill-bundles/<reference>/propose/diff", proposing.live_diff, name="skill_diff"),
    path("governance/amendments/<uuid:amendment_id>", amendments.amendment_page, name="amendment"),
    path("governance/amendments/<uuid:amendment_id>/brief", amendments.brief, name="amendment_brief"),
    path("governance/amendments/<uuid:amendment_id>/export", amendments.export, name="amendment_export"),
    path("governance/amendments/<uuid:amendment_id>/withdraw", amendments.withdraw, name="amendment_withdraw"),
    path("governance/amendments/<uuid:amendment_id>/compare", comparisons.register, name="comparison_new"),
    path(
        "governance/amendments/<uuid:amendment_id>/compare/estimate", comparisons.estimate, name="comparison_estimate"
    ),
    path("governance/comparisons/<uuid:comparison_id>", comparisons.comparison_page, name="comparison"),
    path(
        "governance/comparisons/<uuid:comparison_id>/cases/<int:number>",
        compared_case.both_sides,
        name="comparison_case",
    ),
    path("governance/comparisons/<uuid:comparison_id>/decision", comparisons.decide, name="comparison_decision"),
    path("governance/comparisons/<uuid:comparison_id>/cancel", comparisons.cancel, name="comparison_cancel"),
    path("governance/decisions/<uuid:decision_id>/review", amendments.review, name="decision_review"),
    path("challenges/<reference>/limits", limits.limits_page, name="challenge_limits"),
    path("governance/agents", agents.agent_list, name="agents"),
    path("governance/agents/<reference>", agents.agent_page, name="agent"),
    path("governance/releases", releases.release_list, name="releases"),
    path("governance/releases/new", releases.make_release, name="release_new"),
    path("governance/releases/<uuid:release_id>", releases.release_page, name="release"),
    path("governance/releases/<uuid:release_id>/package", releases.package, name="release_package"),
    path("governance/signing-keys.pem", releases.public_keys, name="signing_keys"),
    path("skill-bundles/<reference>/releases", releases.skill_panel, name="skill_releases"),
]
