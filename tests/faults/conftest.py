"""The program whose calls can fail, and what it reads."""

import pytest
from readers import make_all
from sweep import Faulty


@pytest.fixture(scope="session")
def faulty(build_folder):
    """`with faulty("memory", "embed", ...) as process:`"""
    program = build_folder / "tests/faults/faulty"
    if not program.exists():
        pytest.skip(f"this build has no {program}")
    return lambda fault, *words, **options: Faulty(program, fault, words, **options)


@pytest.fixture(scope="session")
def subjects(tmp_path_factory, tiny):
    return make_all(tmp_path_factory.mktemp("subjects")) | {"encoder": tiny}
