"""A MkDocs hook that makes the README the site's first page."""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files


def on_files(files: Files, config: MkDocsConfig) -> Files:
    readme = Path(config.config_file_path).with_name("README.md").read_text(encoding="utf-8")
    # The site holds only docs/, so a link to any other file becomes plain text.
    inside = re.sub(r"\[([^]]+)\]\((?!docs/|https?:)[^)]+\)", r"\1", readme)
    files.append(File.generated(config, "index.md", content=inside.replace("](docs/", "](")))
    return files
