//! The usual commands of a project, guessed from the files at its root. None runs unapproved.

use std::path::Path;

use serde_json::Value;

use crate::config::CheckSettings;

/// Each language adds its checks, and the first that can prove does.
pub fn commands(root: &Path) -> CheckSettings {
    let read = |name: &str| {
        std::fs::read_to_string(Some(root.join(name)).filter(|file| file.is_file())?).ok()
    };
    let has = |names: &[&str]| names.iter().any(|name| root.join(name).exists());
    let mut found = CheckSettings::default();
    let mut prove = Vec::new();
    if has(&["Cargo.toml"]) {
        found.lint.push("cargo clippy --workspace --all-targets --message-format json".into());
        found.test.push("cargo test --workspace --no-fail-fast".into());
        prove.push("cargo test --workspace --test {name}");
    }
    if has(&["go.mod"]) {
        found.lint.push("go vet ./...".into());
        found.build.push("go build ./...".into());
        found.test.push("go test ./...".into());
        prove.push("go test -v ./{folder}");
    }
    let python = [
        "pyproject.toml",
        "setup.cfg",
        "setup.py",
        "tox.ini",
        "requirements.txt",
        "requirements-dev.txt",
    ];
    let python: String = python.into_iter().filter_map(read).collect();
    if python.contains("ruff") || has(&["ruff.toml", ".ruff.toml"]) {
        found.lint.push("ruff check --no-fix --output-format concise {files}".into());
    }
    if python.contains("[tool.mypy]") || python.contains("[mypy]") || has(&["mypy.ini"]) {
        found.build.push("mypy {files}".into());
    }
    if python.contains("pytest") || has(&["pytest.ini", "conftest.py", "tests/conftest.py"]) {
        found.test.push("python3 -m pytest -q".into());
        prove.push("python3 -m pytest -q {file}");
    } else if !python.is_empty() && has(&["tests", "test"]) {
        found.test.push("python3 -m unittest discover".into());
        prove.push("python3 -m unittest {file}");
    }
    if let Some(package) =
        read("package.json").and_then(|text| serde_json::from_str::<Value>(&text).ok())
    {
        let script = |name: &str| package["scripts"][name].as_str();
        let uses = |name: &str| {
            ["devDependencies", "dependencies"].iter().any(|list| package[list][name].is_string())
        };
        found.lint.extend(script("lint").map(|_| "npm run --silent lint".into()));
        if script("typecheck").is_some() {
            found.build.push("npm run --silent typecheck".into());
        } else if uses("typescript") && has(&["tsconfig.json"]) {
            found.build.push("tsc --noEmit --pretty false".into());
        }
        let test = script("test").filter(|script| !script.contains("no test specified"));
        found.test.extend(test.map(|_| "npm test --silent".into()));
        let runners = [
            ("vitest", "vitest run {file}"),
            ("jest", "jest --runTestsByPath {file}"),
            ("mocha", "mocha {file}"),
        ];
        prove.push(
            runners
                .iter()
                .find(|(name, _)| uses(name))
                .map_or("node --test {file}", |(_, line)| line),
        );
    }
    CheckSettings { prove: prove.first().map(|line| (*line).to_owned()), ..found }
}

/// Each command with the name of its setting.
pub fn listed(settings: &CheckSettings) -> Vec<(&'static str, &str)> {
    let lists = [("lint", &settings.lint), ("build", &settings.build), ("test", &settings.test)];
    let checks = lists
        .into_iter()
        .flat_map(|(name, list)| list.iter().map(move |line| (name, line.as_str())));
    checks.chain(settings.prove.as_deref().map(|line| ("prove", line))).collect()
}
