"""The shared folder's check-bake, loaded as a module."""
import importlib.machinery
import importlib.util
import subprocess
from pathlib import Path
from typing import Any

import numpy as np


def load_checker(shared: Path, page_reader: Path | None) -> Any:
    """It reads pages with OpenImageIO, unless `page_reader` names the program made from pixels.c."""
    loader = importlib.machinery.SourceFileLoader("check_bake", str(shared / "tools/check-bake"))
    checker: Any = importlib.util.module_from_spec(importlib.machinery.ModuleSpec(loader.name, loader))
    loader.exec_module(checker)

    def read_page(path: Path) -> Any:
        data = subprocess.check_output([str(page_reader), str(path)])
        width, height = np.frombuffer(data, np.uint32, count=2)
        return np.frombuffer(data, np.float32, offset=8).reshape(height, width, 4)[..., :3]

    if page_reader:
        checker.read_page = read_page
    return checker
