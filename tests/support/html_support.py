"""Reading the HTML report: its data with Python's parser, and its looks in a browser."""
import collections
import html.parser
import json
import re
import shutil
import subprocess

import pytest

from conftest import Report, Takt, require
from export_support import INSTALLED, READERS

AWKWARD_NAMES = ["</script><img src=x>", "<!--<script>", "&lt;b&gt; \"'`${x}", "__proto__"]


class Page(html.parser.HTMLParser):
    """A page's `tags` with their attributes, and the `texts` of its scripts and style."""

    def __init__(self, path):
        super().__init__()
        self.path, self.tags, self.texts = path, [], collections.defaultdict(str)
        self._inside = None
        self.feed(path.read_text(encoding="utf-8"))
        self.report = Report(json.loads(self.texts["report"]))
        self.extras = json.loads(self.texts["extras"])

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._inside = dict(attrs).get("id", tag)

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        self.texts[self._inside] += data

    def amend(self, **members):
        """Replaces members of the JSON report in the file, for data that is costly to record."""
        self.report.update(members)
        text = json.dumps(self.report).replace("<", "\\u003c")
        self.path.write_text(self.path.read_text().replace(self.texts["report"], text))
        self.texts["report"] = text
        return self


def page_of(takt, *flags):
    """The HTML report of the latest run."""
    takt("report", takt.profile, "--format", "html", "-o", "report.html", *flags)
    return Page(takt.folder / "report.html")


UNITS = {"": 1, "%": 1, "ns": 1, "µs": 1e3, "ms": 1e6, "s": 1e9, "h": 3600e9, "M": 1e6, "G": 1e9,
         "B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}


def reads_as(text, value):
    """Whether a figure such as "1.25 ms" is `value`, to the digits that it has."""
    if value is None or isinstance(value, str):
        return text == ("–" if value is None else value)
    whole, decimals, unit = re.fullmatch(r"([-+]?[\d,]+)\.?(\d*) ?(\S*)", text).groups()
    shown = float(f"{whole.replace(',', '')}.{decimals}")
    return abs(shown - value / UNITS[unit]) <= 0.5001 * 10**-len(decimals)


class Browser:
    """Has the actions of readers/browse.js as methods. Each insists that there was no problem."""

    def __init__(self, process, name):
        self._process, self.name = process, name

    def ask(self, *action):
        print(json.dumps(action), file=self._process.stdin, flush=True)
        line = self._process.stdout.readline()
        assert line, "the browser has ended"
        return json.loads(line)

    def __getattr__(self, name):
        def act(*arguments):
            answer = self.ask(name, *arguments)
            assert (answer.get("failure"), answer["problems"]) == (None, []), answer
            return answer["result"]

        return act

    def show(self, page, view="", theme="light", width=1280):
        self.resize(width)
        self.open(f"{page.path.as_uri()}#{view}", theme)

    def reload(self):
        """Opens the present URL afresh, as a link does."""
        self.open(self.url(), "light")

    def ranked(self, within):
        """The figure of each name in a list with bars."""
        return dict(zip(self.texts(f"{within} .ranking .name"),
                        self.texts(f"{within} .ranking li > .faint"), strict=True))

    def current(self):
        """The first cell of the current row of the view's first table."""
        return self.texts("[role=row][aria-selected=true] > :first-child")[0]

    def push(self, title, within=""):
        self.click(f"{within} button:text-is({json.dumps(title)})")

    def rows(self, label):
        """A table's rows, each as the text of its cells by their columns' titles."""
        return [{title: text for title, (text, _) in row.items()}
                for row in self.table(f'.table[aria-label="{label}"]')]

    def check_table(self, label, items, columns):
        """Checks that a table has a row for each item, and that `columns` give its cells.

        Each is a key of the items, or a function of one.
        """
        rows = self.rows(label)
        assert len(rows) == len(items) > 0
        for row, item in zip(rows, items):
            for title, key in columns.items():
                value = key(item) if callable(key) else item[key]
                assert reads_as(row[title], value), (label, title, row, value)

    def check_figures(self, figures):
        """Checks the figures that stand under these titles."""
        shown = dict(zip(self.texts("dt"), self.texts("dt + dd")))
        for title, value in figures.items():
            assert reads_as(shown[title], value), (title, shown[title], value)

    def click_through(self):
        """Opens each view, and tries each of its switches and sorts. Returns the views' titles."""
        views = self.texts("[role=tab]")
        for view in views:
            self.push(view, ".tabs")
            assert self.texts("[role=tabpanel] h2")
            # A browser takes only so many steps of its history in a short time.
            self.evaluate("""for (const button of document.querySelectorAll(
                "main :is(.switcher button, .head > :last-child button)")) button.click()""")
        return views


@pytest.fixture(scope="module", name="browser", params=["chromium", "firefox-esr"])
def browser_fixture(request, tmp_path_factory):
    modules = INSTALLED / "node_modules"
    if not (modules / "playwright-core").is_dir():
        pytest.skip(f"playwright-core is not in {INSTALLED}: scripts/test --full does that")
    require("node")
    require(request.param)
    folder = tmp_path_factory.mktemp("browser")
    with Takt(folder).start("node", READERS / "browse.js", shutil.which(request.param),
                            stderr=None, env={"NODE_PATH": modules, "HOME": folder}) as process:
        yield Browser(process, request.param)
        process.stdin.close()
        try:
            process.wait(60)
        except subprocess.TimeoutExpired:
            pytest.fail("the browser did not close")
