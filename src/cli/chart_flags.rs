//! The flags that set a chart's words and look, which `chart`, `explain` and `compare` share.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::{console, files};
use crate::lab::explain;
use crate::report::run::words;
use rlsim_base::error::{Error, Result, SourceSpan, printable};
use rlsim_base::settings::{ConfigTable, Located, Node, Value};
use rlsim_chart::{Chart, ChartConfig, Theme};
use rlsim_scenario::{Document, Scenario};

/// The settings of `[chart.NAME]` that suit any chart, and where the chart goes.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Figure")]
pub struct ChartFlags {
    /// Write the chart to this .svg or .png file
    #[arg(long, short, value_name = "FILE")]
    pub output: Option<PathBuf>,

    /// doc, slide (1920x1080 with large text), or pixels such as 800x450 [default: doc]
    #[arg(long)]
    size: Option<String>,

    /// Replace the title; '' leaves it out
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,

    /// Replace the subtitle; '' leaves it out
    #[arg(long, value_name = "TEXT")]
    subtitle: Option<String>,

    /// Replace the label of the horizontal axis; '' leaves it out
    #[arg(long, value_name = "TEXT")]
    x_label: Option<String>,

    /// Replace the label of the vertical axis; '' leaves it out
    #[arg(long, value_name = "TEXT")]
    y_label: Option<String>,

    /// Rename a setup
    #[arg(long, value_name = "OLD=NEW")]
    name: Vec<String>,

    /// Replace a word or phrase of the chart, for example to translate it
    #[arg(long, value_name = "OLD=NEW")]
    word: Vec<String>,

    /// Read such replacements from the [words] table of a TOML file
    #[arg(long, value_name = "FILE")]
    words: Option<PathBuf>,

    /// Print the chart's words as a table to fill in, instead of drawing it
    #[arg(long, conflicts_with = "output")]
    pub list_words: bool,

    /// default, grey, okabe-ito, or colours in the legend's order, such as '#0072B2,#E69F00'
    #[arg(long, value_name = "COLOURS")]
    palette: Option<String>,

    /// The font family
    #[arg(long, value_name = "FAMILY")]
    font: Option<String>,

    /// Leave out the background
    #[arg(long)]
    transparent: bool,

    /// Multiply the resolution of a PNG by 1 to 4 [default: 1]
    #[arg(long, value_name = "N")]
    scale: Option<String>,
}

/// The flags that choose the part of the data that a chart shows.
#[derive(Clone, Debug, clap::Args)]
pub struct ViewFlags {
    /// Draw only these setups, in this order
    #[arg(long, value_name = "SETUPS")]
    only: Vec<String>,

    /// Start the time axis here, such as 30s
    #[arg(long, value_name = "TIME")]
    from: Option<String>,

    /// End the time axis here
    #[arg(long, value_name = "TIME")]
    to: Option<String>,

    /// Make the vertical axis logarithmic
    #[arg(long)]
    log: bool,
}

impl ViewFlags {
    pub fn table(&self) -> FlagTable {
        FlagTable::new()
            .list("only", &self.only)
            .text("from", &self.from)
            .text("to", &self.to)
            .switch("log", self.log.then_some(true))
    }
}

/// Whether `path` asks for a PNG rather than an SVG. Any other ending is an error.
fn is_png(path: &Path) -> Result<bool> {
    match &*path.extension().unwrap_or_default().to_string_lossy().to_lowercase() {
        ending @ ("svg" | "png") => Ok(ending == "png"),
        _ => Err(Error::new(format!("{} must end in .svg or .png", path.display()))),
    }
}

/// The values of flags, as the table that a scenario would have for them.
pub struct FlagTable(ConfigTable);

impl FlagTable {
    pub fn new() -> Self {
        Self(ConfigTable::empty(SourceSpan::unwritten()))
    }

    fn add(mut self, key: &str, text: &str, value: impl FnOnce(&SourceSpan) -> Value) -> Self {
        let span = SourceSpan::of_flag(format!("--{}", key.replace('_', "-")), text);
        self.0.set(key, Node { value: value(&span), span });
        self
    }

    /// Adds `key` if its flag is given. The value is a number if it is a whole one, and else text.
    pub fn text(self, key: &str, text: &Option<String>) -> Self {
        let Some(text) = text else { return self };
        self.add(key, text, |_| text.parse().map_or(Value::Text(text.clone()), Value::Integer))
    }

    /// Adds `key` if its flag is given. Commas separate the items.
    pub fn list(self, key: &str, values: &[String]) -> Self {
        if values.is_empty() {
            return self;
        }
        let text = &values.join(",");
        let node = |it: Located<String>| Node { value: Value::Text(it.value), span: it.span };
        self.add(key, text, |span| match text.contains(',') {
            true => Value::List(items(span).into_iter().map(node).collect()),
            false => Value::Text(text.trim().to_owned()),
        })
    }

    /// Adds `key` with `value`, if that is given.
    pub fn switch(self, key: &str, value: Option<bool>) -> Self {
        let Some(value) = value else { return self };
        self.add(key, &value.to_string(), |_| Value::Bool(value))
    }

    /// Adds the table `key`, with an entry for each `OLD=NEW` that `flag` was given.
    fn pairs(self, key: &str, flag: &str, pairs: &[String]) -> Result<Self> {
        let mut table = Self::new().0;
        for pair in pairs {
            let span = SourceSpan::of_flag(flag, pair);
            let (old, new) = pair.split_once('=').ok_or_else(|| span.error("expected OLD=NEW"))?;
            table.set(old, Node { value: Value::Text(new.to_owned()), span: span.clone() });
        }
        Ok(self.add(key, "", |_| Value::Table(table)))
    }

    pub fn read(self) -> Result<ChartConfig> {
        self.0.read_all()
    }
}

/// The items between the commas of a flag's value.
pub fn items(span: &SourceSpan) -> Vec<Located<String>> {
    let mut start = 0;
    let item = |text: &str| {
        let span = span.part(start..start + text.len());
        start += text.len() + 1;
        Located { value: text.trim().to_owned(), span }
    };
    span.text().split(',').map(item).collect()
}

impl ChartFlags {
    /// The chart settings of the flags, with `under` for the flags that are not given. This also
    /// checks that the chart may be written, so call it before any long work.
    pub fn config(&self, under: ChartConfig) -> Result<ChartConfig> {
        if let Some(path) = &self.output {
            is_png(path)?;
            check_replaceable(path)?;
        }
        let flags = FlagTable::new()
            .text("title", &self.title)
            .text("subtitle", &self.subtitle)
            .text("x_label", &self.x_label)
            .text("y_label", &self.y_label)
            .text("size", &self.size)
            .text("font", &self.font)
            .text("scale", &self.scale)
            .list("palette", self.palette.as_slice())
            .switch("transparent", self.transparent.then_some(true))
            .pairs("names", "--name", &self.name)?
            .pairs("words", "--word", &self.word)?;
        let mut config = flags.read()?;
        if let Some(path) = &self.words {
            let table = Document::load(path)?.table;
            if table.get("words").is_none() {
                let error = Error::new(format!("{} has no [words] table", path.display()));
                return Err(error.help("--list-words prints one to fill in"));
            }
            config.words = config.words.or(table.read("words")?);
        }
        if self.list_words {
            config.words = config.words.recording();
        }
        Ok(config.or(under))
    }

    /// Prints the words of `chart`, or writes it to the file of `-o`, if either was asked for.
    pub fn deliver(&self, chart: &Chart, theme: Theme) -> Result<()> {
        if self.list_words {
            // Drawing the chart records the words of its ticks and annotations.
            chart.svg(theme);
            let quoted = |text: String| serde_json::Value::from(text);
            let line = |(old, new)| format!("{} = {}\n", quoted(old), quoted(new));
            let lines: String = chart.words.recorded().into_iter().map(line).collect();
            console::print(&format!("[words]\n{lines}"))?;
        } else if let Some(path) = &self.output {
            chart.check_size()?;
            let bytes =
                if is_png(path)? { chart.png(theme)? } else { chart.svg(theme).into_bytes() };
            files::write_bytes(path, &bytes, &|| check_replaceable(path))?;
            console::tell(&format!("wrote {}", printable(&path.to_string_lossy())));
        }
        Ok(())
    }
}

/// Refuses a misspelt key among the words of `scenario` and of `config`.
pub fn check_words(scenario: &Scenario, config: &ChartConfig) -> Result<()> {
    words::check(scenario, config, explain::phrases::ALL)
}

/// Refuses to replace a file that is not a chart of rlsim's.
fn check_replaceable(path: &Path) -> Result<()> {
    let mut start = Vec::new();
    let is_chart = path.is_file()
        && File::open(path).and_then(|file| file.take(200).read_to_end(&mut start)).is_ok()
        && Chart::is_own_file(&start);
    if is_chart || path.symlink_metadata().is_err() {
        return Ok(());
    }
    let error =
        Error::new(format!("{} exists, and is not a chart that rlsim wrote", path.display()));
    Err(error.help("remove it, or give -o another name"))
}
