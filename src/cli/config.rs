//! `prelook config`: each setting in force, and where it comes from.

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::output::TextOrJson;
use super::{Context, Exit};
use crate::config::{Config, Overrides, fold};
use crate::report::{self, Style};
use crate::secrets;

/// The column at which sources line up, where the value leaves room.
const SOURCE_COLUMN: usize = 44;

#[derive(clap::Args)]
pub struct Args {
    /// Keep to this setting or table, such as `review.budget`
    name: Option<String>,
    /// How to print the result
    #[arg(long, default_value = "text", ignore_case = true)]
    format: TextOrJson,
}

pub fn run(args: Args, context: &Context) -> Result<Exit> {
    let overrides = Overrides::default();
    let mut config = match context.workspace() {
        Ok(workspace) => workspace.config(&overrides)?,
        Err(error) => {
            context.note(format!("These are your own settings alone. {error:#}"));
            Config::load(&context.env, None, &overrides)?
        }
    };
    let mut values = config.values()?;
    if let Some(name) = &args.name {
        let start = fold(name) + ".";
        values.retain(|(own, _)| (fold(own) + ".").starts_with(&start));
        if values.is_empty() {
            bail!("There is no setting `{name}`. `prelook config` lists them all.");
        }
    }
    values.iter_mut().for_each(|(_, value)| mask(value));
    let notices = std::mem::take(&mut config.notices);
    let source = |name: &str| config.origins.get(name).map(String::as_str);
    if args.format == TextOrJson::Json {
        let settings = values.iter().map(|(name, value)| {
            (name.clone(), json!({ "value": value, "source": source(name).unwrap_or("default") }))
        });
        context.print_json(&json!({
            "version": 1,
            "user_file": Config::user_file(&context.env).map(|file| file.display().to_string()),
            "trusted": config.is_trusted,
            "settings": settings.collect::<Map<_, _>>(),
            "notices": notices,
        }))?;
        return Ok(Exit::Done);
    }
    let options = context.text_options();
    for (name, value) in &values {
        let line = match value {
            Value::Null => format!("# {name} is not set"),
            _ => format!("{name} = {}", in_toml(value)),
        };
        let line = format!("{:SOURCE_COLUMN$}", report::one_line(&line));
        context.print_styled(match source(name) {
            Some(source) => {
                format!("{} # {}", options.paint(Style::Bold, &line), report::one_line(source))
            }
            None if value.is_null() => options.paint(Style::Dim, line.trim_end()),
            None => format!("{line} {}", options.paint(Style::Dim, "# default")),
        });
    }
    notices.iter().for_each(|notice| context.note(format!("note: {notice}")));
    Ok(Exit::Done)
}

/// People paste this output into bug reports, and a command or an address may hold a key.
fn mask(value: &mut Value) {
    match value {
        Value::String(text) => *text = secrets::mask(text).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(mask),
        Value::Object(table) => table.values_mut().for_each(mask),
        _ => {}
    }
}

fn in_toml(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            format!("[{}]", items.iter().map(in_toml).collect::<Vec<_>>().join(", "))
        }
        Value::Object(table) => {
            let set = table.iter().filter(|(_, value)| !value.is_null());
            let set: Vec<_> =
                set.map(|(key, value)| format!("{key} = {}", in_toml(value))).collect();
            format!("{{ {} }}", set.join(", "))
        }
        _ => value.to_string(),
    }
}
