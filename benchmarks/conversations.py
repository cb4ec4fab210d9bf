"""Opening a case whose trials are short conversations, and one whose trials are long."""

from benchmarks.harness import fetch_ms, product, report
from benchmarks.pages import shown_ms
from tests.support.browser import chromium
from tests.support.conversations import CALLS, CASE, TOOLS, refunding, step_of

SIZES = (10, 1_000)
PATHS = {"case": "/runs/{}/steps/1", "run_page_at_the_case": "/runs/{}?step=1", "run_page": "/runs/{}"}


def recorded(account, challenge, events, trials):
    """The first trial refunds too much, and the others pass."""
    begun = account.post("/api/v1/runs", {"challenge_id": challenge["id"], "model_id": "mine", "trials": trials})
    for trial in range(1, trials + 1):
        step = step_of(refunding(300 if trial == 1 else 30, events))
        step |= {"gold_item_id": begun["cases"][0]["gold_item_id"], "trial": trial}
        account.post(f"/api/v1/runs/{begun['id']}/steps", {"steps": [step]})
    return account.post(f"/api/v1/runs/{begun['id']}/complete")["id"]


def compare(name, timings):
    figures = {f"ms_at_{size}_events": ms for size, ms in zip(SIZES, timings, strict=True)}
    report(name, **figures, ratio=timings[1] / timings[0])


def main():
    with product() as account:
        challenge = account.challenge([CASE], dimensions=[CALLS], tools=TOOLS)
        for trials in (1, 20):
            runs = [recorded(account, challenge, events, trials) for events in SIZES]
            for name, path in PATHS.items():
                compare(f"{name}_of_{trials}", [fetch_ms(account.session, path.format(run), 31) for run in runs])
        with chromium() as browser:
            shown = [shown_ms(browser, account, f"/runs/{run}?step=1", "It is refunded.")[0] for run in runs]
        compare("case_in_a_browser", shown)
