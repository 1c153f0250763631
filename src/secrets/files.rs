//! Files that are secret as a whole.

use crate::change::RepoPath;

const NAMES: [&str; 16] = [
    ".netrc",
    "_netrc",
    ".pgpass",
    ".pypirc",
    ".git-credentials",
    ".htpasswd",
    ".dockercfg",
    ".dev.vars",
    ".vault-token",
    "credentials",
    "credentials.json",
    "credentials.toml",
    "secrets.json",
    "secrets.toml",
    "secrets.yaml",
    "secrets.yml",
];

const EXTENSIONS: [&str; 11] =
    ["env", "pem", "key", "p8", "p12", "pfx", "ppk", "jks", "keystore", "kdbx", "tfstate"];

/// Parts of a name that mark a pattern for a secret file, or code about one.
const HARMLESS: [&str; 15] = [
    "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema",
    "pub", "md", "js", "ts", "py", "go",
];

/// Whether the file holds nothing but secrets, as `.env` and key files do.
pub fn is_secret_file(path: &RepoPath) -> bool {
    let name = path.file_name().to_ascii_lowercase();
    let extension = name.rsplit_once('.').map(|(_, extension)| extension);
    let is_ssh_key = extension.is_none()
        && ["id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"].iter().any(|key| name.starts_with(key));
    let is_secret = is_ssh_key
        || NAMES.contains(&name.as_str())
        || extension.is_some_and(|extension| EXTENSIONS.contains(&extension))
        || [".env.", ".env-", ".env_"].iter().any(|start| name.starts_with(start))
        || name.ends_with(".tfstate.backup")
        || name.starts_with("client_secret") && extension == Some("json");
    is_secret && !name.split(['.', '-', '_']).any(|part| HARMLESS.contains(&part))
}
