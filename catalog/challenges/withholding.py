"""Making cases private with no maintainer at hand, as a restore must."""

from accounts.actors import Actor
from accounts.models import Membership
from catalog.cases.storage import cases_of
from catalog.challenges.versions import build_version, store_version
from catalog.models import Case, Challenge
from common.db.bulk import bulk_update
from versalist.challenges import CaseSpec
from versalist.scoring.case_needs import case_needs
from versalist.scoring.dimensions import DimensionSpec


def make_private(challenge: Challenge, case_ids: set[int]) -> None:
    """Withholds the cases from every version. If the current one has any, a new one holds them as private."""
    before = challenge.current
    cases = list(cases_of(before))
    if any(case.id in case_ids for case in cases):
        kept = {case.row: case.id for case in cases}
        rows = [case.row._replace(private=True) if case.id in case_ids else case.row for case in cases]
        rows.sort(key=lambda row: row.private)
        author = Actor(Membership(user=before.created_by, workspace=challenge.workspace))
        same = {
            name: getattr(before, name) for name in ("title", "brief", "prompt", "agent", "dimensions", "max_score")
        }
        version = build_version(author, challenge, cases=rows, **same)
        asked = [CaseSpec.model_validate(row.as_written()).as_asked(before.prompt) for row in rows]
        rubric, public_count = (
            [DimensionSpec.model_validate(each) for each in before.dimensions],
            version.public_case_count,
        )
        version.case_needs = case_needs(rubric, asked[:public_count], asked[public_count:])
        version.mean_input_length = before.mean_input_length
        store_version(challenge, version, [kept.get(row, row) for row in rows])
    withheld = {"made_private_in": challenge.current.number, "hides_outputs": True}
    bulk_update(Case, [{"id": case_id, **withheld} for case_id in case_ids])
    challenge.hides_outputs = True
    challenge.save(update_fields=["current_version", "hides_outputs"])
