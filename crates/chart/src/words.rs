//! Replaces the words of a chart, and lists those that it uses.
//!
//! As in gettext, a replacement is found by the English text. That may be a [`Phrase`], a name
//! that came from a scenario, or the symbol of a unit.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::{Arc, Mutex};

use itertools::Itertools;
use serde_json::Value as Json;

use rlsim_base::display::text::is_typo_of;
use rlsim_base::error::{Result, nearest};
use rlsim_base::settings::{Located, Named, Node, Setting};

/// The separators between the names and notes of one label.
const SEPARATORS: [&str; 6] = [" · ", ", ", ": ", "; ", " (", ")"];
/// The symbols that may stand beside a number.
pub const UNITS: [&str; 19] = [
    "ns", "µs", "ms", "s", "m", "h", "d", "w", "years", "k", "M", "G", "T", "B", "KiB", "MiB",
    "GiB", "TiB", "p",
];
/// Where the private use area of Unicode begins.
const PRIVATE_USE: u32 = 0xE000;

/// A piece of fixed text. `{0}`, `{1}` and so on stand for figures and names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Phrase {
    pub english: &'static str,
}

/// The text that replaces a chart's words. A word without an entry stays as it is.
#[derive(Clone, Debug, Default)]
pub struct Translations {
    table: Arc<BTreeMap<String, String>>,
    /// The keys that a user wrote, with their places.
    written: Arc<[Located<String>]>,
    /// The words that were looked up, while they are being recorded for `--list-words`.
    requested: Option<Arc<Mutex<Vec<String>>>>,
}

impl Translations {
    pub fn new(pairs: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>) -> Self {
        let table = pairs.into_iter().map(|(old, new)| (old.into(), new.into())).collect();
        Self { table: Arc::new(table), ..Self::default() }
    }

    /// These replacements, and those of `under` for other words.
    pub fn or(self, under: Self) -> Self {
        let table = under.table.iter().chain(&*self.table);
        let written = [&*self.written, &*under.written].concat().into();
        Self { written, requested: self.requested.or(under.requested), ..Self::new(table) }
    }

    /// Refuses a key that is not among the `known` words, but is a misspelling of one of them or
    /// has a placeholder. Any other key may be a name from a log or from another scenario.
    pub fn check_spelling(&self, known: &[&str]) -> Result<()> {
        /// A shorter name, such as `bot`, is too often one letter away from a word by chance.
        const MIN_LENGTH: usize = 4;
        for key in self.written.iter().filter(|key| !known.contains(&key.as_str())) {
            let meant =
                known.iter().filter(|word| key.len() >= MIN_LENGTH && is_typo_of(key, word));
            let meant = nearest(key, meant.copied());
            if meant.is_some() || key.contains("{0}") {
                let mut error = key.span.error(format!("no chart has the text `{}`", key.value));
                if let Some(word) = meant.or_else(|| nearest(key, known.iter().copied())) {
                    error = error.help(format!("did you mean `{word}`?"));
                }
                return Err(error.help("--list-words prints the words of a chart"));
            }
        }
        Ok(())
    }

    /// Starts recording the words that are looked up. Each comes back with its letters mapped to
    /// the private use area, so that a text built from recorded words is not recorded as a new
    /// word.
    pub fn recording(self) -> Self {
        Self { requested: Some(Arc::default()), ..self }
    }

    /// Each word that was recorded, with its replacement so far.
    pub fn recorded(&self) -> Vec<(String, String)> {
        let words = self.requested.iter().flat_map(|words| words.lock().unwrap().clone());
        let replaced =
            |word: String| (word.clone(), self.table.get(&word).cloned().unwrap_or(word));
        words.unique().map(replaced).collect()
    }

    /// The text of `phrase`, with `{0}`, `{1}` and so on replaced by `arguments`.
    /// Braces within an argument stay as they are.
    pub fn fill(&self, phrase: Phrase, arguments: &[&dyn Display]) -> String {
        let template = self.replace(phrase.english);
        let mut pieces = template.split('{');
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |text, piece| {
            let filled = placeholder(piece).and_then(|(index, rest)| {
                Some(self.translate(&arguments.get(index)?.to_string()) + rest)
            });
            text + &filled.unwrap_or_else(|| format!("{{{piece}"))
        })
    }

    /// Translates a text that is not a phrase. It looks up the whole text first, and otherwise each
    /// name in a list or each unit in a figure. A text that is already a translation stays as it
    /// is.
    pub fn translate(&self, text: &str) -> String {
        let is_recording = self.requested.is_some();
        if !is_recording && (self.table.is_empty() || self.table.values().any(|it| it == text)) {
            return text.to_owned();
        }
        if self.table.contains_key(text) {
            return self.replace(text);
        }
        let runs = text.chars().chunk_by(|c| c.is_alphabetic());
        let runs = runs.into_iter().map(|(_, run)| String::from_iter(run)).collect_vec();
        let runs = runs.iter().map(String::as_str);
        let is_word = |run: &&str| run.starts_with(char::is_alphabetic);
        let is_figure = text.contains(|c: char| c.is_ascii_digit())
            && runs.clone().filter(is_word).all(|run| UNITS.contains(&run) || run == "e");
        if is_figure || !text.contains(char::is_alphabetic) {
            let unit = |run| if UNITS.contains(&run) { self.replace(run) } else { run.into() };
            return runs.map(unit).collect();
        }
        // A sentence is listed whole, although it may have commas.
        let is_sentence = is_recording && text.ends_with('.') && !text.contains(is_recorded);
        // Where a name stands beside words in another script, a space separates them too.
        let is_foreign = |c: char| is_recorded(c) || c.is_alphabetic() && !c.is_ascii();
        let is_mixed =
            text.contains(is_foreign) && text.contains(|c: char| c.is_ascii_alphabetic());
        let mut separators = SEPARATORS.into_iter().chain(is_mixed.then_some(" "));
        match separators.find(|mark| text.contains(mark) && !is_sentence) {
            Some(mark) => text.split(mark).map(|part| self.translate(part)).join(mark),
            None => self.replace(text),
        }
    }

    /// Translates `word` only as a whole.
    pub(super) fn replace(&self, word: &str) -> String {
        let Some(requested) = &self.requested else {
            return self.table.get(word).map_or(word, String::as_str).to_owned();
        };
        requested.lock().unwrap().push(word.to_owned());
        let hidden = |c: char| char::from_u32(PRIVATE_USE + u32::from(c) % 0x1000);
        word.chars().map(|c| hidden(c).filter(|_| c.is_alphabetic()).unwrap_or(c)).collect()
    }
}

fn is_recorded(c: char) -> bool {
    (PRIVATE_USE..PRIVATE_USE + 0x1000).contains(&u32::from(c))
}

/// The number of the placeholder that `piece` begins with after its `{`, and the text after it.
fn placeholder(piece: &str) -> Option<(usize, &str)> {
    let (index, rest) = piece.split_once('}')?;
    Some((index.parse().ok()?, rest))
}

impl Setting for Translations {
    fn read(node: &Node) -> Result<Self> {
        let Named(pairs) = Named::<String>::read(node)?;
        for (old, new) in &pairs {
            let mut used = new.split('{').skip(1).filter_map(placeholder).map(|it| it.0);
            if let Some(index) = used.find(|index| !old.contains(&format!("{{{index}}}"))) {
                let message = format!("the replacement has {{{index}}}, but these words do not");
                return Err(old.span.error(message));
            }
        }
        let written = pairs.iter().map(|(old, _)| old.clone()).collect();
        Ok(Self { written, ..Self::new(pairs.into_iter().map(|(old, new)| (old.value, new))) })
    }

    fn schema() -> Json {
        Named::<String>::schema()
    }

    fn absent() -> Option<Self> {
        Some(Self::default())
    }
}
