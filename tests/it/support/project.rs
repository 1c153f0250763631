//! A real repository with an empty home, and prelook run inside it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::Model;
use super::http::Server;

pub struct Project {
    /// Holds `repo` and `home`, and whatever else a test puts beside them.
    pub folder: PathBuf,
    pub root: PathBuf,
    pub home: PathBuf,
    /// The whole environment of every command.
    pub env: BTreeMap<String, String>,
    _temporary: TempDir,
    _empty_ollama: Server,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert!(!stderr.contains("panicked at"), "{stderr}");
        Self { code: output.status.code().unwrap_or(-1), stdout, stderr }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that `text` is on stdout or stderr.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(stdout.contains(text) || stderr.contains(text), "no `{text}`:\n{stdout}\n{stderr}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

impl Project {
    /// A repository on `main`, with no commit.
    pub fn empty() -> Self {
        let temporary = TempDir::new().unwrap();
        let folder = dunce::canonicalize(temporary.path()).unwrap();
        let (root, home) = (folder.join("repo"), folder.join("home"));
        std::fs::create_dir(&root).unwrap();
        std::fs::create_dir(&home).unwrap();
        let ollama = Server::start(|_, reply| reply.json(200, &json!({ "models": [] })));
        let env = [
            ("PATH", std::env::var("PATH").unwrap().as_str()),
            ("HOME", home.to_str().unwrap()),
            ("OLLAMA_HOST", &ollama.url()),
            ("GIT_CONFIG_NOSYSTEM", "1"),
            ("GIT_AUTHOR_NAME", "test"),
            ("GIT_AUTHOR_EMAIL", "test@example.invalid"),
            ("GIT_COMMITTER_NAME", "test"),
            ("GIT_COMMITTER_EMAIL", "test@example.invalid"),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .into();
        let project =
            Self { folder, root, home, env, _temporary: temporary, _empty_ollama: ollama };
        project.git(&["init", "-q", "-b", "main"]);
        project
    }

    /// `base` committed on `main`, then `branch` committed on `feature`, which is checked out.
    pub fn new(base: &[(&str, &str)], branch: &[(&str, &str)]) -> Self {
        let project = Self::empty();
        project.commit("Start", base);
        project.git(&["switch", "-q", "-c", "feature"]);
        project.commit("Change", branch);
        project
    }

    pub fn with_model(mut self, model: &Model) -> Self {
        self.set_env("PRELOOK_MODEL", "openai/scripted");
        self.set_env("OPENAI_API_KEY", "test-key");
        self.set_env("OPENAI_BASE_URL", &format!("{}/v1", model.server.url()));
        self
    }

    pub fn set_env(&mut self, name: &str, value: &str) {
        self.env.insert(name.into(), value.into());
    }

    /// Writes the user's own settings file.
    pub fn settings(&self, toml: impl AsRef<[u8]>) {
        self.write(self.home.join(".config/prelook/config.toml"), toml);
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.root.join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn read(&self, path: impl AsRef<Path>) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    /// Writes the files and commits everything. Gives the commit.
    pub fn commit(&self, message: &str, files: &[(&str, &str)]) -> String {
        for (path, content) in files {
            self.write(path, content);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        Output::of(self.command("git").args(arguments)).exits(0).stdout.trim_end().to_owned()
    }

    /// A command in the repository, with nothing of this machine's environment but the `PATH`.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).current_dir(&self.root).stdin(Stdio::null());
        command
    }

    pub fn prelook(&self) -> Command {
        self.command(env!("CARGO_BIN_EXE_prelook"))
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        Output::of(self.prelook().args(arguments))
    }

    /// The JSON of `prelook review`, whatever its exit code.
    #[track_caller]
    pub fn review(&self, arguments: &[&str]) -> Value {
        self.run(&[&["review", "--format", "json"], arguments].concat()).json()
    }

    /// The JSON of `prelook evidence`.
    #[track_caller]
    pub fn evidence(&self, arguments: &[&str]) -> Value {
        self.run(&[&["evidence", "--format", "json"], arguments].concat()).exits(0).json()
    }
}
