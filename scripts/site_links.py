"""A hook for MkDocs that brings the files outside docs/ into the site.

Pages link to each other as files of the repository, so that they read well as plain Markdown. Here
the README becomes the site's first page, every other file that a page links to becomes a page too,
and the links are rewritten to match. A link to a missing file stays broken, and MkDocs reports it.
"""

import posixpath
import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parent.parent
# This matches the path of a relative link, without its anchor.
LINK = re.compile(r"(?<=\]\()(?!\w+:)[^)#\s]+(?=[)#])")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    """Add the README, and every file outside docs/ that links lead to."""
    waiting = ["README.md"]
    for page in files.documentation_pages():
        waiting += _linked_files(f"docs/{page.src_uri}")
    while waiting:
        path = waiting.pop()
        is_new = files.get_file_from_path(_in_site(path)) is None
        if is_new and (ROOT / path).is_file():
            files.append(_site_file(path, config))
            waiting += _linked_files(path)
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    """Point each link at the place that its file has in the site."""
    site_path = page.file.src_uri
    path = "README.md" if site_path == "index.md" else site_path
    if page.file.generated_by is None:
        path = f"docs/{site_path}"
    folder = posixpath.dirname(site_path) or "."

    def in_site(link: re.Match) -> str:
        target = _resolve(link[0], path)
        return posixpath.relpath(_in_site(target), folder) if (ROOT / target).exists() else link[0]

    return LINK.sub(in_site, markdown)


def _linked_files(path: str) -> list[str]:
    if not path.endswith(".md"):
        return []
    text = (ROOT / path).read_text(encoding="utf-8")
    return [_resolve(link, path) for link in LINK.findall(text)]


def _resolve(link: str, page: str) -> str:
    """Return the repository's file that a page's link means. A folder stands for its README."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(page), link))
    return f"{path}/README.md" if (ROOT / path).is_dir() else path


def _in_site(path: str) -> str:
    """Return the path that a file of the repository has in the site."""
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return path if path.endswith(".md") else f"{path}.md"


def _site_file(path: str, config: MkDocsConfig) -> File:
    """Return the page for a text file outside docs/. One that is not Markdown is shown as code."""
    text = (ROOT / path).read_text(encoding="utf-8")
    if not path.endswith(".md"):
        text = f"# `{path}`\n\n````\n{text.rstrip()}\n````\n"
    return File.generated(config, _in_site(path), content=text, inclusion=InclusionLevel.NOT_IN_NAV)
