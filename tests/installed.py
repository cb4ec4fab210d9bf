"""Checks an installed `versalist`, away from the checkout: python -m tests.installed PROGRAM LIGHT_VENV FOLDER"""

import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.installed_client import check_light_client
from tests.support.browser import chromium, press, watched_page
from tests.support.server import Server

program, light, folder = sys.argv[1:]
demo = Server(Path(folder), "demo", command=[program], PYTHONPATH="")
with demo, chromium() as browser, watched_page(browser) as page:
    page.goto(demo.printed_link("owner"))
    expect(page.locator(".shell")).to_have_css("display", "grid")
    page.goto(f"{demo.url}/challenges/support-triage/run")
    press(page, "Start the run")
    expect(page.locator(".status")).to_have_text("Completed")
    page.reload()
    expect(page.locator("#trace")).to_contain_text("Calls 30")
    check_light_client(Path(light), demo)
print("The installed program serves styled pages and runs the demo, and the light client works with it.")
