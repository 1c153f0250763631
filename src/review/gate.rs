//! The gate: which of a model's candidates stand on real code and are worth a refuter.

use super::fix::{self, Withheld};
use super::identity;
use super::locate::{self, Located};
use super::reply::{Candidate, Quote};
use crate::change::{FileChange, FileStatus, LineRange, RepoPath, Side, Snapshot, Text, Tree};
use crate::config::ReviewSettings;
use crate::finding::{Dropped, Edit, Finding, Fix, Kind, Place, Standing};
use crate::secrets;

pub struct Gate<'a> {
    pub snapshot: &'a Snapshot,
    pub tree: &'a dyn Tree,
    pub settings: &'a ReviewSettings,
    /// What linters and other language servers already say.
    pub taken: &'a [Place],
}

/// A quote, found.
struct Spot<'a> {
    path: RepoPath,
    file: Option<&'a FileChange>,
    /// The file's new text.
    text: Text,
    at: Located,
}

impl Gate<'_> {
    /// The candidate as an unverified finding with no id.
    pub fn admit(&self, candidate: &Candidate) -> Result<Finding, Box<Dropped>> {
        let Some(spot) = self.find(&candidate.at) else {
            let reason = format!("its quote is nowhere in {}", candidate.at.path);
            return Err(Box::new(Dropped::unplaced(&candidate.title, &reason)));
        };
        let fix = self.fix(candidate, &spot).transpose();
        let mut spots = vec![(spot, "")];
        let others = candidate.also_at.iter();
        spots.extend(
            others.filter_map(|quote| Some((self.find_other(quote)?, quote.note.as_str()))),
        );
        // Where a change breaks a caller, the finding belongs on the change.
        let (main, _) = spots.remove(spots.iter().position(|(s, _)| s.at.in_diff).unwrap_or(0));
        let mut finding = Finding {
            kind: candidate.kind,
            in_diff: main.at.in_diff,
            severity: candidate.severity,
            category: candidate.category.clone(),
            standing: Standing::Unverified,
            confidence: candidate.confidence,
            title: candidate.title.clone(),
            body: candidate.body.clone(),
            trigger: candidate.trigger.clone(),
            fix_withheld: fix.as_ref().err().map(|reason| (*reason).to_owned()),
            fix: fix.ok().flatten(),
            ..match main.file {
                Some(file) => Finding::on(file, main.at.side, main.at.range),
                None => Finding::at(&main.path, &main.text, main.at.range),
            }
        };
        for (spot, note) in spots {
            let range = match (spot.at.side, spot.file) {
                (Side::Old, Some(file)) => LineRange::line(file.new_line_of(spot.at.range.start)),
                _ => spot.at.range,
            };
            finding.add_place(Place { path: spot.path, range, note: note.to_owned() });
        }
        match self.objection(&finding) {
            Some(reason) => Err(Box::new(Dropped::new(finding, &reason))),
            None => Ok(finding),
        }
    }

    /// Where a quote stands, in the file that it names.
    pub fn place(&self, quote: &Quote) -> Option<(RepoPath, Located)> {
        self.find(quote).map(|spot| (spot.path, spot.at))
    }

    fn objection(&self, finding: &Finding) -> Option<String> {
        let trigger = finding.trigger.trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
        let is_vague = matches!(trigger.as_str(), "" | "n/a" | "na" | "none" | "null" | "unknown");
        let mask_name = secrets::MASK.trim_matches(['<', '>']);
        let is_about_mask = finding.title.contains(mask_name)
            || finding.code.contains(secrets::MASK) && identity::speaks_of_a_secret(finding);
        let repeated = self.taken.iter().find(|place| identity::repeats(finding, place));
        Some(match finding.kind {
            _ if is_about_mask => "it is about a value that was masked".into(),
            Kind::Defect if is_vague => "it names no concrete trigger".into(),
            Kind::Defect => self.doubt(finding, repeated)?,
            _ if self.settings.problems_only => "only defects are wanted".into(),
            _ if !finding.in_diff => "it is a remark on unchanged code".into(),
            _ => self.doubt(finding, repeated)?,
        })
    }

    fn doubt(&self, finding: &Finding, repeated: Option<&Place>) -> Option<String> {
        let (confidence, least) = (finding.confidence, self.settings.min_confidence);
        match repeated {
            Some(place) => {
                Some(format!("a tool already reports it: {}", secrets::mask(&place.note)))
            }
            None => (confidence < least).then(|| format!("its confidence is below {least}")),
        }
    }

    fn find(&self, quote: &Quote) -> Option<Spot<'_>> {
        let named = RepoPath::new(&quote.path);
        let file = named.as_ref().and_then(|path| self.snapshot.file(path));
        if let Some(path) = named.filter(|_| file.is_none())
            && let Some(text) = self.tree.read(&path)
        {
            let range = locate::in_text(&text, &quote.text, quote.line)?;
            let at = Located { side: Side::New, range, in_diff: false };
            return Some(Spot { path, file: None, text, at });
        }
        let file = file.or_else(|| self.file_meant(&quote.path))?;
        let at = locate::in_change(file, &quote.text, quote.line)?;
        Some(Spot { path: file.path.clone(), file: Some(file), text: file.new.clone(), at })
    }

    /// A further place need not be a changed one, so there a hint that is exactly right decides.
    fn find_other(&self, quote: &Quote) -> Option<Spot<'_>> {
        let mut spot = self.find(quote)?;
        let hinted = locate::in_text(&spot.text, &quote.text, quote.line);
        if let Some(range) = hinted.filter(|range| locate::distance(*range, quote.line) == 0) {
            let in_diff = spot.file.is_some_and(|file| file.touches(Side::New, range));
            spot.at = Located { side: Side::New, range, in_diff };
        }
        Some(spot)
    }

    /// The one changed file that a path with a diff's prefix, its old name or a part of it can mean.
    fn file_meant(&self, path: &str) -> Option<&FileChange> {
        let bare = path.strip_prefix("a/").or_else(|| path.strip_prefix("b/")).unwrap_or(path);
        let tail = format!("/{}", bare.trim_start_matches('/'));
        let mut files = self.snapshot.files.iter().filter(|file| {
            [&file.path, file.old_path()].iter().any(|own| format!("/{own}").ends_with(&tail))
        });
        files.next().filter(|_| files.next().is_none())
    }

    fn fix(&self, candidate: &Candidate, spot: &Spot<'_>) -> Option<Result<Fix, Withheld>> {
        let own = candidate.at.replacement.as_ref().map(|_| edit(&candidate.at, spot));
        let further = candidate.more_edits.iter().map(|quote| {
            edit(
                quote,
                &self.find_other(quote).ok_or("one of its edits quotes code that is not there")?,
            )
        });
        let edits: Result<Vec<Edit>, Withheld> = own.into_iter().chain(further).collect();
        let read = |path: &RepoPath| match self.snapshot.file(path) {
            Some(file) => (file.status != FileStatus::Deleted).then(|| file.new.clone()),
            None => self.tree.read(path),
        };
        match edits {
            Ok(edits) if edits.is_empty() => None,
            edits => Some(edits.and_then(|edits| fix::combine(edits, read))),
        }
    }
}

fn edit(quote: &Quote, spot: &Spot<'_>) -> Result<Edit, Withheld> {
    let replacement = quote.replacement.as_deref().ok_or("one of its edits has no replacement")?;
    match (spot.at.side, spot.file) {
        (Side::Old, Some(file)) => fix::restoring(file, spot.at.range, replacement),
        _ => fix::edit(&spot.path, &spot.text, spot.at.range, &quote.text, replacement),
    }
}
