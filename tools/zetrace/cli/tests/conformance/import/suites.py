"""Runs test modules from the folder `test` here, and prints how each test has ended."""

import os
import sys
import unittest

sys.path.insert(0, os.getcwd())


def tests_in(suite):
    for each in suite:
        yield from tests_in(each) if isinstance(each, unittest.TestSuite) else [each]


suite, result = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:]), unittest.TestResult()
outcomes = {test.id(): "passed" for test in tests_in(suite)}
suite.run(result)
for outcome in ["errors", "failures", "skipped"]:
    outcomes.update((test.id(), outcome) for test, _ in getattr(result, outcome))
for name, outcome in sorted(outcomes.items()):
    print("outcome", name, outcome)
