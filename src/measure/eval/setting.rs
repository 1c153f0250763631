//! One way of reviewing, as `--with` spells it.

use std::str::FromStr;

use anyhow::{Result, bail};
use serde_json::{Value, json};

use super::case::Case;
use crate::change::Scope;
use crate::config::Overrides;
use crate::workspace::Request;

#[derive(Clone, Debug)]
pub struct Setting {
    pub name: String,
    flags: Value,
    diff_only: bool,
    skip_refuter: bool,
}

impl Default for Setting {
    fn default() -> Self {
        Self { name: "default".into(), flags: json!({}), diff_only: false, skip_refuter: false }
    }
}

impl FromStr for Setting {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut setting = Self { name: text.trim().into(), ..Self::default() };
        for word in text.split(',').map(str::trim) {
            match (word, word.split_once('=')) {
                ("default", _) => {}
                ("quick" | "standard" | "deep", _) => setting.set("review.depth", word.into()),
                ("diff-only", _) => setting.diff_only = true,
                ("no-refuter", _) => setting.skip_refuter = true,
                ("one-attempt", _) => setting.set("review.attempts", 1.into()),
                (_, Some((key, value))) => {
                    let value = value.trim();
                    setting.set(key.trim(), serde_json::from_str(value).unwrap_or(value.into()));
                }
                _ => bail!(
                    "`{word}` is none of default, quick, standard, deep, diff-only, no-refuter, \
                     one-attempt or KEY=VALUE, such as model=ollama/qwen3"
                ),
            }
        }
        Ok(setting)
    }
}

impl Setting {
    fn set(&mut self, key: &str, value: Value) {
        let slot = key.split('.').fold(&mut self.flags, |table, part| {
            if !table.is_object() {
                *table = json!({});
            }
            &mut table[part]
        });
        *slot = value;
    }

    pub fn request(&self, case: &Case) -> Request {
        let mut flags = self.flags.clone();
        flags["base"] = case.merge_base.as_str().into();
        Request {
            overrides: Overrides { flags, ..Overrides::default() },
            scope: Scope::Commit(case.head.clone()),
            diff_only: self.diff_only,
            skip_refuter: self.skip_refuter,
            ..Request::default()
        }
    }
}
