import re
import uuid

import pytest

from accounts.models import Notice, User
from runs.engine.execution import execute_run
from tests.support.governance import approve_model
from tests.support.mail import delivered
from tests.support.mail_server import MailServer
from tests.support.markers import plant
from tests.support.people import PASSWORD, Caller, Person, echo_cases, ok
from tests.support.server import wait_for

pytestmark = pytest.mark.once


def subscribe(person):
    person.submit("/profile/notifications", mails_ended_runs="on", mails_reviews="on")


def test_the_worker_mails_when_a_run_ends(new_server, model):
    with MailServer() as post:
        mail = {"VERSALIST_SMTP_URL": f"smtp://127.0.0.1:{post.port}", "VERSALIST_MAIL_FROM": "evals@example.com"}
        with new_server(**mail) as server:
            account = server.account("ola", "--site-admin")
            account.session.post("/profile/notifications", data={"mails_ended_runs": "on"})
            account.provider(model.url)
            run_id = account.start(account.challenge(echo_cases(2), title="Écho"))
            (sent,) = wait_for(lambda: post.received)
    assert (sent["From"], sent["To"]) == ("evals@example.com", account.email)
    assert sent["Subject"] == "[Versalist] Your run of Écho scored 100.0%"
    assert f"{server.url}/runs/{run_id}" in sent.get_content()


def test_without_mail_nothing_is_queued(runner):
    subscribe(runner)
    runner.run(runner.challenge())
    assert "sends no mail" in Caller().submit("/accounts/password/reset/", email=runner.user.email).text
    assert not Notice.objects.exists()


def test_runs_are_mailed_on_request_and_gathered(runner, post):
    challenge = runner.challenge()
    runner.run(challenge)
    subscribe(runner)
    runner.report(challenge, ["a", "b", "c"])
    assert delivered(post) == {}
    runner.run(challenge)
    assert list(delivered(post)) == ["owner"]
    ids = [runner.run(challenge)["id"] for _ in range(3)]
    assert delivered(post) == {}
    assert re.findall(r"/runs/(\S+)", delivered(post, later=True)["owner"]) == ids
    assert delivered(post, later=True) == {}


def test_a_failed_mail_is_tried_again_but_not_after_removal(runner, admin, post):
    subscribe(runner)
    challenge, post.is_down = runner.challenge(), True
    runner.run(challenge)
    assert delivered(post) == {}
    post.is_down = False
    assert list(delivered(post, later=True)) == ["owner"]
    runner.run(challenge)
    admin.submit(f"/company/members/{runner.actor.membership.id}", remove="")
    assert delivered(post, later=True) == {}


def test_a_sweep_is_one_notice_at_its_end(runner, admin, post, django_capture_on_commit_callbacks):
    subscribe(runner)
    approve_model(admin)
    challenge = runner.challenge()
    targets = [
        {"challenge_id": challenge["id"], "skill_bundle_version_id": runner.skill(n)["version_id"]} for n in "ab"
    ]
    sweep, counts = ok(runner.post("/api/v1/corpus/sweeps", {"targets": targets, "model_ids": ["local/echo"]})), []
    for cell in sweep["cells"]:
        with django_capture_on_commit_callbacks(execute=True):
            execute_run(uuid.UUID(cell["id"]))
        counts.append(Notice.objects.count())
    assert counts == [0, 1]
    assert f"/sweeps/{sweep['id']}" in delivered(post)["owner"]


def test_a_review_reaches_admins_and_no_mail_holds_text(owner, teammate, admin, model, post):
    for person in (owner, teammate, admin):
        subscribe(person)
    review = f"/governance/amendments/{plant(owner, teammate, admin, model, 'workspace')['amendment_id']}"
    mails = delivered(post)
    assert set(mails) == {"owner", "admin"}
    assert review in mails["admin"]
    assert (mails["owner"].count("/comparisons/"), mails["owner"].count("/runs/")) == (2, 1)
    assert not re.search("MARKER|HIDDEN|SECRET", str(mails))
    assert [review in person.page("/workspace") for person in (admin, teammate)] == [True, False]


def test_a_forgotten_password_is_reset_by_a_link_that_works_once(owner, post):
    visitor, new = Caller(), "another long password"
    replies = [visitor.submit("/accounts/password/reset/", email=f"{name}@example.com") for name in ("owner", "nobody")]
    assert replies[0].url == replies[1].url
    visitor.page(replies[0].url)
    visitor.submit("/accounts/signup/", email=owner.user.email, password1=PASSWORD, password2=PASSWORD)
    assert post.received == []
    (mail,) = delivered(post).values()
    link = re.search(r"/accounts/\S+", mail)[0]
    visitor.page(visitor.submit(visitor.get(link).url, password1=new, password2=new).url)
    assert owner.get("/api/v1/me").status_code == 401
    assert "already used" in Caller().page(link)
    assert visitor.submit("/accounts/login/", login=owner.user.email, password=new).url == "/workspace"


def test_a_newcomer_is_told_the_truth_at_each_step(admin, stranger, post):
    link, visitor, email = admin.invite("member"), Caller(), "new@example.com"
    visitor.page(link)
    visitor.submit("/accounts/signup/", email=email, password1=PASSWORD, password2=PASSWORD)
    assert "waits for a site admin's approval" in visitor.page(link)
    assert "Another account has signed up" in stranger.get(link).text
    assert "waits for approval, or is disabled, gets no link" in visitor.page(
        visitor.submit("/accounts/password/reset/", email=email).url
    )
    assert delivered(post) == {}
    Person("operator", site_admin=True).submit(f"/site/accounts/{User.objects.get(email=email).id}")
    assert "Your account is approved" in delivered(post)["new"]
    assert "sign in to join" in visitor.page(link)
    assert visitor.submit("/accounts/login/", login=email, password=PASSWORD, next=link).url == link
    assert "You have joined Acme" in visitor.page(visitor.submit(link).url)
