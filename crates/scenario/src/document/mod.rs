//! A scenario as written, to which overlays apply.

pub mod overlay;
pub mod pair;

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::input::files::{FileCache, Files};
use crate::layer::LAYERS;
use rlsim_base::error::{Error, Result, Source, SourceKind, SourceSpan};
use rlsim_base::settings::{self, ConfigTable, Entry, Located, Node, Value};

const MAX_BYTES: u64 = 1 << 20;
const FOR_A_LOG: &str = "to run a log, use `rlsim replay`";

/// A scenario's settings, not yet checked.
#[derive(Clone, Debug)]
pub struct Document {
    /// What its output folder is called: the stem of its file.
    pub name: String,
    /// The file that it came from, to which the files that it names are relative.
    pub path: Option<PathBuf>,
    /// Its settings, overlays included.
    pub table: ConfigTable,
    /// Whether each request of a log carries its file, line and path, which `decisions.csv` shows.
    pub keeps_sources: bool,
    /// The CSV files that it and its copies have read.
    cache: Arc<FileCache>,
}

impl Document {
    /// Reads the file at `path`.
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

    /// Parses the TOML at `span`. Files that it names are relative to the working folder.
    pub fn parse(name: &str, span: &SourceSpan) -> Result<Self> {
        Ok(Self {
            name: name.to_owned(),
            path: None,
            cache: Arc::default(),
            table: ConfigTable::parse(span)?,
            keeps_sources: false,
        })
    }

    /// Merges `over` into the settings, as a setup does.
    pub fn overlay(&mut self, over: &ConfigTable) {
        overlay::apply(&mut self.table, over);
    }

    /// Like [`Document::overlay`], but if there is one layer, its keys need no path.
    pub fn set(&mut self, over: ConfigTable) {
        let layers = self.table.get("layer").and_then(|layers| layers.table().ok());
        let is_short = |layer: &Entry, Entry { key, node, .. }: &Entry| match &**key {
            "store" => node.table().is_err(),
            // The scenario's own needs a unit, and a product's is a number of seconds.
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

    /// Like [`Document::set`], for the `KEY=VALUE` of a flag. It is an error if that leaves an
    /// earlier flag without effect.
    pub fn set_flag(&mut self, assignment: &SourceSpan) -> Result<()> {
        let earlier = Flag::all_in(&self.table);
        self.set(settings::assignment(assignment)?);
        let kept = Flag::all_in(&self.table);
        match earlier.into_iter().find(|flag| !kept.contains(flag)) {
            Some(lost) => Err(Error::new(format!(
                "{lost} has no effect, because {} undoes it",
                Flag::at(assignment)
            ))
            .help("remove one of the two; a new type drops the keys that it does not take")),
            None => Ok(()),
        }
    }

    /// The flags whose values must be in the settings of some plan to have an effect.
    pub fn flags(&self) -> Vec<Flag> {
        Flag::all_where(&self.table, |path| {
            !matches!(
                path,
                ["title" | "finding" | "baseline" | "expect" | "chart" | "words", ..]
                    | ["setup"]
                    | ["setup", _]
                    | ["setup", _, "layers"]
            )
        })
    }

    /// Refuses a flag whose value is in none of the `used` settings, which are those of plans.
    pub fn check_flags<'a>(&self, used: impl IntoIterator<Item = &'a ConfigTable>) -> Result<()> {
        Flag::check_used(&self.flags(), &Vec::from_iter(used.into_iter().flat_map(Flag::all_in)))
    }

    /// Removes what describes the results of the scenario as it is written: its expectations, its
    /// finding and its charts.
    pub fn remove_claims(&mut self) {
        self.table.entries.retain(|it| !["expect", "finding", "chart"].contains(&&*it.key));
    }

    /// The text that it was parsed from, before any overlay.
    pub fn text(&self) -> &str {
        &self.table.span.source().text
    }

    /// Derives a label from each further column of the CSV file that `file` names.
    pub fn join(&mut self, file: &SourceSpan) -> Result<()> {
        let name = Located { value: file.text().to_owned(), span: file.clone() };
        let labels = self.table.get("label").and_then(|it| it.table().ok()).cloned();
        for column in self.files().table(&name)?.value_names() {
            if labels.as_ref().is_some_and(|labels| labels.get(column).is_some()) {
                return Err((file.error(format!("the label `{column}` is derived already")))
                    .help("give this file's column another name"));
            }
            let node = Node { value: Value::Text(name.value.clone()), span: file.clone() };
            let mut keys = ConfigTable::empty(file.clone());
            keys.insert(Entry { key: "file".to_owned(), span: file.clone(), node });
            self.overlay(&keys.under(column).under("label"));
        }
        Ok(())
    }

    pub(crate) fn files(&self) -> Files<'_> {
        let folder = self.path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        Files { folder, cache: &self.cache }
    }
}

/// A command-line flag that gave a scenario some of its settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flag(Source);

impl Flag {
    fn at(span: &SourceSpan) -> Self {
        Self(span.source().clone())
    }

    /// The flags that some value in `settings` came from.
    pub fn all_in(settings: &ConfigTable) -> Vec<Self> {
        Self::all_where(settings, |_| true)
    }

    /// The flags that a value came from whose dotted path is `wanted`.
    pub fn all_where(settings: &ConfigTable, wanted: impl Fn(&[&str]) -> bool) -> Vec<Self> {
        let mut flags = Vec::new();
        visit(settings, &mut Vec::new(), &mut |path, node| {
            let is_leaf = !matches!(&node.value, Value::Table(it) if !it.entries.is_empty());
            let is_flag = match node.span.source().kind {
                // A SPEC has an effect as long as its layer is there, whichever keys are replaced.
                SourceKind::LayerFlag => matches!(path, ["layer", _]),
                SourceKind::SetFlag | SourceKind::OtherFlag => is_leaf,
                SourceKind::Document => false,
            };
            if is_flag && wanted(path) {
                flags.push(Self::at(&node.span));
            }
        });
        flags
    }

    /// Refuses the first of `given` that is not among the flags `in_use`.
    pub fn check_used(given: &[Self], in_use: &[Self]) -> Result<()> {
        let Some(unused) = given.iter().find(|flag| !in_use.contains(flag)) else { return Ok(()) };
        let help = match unused.0.kind {
            SourceKind::LayerFlag => {
                "each setup picks its `layers`; add this one with --set setup.NAME.layers=..."
            }
            _ => {
                "each setup in use, or another flag, replaces that key or does not use it; \
                 the key of one setup is setup.NAME.KEY"
            }
        };
        Err(Error::new(format!("{unused} has no effect")).help(help))
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{} {}`", self.0.name, self.0.text)
    }
}

/// Gives `each` every node of `table`, at any depth, with its path.
fn visit<'a>(
    table: &'a ConfigTable,
    path: &mut Vec<&'a str>,
    each: &mut impl FnMut(&[&str], &Node),
) {
    for Entry { key, node, .. } in &table.entries {
        path.push(key);
        each(path, node);
        if let Value::Table(inner) = &node.value {
            visit(inner, path, each);
        }
        path.pop();
    }
}
