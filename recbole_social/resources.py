"""Where the files that ship with the package are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries these folders inside the package; a checkout keeps them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "properties").is_dir() else _PACKAGE.parent

PROPERTIES = _ROOT / "properties"
DEMOS = _ROOT / "dataset_atomic"
