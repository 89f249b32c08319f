"""Check a built wheel's tags, size and contents: `python check_wheel.py WHEEL`."""

import sys
from pathlib import Path
from zipfile import ZipFile

wheel = Path(sys.argv[1])
*_, abi, platform = wheel.stem.split("-")
assert abi == "abi3", abi
assert not platform.startswith("linux"), f"{platform} is not a manylinux tag"
assert wheel.stat().st_size < 3e6, f"{wheel.stat().st_size:,} bytes"
names = set(ZipFile(wheel).namelist())
absent = {f"rocsweep/{name}" for name in ("py.typed", "_core.pyi", "plot/page.html")} - names
assert not absent, absent
print(f"{wheel.name}: {wheel.stat().st_size / 1e6:.2f} MB")
