"""What a user does and sees in VS Code. Every step waits for a condition, never for a time."""

import os
import re
import time

from playwright.sync_api import Error, expect

from editors.code_server import ROOT

SCREENSHOTS = ROOT / "build/screenshots"
FOR_DOCS = "RENEW_DOCS" in os.environ
PATIENCE_MS = 90_000
ATTEMPT_MS = 5_000
# A toast hides itself after a while, but each is also announced to screen readers, exactly once.
# Those of progress are left out, since they depend on the speed of the machine.
RECORD_NOTIFICATIONS = """
new MutationObserver((changes) => {
  for (const { target, addedNodes } of changes)
    if (target.matches?.(".monaco-alert"))
      for (const { textContent } of addedNodes)
        if (/^(Info|Warning|Error): (?!In progress)/.test(textContent)) told(textContent);
}).observe(document, { childList: true, subtree: true });
"""


def retried(step):
    """VS Code drops a key, and closes a picker or hover, when something else takes the focus or redraws."""
    deadline = time.monotonic() + PATIENCE_MS / 1000
    while True:
        try:
            return step()
        except (Error, AssertionError):
            if time.monotonic() > deadline:
                raise


class Workbench:
    def __init__(self, page, server):
        self.page = page
        self.server = server
        self.dialog = page.locator(".monaco-dialog-box")
        self.picker = page.locator(".quick-input-widget")
        self.choices = self.picker.locator(".monaco-list-row")
        self.problems = page.locator(r"#status\.problems")
        self.status_item = page.locator(r"#worktidy\.worktidy\.cleanable")
        self.icon = page.locator(".activitybar .action-item", has=page.locator("[aria-label^='Worktidy']"))
        self.view = self._pane("Orphaned Worktrees")
        self.trash = self._pane("Trash")
        self.editor = page.locator(".editor-instance .view-lines").first
        self.changes = page.locator(".multiDiffEditor")
        self.diff = page.locator(".monaco-diff-editor .editor.modified").first
        outer = page.locator("iframe.webview").filter(visible=True).first.content_frame
        self.webview = outer.locator("#active-frame").content_frame
        self.details = self.webview.locator("main")
        self._told = []
        page.expose_function("told", lambda text: self._told.append(text))
        page.add_init_script(RECORD_NOTIFICATIONS)

    def _pane(self, title):
        return self.page.locator(".pane", has=self.page.locator("h3.title", has_text=title))

    def screenshot(self, name):
        """No test looks at these, so they are taken only on request."""
        if FOR_DOCS:
            self.page.screenshot(path=SCREENSHOTS / f"{name}.png")

    def reload(self):
        with self.page.expect_event("load"):
            self.run("Developer: Reload Window")

    def use_theme(self, name, css_class):
        self.server.configure({"workbench.colorTheme": name})
        expect(self.page.locator(f".monaco-workbench.{css_class}")).to_be_visible()

    def run(self, title):
        """Run a command from the palette."""
        self._quick_open(f">{title}", title)

    def open_file(self, path):
        self._quick_open(str(path), path.name)
        expect(self.page.locator(".tab.active")).to_contain_text(path.name)

    def _quick_open(self, query, label):
        def find():
            self.page.evaluate("document.activeElement.blur()")  # a webview that is loading swallows keys
            self.page.keyboard.press("F1")
            self.picker.locator("input[type=text]").fill(query, timeout=ATTEMPT_MS)
            self.choice(label).first.click(timeout=ATTEMPT_MS)

        retried(find)

    def choice(self, label):
        return self.choices.filter(has=self.page.locator(".label-name").get_by_text(label, exact=True))

    def type_answer(self, prompt, text):
        expect(self.picker).to_contain_text(prompt)
        self.picker.locator("input[type=text]").fill(text)
        self.page.keyboard.press("Enter")

    def press(self, title, within=None):
        (within or self.dialog).get_by_role("button", name=title, exact=True).click()

    def expect_told(self, text):
        """Wait for a notification, among those that `notifications` has not yet returned."""

        def check():
            self.page.wait_for_timeout(100)
            assert any(text in each for each in self._told), self._told

        retried(check)

    def notifications(self):
        """The texts of the notifications since the last call."""
        self.page.evaluate("0")  # lets those under way arrive
        texts = self._told[:]
        self._told.clear()
        return texts

    def notification(self, text):
        """The newest one with this text, in the notification centre."""
        self.expect_told(text)
        centre = self.page.locator(".notifications-center")
        found = centre.locator(".notification-list-item", has_text=text).first

        def show():
            if not centre.is_visible():
                self.page.locator(r"#status\.notifications").click(timeout=ATTEMPT_MS)
            expect(found).to_be_visible(timeout=ATTEMPT_MS)

        retried(show)
        return found

    def expect_warnings(self, count):
        expect(self.problems).to_have_text(re.compile(rf"^\s*\d+\s+{count}(\s+\d+)?\s*$"))

    def show_view(self):
        self.icon.click()
        expect(self.view).to_be_visible()

    def row(self, label, within=None):
        """By its label, or by the whole title or the name that a screen reader hears."""
        rows = (within or self.view).get_by_role("treeitem")
        named = rows.filter(has=self.page.locator(".label-name").get_by_text(label, exact=True))
        heard = re.compile(f"(^|, worktree ){re.escape(label)}, ")
        return named.or_(rows.and_(self.page.get_by_role("treeitem", name=heard)))

    def click(self, row, until, **options):
        """VS Code loses a click that comes while the view is being redrawn."""

        def click():
            if not until.is_visible():
                row.click(position={"x": 70, "y": 10}, timeout=ATTEMPT_MS, **options)
            expect(until).to_be_visible(timeout=PATIENCE_MS / 3)

        retried(click)

    def select(self, *rows):
        """With Ctrl, which opens nothing."""

        def add(row):
            if row.get_attribute("aria-selected") != "true":
                row.click(position={"x": 70, "y": 10}, modifiers=["Control"], timeout=ATTEMPT_MS)
            expect(row).to_have_attribute("aria-selected", "true", timeout=ATTEMPT_MS)

        retried(lambda: [add(row) for row in rows])

    def use_title_button(self, title, within=None):
        """While the trash is hidden, the side bar's own title has the view's buttons."""
        (within or self.view).hover()
        self.press(title, self.page.locator(".part.sidebar").locator(".pane-header, .composite.title"))

    def expect_verdict(self, label, words):
        expect(self.row(label)).to_have_attribute("aria-label", re.compile(f", {words}, "))

    def act(self, row, title, until):
        """Click a row's inline button. VS Code loses a click that comes while the view is being redrawn."""

        def click():
            if not until.is_visible():
                row.hover(position={"x": 60, "y": 10}, timeout=ATTEMPT_MS)
                row.get_by_role("button", name=title, exact=True).click(timeout=ATTEMPT_MS)
            expect(until).to_be_visible(timeout=PATIENCE_MS / 3)

        expect(self.dialog).to_be_hidden()
        retried(click)

    def line(self, text):
        return self.editor.locator(".view-line", has_text=text).first

    def hover(self, target, text):
        hover = self.page.locator(".monaco-hover", has_text=text).filter(visible=True)

        def point():
            self.page.mouse.move(0, 0)
            target.hover(position={"x": 110, "y": 8}, timeout=ATTEMPT_MS)
            expect(hover).to_be_visible(timeout=2 * ATTEMPT_MS)

        retried(point)
        return hover

    def quick_fixes(self, line, title):
        """Open the quick fixes of a line, until they include this one."""
        fix = self.page.locator(".action-widget .monaco-list-row", has_text=title)

        def show():
            self.page.keyboard.press("Escape")
            # Forced, since the cursor may stand on that very spot.
            self.line(line).click(position={"x": 110, "y": 8}, force=True, timeout=ATTEMPT_MS)
            self.page.keyboard.press("Control+.")
            expect(fix).to_be_visible(timeout=ATTEMPT_MS)

        retried(show)
        return fix

    def take(self, fix):
        # The menu ignores the pointer until it has moved.
        self.page.mouse.move(5, 5)
        self.page.mouse.move(9, 9)
        fix.click()
