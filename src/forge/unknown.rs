//! A remote on a host that is no known forge, and declaring what runs there.

use std::fmt;

use anyhow::{Context, Result, ensure};
use toml_edit::{Table, value};

use super::{RemoteUrl, Site};
use crate::config::{Config, ForgeKind, ForgeSettings, edit};

/// The forges that run on one's own host, by the names that a user picks from.
pub const SELF_HOSTED: [(&str, ForgeKind); 6] = [
    ("github", ForgeKind::Github),
    ("gitlab", ForgeKind::Gitlab),
    ("gitea", ForgeKind::Gitea),
    ("forgejo", ForgeKind::Gitea),
    ("azure", ForgeKind::Azure),
    ("bitbucket-dc", ForgeKind::BitbucketDc),
];

/// As an error, it says how to declare the host. Whoever can ask the user offers to do that.
#[derive(Clone, Debug)]
pub struct UnknownHost {
    remote: RemoteUrl,
    config: Config,
}

impl UnknownHost {
    pub async fn new(remote: &RemoteUrl, config: &Config) -> Self {
        let real = remote.without_ssh_alias(&config.env).await;
        Self { remote: real.unwrap_or_else(|| remote.clone()), config: config.clone() }
    }

    /// As `[[forge]]` names it. An SSH port says nothing of the web's.
    pub fn name(&self) -> String {
        match self.remote.web_scheme {
            Some(_) => self.remote.authority(),
            None => self.remote.host.clone(),
        }
    }

    pub fn question(&self) -> String {
        format!(
            "Which forge runs on {}? Your answer is saved in your settings, and the host then \
             gets your token for that forge.",
            self.name()
        )
    }

    /// Adds the host to the user's settings, and says so in a sentence. Sends no request. Blocks.
    pub fn declare(&self, kind: ForgeKind) -> Result<String> {
        let (host, mut config) = (self.name(), self.config.clone());
        let mut entry = Table::new();
        entry["host"] = value(&host);
        entry["kind"] = value(serde_json::to_value(kind)?.as_str().unwrap_or_default());
        let forge = ForgeSettings { host, kind, api: None, token_env: None, user: None };
        config.settings.forge.push(forge);
        ensure!(
            Site::of(&self.remote, &config).is_some(),
            "The remote's path, /{}, names no project on that forge, so nothing was changed. Check \
             the remote's address, and any `[[forge]]` for {} in your settings.",
            self.remote.segments.join("/"),
            self.name()
        );
        let file = Config::edit_user_file(&config.env, |document| {
            let all =
                edit::item(document, &["forge"], toml_edit::array())?.as_array_of_tables_mut();
            all.context("Write each forge in your settings as `[[forge]]`, and try again.")?
                .push(entry);
            Ok(())
        })?;
        Ok(format!("{} is now declared in {}.", self.name(), file.display()))
    }
}

impl fmt::Display for UnknownHost {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (host, file) = (self.name(), Config::user_file(&self.config.env).unwrap_or_default());
        write!(
            formatter,
            "{host} is not a known forge, so nothing was sent to it. Run `prelook setup forge`, or \
             declare it in {}:\n\n[[forge]]\nhost = \"{host}\"\n\
             kind = \"gitea\"  # or github, gitlab, forgejo, azure, bitbucket-dc",
            file.display()
        )
    }
}

impl std::error::Error for UnknownHost {}
