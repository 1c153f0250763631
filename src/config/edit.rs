//! Changes to the user's own file, which keep its comments and its spelling of each key.

use std::path::PathBuf;

use anyhow::{Context, Result};
use toml_edit::{Array, Item, Table, TableLike, Value};

use super::conform::fold;
use super::layer::{self, Layer};
use super::schema::Shape;
use super::{Config, Env, NO_HOME};

impl Config {
    /// Changes the user's own file, keeping its comments, and gives its path. Writes nothing if the
    /// result would not load.
    pub fn edit_user_file(
        env: &Env,
        edit: impl FnOnce(&mut toml_edit::DocumentMut) -> Result<()>,
    ) -> Result<PathBuf> {
        let file = Self::user_file(env).context(NO_HOME)?;
        let name = file.display().to_string();
        let bytes = layer::read(&file)?.unwrap_or_default();
        Layer::from_toml(&name, &bytes)?;
        let mut document = layer::decode(&name, &bytes)?.parse()?;
        edit(&mut document)?;
        let text = document.to_string();
        Layer::from_toml(&name, text.as_bytes())?;
        crate::process::write_whole(&file, text.as_bytes())
            .with_context(|| format!("{name} could not be written"))?;
        Ok(file)
    }
}

/// The item at `path`, which becomes `absent` if the file lacks it. Tables are made on the way.
pub fn item<'a>(root: &'a mut Table, path: &[&str], absent: Item) -> Result<&'a mut Item> {
    let (last, tables) = path.split_last().context("A setting needs a name.")?;
    let (mut table, mut shape): (&mut dyn TableLike, _) = (root, Shape::of_settings());
    for name in tables {
        let key = spelling(table, name, &shape);
        let mut empty = Table::new();
        empty.set_implicit(true);
        let inner = table.entry(&key).or_insert(Item::Table(empty)).as_table_like_mut();
        table = inner.with_context(|| format!("`{key}` in your settings must be a table."))?;
        let known = shape.properties().find(|(own, _)| own == name).map(|(_, inner)| inner);
        shape = known.or_else(|| shape.other_properties()).unwrap_or(shape);
    }
    let key = spelling(table, last, &shape);
    Ok(table.entry(&key).or_insert(absent))
}

/// A name of the user's choice, such as a provider's, has only one spelling.
fn spelling(table: &dyn TableLike, name: &str, shape: &Shape) -> String {
    let respelt = table.iter().map(|(key, _)| key).find(|key| fold(key) == fold(name));
    respelt.filter(|_| shape.other_properties().is_none()).unwrap_or(name).to_owned()
}

/// Sets a value in place, so that the comments around it stay.
pub fn set(root: &mut Table, path: &[&str], mut value: Value) -> Result<()> {
    let item = item(root, path, Item::Value(value.clone()))?;
    if let Some(old) = item.as_value() {
        *value.decor_mut() = old.decor().clone();
    }
    *item = Item::Value(value);
    Ok(())
}

/// Adds `word` to a list, unless it is there.
pub fn add(root: &mut Table, path: &[&str], word: &str) -> Result<()> {
    let list = item(root, path, toml_edit::value(Array::new()))?;
    // One item may stand for a list.
    if let Some(Value::String(only)) = list.as_value() {
        let mut grown = Array::from_iter([only.value()]);
        *grown.decor_mut() = only.decor().clone();
        *list = Item::Value(grown.into());
    }
    let list = list.as_array_mut();
    let list = list.with_context(|| format!("`{}` must be a list.", path.join(".")))?;
    if !list.iter().any(|item| item.as_str() == Some(word)) {
        list.push(word);
    }
    Ok(())
}
