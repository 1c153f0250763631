//! What a forge would act on in a comment's text.

use regex::Regex;

use super::State;

/// Notes a side effect for each match of `pattern` outside code.
pub fn act_on(state: &mut State, body: &str, pattern: &str) {
    let (mut prose, mut fence) = (String::new(), None);
    for line in body.replace('\r', "").lines() {
        let ticks = line.bytes().take_while(|byte| *byte == b'`').count();
        match fence {
            None if ticks >= 3 => fence = Some(ticks),
            None => prose.extend([line, "\n"]),
            Some(open) if ticks >= open && line[ticks..].trim().is_empty() => fence = None,
            Some(_) => {}
        }
    }
    // A span is replaced by a character that takes part in no pattern.
    let prose = Regex::new(r"`[^`\n]+`").unwrap().replace_all(&prose, "·");
    let pattern = Regex::new(pattern).unwrap();
    state.side_effects.extend(pattern.find_iter(&prose).map(|found| found.as_str().to_owned()));
}

/// What follows the word in the opening fence of a suggestion.
pub fn suggestion(body: &str) -> Option<&str> {
    let fences = body.lines().filter(|line| line.starts_with("```"));
    fences.into_iter().find_map(|line| line.trim_start_matches('`').strip_prefix("suggestion"))
}
