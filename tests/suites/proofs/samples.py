"""A branch in each language on which `mean` divides by zero, and tests that a model might write."""

from dataclasses import dataclass, field


@dataclass
class Sample:
    path: str
    # The file, with LINE where the flawed line stands.
    source: str
    sound: str
    flawed: str
    test_path: str
    # A test file, with BODY inside its one test.
    frame: str
    # Bodies by name. `proving` asserts that the mean of nothing is zero.
    bodies: dict[str, str]
    said: str
    others: dict[str, str] = field(default_factory=dict)

    def test(self, name: str) -> str:
        return self.frame.replace("BODY", self.bodies[name])


PYTHON = Sample(
    path="src/stats.py",
    source="def mean(values):\nLINE\n",
    sound="    return sum(values) / max(len(values), 1)",
    flawed="    return sum(values) / len(values)",
    test_path="tests/test_empty.py",
    frame="from stats import mean\n\n\ndef test_empty():\n    BODY\n",
    bodies={
        "proving": "assert mean([]) == 0",
        "failing": "assert mean([2]) == 3",
        "passing": "assert mean([2]) == 2",
        "syntax": "assert mean([] == 0",
        "import": "import no_such_module",
        "name": "assert meen([]) == 0",
        "skipped": "import pytest; pytest.skip()",
    },
    said="ZeroDivisionError",
    others={
        "pyproject.toml": "[tool.ruff]\n[tool.pytest.ini_options]\n",
        "tests/test_one.py": "from stats import mean\n\n\ndef test_one():\n    assert mean([1])\n",
    },
)

NODE = Sample(
    path="stats.js",
    source="exports.mean = (values) => {\n"
    "  const sum = values.reduce((a, b) => a + b, 0);\nLINE\n};\n",
    sound="  return sum / Math.max(values.length, 1);",
    flawed="  return sum / values.length;",
    test_path="test/empty.test.js",
    frame="const assert = require('node:assert');\nconst { mean } = require('../stats');\n"
    "require('node:test')('the mean of nothing', (t) => {\n  BODY\n});\n",
    bodies={
        "proving": "assert.strictEqual(mean([]), 0);",
        "failing": "assert.strictEqual(mean([2]), 3);",
        "passing": "assert.strictEqual(mean([2]), 2);",
        "syntax": "assert.strictEqual(mean([], 0);",
        "import": "require('no-such-module');",
        "name": "assert.strictEqual(meen([]), 0);",
        "skipped": "t.skip();",
    },
    said="NaN",
    others={"package.json": '{ "scripts": { "test": "node --test" } }\n'},
)

RUST = Sample(
    path="src/lib.rs",
    source="pub fn mean(values: &[usize]) -> usize {\nLINE\n}\n",
    sound="    values.iter().sum::<usize>() / values.len().max(1)",
    flawed="    values.iter().sum::<usize>() / values.len()",
    test_path="tests/empty.rs",
    frame="use stats::mean;\n\n#[test]\nfn of_nothing() {\n    BODY\n}\n",
    bodies={
        "proving": "assert_eq!(mean(&[]), 0);",
        "failing": "assert_eq!(mean(&[2]), 3);",
        "passing": "assert_eq!(mean(&[2]), 2);",
        "syntax": "assert_eq!(mean(&[], 0);",
        "import": "use no_such_crate::thing;",
    },
    said="divide by zero",
    others={"Cargo.toml": '[package]\nname = "stats"\nversion = "0.1.0"\nedition = "2021"\n'},
)

GO = Sample(
    path="stats.go",
    source="package stats\n\nfunc Mean(sum, count int) int {\nLINE\n}\n",
    sound="\treturn sum / max(count, 1)",
    flawed="\treturn sum / count",
    test_path="empty_test.go",
    frame='package stats\n\nimport "testing"\n\nfunc TestEmpty(t *testing.T) {\n\tBODY\n}\n',
    bodies={
        "proving": "if Mean(0, 0) != 0 { t.Fail() }",
        "failing": "if Mean(2, 1) != 3 { t.Fail() }",
        "passing": "if Mean(2, 1) != 2 { t.Fail() }",
        "syntax": "if Mean(0, 0 != 0 { t.Fail() }",
        "name": "if Meen(0, 0) != 0 { t.Fail() }",
        "skipped": "t.Skip()",
    },
    said="divide by zero",
    others={"go.mod": "module stats\n\ngo 1.21\n"},
)
