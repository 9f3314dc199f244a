//! A scenario as it was written, with the overlays that flags apply to it.

pub mod flag;
pub mod overlay;
pub mod pair;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::document::flag::Flag;
use crate::input::files::{FileCache, Files};
use crate::layer::LAYERS;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings::{self, ConfigTable, Entry, Located, Node, Value};

const MAX_BYTES: u64 = 1 << 20;
/// The keys that describe a whole scenario, and that a setup cannot have.
const SCENARIO_KEYS: [&str; 6] = ["title", "finding", "baseline", "expect", "chart", "words"];
const FOR_A_LOG: &str = "to run a log, use `rlsim replay`";

/// A scenario's settings, not yet checked.
#[derive(Clone, Debug)]
pub struct Document {
    /// The stem of the file's name, which also names the output folder.
    pub name: String,
    /// The scenario's file. Names of other files in the scenario are relative to it.
    pub path: Option<PathBuf>,
    /// The settings, with all overlays applied.
    pub table: ConfigTable,
    /// Whether each request of a log carries its file, line and path, which `decisions.csv` shows.
    pub keeps_sources: bool,
    /// The CSV files that this document and its clones have read.
    cache: Arc<FileCache>,
}

impl Document {
    pub fn load(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))?;
        if bytes.len() as u64 > MAX_BYTES {
            let message = format!("{} is over the limit of 1 MiB for a scenario", path.display());
            return Err(Error::new(message).help(FOR_A_LOG));
        }
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        let span = SourceSpan::of(path.display().to_string(), &*text);
        if let Some((at, bad)) = text.match_indices('\u{FFFD}').next().filter(|_| malformed) {
            let error = span.part(at..at + bad.len()).error("this is not UTF-8 text");
            return Err(error.help("save the file as UTF-8"));
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let is_toml = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("toml"));
        let document = Self::parse(&name, &span)
            .map_err(|it| if is_toml { it } else { it.help(FOR_A_LOG) })?;
        Ok(Self { path: Some(path.to_owned()), ..document })
    }

    /// Parses the TOML at `span`. Names of files in it are relative to the working folder.
    pub fn parse(name: &str, span: &SourceSpan) -> Result<Self> {
        let (name, table) = (name.to_owned(), ConfigTable::parse(span)?);
        Ok(Self { name, path: None, table, keeps_sources: false, cache: Arc::default() })
    }

    /// Merges `over` into the settings, as a setup does.
    pub fn overlay(&mut self, over: &ConfigTable) {
        overlay::apply(&mut self.table, over);
    }

    /// Like [`Document::overlay`]. If the scenario has only one layer, that layer's keys need no
    /// path: `limit` stands for `layer.NAME.limit`.
    pub fn set(&mut self, over: ConfigTable) {
        let layers = self.table.inner("layer");
        let is_short = |layer: &Entry, Entry { key, node, .. }: &Entry| match &**key {
            "store" => node.table().is_err(),
            // The scenario's `duration` has a unit, and a product's is a number of seconds.
            "duration" if matches!(node.value, Value::Text(_)) => false,
            _ => {
                LAYERS.has_key(key)
                    || layer.node.table().is_ok_and(|it| LAYERS.names_product_with(it, key))
            }
        };
        match layers.map(|layers| &layers.entries[..]) {
            Some([only]) if over.entries.iter().all(|entry| is_short(only, entry)) => {
                self.overlay(&over.under(&only.key).under("layer"));
            }
            _ => self.overlay(&over),
        }
    }

    /// Like [`Document::set`], for the `KEY=VALUE` of a flag. It refuses a flag that undoes an
    /// earlier one.
    pub fn set_flag(&mut self, assignment: &SourceSpan) -> Result<()> {
        let earlier = Flag::all_in(&self.table);
        self.set(settings::assignment(assignment)?);
        let kept = Flag::all_in(&self.table);
        let Some(lost) = earlier.iter().find(|flag| !kept.contains(flag)) else { return Ok(()) };
        let message = format!("{lost} has no effect, because {} undoes it", Flag::at(assignment));
        Err(Error::new(message)
            .help("remove one of the two; a new type drops the keys that it does not take"))
    }

    /// The flags that have an effect only if their values end up in the settings of a plan.
    pub fn flags(&self) -> Vec<Flag> {
        Flag::all_where(&self.table, |path| {
            !SCENARIO_KEYS.contains(&path[0])
                && !matches!(path, ["setup"] | ["setup", _] | ["setup", _, "layers"])
        })
    }

    /// Refuses a flag whose value is in none of the plans' settings, which are given as `used`.
    pub fn check_flags<'a>(&self, used: impl IntoIterator<Item = &'a ConfigTable>) -> Result<()> {
        Flag::check_used(&self.flags(), &Vec::from_iter(used.into_iter().flat_map(Flag::all_in)))
    }

    /// Removes the expectations, the finding and the charts. They describe the results of the
    /// scenario as it was written, and no longer hold once it is changed.
    pub fn remove_claims(&mut self) {
        self.table.entries.retain(|it| !["expect", "finding", "chart"].contains(&&*it.key));
    }

    /// The TOML that the document was parsed from, before any overlay.
    pub fn text(&self) -> &str {
        &self.table.span.source().text
    }

    /// Derives a label from each column after the first of the CSV file that `file` names.
    pub fn join(&mut self, file: &SourceSpan) -> Result<()> {
        let name = Located { value: file.text().to_owned(), span: file.clone() };
        let labels = self.table.inner("label").cloned();
        for column in self.files().table(&name)?.value_names() {
            if labels.as_ref().is_some_and(|labels| labels.has(column)) {
                return Err((file.error(format!("the label `{column}` is derived already")))
                    .help("give this file's column another name"));
            }
            let mut keys = ConfigTable::empty(file.clone());
            keys.set("file", Node { value: Value::Text(name.value.clone()), span: file.clone() });
            self.overlay(&keys.under(column).under("label"));
        }
        Ok(())
    }

    pub(crate) fn files(&self) -> Files<'_> {
        let folder = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        Files { folder, cache: &self.cache }
    }
}
