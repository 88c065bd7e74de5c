"""Gets ready to draw a page while its contents are still being worked out."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import Self

from reportgen.core.page import Page
from reportgen.render import html
from reportgen.system.threads import thread_count
from reportgen.system.worker import Worker, WorkerStoppedError

_pages_begun = count()


class Renderer:
    """A thread cannot import Altair beside other Python code; benchmarks/rendering.py measures what that costs.

    So a process's first page is drawn by a worker. One that makes several pages imports Altair itself, once.
    """

    def __enter__(self) -> Self:
        self._worker = Worker() if next(_pages_begun) == 0 and thread_count() > 1 else None
        self._background = ThreadPoolExecutor(1)
        if self._worker:
            self._worker.submit(f"{html.__name__}:warm_up")
        else:
            self._background.submit(html.warm_up)
        return self

    def __exit__(self, *_: object) -> None:
        self._background.shutdown()
        if self._worker:
            self._worker.close()

    def render(self, page: Page) -> str:
        if self._worker:
            with suppress(WorkerStoppedError):  # it was killed, or met a fault that is better raised here
                return self._worker.submit(f"{html.__name__}:render_html", page).result()
        return html.render_html(page)
