"""Requests that a test keeps from the server, to see what a page does meanwhile."""

import time


class Held:
    def __init__(self, page, pattern, times=None):
        self.page, self.waiting = page, []
        page.route(pattern, lambda route: self.waiting.append(route), times=times)

    def take(self):
        """The oldest. A page says that it is saving some time before its request leaves, so this waits for one."""
        deadline = time.monotonic() + 30
        while not self.waiting:
            assert time.monotonic() < deadline, "the page made no such request"
            self.page.wait_for_timeout(10)
        return self.waiting.pop(0)
