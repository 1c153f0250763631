-- A store as format 1 left it. Every later release must read this, so it is never edited.
PRAGMA user_version = 1;
CREATE TABLE results (
    key TEXT PRIMARY KEY, used_at INTEGER NOT NULL, size INTEGER NOT NULL, value TEXT NOT NULL
);
CREATE INDEX results_by_use ON results (used_at, size);
CREATE TABLE reviews (slot TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE known (id TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE runs (id INTEGER PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE notes (key TEXT PRIMARY KEY, value TEXT NOT NULL);

INSERT INTO results VALUES ('unit', 1798000000, 55, '["one"]');
INSERT INTO known VALUES ('0a1b2c3d', '{
    "finding": {
        "id": "0a1b2c3d", "path": "cart.py", "side": "new", "range": {"start": 2, "end": 2},
        "code": "    return total / count",
        "anchor": {"range": {"start": 2, "end": 2}, "own": [1], "before": [2], "after": [], "copies": 1},
        "unit": {"name": "mean", "anchor":
            {"range": {"start": 1, "end": 2}, "own": [2, 1], "before": [], "after": [], "copies": 1}},
        "kind": "defect", "in_diff": true, "shown": true, "is_new": true, "severity": "P1",
        "category": "correctness", "standing": "proven", "confidence": 0.9,
        "title": "Divides by zero", "body": "The count can be zero.", "trigger": "An empty cart.",
        "reason": "Nothing guards the call.",
        "also_at": [{"path": "shop.py", "range": {"start": 7, "end": 7}, "note": "The caller"}],
        "fix": {"edits": [{
            "path": "cart.py", "old": ["    return total / count"], "new": ["    return total / (count or 1)"],
            "anchor": {"range": {"start": 2, "end": 2}, "own": [1], "before": [2], "after": [], "copies": 1}
        }]},
        "fix_withheld": null,
        "proof": {"path": "test_mean.py", "content": "mean(0, 0)", "command": "pytest", "output": "1 failed"},
        "lens": "correctness", "model": "openai/scripted"
    },
    "slot": ":feature", "first_seen": 1798000000, "was_shown": true,
    "outcome": {"outcome": "dismissed", "reason": "wrong"}
}');
INSERT INTO reviews SELECT ':feature', '{
    "base": {"ref": "origin/main", "commit": "abc"}, "scope": {"commit": "def"}, "branch": "feature",
    "models": ["openai/scripted"], "overview": {"summary": "Adds a mean."},
    "findings": [' || json_extract(value, '$.finding') || '],
    "dropped": [{"title": "Slow", "reason": "It is not.", "is_refuted": true, "is_dismissed": false, "finding": null}],
    "coverage": [{"path": "cart.py", "status": "reviewed", "reason": null, "is_gap": false}],
    "reviewed": {"cart.py": "00ff"},
    "checks": [{"command": "pytest", "outcome": "failed_before", "detail": "1 failed", "millis": 9}],
    "usage": {"calls": [{"purpose": "refuter", "input_tokens": 700}], "reused": 1}
}' FROM known;
INSERT INTO runs VALUES (1, '{"started_at": 1798000000, "millis": 40, "calls": 2, "tokens": 900, "cost": null, "judged": 2, "refuted": 1}');
INSERT INTO notes VALUES ('target', '"origin/main"');
