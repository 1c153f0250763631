"""Holds the settings' schema to its draft, and the manual's examples to the schema."""

import json
import os
import re
import sys
import tomllib
from pathlib import Path

from jsonschema import Draft7Validator

WRONG = [
    "modle = 'a/b'",
    "review.depth = 'max'",
    "review.budget = -1",
    "[[forge]]\nhost = 'example.invalid'",
    "[[profile]]\npaths = ['~/work']\nreview.budgte = 1",
]


def main() -> None:
    schema = json.loads(Path(sys.argv[1]).read_text())
    Draft7Validator.check_schema(schema)
    validator = Draft7Validator(schema)
    pages = sorted(Path(os.environ["ROOT"], "docs").glob("*.md"))
    blocks = re.compile(r"^```toml\n(.*?)^```", re.MULTILINE | re.DOTALL)
    examples = [block for page in pages for block in blocks.findall(page.read_text())]
    assert examples
    for example in examples:
        validator.validate(tomllib.loads(example))
    for example in WRONG:
        assert not validator.is_valid(tomllib.loads(example)), example
    print(f"ok the schema takes the manual's {len(examples)} examples, and refuses wrong settings")


if __name__ == "__main__":
    main()
