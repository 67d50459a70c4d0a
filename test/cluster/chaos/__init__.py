"""The parts of test_chaos.py: faults, workloads that check their answers, and a watch on both."""

from pkgutil import iter_modules

import pytest

pytest.register_assert_rewrite(*(f"{__name__}.{module.name}" for module in iter_modules(__path__)))
