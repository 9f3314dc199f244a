//! The flags that say how logs are read.

use std::path::PathBuf;

use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings::{self, ConfigTable, Entry, Node, Value};
use rlsim_scenario::Document;

/// The flags that the export of a graph does not take.
const ONLY_FOR_LOGS: [&str; 5] = ["log_format", "field", "bots", "trusted_proxy", "copies"];

/// How logs are read.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Logs")]
pub struct LogFlags {
    /// A format's name, or an nginx log_format or Apache LogFormat string [default: detected]
    #[arg(long, value_name = "FORMAT")]
    pub log_format: Option<String>,

    /// Which log field holds the time, cost, client, service time or a label, such as cost=tokens
    #[arg(long, value_name = "NAME=SOURCE")]
    pub field: Vec<String>,

    /// A CSV lookup table that adds labels, such as each user's plan; its first column is the key
    #[arg(long, value_name = "FILE")]
    pub join: Vec<String>,

    /// Count every client that ever matches as a bot, such as 'path=*xmlrpc.php'
    #[arg(long, value_name = "LABEL=PATTERN")]
    pub bots: Vec<String>,

    /// The address or range of your own proxy, which is skipped in X-Forwarded-For
    #[arg(long, value_name = "RANGE", value_delimiter = ',')]
    pub trusted_proxy: Vec<String>,

    /// Multiply the traffic by N: each copy of the log has new clients and is shifted in time
    #[arg(long, value_name = "N")]
    pub copies: Option<String>,

    /// The file is a graph exported as CSV, and this column has the requests per interval
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ONLY_FOR_LOGS)]
    pub counts: Option<String>,

    /// The file is a graph exported as CSV, and this column has the requests per second
    #[arg(long, value_name = "COLUMN", conflicts_with_all = ONLY_FOR_LOGS, conflicts_with = "counts")]
    pub rates: Option<String>,
}

impl LogFlags {
    /// Refuses any of these flags if there are no `logs`.
    pub fn check(&self, logs: &[PathBuf]) -> Result<()> {
        if !logs.is_empty() || *self == Self::default() {
            return Ok(());
        }
        let help = "a scenario's log has the keys `bots`, `fields` and `format`, \
                    and its tables are `label.NAME.file`";
        Err(Error::new("--bots, --field, --join and the other log flags are for --log").help(help))
    }

    /// A scenario in which `files` are the class `log`. It is named after the first of them.
    pub fn document(&self, files: &[PathBuf]) -> Result<Document> {
        let typed = |text: &str| SourceSpan::of("the command line", text);
        let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let mut class = ConfigTable::empty(typed("log"));
        class.set("pattern", text(typed("log")));
        let list = Value::List(names.iter().map(|name| text(typed(name))).collect());
        class.set("file", Node { value: list, span: typed(&names.join(" ")) });
        for (key, column) in [("counts", &self.counts), ("rates", &self.rates)] {
            let Some(column) = column else { continue };
            let [name] = &names[..] else {
                return Err(Error::new(format!("--{key} reads one file, but there are several")));
            };
            class.set("pattern", text(typed("curve")));
            class.set("file", text(typed(name)));
            class.set(key, text(SourceSpan::of_flag(format!("--{key}"), column)));
        }
        if let Some(copies) = &self.copies {
            class.set("copies", settings::value(&SourceSpan::of_flag("--copies", copies))?);
        }
        if let Some(format) = &self.log_format {
            class.set("format", text(SourceSpan::of_flag("--log-format", format)));
        }
        if !self.field.is_empty() {
            class.set("fields", pairs_table("--field", &self.field)?);
        }
        if !self.bots.is_empty() {
            class.set("bots", pairs_table("--bots", &self.bots)?);
        }
        if !self.trusted_proxy.is_empty() {
            let place = |text: &str| SourceSpan::of_flag("--trusted-proxy", text);
            let value = Value::List(self.trusted_proxy.iter().map(|it| text(place(it))).collect());
            let span = place(&self.trusted_proxy.join(","));
            class.set("trusted_proxies", Node { value, span });
        }
        let first = files.first().and_then(|file| file.file_prefix()).filter(|&name| name != "-");
        let name = first.unwrap_or("log".as_ref()).to_string_lossy();
        let mut document = Document::parse(&name, &SourceSpan::unwritten())?;
        document.overlay(&class.under("log").under("traffic"));
        for file in &self.join {
            document.join(&SourceSpan::of_flag("--join", file))?;
        }
        Ok(document)
    }
}

fn text(span: SourceSpan) -> Node {
    Node { value: Value::Text(span.text().to_owned()), span }
}

/// A table of `NAME=TEXT` pairs, in which dots and commas have no special meaning. A label that
/// `--bots` gets twice becomes a list. Any other repeat is an error.
fn pairs_table(flag: &str, pairs: &[String]) -> Result<Node> {
    let mut table = ConfigTable::empty(SourceSpan::of_flag(flag, pairs.join(" ")));
    for pair in pairs {
        let span = SourceSpan::of_flag(flag, pair);
        let Some((name, value)) = pair.split_once('=') else {
            return Err(span.error(format!("expected NAME=VALUE after {flag}, found `{pair}`")));
        };
        let mut node = Node { value: Value::Text(value.to_owned()), span: span.clone() };
        if let Some(earlier) = table.get(name) {
            if flag != "--bots" {
                return Err(span.error(format!("`{name}` is given twice to {flag}")));
            }
            node.value = Value::List(earlier.items().iter().chain([&node]).cloned().collect());
        }
        table.insert(Entry { key: name.to_owned(), span: span.part(0..name.len()), node });
    }
    Ok(table.into())
}
