import os

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from tests.faults.machine import OpenWork


@pytest.mark.parametrize("backend", ["supabase"], indirect=True)
def test_open_work_has_one_live_task_or_an_open_question(bot, backend, fleet):
    run_state_machine_as_test(
        lambda: OpenWork(bot, backend.server, fleet),
        settings=settings(
            max_examples=int(os.environ.get("MACHINE_EXAMPLES", 12)),
            stateful_step_count=14,
            suppress_health_check=list(HealthCheck),
            phases=[Phase.generate],
        ),
    )
