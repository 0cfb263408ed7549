"""A pytest plugin that ends a run by listing the tests that it left out, and how to run them."""

import textwrap
from collections import Counter

import pytest


class LeftOut:
    def __init__(self, config):
        self._config = config
        self.notes = set()
        self._system = []  # what each test needs
        self._long = 0

    def pytest_deselected(self, items):
        for item in items:
            if item.get_closest_marker("long"):
                self._long += 1
            elif needs := {need for mark in item.iter_markers("system") for need in mark.args}:
                self._system.append(sorted(needs))

    def pytest_sessionfinish(self):
        """Under xdist each worker collects all tests, and only the controller prints."""
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["left_out"] = self._system, self._long, self.notes

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node):
        if found := getattr(node, "workeroutput", {}).get("left_out"):
            self._system, self._long, notes = found
            self.notes |= notes

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_terminal_summary(self, terminalreporter):
        yield  # to come after pytest's own summary
        if paragraphs := [*self._paragraphs(terminalreporter.stats.get("skipped", ())), *sorted(self.notes)]:
            terminalreporter.section("left out")
            for text in paragraphs:
                terminalreporter.line(textwrap.fill(text, 100, initial_indent="- ", subsequent_indent="  "))

    def _paragraphs(self, skipped):
        if self._system:
            counts = Counter(need for needs in self._system for need in needs)
            listed = ", ".join(f"{need} ({count})" for need, count in counts.most_common())
            yield f"{len(self._system)} tests that need {listed}. Run `make test-system` as root."
        if self._long:
            yield f"{self._long} slow tests. Run `make test-long` as root."
        for reason, count in Counter(report.longrepr[2].removeprefix("Skipped: ") for report in skipped).items():
            yield f"{count} tests were skipped: {reason}."
