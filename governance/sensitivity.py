from common.db.sensitivity import declare

FIELDS = {
    "Finding": declare(
        metadata="id created_at workspace author challenge run skill step_number is_dismissed closed_by digest "
        "critical",
        case="note expected input details",
    ),
    "Amendment": declare(
        metadata="id created_at workspace author skill base_version proposed_version state wording_hash is_superseded",
        authored="rationale branch",
    ),
    "ChallengeLimits": declare(metadata="id workspace challenge values"),
    "Comparison": declare(
        metadata="id created_at amendment owner challenge baseline candidate status model_id snapshot_date seed "
        "baseline_model_id baseline_snapshot_date goal trials limits budget rounds findings",
        authored="checked",
    ),
    "ComparisonRound": declare(metadata="id comparison number purpose trials"),
    "Decision": declare(
        metadata="id created_at comparison policy outcome checks gaps statistics runs passed_findings summary "
        "is_exact may_overrule lacks_only_private_cases",
        case="cases",
    ),
    "Review": declare(metadata="id created_at decision reviewer approved waivers", authored="reason"),
    "Release": declare(
        metadata="id created_at skill number previous action replaced_version version decision baseline candidate "
        "released_by package"
    ),
    "SigningKey": declare(metadata="id public_pem"),
}
