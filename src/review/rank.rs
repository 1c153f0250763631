//! Ordering findings by consequence, and choosing the few that ask for attention.

use crate::config::ReviewSettings;
use crate::finding::{Finding, Kind, Severity, Standing};

/// Sorts the findings, best first, and marks those that show.
pub fn rank(findings: &mut [Finding], settings: &ReviewSettings) {
    findings.sort_by_cached_key(|finding| {
        let consequence =
            ["data_loss", "security", "correctness"].iter().position(|c| *c == finding.category);
        (
            (!finding.is_blocking(), !finding.in_diff, finding.standing == Standing::Unverified),
            (finding.kind, finding.severity, consequence.unwrap_or(usize::MAX), finding.standing),
            (finding.path.clone(), finding.range, finding.id.clone()),
        )
    });
    let mut shown_paths = Vec::new();
    for finding in findings {
        let in_this_file = shown_paths.iter().filter(|path| **path == finding.path).count();
        let has_room = shown_paths.len() < settings.budget as usize
            && in_this_file < settings.per_file as usize;
        let is_wanted = finding.in_diff
            && finding.kind != Kind::Nit
            && finding.severity <= settings.min_severity.min(Severity::P3)
            && !settings
                .mute
                .iter()
                .any(|category| category.eq_ignore_ascii_case(&finding.category));
        finding.shown = finding.is_blocking() || has_room && is_wanted;
        if finding.shown {
            shown_paths.push(finding.path.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::change::{LineRange, RepoPath, Text};

    /// Each entry is `path severity category`. Gives those that show, in order.
    fn shown(entries: &[&str]) -> Vec<String> {
        let finding = |entry: &&str| {
            let [path, severity, category] = entry.split(' ').collect::<Vec<_>>()[..] else {
                panic!()
            };
            let base =
                Finding::at(&RepoPath::new(path).unwrap(), &Text::new("x"), LineRange::line(1));
            let severity = Severity::parse(severity).unwrap();
            Finding { title: (*entry).into(), severity, category: category.into(), ..base }
        };
        let mut findings: Vec<_> = entries.iter().map(finding).collect();
        rank(&mut findings, &ReviewSettings::default());
        findings.into_iter().filter(|finding| finding.shown).map(|finding| finding.title).collect()
    }

    #[test]
    fn the_worst_consequences_fill_five_places_and_nits_none() {
        let all = [
            "a P2 style",
            "b P2 correctness",
            "c P2 security",
            "d P2 data_loss",
            "e P3 x",
            "f P1 x",
        ];
        assert_eq!(shown(&all), [all[5], all[3], all[2], all[1], all[0]]);
        assert_eq!(shown(&["a nit style"]), [""; 0]);
    }

    #[test]
    fn blocking_findings_pass_the_budget_and_the_cap_on_a_file() {
        assert_eq!(shown(&["a P1 x"; 7]).len(), 7);
        assert_eq!(shown(&["a P2 x"; 7]).len(), 3);
    }
}
