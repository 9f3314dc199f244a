//! A CSV file that gives labels for each value of the label in its first column.

use std::borrow::Cow;
use std::sync::Arc;

use hashbrown::HashMap;

use rlsim_base::error::{Error, Result, printable};
use rlsim_base::label::{Filter, FilterKind, Interner, Normalization};
use rlsim_base::units::thousands;
use rlsim_logs::CsvFile;

/// The help for a table whose first column may not be its key.
pub(crate) const KEY_HELP: &str =
    "rows are looked up by the table's first column, so put the key there, such as `api_key`";

/// A file whose rows can be found by their keys.
#[derive(Debug)]
pub(crate) struct LabelTable {
    pub file: Arc<CsvFile>,
    /// The first column that has a name. A data frame is saved with a nameless column of row
    /// numbers before it.
    key_column: usize,
    /// The keys, in the order of the rows.
    keys: Interner,
}

impl LabelTable {
    /// Indexes `file`. Every row must have a key that no other row has.
    pub fn new(file: Arc<CsvFile>) -> Result<Self> {
        let key_column = file.names.iter().take_while(|name| name.is_empty()).count();
        let name = &file.names[key_column];
        let (normalization, mut keys) = (Normalization::of(name), Interner::default());
        for row in 0..file.rows() {
            let key = normalization.apply(file.cell(row, key_column));
            let text = String::from_utf8_lossy(&key);
            let is_range = |it: Filter| matches!(it.kind(), FilterKind::Range(_));
            let error = match keys.intern(&key).0 as usize {
                0 => Error::new(format!("this row has no `{name}`")).help(KEY_HELP),
                first if first <= row => {
                    let line = file.line(first - 1);
                    Error::new(format!("the key `{text}` is repeated; it is also on line {line}"))
                        .help(KEY_HELP)
                }
                _ if text.contains('/') && Filter::parse(&text).is_ok_and(is_range) => {
                    Error::new(format!("`{text}` is a range, but a table's keys are single values"))
                        .help("give a range its value in the label's `rules`")
                }
                _ => continue,
            };
            return Err(file.blame(row, error));
        }
        Ok(Self { file, key_column, keys })
    }

    /// The name of the label that rows are found by, as the header spells it.
    pub fn key_name(&self) -> &str {
        &self.file.names[self.key_column]
    }

    /// The names of the columns after the key.
    pub fn value_names(&self) -> impl Iterator<Item = &String> {
        self.file.names[self.key_column + 1..].iter().filter(|name| !name.is_empty())
    }

    /// A note if the table's keys do not fit those of the requests. `is_used` says which rows some
    /// request has. `unlisted` has the requests' keys that are in no row, which is expected if the
    /// label `has_rules` for them.
    pub fn note_misses<'a>(
        &self,
        is_used: &[bool],
        unlisted: impl ExactSizeIterator<Item = Cow<'a, [u8]>> + Clone,
        has_rules: bool,
    ) -> Option<String> {
        let (name, file) = (self.key_name(), self.file.path.display());
        let key = |row| self.file.cell(row, self.key_column);
        let unused = (0..is_used.len()).filter(|&row| !is_used[row]);
        let unused: HashMap<_, _> =
            unused.map(|row| (key(row).to_ascii_lowercase(), row)).collect();
        let near =
            unlisted.clone().find_map(|it| Some((*unused.get(&it.to_ascii_lowercase())?, it)));
        match near {
            Some((row, logged)) => Some(format!(
                "{file}:{}: the key `{}` fits no request, but `{}` would in another letter case",
                self.file.line(row),
                String::from_utf8_lossy(key(row)),
                String::from_utf8_lossy(&logged),
            )),
            None if !is_used.contains(&true) => {
                Some(format!("no request has a `{name}` that is in {file}"))
            }
            None if has_rules => None,
            None => unlisted.clone().next().map(|first| {
                format!(
                    "{file} has no row for {} of the values of `{name}`, such as `{}`, so those \
                     requests get no labels from it",
                    thousands(unlisted.len() as u64),
                    printable(&String::from_utf8_lossy(&first)),
                )
            }),
        }
    }

    pub fn row(&self, key: &[u8]) -> Option<usize> {
        (self.keys.find(key)?.0 as usize).checked_sub(1)
    }
}
