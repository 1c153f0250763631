//! Finding words in files, and remembering enough of each file to pass it over next time.

use std::collections::HashMap;
use std::sync::{Arc, RwLock};

use memchr::memmem::Finder;

use crate::change::{Hit, RepoPath, Text};

/// How much of a line a hit keeps.
const HIT_BYTES: usize = 400;
/// Enough for about 200 MB of source.
const REMEMBERED_BYTES: usize = 32 << 20;

/// One thing to search for. It need not be a single word.
pub(super) struct Wanted<'a> {
    finder: Finder<'a>,
    /// Of the words in it.
    hashes: Vec<u64>,
}

impl<'a> Wanted<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut hashes = Vec::new();
        each_word(text.as_bytes(), |hash| hashes.push(hash));
        Self { finder: Finder::new(text), hashes }
    }

    /// Where it stands with no letter, digit or underscore next to it.
    fn places<'b>(&'b self, text: &'b [u8]) -> impl Iterator<Item = usize> {
        let is_edge = |byte: Option<&u8>| !byte.is_some_and(|&byte| is_word(byte));
        let length = self.finder.needle().len();
        let next = move |from: usize| Some(from + self.finder.find(text.get(from..)?)?);
        // Occurrences may overlap, as those of `a.a` do in `ba.a.a`, but none starts inside a word.
        let after = move |at: usize| {
            at + text[at..].iter().take_while(|own| !is_edge(Some(own))).count() + 1
        };
        std::iter::successors(next(0), move |&at| next(after(at)))
            .filter(move |&at| is_edge(text[..at].last()) && is_edge(text.get(at + length)))
    }
}

/// A Bloom filter of a file's words, an eighth of its size. It errs only towards "may hold".
#[derive(Debug)]
pub(super) struct Sieve(Box<[u64]>);

impl Sieve {
    pub fn of(bytes: &[u8]) -> Self {
        let mut sieve = Self(vec![0; bytes.len() / 64 + 2].into());
        let is_wide = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
        let decoded = is_wide.then(|| Text::decode(bytes)).flatten();
        each_word(decoded.as_ref().map_or(bytes, |text| text.as_str().as_bytes()), |hash| {
            let (cell, bits) = sieve.place(hash);
            sieve.0[cell] |= bits;
        });
        sieve
    }

    /// Those of `wanted` that the file may hold.
    pub fn passes<'a>(&self, wanted: &'a [Wanted<'a>]) -> Vec<&'a Wanted<'a>> {
        let may_hold = |&hash: &u64| {
            let (cell, bits) = self.place(hash);
            self.0[cell] & bits == bits
        };
        wanted.iter().filter(|one| one.hashes.iter().all(may_hold)).collect()
    }

    fn place(&self, hash: u64) -> (usize, u64) {
        let bit = |shift: u32| 1 << (hash >> shift & 63);
        let cell = ((hash >> 32) * self.0.len() as u64) >> 32;
        (cell as usize, bit(0) | bit(6) | bit(12) | bit(18))
    }
}

/// The sieve of each file that was searched, with a number that changes when its content does.
#[derive(Debug, Default)]
pub(super) struct Sieves(RwLock<Remembered>);

#[derive(Debug, Default)]
struct Remembered {
    by_path: HashMap<RepoPath, (u64, Arc<Sieve>)>,
    bytes: usize,
}

impl Sieves {
    pub fn get(&self, path: &RepoPath, version: u64) -> Option<Arc<Sieve>> {
        let remembered = self.0.read().ok()?;
        remembered.by_path.get(path).filter(|own| own.0 == version).map(|own| own.1.clone())
    }

    /// Past the bound, further files are read for each search.
    pub fn keep(&self, path: &RepoPath, version: u64, sieve: Sieve) {
        let size = |sieve: &Sieve| size_of_val(&*sieve.0) + 128;
        let Ok(mut remembered) = self.0.write() else { return };
        if let Some((_, earlier)) = remembered.by_path.remove(path) {
            remembered.bytes -= size(&earlier);
        }
        if remembered.bytes + size(&sieve) <= REMEMBERED_BYTES {
            remembered.bytes += size(&sieve);
            remembered.by_path.insert(path.clone(), (version, sieve.into()));
        }
    }
}

/// The lines of a file that hold any of `wanted`, in order.
pub(super) fn hits(path: &RepoPath, bytes: &[u8], wanted: &[&Wanted<'_>]) -> Vec<Hit> {
    let text = (!wanted.is_empty()).then(|| Text::decode(bytes)).flatten();
    let Some(text) = text else { return Vec::new() };
    let places = wanted.iter().flat_map(|one| one.places(text.as_str().as_bytes()));
    let mut lines: Vec<u32> = places.map(|at| text.line_at(at)).collect();
    lines.sort_unstable();
    lines.dedup();
    let hit = |line| {
        let own = text.line(line);
        Hit { path: path.clone(), line, text: own[..own.floor_char_boundary(HIT_BYTES)].into() }
    };
    lines.into_iter().map(hit).collect()
}

fn is_word(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// A bit for each byte that belongs to a word, the first byte's lowest.
fn word_bits(block: &[u8]) -> u64 {
    let mut flags = [0_u8; 64];
    flags.iter_mut().zip(block).for_each(|(flag, &byte)| *flag = is_word(byte).into());
    // The product's top byte gathers the low bit of each of eight bytes.
    let gathered =
        |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, eight| bits << 8 | gathered(eight))
}

/// Gives the hash of each run of ASCII letters, digits and underscores. This loop reads the whole
/// repository, so it finds the runs' edges 64 bytes at a time, with no branch for each byte.
fn each_word(bytes: &[u8], mut visit: impl FnMut(u64)) {
    let mut open: Option<usize> = None;
    for (index, block) in bytes.chunks(64).enumerate() {
        let in_word = word_bits(block);
        let mut edges = in_word ^ (in_word << 1 | u64::from(open.is_some()));
        while edges != 0 {
            let at = index * 64 + edges.trailing_zeros() as usize;
            edges &= edges - 1;
            match open.take() {
                Some(start) => visit(hash(&bytes[start..], at - start)),
                None => open = Some(at),
            }
        }
    }
    if let Some(start) = open {
        visit(hash(&bytes[start..], bytes.len() - start));
    }
}

/// Of the word of this length that `rest` begins with. Past 16 bytes only the length counts.
fn hash(rest: &[u8], length: usize) -> u64 {
    let head = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut head = [0; 16];
        head[..rest.len()].copy_from_slice(rest);
        head
    });
    let head = u128::from_le_bytes(head) & u128::MAX >> (8 * (16 - length.min(16)));
    let low = head as u64 ^ 0x9e37_79b9_7f4a_7c15;
    let high = ((head >> 64) as u64 ^ 0xd6e8_feb8_6659_fd93).wrapping_add(length as u64);
    let product = u128::from(low) * u128::from(high);
    (product >> 64) as u64 ^ product as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_finds_what_a_regular_expression_does() {
        let parts = ["a", "ab", "_", "a_very_long_name_indeed", " ", "\n", ".", "?", "é", "9"];
        let (path, mut random) = (RepoPath::new("a").unwrap(), fastrand::Rng::with_seed(5));
        let mut text =
            |count| -> String { (0..count).map(|_| parts[random.usize(..parts.len())]).collect() };
        let mut found = 0;
        for round in 0..200 {
            let word = text(1 + round % 2).replace('\n', "b");
            let edged =
                format!(r"(?-u:\b{{start-half}}){}(?-u:\b{{end-half}})", regex::escape(&word));
            let (pattern, wanted) = (regex::Regex::new(&edged).unwrap(), [Wanted::new(&word)]);
            for content in [text(round), text(round) + &word] {
                let lines = content.lines().zip(1..).filter(|(line, _)| pattern.is_match(line));
                let passed = Sieve::of(content.as_bytes()).passes(&wanted);
                let hits = hits(&path, content.as_bytes(), &passed);
                let expected: Vec<(&str, u32)> = lines.collect();
                let hits: Vec<_> = hits.iter().map(|hit| (&*hit.text, hit.line)).collect();
                assert_eq!(hits, expected, "{word:?} in {content:?}");
                found += hits.len();
            }
        }
        assert!(found > 300, "{found}");
    }

    #[test]
    fn a_sieve_stops_nearly_all_words_that_its_file_lacks() {
        let content: String =
            (0..500).map(|n| format!("    let name_{n} = call(x{n});\n")).collect();
        let absent: Vec<String> = (500..2500).map(|n| format!("name_{n}")).collect();
        let wanted: Vec<Wanted> = absent.iter().map(|word| Wanted::new(word)).collect();
        assert!(Sieve::of(content.as_bytes()).passes(&wanted).len() < 30);
    }
}
