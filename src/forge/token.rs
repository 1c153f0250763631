//! Finding the token that belongs to a host, and no other.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use base64::Engine;
use tokio_util::sync::CancellationToken;

use super::host::pipeline_forge;
use super::{Host, RemoteUrl};
use crate::config::{Config, Env, ForgeKind};
use crate::process::{self, Bounds};

pub struct Token {
    pub secret: String,
    /// The account that git's credential helper gave with it.
    pub user: Option<String>,
    /// A variable's name, or the program that gave it.
    pub source: String,
}

impl Token {
    /// The value of an `Authorization` header.
    pub fn bearer(&self) -> String {
        format!("Bearer {}", self.secret)
    }

    /// The value of an `Authorization` header.
    pub fn basic(&self, user: &str) -> String {
        let pair = format!("{user}:{}", self.secret);
        format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(pair))
    }
}

const GITHUB_SERVER_VARIABLES: &[&str] = &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];

/// `folder` is the repository, whose own git settings may name a credential helper.
pub async fn find(host: &Host, config: &Config, folder: &Path) -> anyhow::Result<Option<Token>> {
    let from_variables = async |names: &[&str]| {
        let key = config.key(names).await?;
        anyhow::Ok(key.map(|key| Token {
            secret: key.secret().to_owned(),
            user: None,
            source: key.name.to_string(),
        }))
    };
    if let Some(name) = own_variable(host) {
        return from_variables(&[name]).await;
    }
    let (early, late) = variables(host, config);
    if let Some(token) = from_variables(early).await? {
        return Ok(Some(token));
    }
    if let Some(token) = from_programs(host, &config.env, folder).await {
        return Ok(Some(token));
    }
    from_variables(late).await
}

pub fn advice(host: &Host, config: &Config) -> String {
    let needs = format!("The token needs {}.", host.adapter.token_needs);
    if let Some(name) = own_variable(host) {
        return format!("Set {name}. {needs}");
    }
    let set = match variables(host, config).0.first() {
        Some(name) => format!("Set {name}"),
        None => format!("Declare {} under `[[forge]]` with its own `token_env`", host.name),
    };
    let or = match host.adapter.kind {
        ForgeKind::Github => "run `gh auth login`",
        ForgeKind::Gitlab => "run `glab auth login`",
        _ => "store a token in git's credential helper",
    };
    format!("{set}, or {or}. {needs}")
}

fn own_variable(host: &Host) -> Option<&str> {
    host.declared.as_ref()?.token_env.as_deref()
}

/// The variables that may hold this host's token: those to try before the programs that keep
/// tokens by host, and those to try after.
fn variables(host: &Host, config: &Config) -> (&'static [&'static str], &'static [&'static str]) {
    let (kind, env) = (host.adapter.kind, &config.env);
    let name_of = |address: &str| {
        let url = RemoteUrl::parse(address).filter(|url| url.web_scheme.is_some());
        url.or_else(|| RemoteUrl::parse(&format!("https://{address}"))).map(|url| url.host)
    };
    let pipeline = pipeline_forge(env).filter(|forge| forge.kind == kind);
    let owner = pipeline.as_ref().map(|forge| forge.host.as_str()).or(match kind {
        ForgeKind::Gitlab => env.get("GITLAB_HOST"),
        ForgeKind::Gitea => env.get("GITEA_SERVER_URL"),
        _ => None,
    });
    let is_github = kind == ForgeKind::Github;
    let is_meant_for_this_host = match owner {
        Some(owner) => name_of(owner) == name_of(&host.name),
        // Beside a server of the user's own, the variable is more likely that server's. GitHub
        // alone has other variables for its servers.
        None if host.declared.is_none() && !is_github => {
            let shares_variables = |own: ForgeKind| {
                own == kind || (own, kind) == (ForgeKind::BitbucketDc, ForgeKind::Bitbucket)
            };
            let mut servers = config.settings.forge.iter();
            !servers.any(|own| shares_variables(own.kind) && own.token_env.is_none())
        }
        None => true,
    };
    let usual = if is_meant_for_this_host { host.adapter.token_variables } else { &[] };
    let is_own_pipeline = pipeline.is_some() && is_meant_for_this_host;
    if is_github && !host.is_public && !is_own_pipeline {
        (GITHUB_SERVER_VARIABLES, usual)
    } else {
        (usual, &[])
    }
}

async fn from_programs(host: &Host, env: &Env, folder: &Path) -> Option<Token> {
    let client: Option<(&str, &[&str])> = match host.adapter.kind {
        ForgeKind::Github => Some(("gh", &["auth", "token", "--hostname", &host.name])),
        ForgeKind::Gitlab => Some(("glab", &["config", "get", "token", "--host", &host.name])),
        _ => None,
    };
    if let Some((program, arguments)) = client
        && let Some(output) = output_of(program, arguments, "", env, folder).await
        && let [secret] = output.split_whitespace().collect::<Vec<_>>()[..]
    {
        return Some(Token { secret: secret.into(), user: None, source: format!("`{program}`") });
    }
    // Git drops the path unless `credential.useHttpPath` is set, as it often is for Azure.
    let question = format!("url={}://{}/{}\n\n", host.scheme, host.name, host.path);
    let arguments =
        ["-c", "credential.interactive=false", "-c", "core.askPass=", "credential", "fill"];
    let output = output_of("git", &arguments, &question, env, folder).await?;
    let field = |name| output.lines().find_map(|line| line.strip_prefix(name)).map(str::to_owned);
    let secret = field("password=").filter(|secret| !secret.is_empty())?;
    Some(Token { secret, user: field("username="), source: "git's credential helper".into() })
}

/// Runs a program that keeps tokens, where it can ask the user nothing.
async fn output_of(
    program: &str,
    arguments: &[&str],
    input: &str,
    env: &Env,
    folder: &Path,
) -> Option<String> {
    let mut command = Command::new(process::find(program, env.get("PATH"))?);
    command.args(arguments).current_dir(folder).env_clear().envs(env.iter());
    command.env("GIT_TERMINAL_PROMPT", "0").env("GCM_INTERACTIVE", "never");
    // `glab` would answer with a variable's token whichever host it is asked about.
    for name in ["GIT_ASKPASS", "SSH_ASKPASS", "GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN", "OAUTH_TOKEN"]
    {
        command.env_remove(name);
    }
    let bounds = Bounds { time: Duration::from_secs(10), output_bytes: 1 << 16 };
    let cancel = CancellationToken::new();
    let finished = process::run(command, input.as_bytes(), bounds, &cancel).await.ok()?;
    finished.succeeded().then(|| String::from_utf8_lossy(&finished.stdout).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::ForgeSettings;
    use crate::forge::Site;

    #[test]
    fn a_data_centers_token_is_not_sent_to_bitbucket_cloud() {
        let mut config = Config::default();
        let remote = RemoteUrl::parse("git@bitbucket.org:w/r.git").unwrap();
        let cloud = Site::of(&remote, &config).unwrap().host;
        assert_eq!(variables(&cloud, &config).0, ["BITBUCKET_TOKEN"]);
        config.settings.forge.push(ForgeSettings {
            host: "git.example".into(),
            kind: ForgeKind::BitbucketDc,
            api: None,
            token_env: None,
            user: None,
        });
        assert_eq!(variables(&cloud, &config), (&[][..], &[][..]));
    }
}
