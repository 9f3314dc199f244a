//! Combines two scenarios into one with the setups `old` and `new`, for `rlsim diff`.

use crate::document::{Document, SCENARIO_KEYS, overlay};
use crate::input::files::Files;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::settings::{ConfigTable, Node, Value};

/// The keys that only make sense with the scenario's own traffic.
const TIMING_KEYS: [&str; 3] = ["duration", "step", "phases"];

impl Document {
    /// The scenario whose baseline is `old`, and whose other setup is `new`.
    pub fn pair(name: &str, title: &str, old: Self, new: Self) -> Result<Self> {
        let mut pair = Self::parse(name, &SourceSpan::unwritten())?;
        let header = format!("title = {}\nbaseline = \"old\"", toml::Value::from(title));
        pair.overlay(&ConfigTable::parse(&SourceSpan::of("the command line", header))?);
        for (name, side) in [("old", old), ("new", new)] {
            pair.overlay(&side.to_setup()?.under(name).under("setup"));
        }
        Ok(pair)
    }

    /// Replaces all traffic with the class `log` of `logs`. If this scenario has a class of that
    /// name too, its settings for reading the log are kept.
    pub fn replace_traffic(&mut self, logs: &Self) -> Result<()> {
        self.table = self.to_setup()?;
        self.path = None;
        self.table.entries.retain(|entry| !TIMING_KEYS.contains(&&*entry.key));
        if let Some(classes) = self.table.inner_mut("traffic") {
            classes.entries.retain(|class| class.key == "log");
        }
        self.overlay(&logs.table);
        Ok(())
    }

    /// The settings as those of a setup. Names of files become relative to the working folder.
    fn to_setup(&self) -> Result<ConfigTable> {
        let (mut table, files) = (self.table.clone(), self.files());
        table.entries.retain(|entry| !SCENARIO_KEYS.contains(&&*entry.key));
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
        for key in ["traffic", "label"] {
            for entry in table.inner_mut(key).into_iter().flat_map(|it| &mut it.entries) {
                if let Value::Table(keys) = &mut entry.node.value
                    && let Some(file) = keys.get_mut("file")
                {
                    relocate(file, files);
                }
            }
        }
        Ok(table)
    }
}

/// Replaces each file name in `node` by the file's path.
fn relocate(node: &mut Node, files: Files<'_>) {
    match &mut node.value {
        Value::Text(name) => *name = files.path(name).to_string_lossy().into_owned(),
        Value::List(names) => names.iter_mut().for_each(|name| relocate(name, files)),
        _ => {}
    }
}
