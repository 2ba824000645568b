import sys
from pathlib import Path

import pytest

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of third-party data beside the checkout. Tests that need it skip without it."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs ../shared")
    return SHARED


@pytest.fixture(autouse=True, scope="session")
def each_kernel_compiles_once():
    """An argument of another type, such as an int for a float, would make users wait for a second compilation."""
    yield
    for name, module in list(sys.modules.items()):
        for label, value in vars(module).items() if name.startswith("gprior._kernels.") else ():
            if getattr(value, "targetoptions", {}).get("nogil"):
                assert len(value.signatures) <= 1, label
