//! Statistics for the terminal.

use super::{Group, Statistics};
use crate::measure::table::{clipped, table};

const BAR_CELLS: f64 = 20.0;
const WEEKS: usize = 12;

impl Statistics {
    pub fn text(&self) -> String {
        if self.reviews == 0 && self.acted_upon.of == 0 {
            return "No review has been recorded yet. Run `prelook review` first.".into();
        }
        let figures = self.figures().into_iter().map(|(name, value)| vec![name.into(), value]);
        let mut parts = vec![self.headline() + "\n", table(&figures.collect::<Vec<_>>())];
        if self.acted_upon.of > 0 {
            let weeks = &self.by_week[self.by_week.len().saturating_sub(WEEKS)..];
            for (name, groups) in [("week", weeks)].into_iter().chain(self.breakdowns()) {
                let rows: Vec<_> = groups.iter().map(row).collect();
                parts.push(format!("Acted upon, by {name}\n{}", table(&rows)));
            }
        }
        for (advice, command) in self.offers() {
            parts.push(format!("{}\n  {}\n", clipped(&advice, 200), clipped(&command, 200)));
        }
        if !self.muted.is_empty() {
            let muted = clipped(&self.muted.join(", "), 200);
            parts.push(format!("Muted by `review.mute`: {muted}\n"));
        }
        parts.join("\n")
    }
}

fn row(group: &Group) -> Vec<String> {
    let bar = group.acted_upon.share().map_or(String::new(), |share| {
        let filled = (share * BAR_CELLS).round();
        "█".repeat(filled as usize) + &"░".repeat((BAR_CELLS - filled) as usize)
    });
    vec![clipped(&group.name, 40), bar, group.acted_upon.to_string()]
}
