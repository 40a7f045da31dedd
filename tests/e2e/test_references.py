"""What the manual refers to is there."""
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SOURCE_FILE = re.compile(r"`((?:client|daemon|kernels|lib|protocol|tests)/[\w/]+\.(?:c|h|cl|py|js))`")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def check_links(pages):
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists() and (not anchor or anchor in anchors_of(target)), (page.name, path, anchor)


def test_every_link_leads_somewhere():
    check_links(PAGES)


def test_every_link_of_the_installed_manual_leads_somewhere(tmp_path):
    manual = tmp_path / "share/doc/lumel"
    subprocess.run(["make", "--silent", f"BUILD={tmp_path}", manual], cwd=ROOT, check=True)
    check_links(manual / page.relative_to(ROOT) for page in PAGES)


def test_every_page_is_in_the_readme():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_every_make_target_and_source_file_that_is_named_exists():
    listing = subprocess.check_output(["make", "--print-data-base", "help"], cwd=ROOT, text=True)
    targets = set(re.findall(r"^([\w-]+):", listing, re.MULTILINE))
    for page in PAGES:
        text = page.read_text()
        assert set(re.findall(r"`make ([a-z][\w-]*)[ `]", text)) <= targets, page.name
        for path in SOURCE_FILE.findall(text):
            assert (ROOT / path).exists(), (page.name, path)
