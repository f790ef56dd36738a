"""Runs the commands of docs/gallery.md, and keeps the pictures that they make in docs/pictures. Needs Pillow."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).resolve().parent.parent


def main() -> None:
    environment = {**os.environ, "PATH": f"{ROOT / 'build'}:{os.environ['PATH']}"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "examples").symlink_to(ROOT / "examples")
        for commands in re.findall(r"```sh\n(.*?)```", (ROOT / "docs/gallery.md").read_text(), re.DOTALL):
            subprocess.run(["sh", "-exc", commands], cwd=folder, env=environment, check=True)
            for made in Path(folder).glob("*.png"):
                Image.open(made).save(ROOT / "docs/pictures" / f"{made.stem}.jpg", quality=85, optimize=True)
                made.unlink()


if __name__ == "__main__":
    main()
