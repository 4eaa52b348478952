import pytest
from harness import Lab


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture(scope="module")
def chromium():
    from browser import Browser, find_programs  # Selenium is slow to load, and few tests need it

    browser = Browser(*(find_programs() or pytest.skip("it needs Chromium and ChromeDriver")))
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """The page that a test leaves open must have logged no error and asked no other host."""
    yield chromium
    chromium.leave()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    from firefox import Firefox, find_firefox

    program = find_firefox() or pytest.skip("it needs Firefox")
    browser = Firefox(program, tmp_path_factory.mktemp("firefox"))
    yield browser
    browser.close()


@pytest.fixture(params=["chromium", "firefox"])
def any_browser(request):
    browser = request.getfixturevalue(request.param)
    yield browser
    browser.leave()
