//! Settings for forges and for what is posted to them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::Severity;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PublishSettings {
    /// Publish after each complete review, without asking.
    pub auto: bool,
    /// `inline` comments on the lines and lists the rest in the summary. `table` posts the summary
    /// alone. `both` explains every finding in the summary, and comments on the severe ones too.
    pub style: PublishStyle,
    /// Under the style `both`, the mildest severity that gets a comment on its lines.
    pub inline_severity: Severity,
    /// The most findings that get a comment on their lines, 25 at most.
    #[schemars(range(min = 0, max = 25))]
    pub max_inline: u32,
    /// The summary's heading.
    pub heading: String,
    /// End the summary with a checkbox by which the author says that they have read it.
    pub self_review: bool,
    /// Post a summary even when there is no finding.
    pub when_empty: bool,
    /// After a push, delete prelook's earlier comments and post the open findings afresh. Comments
    /// that have replies or were resolved stay.
    pub replace_earlier: bool,
}

impl Default for PublishSettings {
    fn default() -> Self {
        Self {
            auto: false,
            style: PublishStyle::Inline,
            inline_severity: Severity::P1,
            max_inline: 25,
            heading: "prelook review".into(),
            self_review: false,
            when_empty: false,
            replace_earlier: false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PublishStyle {
    Inline,
    Table,
    Both,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ForgeSettings {
    /// The host as remotes name it, with its port if they give one.
    pub host: String,
    /// Which forge runs there.
    pub kind: ForgeKind,
    /// The root of its API, where that is not the usual place on the host.
    #[serde(default)]
    pub api: Option<String>,
    /// The variable that holds its token. No other source is then tried.
    #[serde(default)]
    pub token_env: Option<String>,
    /// The token's account as the API names it, for a token that may not ask who it is.
    #[serde(default)]
    pub user: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
// Settings are checked against the schema, which knows nothing of serde's aliases.
#[schemars(extend("enum" = [
    "github", "gitlab", "gitea", "forgejo", "azure", "azure-devops", "bitbucket", "bitbucket-cloud",
    "bitbucket-dc", "bitbucket-server", "bitbucket-data-center",
]))]
pub enum ForgeKind {
    Github,
    Gitlab,
    #[serde(alias = "forgejo")]
    Gitea,
    #[serde(alias = "azure-devops")]
    Azure,
    #[serde(alias = "bitbucket-cloud")]
    Bitbucket,
    #[serde(alias = "bitbucket-server", alias = "bitbucket-data-center")]
    BitbucketDc,
}
