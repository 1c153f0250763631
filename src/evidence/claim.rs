//! Evidence gathered for one claim, for whoever must refute or prove it.

use super::neighbours::around_line;
use super::pack::Basket;
use super::{Evidence, Item, ItemKind};
use crate::change::{LineRange, RepoPath, Side};
use crate::finding::Finding;

/// A claim often turns on what a definition does, so more of it is shown than in a packet.
const LONG_DEFINITION: u32 = 80;
const MOST_NAMES: usize = 16;
const MOST_PLACES: usize = 4;
/// What is added after the places and definitions that the claim itself names.
const FURTHER_TOKENS: u32 = 3_000;

impl Evidence {
    /// Evidence for one claim: its unit and imports, its other places, the definitions of the names
    /// that it mentions, the callers, the rules and the blame.
    pub fn for_claim(&self, finding: &Finding, tokens: u32) -> Vec<Item> {
        let units = self.units_at(&finding.path, finding.side, finding.range);
        let mut basket = Basket::new(tokens);
        if self.sources.diff_only {
            basket.take_units(self, &units, &[]);
            return basket.items;
        }
        let rules = super::render::share(&self.rules.items(&[&finding.path]), u32::MAX, tokens / 4);
        basket.take_units(self, &units, &rules);
        let line = finding.anchor.range.start;
        let own = units.is_empty().then_some((&finding.path, line, "holds the claimed lines"));
        let others = finding.also_at.iter().take(MOST_PLACES);
        let others = others.map(|place| (&place.path, place.range.start, "named by the claim"));
        for (path, line, why) in own.into_iter().chain(others) {
            let Some(source) = self.files.get(path) else { continue };
            let item = source.outline().and_then(|outline| outline.items_at(line).last());
            let (whole, parts) = around_line(item, line, LONG_DEFINITION);
            basket.offer(source.excerpt(ItemKind::Related, why, whole, &parts));
            if units.is_empty() && *path == finding.path {
                let imports = source.outline().map_or(&[][..], |outline| &outline.import_lines);
                if let Some(last) = imports.last() {
                    basket.offer(source.excerpt(ItemKind::Related, "imports", *last, imports));
                }
            }
        }
        let found = self.hop.definitions_of(&mentioned_names(finding), Some((&finding.path, line)));
        for definition in found.unwrap_or_default() {
            let is_changed = self.units_at(&definition.path, Side::New, definition.range);
            if definition.range.len() <= LONG_DEFINITION && is_changed.len() == 1 {
                basket.offer_unit(self, is_changed[0]);
            }
            self.definition_item(&definition, LONG_DEFINITION)
                .into_iter()
                .for_each(|item| basket.offer(item));
        }
        self.history.load_blames(units.first().map(|&unit| self.shapes[unit].file.index));
        basket.limit(FURTHER_TOKENS);
        for item in self.offers(&units, |kind| kind != ItemKind::Related) {
            basket.offer(item);
        }
        basket.items.sort_by_key(|item| item.kind);
        basket.items
    }

    /// The first unit that shows any of these lines, and the next if they run on into it.
    fn units_at(&self, path: &RepoPath, side: Side, range: LineRange) -> Vec<usize> {
        let holds = |(_, unit): &(usize, &super::Unit)| {
            let own = if side == Side::New { unit.range } else { unit.old_range };
            unit.path == *path && own.is_some_and(|own| own.overlaps(range))
        };
        self.units.iter().enumerate().filter(holds).map(|(index, _)| index).take(2).collect()
    }
}

/// What the claim writes as code or spells like a name, then what its lines call.
fn mentioned_names(finding: &Finding) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for text in [&finding.title, &finding.body, &finding.trigger, &finding.code] {
        for (index, piece) in text.split('`').enumerate() {
            let is_name = |c: char| c.is_alphanumeric() || "_.:$".contains(c);
            for word in piece.split_inclusive(|character| !is_name(character)) {
                let name = word.trim_matches(|c: char| !c.is_alphanumeric() && c != '_');
                let is_code = index % 2 == 1
                    || word.ends_with('(')
                    || name.contains(['_', '.', ':'])
                    || name.chars().skip(1).any(char::is_uppercase);
                let name = name.replace("::", ".");
                if is_code
                    && name.len() > 1
                    && !name.starts_with(char::is_numeric)
                    && !names.contains(&name)
                {
                    names.push(name);
                }
            }
        }
    }
    names.truncate(MOST_NAMES);
    names
}
