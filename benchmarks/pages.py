"""Reading a small run and a large one, and pushing their challenges."""

import json
from functools import partial

from benchmarks.harness import endpoint, fetch_ms, median_ms, product, report, seconds
from tests.support.browser import chromium, sign_in
from tests.support.cases import make_cases

SIZES = (50, 10_000)
PATHS = {
    "run_page": "/runs/{}",
    "run_page_filtered": "/runs/{}?outcome=wrong&page=2",
    "run_page_searched": "/runs/{}?q=never+sent+twice",
    "trace_panel": "/runs/{}/trace",
    "run_api_summary": "/api/episodes/{}?steps_limit=0",
    "run_api_up_to_1000_steps": "/api/episodes/{}",
    "trace_api_up_to_1000_events": "/api/episodes/{}/trace",
    "export_csv": "/runs/{}/export.csv",
}
SCRIPT_BYTES = """performance.getEntriesByType("resource")
    .filter((entry) => entry.name.endsWith(".js")).reduce((sum, entry) => sum + entry.decodedBodySize, 0)"""


def compare(name, timings):
    report(
        name, **{f"ms_at_{size}": ms for size, ms in zip(SIZES, timings, strict=True)}, ratio=timings[1] / timings[0]
    )


def push(account, size):
    file = account.server.home / f"{size}.jsonl"
    file.write_text("\n".join(map(json.dumps, make_cases(size))))
    options = ("--slug", f"size-{size}", "--scorer", "exact")
    taken = seconds(lambda: account.cli("challenge", "push", file, *options).check_returncode())
    return account.get(f"/api/challenges/size-{size}"), 1000 * taken


def shown_ms(browser, account, path, text):
    """From navigation until the text shows, with an empty cache. Also gives the bytes of script loaded."""
    page = browser.new_page()
    sign_in(page, account)
    devtools = page.context.new_cdp_session(page)
    devtools.send("Network.enable")
    devtools.send("Network.setCacheDisabled", {"cacheDisabled": True})

    def visit():
        page.goto(account.server.url + path, wait_until="commit")
        page.wait_for_function("(text) => document.body?.innerText.includes(text)", arg=text)

    taken = median_ms(visit, 7)
    page.wait_for_load_state()
    script_bytes = page.evaluate(SCRIPT_BYTES)
    page.close()
    return taken, script_bytes


def main():
    with product() as account, endpoint(0) as url:
        account.provider(url)
        challenges, timings = zip(*map(partial(push, account), SIZES), strict=True)
        compare("cli_challenge_push", timings)
        runs = [account.finished(account.start(challenge), 600, steps_limit=0)["id"] for challenge in challenges]
        for name, path in PATHS.items():
            compare(name, [fetch_ms(account.session, path.format(run), 5 if "export" in name else 15) for run in runs])
        with chromium() as browser:
            shown = [shown_ms(browser, account, f"/runs/{run}", "Wrong answer") for run in runs]
        compare("run_page_in_a_browser", [taken for taken, _ in shown])
        report("javascript", kilobytes=shown[0][1] / 1000)
