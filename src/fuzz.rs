//! For tests only: runs a property on seeded random cases, and damages good input for it.
//!
//! `PRELOOK_FUZZ_SECONDS` keeps each property going for that long, and `PRELOOK_FUZZ_SEED` names
//! the first seed.

use std::fmt::Debug;
use std::ops::{Deref, DerefMut, Range};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::config::Env;

/// Several bytes long, invisible, a line's end to some, or of another length in another case.
const LETTERS: &[&str] = &[
    "é", "🦀", "İ", "ß", "\u{301}", "\u{a0}", "\u{85}", "\u{2028}", "\u{202e}", "\u{feff}", "\0",
    "\x1b", "\r", "\n", "\t", " ",
];
const NUMBERS: &[&str] = &[
    "0",
    "-1",
    "0.5",
    "65536",
    "4294967295",
    "4294967296",
    "18446744073709551615",
    "99999999999999999999999",
    "1e308",
    "-1e999",
    "NaN",
];

/// Runs `property` on at least `cases` cases. A failure names its seed and the input that it made.
#[track_caller]
pub fn fuzz(cases: u64, property: impl Fn(&mut Case)) {
    let env = Env::of_process();
    let number = |name| env.get(name).map_or(0, |text| text.parse::<u64>().expect(name));
    let (seconds, first_seed) = (number("PRELOOK_FUZZ_SECONDS"), number("PRELOOK_FUZZ_SEED"));
    let (started, mut count) = (Instant::now(), 0);
    while count < cases || started.elapsed().as_secs() < seconds {
        let seed = first_seed + count;
        let mut case = Case { random: Rng::with_seed(seed), inputs: Vec::new() };
        let held = catch_unwind(AssertUnwindSafe(|| property(&mut case))).is_ok();
        assert!(held, "PRELOOK_FUZZ_SEED={seed} fails, with:\n{}", case.inputs.join("\n"));
        count += 1;
    }
    println!("{count} cases in {} s", started.elapsed().as_secs());
}

/// A source of random values that remembers each text that it made.
pub struct Case {
    random: Rng,
    inputs: Vec<String>,
}

impl Deref for Case {
    type Target = Rng;

    fn deref(&self) -> &Rng {
        &self.random
    }
}

impl DerefMut for Case {
    fn deref_mut(&mut self) -> &mut Rng {
        &mut self.random
    }
}

impl Case {
    pub fn pick<Item: Clone>(&mut self, items: &[Item]) -> Item {
        items[self.usize(..items.len())].clone()
    }

    /// A random number of `pieces`, end to end.
    pub fn text(&mut self, pieces: &[&str], count: Range<usize>) -> String {
        let text: String = (0..self.usize(count)).map(|_| self.pick(pieces)).collect();
        self.remember(&text);
        text
    }

    /// `text` after a few mutations. `words` are those that mean something to its parser.
    pub fn damage(&mut self, text: &str, words: &[&str]) -> String {
        String::from_utf8_lossy(&self.damage_bytes(text.as_bytes(), words)).into_owned()
    }

    pub fn damage_bytes(&mut self, bytes: &[u8], words: &[&str]) -> Vec<u8> {
        let bytes = self.mutated(bytes, words);
        self.inputs.push(format!("b\"{}\"", bytes.escape_ascii()));
        bytes
    }

    /// `value` with a few of its parts replaced, removed or doubled. It is still JSON.
    pub fn damage_json(&mut self, value: &Value, words: &[&str]) -> Value {
        let mut value = value.clone();
        for _ in 0..self.usize(1..5) {
            self.mutate_json(&mut value, words);
        }
        self.remember(&format_args!("{value}"));
        value
    }

    fn remember(&mut self, input: &dyn Debug) {
        self.inputs.push(format!("{input:?}"));
    }

    fn mutated(&mut self, bytes: &[u8], words: &[&str]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        for _ in 0..self.pick(&[1, 1, 2, 3, 5, 8]) {
            let (range, replacement) = self.mutation(&bytes, words);
            bytes.splice(range, replacement);
        }
        bytes
    }

    /// A part of `bytes`, and what takes its place.
    fn mutation(&mut self, bytes: &[u8], words: &[&str]) -> (Range<usize>, Vec<u8>) {
        let (part, other) = (self.part(bytes), self.part(bytes));
        let gap = part.start..part.start;
        match self.u8(..16) {
            0 => (part.start..bytes.len(), Vec::new()),
            1 | 2 => (part, Vec::new()),
            3 | 4 => (part, bytes[other].to_vec()),
            5 => (gap, bytes[part].repeat(self.pick(&[1, 2, 140]))),
            6 => (part.start..bytes.len().min(part.start + 1), vec![self.u8(..)]),
            7 | 8 => (gap, self.pick(LETTERS).into()),
            9 | 10 => (digits_from(bytes, part.start).unwrap_or(gap), self.pick(NUMBERS).into()),
            11 => (part, self.pick(words).into()),
            _ => (gap, self.pick(words).into()),
        }
    }

    fn part(&mut self, bytes: &[u8]) -> Range<usize> {
        let (start, longest) = (self.usize(..=bytes.len()), self.pick(&[2, 8, 60]));
        start..bytes.len().min(start + self.usize(1..=longest))
    }

    fn mutate_json(&mut self, value: &mut Value, words: &[&str]) {
        match (value, self.u8(..10)) {
            (Value::Array(items), choice @ 1..) if !items.is_empty() => {
                let index = self.usize(..items.len());
                match choice {
                    1 => drop(items.remove(index)),
                    2 => items.push(items[index].clone()),
                    _ => self.mutate_json(&mut items[index], words),
                }
            }
            (Value::Object(fields), choice @ 1..) if !fields.is_empty() => {
                let name = self.choice(fields.keys()).unwrap().clone();
                match choice {
                    1 => drop(fields.remove(&name)),
                    2 => drop(fields.insert(self.pick(words).into(), self.json(words, 2))),
                    _ => self.mutate_json(&mut fields[&name], words),
                }
            }
            (Value::String(text), 5..) => {
                *text = String::from_utf8_lossy(&self.mutated(text.as_bytes(), words)).into_owned();
            }
            (value, _) => *value = self.json(words, 2),
        }
    }

    fn json(&mut self, words: &[&str], depth: u32) -> Value {
        match self.u8(..if depth == 0 { 6 } else { 9 }) {
            0 => self.pick(&[json!(null), json!(true), json!(false), json!("")]),
            1 => serde_json::from_str(self.pick(NUMBERS)).unwrap_or_default(),
            2 => self.pick(NUMBERS).into(),
            3..6 => self.pick(words).into(),
            6 => (0..self.u8(..3)).map(|_| self.json(words, depth - 1)).collect(),
            _ => {
                (0..self.u8(..5)).map(|_| (self.pick(words), self.json(words, depth - 1))).collect()
            }
        }
    }
}

/// The first run of digits at or after `start`.
fn digits_from(bytes: &[u8], start: usize) -> Option<Range<usize>> {
    let start = start + bytes[start..].iter().position(u8::is_ascii_digit)?;
    Some(start..start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count())
}

#[test]
#[should_panic(expected = "PRELOOK_FUZZ_SEED=")]
fn a_property_that_fails_on_a_huge_number_is_caught() {
    fuzz(200, |case| assert!(!case.damage("line 1", &["word"]).contains("4294967296")));
}
