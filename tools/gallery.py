"""Runs the commands of docs/gallery.md, and keeps the pictures that they make in docs/pictures. Needs Pillow."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    environment = {**os.environ, "PATH": f"{ROOT / 'build'}:{os.environ['PATH']}", "PYTHONPATH": "build/python"}
    with tempfile.TemporaryDirectory() as folder:
        for name in ("build", "examples", "include"):
            Path(folder, name).symlink_to(ROOT / name)
        for language, text in re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/gallery.md").read_text(), re.DOTALL):
            commands = text if language == "sh" else "\n".join(re.findall(r"^\$ (.*)", text, re.MULTILINE))
            subprocess.run(["sh", "-exc", commands], cwd=folder, env=environment, check=True)
            for made in [*Path(folder).glob("*.png"), *Path(folder).glob("*.ppm")]:
                kept = ROOT / "docs/pictures" / f"{made.stem}.jpg"
                Image.open(made).convert("RGB").save(kept, quality=85, optimize=True)
                made.unlink()


if __name__ == "__main__":
    main()
