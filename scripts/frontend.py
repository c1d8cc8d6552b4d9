"""ComfyUI's real frontend in a headless Chromium, for the tests and the manual's screenshot."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from comfyui_host import PATIENCE, Json, Refused, Server
from playwright.sync_api import Page, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
UNCLUTTERED = {"Comfy.TutorialCompleted": True, "Comfy.RightSidePanel.IsOpen": False}
READY = "window.app?.extensionManager?.workflow?.activeWorkflow && window.app.graph.nodes.length"
QUEUE = """() => new Promise((done) => {
    for (const kind of ["execution_success", "execution_error"])
        app.api.addEventListener(kind, (event) => done(event.detail.exception_message ?? ""), {once: true});
    app.queuePrompt(0, 1).then(() => Object.keys(app.lastNodeErrors ?? {}).length
        && done(JSON.stringify(app.lastNodeErrors)));
})"""


def chromium() -> str | None:
    """CHROMIUM names one that is not on the path."""
    return shutil.which(os.environ.get("CHROMIUM", "chromium"))


@dataclass
class Frontend:
    page: Page

    def load(self, workflow: Json) -> None:
        self.page.evaluate("async (workflow) => { await app.loadGraphData(workflow) }", workflow)

    def exported(self) -> dict[str, Any]:
        """The graph as the frontend would save it (`workflow`) and queue it (`output`)."""
        return self.page.evaluate("async () => JSON.parse(JSON.stringify(await app.graphToPrompt()))")

    def run(self) -> None:
        if error := self.page.evaluate(QUEUE):
            raise Refused(error)

    def fit(self) -> None:
        self.page.evaluate("app.extensionManager.command.execute('Comfy.Canvas.FitView')")
        self.page.wait_for_timeout(1500)  # it glides


@contextmanager
def opened(server: Server, width: int = 1500, height: int = 800, **settings: Any) -> Iterator[Frontend]:
    server.fetch("/api/settings", {**UNCLUTTERED, **settings})
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=chromium(), args=QUIET) as browser,
    ):
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(1000 * PATIENCE / 5)
        page.goto(server.address)
        page.wait_for_function(READY)
        yield Frontend(page)
