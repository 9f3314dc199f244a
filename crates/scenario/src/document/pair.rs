//! Two scenarios as the setups `old` and `new` of one.

use std::path::Path;

use crate::document::Document;
use crate::document::overlay;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::settings::{ConfigTable, Node, Value};

/// The keys that describe a whole scenario, and that a setup cannot have.
const OWN_KEYS: [&str; 6] = ["title", "finding", "baseline", "expect", "chart", "words"];
/// The keys that say when a scenario's own traffic comes.
const TIMING_KEYS: [&str; 3] = ["duration", "step", "phases"];

impl Document {
    /// The scenario whose baseline is `old`, and whose other setup is `new`.
    pub fn pair(name: &str, title: &str, old: Self, new: Self) -> Result<Self> {
        let mut pair = Self::parse(name, &SourceSpan::of("", ""))?;
        let header = format!("title = {}\nbaseline = \"old\"", toml::Value::from(title));
        pair.overlay(&ConfigTable::parse(&SourceSpan::of("the command line", header))?);
        for (name, side) in [("old", old), ("new", new)] {
            pair.overlay(&side.into_setup()?.under(name).under("setup"));
        }
        Ok(pair)
    }

    /// Makes the class `log` of `logs` the only traffic. A class of that name keeps how it is read.
    pub fn replace_traffic(&mut self, logs: &Self) -> Result<()> {
        self.table = self.clone().into_setup()?;
        self.path = None;
        self.table.entries.retain(|entry| !TIMING_KEYS.contains(&&*entry.key));
        if let Some(classes) = inner_table(&mut self.table, "traffic") {
            classes.entries.retain(|class| class.key == "log");
        }
        self.overlay(&logs.table);
        Ok(())
    }

    /// Its settings as those of a setup, with files named from the working folder.
    fn into_setup(self) -> Result<ConfigTable> {
        let mut table = self.table;
        table.entries.retain(|entry| !OWN_KEYS.contains(&&*entry.key));
        if let Some(setups) = table.remove("setup") {
            match &setups.node.table()?.entries[..] {
                [] => {}
                [only] => overlay::apply(&mut table, only.node.table()?),
                [_, second, ..] => {
                    return Err((second.span.error("a scenario that is compared must have one setup"))
                        .help("to compare a scenario's own setups, give it `baseline = \"SETUP\"` and use `rlsim run`"));
                }
            }
        }
        let folder = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        for key in ["traffic", "label"] {
            let named = inner_table(&mut table, key).into_iter().flat_map(|it| &mut it.entries);
            for entry in named {
                if let Value::Table(keys) = &mut entry.node.value {
                    let files = keys.entries.iter_mut().filter(|it| it.key == "file");
                    files.for_each(|file| relocate(&mut file.node, folder));
                }
            }
        }
        Ok(table)
    }
}

fn inner_table<'t>(table: &'t mut ConfigTable, key: &str) -> Option<&'t mut ConfigTable> {
    match &mut table.entries.iter_mut().find(|entry| entry.key == key)?.node.value {
        Value::Table(inner) => Some(inner),
        _ => None,
    }
}

/// Puts `folder` in front of each file name in `node`.
fn relocate(node: &mut Node, folder: &Path) {
    match &mut node.value {
        Value::Text(name) if name != "-" => {
            *name = folder.join(&name).to_string_lossy().into_owned()
        }
        Value::List(names) => names.iter_mut().for_each(|name| relocate(name, folder)),
        _ => {}
    }
}
