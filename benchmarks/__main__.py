"""Runs the named benchmarks (default: all), each in a subprocess: python -m benchmarks [NAME...]"""

import subprocess
import sys
from pathlib import Path

directory = Path(__file__).parent
scripts = [*directory.glob("[a-z]*.py"), *directory.glob("*/__main__.py")]
runnable = (path for path in scripts if path.name == "__main__.py" or '__name__ == "__main__"' in path.read_text())
names = sys.argv[1:] or sorted(path.relative_to(directory).parts[0].removesuffix(".py") for path in runnable)
failed = []
for name in names:
    print(f"\n== {name}", flush=True)
    if subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=False).returncode:
        failed.append(name)
sys.exit(f"failed: {', '.join(failed)}" if failed else 0)
