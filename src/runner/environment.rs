//! The variables that a command gets: those that toolchains need, and no key or token.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use super::Site;
use crate::config::Env;

const PASSED: &str = "HOME USER LOGNAME LANG LANGUAGE LC_ALL LC_CTYPE TZ \
    CARGO_HOME RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS CARGO_BUILD_JOBS \
    GOROOT GOPATH GOMODCACHE GOFLAGS CGO_ENABLED JAVA_HOME GEM_HOME GEM_PATH DOTNET_ROOT \
    VIRTUAL_ENV CONDA_PREFIX PYENV_ROOT PYENV_VERSION PYTHONUSERBASE NVM_DIR VOLTA_HOME NODE_PATH \
    CC CXX CFLAGS CXXFLAGS LDFLAGS CPATH LIBRARY_PATH LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT \
    SystemRoot SYSTEMROOT ComSpec COMSPEC PATHEXT USERPROFILE APPDATA LOCALAPPDATA TEMP TMP";

/// Of no use without the network or the home folder.
const PASSED_UNCONFINED: &str = "TMPDIR XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME GOCACHE \
    GOPROXY GOPRIVATE SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE \
    HTTP_PROXY HTTPS_PROXY NO_PROXY http_proxy https_proxy no_proxy";

const FIXED: [(&str, &str); 6] = [
    // Test runners that would watch for changes run once.
    ("CI", "1"),
    ("NO_COLOR", "1"),
    ("TERM", "dumb"),
    // Python takes a compiled file for current if its source has the same size and second.
    ("PYTHONDONTWRITEBYTECODE", "1"),
    // uv would install the checkout into the user's environment.
    ("UV_NO_SYNC", "1"),
    ("RUSTUP_AUTO_INSTALL", "0"),
];
const OFFLINE: [(&str, &str); 3] =
    [("CARGO_NET_OFFLINE", "true"), ("GOPROXY", "off"), ("npm_config_offline", "true")];

pub fn of(env: &Env, site: &Site<'_>) -> Env {
    let names = PASSED
        .split_whitespace()
        .chain(PASSED_UNCONFINED.split_whitespace().filter(|_| !site.is_confined));
    let has_password = |value: &str| value.contains("://") && value.contains('@');
    let passed =
        names.filter_map(|name| Some((name, env.get(name).filter(|value| !has_password(value))?)));
    let fixed = FIXED.into_iter().chain(OFFLINE.into_iter().filter(|_| site.is_confined));
    let mut variables: Vec<(&str, OsString)> =
        passed.chain(fixed).map(|(name, value)| (name, value.into())).collect();

    let checkout = site.checkout;
    let environments = site.borrowed.iter().filter(|folder| folder.join("pyvenv.cfg").is_file());
    let environment = environments.min_by_key(|folder| folder.components().count());
    let own = environment.map(|folder| folder.join(if cfg!(windows) { "Scripts" } else { "bin" }));
    let inherited = std::env::split_paths(OsStr::new(env.get("PATH").unwrap_or_default()));
    let search = own.into_iter().chain([checkout.join("node_modules").join(".bin")]);
    variables.push(("PATH", joined(search.chain(inherited.filter(|folder| folder.is_absolute())))));
    variables.extend(environment.map(|folder| ("VIRTUAL_ENV", folder.into())));
    if !site.python_folders.is_empty() {
        variables.push(("PYTHONPATH", joined(site.python_folders.iter().cloned())));
    }
    // The user's settings may name a build folder that the work tree uses too.
    let target = checkout.join("target");
    variables
        .extend(["CARGO_TARGET_DIR", "CARGO_BUILD_BUILD_DIR"].map(|name| (name, (&target).into())));
    variables.extend(checkout.parent().map(|folder| ("GIT_CEILING_DIRECTORIES", folder.into())));
    if site.is_confined {
        variables.push(("XDG_CACHE_HOME", checkout.join(".cache").into()));
        variables.push(("GOCACHE", checkout.join(".cache").join("go-build").into()));
    }
    variables.into_iter().collect()
}

/// Without the folders whose names hold the separator.
fn joined(folders: impl Iterator<Item = PathBuf>) -> OsString {
    std::env::join_paths(folders.filter(|folder| std::env::join_paths([folder]).is_ok()))
        .unwrap_or_default()
}
