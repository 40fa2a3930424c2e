"""What a user does and sees in VS Code. Every step waits for a condition, never for a time."""

import re
import time

from playwright.sync_api import Error, expect

PATIENCE_MS = 90_000
ATTEMPT_MS = 3_000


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
    def __init__(self, page, server, screenshots):
        self.page = page
        self.server = server
        self.screenshots = screenshots
        self.dialog = page.locator(".monaco-dialog-box")
        self.picker = page.locator(".quick-input-widget")
        self.choices = self.picker.locator(".monaco-list-row")
        self.toasts = page.locator(".notification-list-item")
        self.problems = page.locator(r"#status\.problems")
        self.status_item = page.locator(r"#worktidy\.worktidy\.cleanable")
        self.icon = page.locator(".activitybar .action-item", has=page.locator("[aria-label^='Worktidy']"))
        self.view = self._pane("Orphaned Worktrees")
        self.trash = self._pane("Trash")
        self.editor = page.locator(".editor-instance .view-lines").first

    def _pane(self, title):
        return self.page.locator(".pane", has=self.page.locator("h3.title", has_text=title))

    def screenshot(self, name):
        self.page.screenshot(path=self.screenshots / f"{name}.png")

    def run(self, title):
        """Run a command from the palette."""
        self._quick_open(f">{title}", re.compile(f"^{re.escape(title)}$"))

    def open_file(self, path):
        self._quick_open(str(path), path.name)
        expect(self.page.locator(".tab.active")).to_contain_text(path.name)

    def _quick_open(self, query, label):
        def find():
            self.page.keyboard.press("F1")
            self.picker.locator("input[type=text]").fill(query, timeout=ATTEMPT_MS)
            expect(self.choices.first.locator(".label-name")).to_contain_text(label, timeout=ATTEMPT_MS)

        retried(find)
        self.page.keyboard.press("Enter")

    def choice(self, label):
        return self.choices.filter(has=self.page.locator(".label-name").get_by_text(label, exact=True))

    def type_answer(self, prompt, text):
        expect(self.picker).to_contain_text(prompt)
        self.picker.locator("input[type=text]").fill(text)
        self.page.keyboard.press("Enter")

    def press(self, title, within=None):
        (within or self.dialog).get_by_role("button", name=title, exact=True).click()

    def toast(self, text):
        """A notification, found in the notification centre, since a toast hides itself after a while."""
        if not self.page.locator(".notifications-center").is_visible():
            expect(self.dialog).to_be_hidden()
            self.page.locator(r"#status\.notifications").click()
        found = self.page.locator(".notifications-center .notification-list-item", has_text=text)
        expect(found).to_be_visible()
        return found

    def notifications(self):
        """The texts of all notifications so far, which are then cleared."""
        self.run("Notifications: Show Notifications")
        centre = self.page.locator(".notifications-center")
        expect(centre).to_be_visible()
        texts = centre.locator(".notification-list-item-message").all_inner_texts()
        self.run("Notifications: Clear All Notifications")
        return texts

    def expect_warnings(self, count):
        expect(self.problems).to_have_text(re.compile(rf"^\s*\d+\s+{count}(\s+\d+)?\s*$"))

    def show_view(self):
        self.icon.click()
        expect(self.view).to_be_visible()

    def row(self, label, within=None):
        name = self.page.locator(".label-name").get_by_text(label, exact=True)
        return (within or self.view).get_by_role("treeitem").filter(has=name)

    def expect_verdict(self, label, words):
        expect(self.row(label)).to_have_attribute("aria-label", re.compile(f", {words}, "))

    def act(self, row, title):
        """Click one of a row's inline buttons."""

        def click():
            row.hover(position={"x": 60, "y": 10}, timeout=ATTEMPT_MS)
            row.get_by_role("button", name=title, exact=True).click(timeout=ATTEMPT_MS, no_wait_after=True)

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
            self.line(line).click(position={"x": 110, "y": 8}, timeout=ATTEMPT_MS)
            self.page.keyboard.press("Control+.")
            expect(fix).to_be_visible(timeout=ATTEMPT_MS)

        retried(show)
        return fix

    def take(self, fix):
        # The menu ignores the pointer until it has moved.
        self.page.mouse.move(5, 5)
        self.page.mouse.move(9, 9)
        fix.click()
