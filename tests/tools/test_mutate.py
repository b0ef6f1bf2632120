"""A seeded sample of the mutants; `python tools/mutate.py` tries them all."""

import pytest

import mutate

SEED, EACH = 7, 3


@pytest.mark.parametrize("subject", mutate.SUBJECTS, ids=str)
def test_every_harmful_mutant_is_reported_and_none_times_out(subject):
    verdicts = {str(mutant): mutate.judge(mutant) for mutant in mutate.sample(subject, EACH, SEED)}
    assert any(verdict.harm for verdict in verdicts.values())
    assert [name for name, v in verdicts.items() if v.timed_out or (v.harm and not v.report)] == []
