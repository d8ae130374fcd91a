"""Every link among the Markdown pages must lead to a file, and to a heading that it has."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_all_lead_somewhere(self):
        broken = []
        for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]:
            for path, anchor in re.findall(r"\]\((?!\w+:)([^\s)#]*)#?([^\s)]*)", prose_of(page)):
                target = page.parent / path if path else page
                if not target.exists() or (anchor and anchor not in anchors_of(target)):
                    broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
        self.assertEqual(broken, [])


if __name__ == "__main__":
    unittest.main()
