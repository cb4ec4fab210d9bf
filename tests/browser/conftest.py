import pytest

from tests.support.browser import chromium, watched_page


@pytest.fixture(scope="module")
def browser():
    # This build takes a quarter less processor time. Benchmarks use the full browser, as users do.
    with chromium("chromium-headless-shell") as browser:
        yield browser


@pytest.fixture
def page(browser):
    with watched_page(browser) as page:
        yield page
