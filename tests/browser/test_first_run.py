import json
import threading
from pathlib import Path

from playwright.sync_api import expect

from tests.support.browser import press, sign_in
from tests.support.people import echo_cases


def test_from_an_untidy_spreadsheet_to_a_read_run(page, account, model, tmp_path):
    model.answer = lambda call: {"France": "PARIS", "Peru": "Cusco", "Chad": "N'Djamena"}.get(call.user, "OK")
    file = tmp_path / "capitals.csv"
    rows = ["1;France;EU;Paris;", "2;Peru;eu;Lima;", "3;Chad;AF;N'Djamena;yes", "4;Nauru;OC;;"]
    file.write_text("\n".join(["Capitals;;;;", "", "No;Land;Region;Seat;Private", *rows]))
    account.provider(model.url)
    sign_in(page, account)
    page.goto(f"{account.server.url}/challenges/new")
    page.get_by_label("Or paste rows").fill("input\texpected\nPeru\tLima")
    expect(page.get_by_text("Pasted rows: 1 case")).to_be_visible()
    page.get_by_label("Case file").set_input_files(file)
    expect(page.get_by_text("guessed from their order")).to_be_visible()
    expect(page.get_by_label("land", exact=True)).to_be_checked()
    expect(page.get_by_text("capitals.csv: 4 cases, 1 private")).to_be_visible()
    page.get_by_role("combobox", name="Expected value").select_option("seat")
    expect(page.get_by_role("columnheader", name="seat Expected")).to_be_visible()
    page.get_by_label("Leave it out").check()
    expect(page.get_by_text("capitals.csv: 3 cases, 1 private")).to_be_visible()
    press(page, "Add a dimension")
    page.locator("#id_rubric-1-label").fill("Capitalised")
    page.locator("#id_rubric-1-kind").select_option("regex")
    page.locator("#id_rubric-1-pattern").fill("^[A-Z]")
    page.get_by_role("textbox", name="Answer", exact=True).fill("it is Paris")
    press(page, "Score it")
    expect(page.locator("#tried .outcome")).to_have_text(["Passes, 1 of 1", "Misses, 0 of 1"])
    page.get_by_label("Title").fill("首都")
    press(page, "Make the challenge")
    expect(page.locator("#id_slug_error")).to_contain_text("Give the challenge a slug")
    page.get_by_label("Title").fill("Capitals")
    press(page, "Make the challenge")

    press(page, "Run")
    expect(page.locator(".estimate")).to_contain_text("Model calls 3")
    press(page, "Start the run")
    expect(page.get_by_text("1 point lost, all in Correct.")).to_be_visible()
    expect(page.locator(".score b")).to_have_text("83.3%")
    page.goto(page.url)
    page.locator(".meter").first.click()
    expect(page.locator("[data-step]")).to_have_count(1)
    page.locator("[data-step] summary").press("Enter")
    expect(page.locator(".step-body")).to_contain_text("Expected “Lima”, got “Cusco”.")
    page.reload()
    expect(page.locator("details[open] .step-body")).to_contain_text("Cusco")
    expect(page.locator("#trace")).to_contain_text("Calls 3")

    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        press(page, "JSON")
    assert json.loads(Path(download.value.path()).read_text())["score_percentage"] == 83.3


def test_a_live_run_keeps_an_open_step_and_stops_polling(page, account, model):
    release = threading.Event()
    model.answer = lambda call: "wrong" if call.user == "text 1" else release.wait(60) and call.user
    account.provider(model.url)
    run_id = account.start(account.challenge(echo_cases(4)))
    sign_in(page, account)
    page.goto(f"{account.server.url}/runs/{run_id}")
    expect(page.get_by_text("1 of 4 cases done.")).to_be_visible()
    page.locator("#step-1 summary", has_text="Wrong answer").click()
    expect(page.locator("#step-1 .step-body")).to_contain_text("Expected “text 1”")

    release.set()
    expect(page.locator(".score b")).to_have_text("75.0%")
    expect(page.locator("#trace")).to_contain_text("Calls 4")
    expect(page.locator("#step-1 .step-body")).to_be_visible()
    expect(page.locator("#step-4 summary")).to_contain_text("Passed")
    expect(page.locator("[hx-trigger^=every]")).to_have_count(0)
