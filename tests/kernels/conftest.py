import pytest

from recbole_social.kernels import sparse


@pytest.fixture(params=["compiled", "torch"])
def either_path(request, monkeypatch):
    """The compiled loops, then the torch operations that a GPU runs in their place."""
    monkeypatch.setattr(sparse, "compiled", lambda _: request.param == "compiled")
    return request.param
