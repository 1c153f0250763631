//! Random edits, saves, reviews, cancels, branch switches and restarts, from a seed.
//!
//! `PRELOOK_SOAK_STEPS=10000 cargo test --test it lsp::soak -- --nocapture` is the long run, and
//! `PRELOOK_SOAK_SEED` picks another.

use fastrand::Rng;
use serde_json::{Value, json};

use super::*;

const FILES: [&str; 2] = ["a.txt", "b.txt"];
const FLAWS: [&str; 6] = ["overflow", "deadlock", "leak", "injection", "truncation", "race"];
const KEYS: [&str; 9] = ["x", " ", "\n", "😀", "漢字", "\nsame\n", "\r", "\u{2028}", ""];

/// Every second flaw has two lines.
fn quote(flaw: usize) -> String {
    let second = if flaw % 2 == 1 { format!("\nmore of {flaw}") } else { String::new() };
    format!("{} number {flaw} 😀{second}", FLAWS[flaw])
}

fn mended(flaw: usize) -> String {
    format!("mended {flaw}\nfor good")
}

/// The second file has CRLF ends.
fn original(file: usize) -> String {
    let part = |flaw| format!("before {flaw}\nsame\n{}\nsame\nafter {flaw}\n\n", quote(flaw));
    let text: String = (file * 3..file * 3 + 3).map(part).collect();
    text.replace('\n', ["\n", "\r\n"][file])
}

fn unix(text: &str) -> String {
    text.replace("\r\n", "\n")
}

struct Soak {
    project: Project,
    client: Client,
    random: Rng,
    history: Vec<(&'static str, String)>,
    intact: usize,
    outdated: usize,
    applied: usize,
}

impl Soak {
    fn start(project: &Project, random: &mut Rng) -> Client {
        let encoding = ["utf-8", "utf-16", "utf-32"][random.usize(..3)];
        let mut client = Client::start_with(project, &project.root, |params| {
            params["capabilities"]["general"] = json!({ "positionEncodings": [encoding] });
        });
        FILES.iter().for_each(|file| client.open(file));
        client
    }

    fn set_text(&mut self, file: &str, text: &str) {
        self.client.edit(file, 0..self.client.buffer(file).text.len(), text);
    }

    fn step(&mut self) {
        let index = self.random.usize(..FILES.len());
        let file = FILES[index];
        let text = self.client.buffer(file).text.clone();
        match self.random.usize(..1000) {
            0..600 => {
                let is_place = |&at: &usize| {
                    text.is_char_boundary(at)
                        && !(text[..at].ends_with('\r') && text[at..].starts_with('\n'))
                };
                let places: Vec<usize> = (0..=text.len()).filter(is_place).collect();
                let start = self.random.usize(..places.len());
                let end =
                    (start + [0, 0, 0, 1, 3, 30][self.random.usize(..6)]).min(places.len() - 1);
                self.client.edit(
                    file,
                    places[start]..places[end],
                    KEYS[self.random.usize(..KEYS.len())],
                );
                self.history.push((file, text));
            }
            600..770 => {
                if let Some((file, text)) = self.history.pop() {
                    self.set_text(file, &text);
                }
            }
            770..830 => self.set_text(file, &original(index)),
            830..870 => self.client.save(file),
            870..890 => {
                self.client.close(file);
                self.client.open(file);
            }
            890..920 => self.client.command("review", json!([{ "depth": "quick" }])),
            920..930 => self.client.command("cancel", json!([])),
            930..940 => {
                let is_feature = self.project.git(&["branch", "--show-current"]) == "feature";
                self.project.git(&[
                    "switch",
                    "-q",
                    "-f",
                    if is_feature { "other" } else { "feature" },
                ]);
                FILES.iter().for_each(|file| self.set_text(file, &self.project.read(file)));
            }
            940..943 => self.client = Self::start(&self.project, &mut self.random),
            _ => self.fix(file),
        }
        FILES.iter().for_each(|file| self.check(file));
        self.client.received.retain(|message| message["params"]["type"] == 1);
        for error in self.client.received.drain(..) {
            assert!(error.to_string().contains("running"), "{error}");
        }
    }

    /// Each diagnostic is on its code, or says that it is outdated.
    fn check(&mut self, file: &str) {
        let path = self.project.root.join(file);
        // The first answer comes after all that was sent is applied.
        self.client.request("prelook/fix", json!({ "id": "" }));
        let diagnostics = self.client.until("diagnostics for this text", |client| {
            let params = client.published.get(&path).cloned().unwrap_or_default();
            let list = params["diagnostics"].as_array().cloned().unwrap_or_default();
            (list.is_empty() || params["version"] == client.buffer(file).version).then_some(list)
        });
        for diagnostic in &diagnostics {
            let (buffer, quote) =
                (self.client.buffer(file), quote(flaw_of(&diagnostic["message"])));
            let code = unix(buffer.slice(&diagnostic["range"]));
            if diagnostic["data"]["outdated"] == true {
                self.outdated += 1;
            } else {
                // A later review may have found the quote on a line that had been edited.
                let squeezed = |text: &str| text.split_whitespace().collect::<String>();
                let first = quote.lines().next().unwrap();
                assert!(
                    squeezed(&code).contains(&squeezed(first)),
                    "{diagnostic} on {code:?} in {:?}",
                    buffer.text
                );
                self.intact += 1;
            }
        }
    }

    /// A fix changes its own lines, and no other text.
    fn fix(&mut self, file: &'static str) {
        let before = self.client.buffer(file).clone();
        let actions = self.client.actions(file, &before.range(0..before.text.len()));
        let fixes = actions
            .into_iter()
            .filter(|action| action["title"].as_str().unwrap().starts_with("Fix: "));
        let Some(action) = self.random.choice(fixes.collect::<Vec<_>>()) else { return };
        let span = before.span(&action["diagnostics"][0]["range"]);
        let start = before.text[..span.start].trim_end_matches([' ', '\t']).len();
        self.client.perform(&action);
        let after = &self.client.buffer(file).text;
        let new = after
            .strip_prefix(&before.text[..start])
            .and_then(|rest| rest.strip_suffix(&before.text[span.end..]));
        let new = new.unwrap_or_else(|| panic!("{action} changed other text in {:?}", before.text));
        assert!(
            new.lines().map(str::trim).eq(mended(flaw_of(&action["title"])).lines()),
            "{new:?}"
        );
        self.history.push((file, before.text));
        self.applied += 1;
    }

    /// In kilobytes; 0 where the system does not say.
    fn memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.client.server.id()))
            .unwrap_or_default();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"));
        line.map_or(0, |line| line.trim_end_matches("kB").trim().parse().unwrap())
    }
}

fn flaw_of(title: &Value) -> usize {
    FLAWS.iter().position(|flaw| title.as_str().unwrap().contains(flaw)).unwrap()
}

#[test]
fn diagnostics_stay_on_their_code_and_fixes_touch_nothing_else() {
    let variable =
        |name, default| std::env::var(name).map_or(default, |value| value.parse::<u64>().unwrap());
    let (steps, seed) = (variable("PRELOOK_SOAK_STEPS", 400), variable("PRELOOK_SOAK_SEED", 9));
    let flaw =
        |flaw: usize| finding(FILES[flaw / 3], &quote(flaw), FLAWS[flaw], Some(&mended(flaw)));
    let model = Model::finding((0..FLAWS.len()).map(flaw).collect());
    let project =
        Project::new(&[], &[(FILES[0], &original(0)), (FILES[1], &original(1))]).with_model(&model);
    project.git(&["switch", "-q", "-c", "other"]);
    project.commit("Differ", &[(FILES[0], &format!("on the other branch\n{}", original(0)))]);
    let mut random = Rng::with_seed(seed);
    let mut client = Soak::start(&project, &mut random);
    client.review();
    let mut soak =
        Soak { project, client, random, history: Vec::new(), intact: 0, outdated: 0, applied: 0 };
    let mut peaks = [0; 2];
    for step in 0..steps {
        soak.step();
        model.take_prompts();
        let peak = &mut peaks[usize::from(step >= steps / 2)];
        *peak = soak.memory().max(*peak);
    }
    let Soak { intact, outdated, applied, .. } = soak;
    println!(
        "{steps} steps: {intact} diagnostics on their code, {outdated} outdated, {applied} fixes"
    );
    println!("peak heap in each half: {peaks:?} kB");
    assert!(intact > 0 && outdated > 0 && applied > 0);
    assert!(peaks[1] <= peaks[0] * 3 / 2, "memory grew: {peaks:?} kB");
}
