import os
from pathlib import Path

REFERENCE_DATA = Path(os.getenv("RADWEB_TEST_DATA") or Path(__file__).parents[2] / "shared" / "data")
