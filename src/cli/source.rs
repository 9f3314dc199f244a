//! Where a command's scenario comes from: a file, the built-in ones, or flags.

use std::path::{Path, PathBuf};

use super::options::Overrides;
use crate::built_in::{BUILT_IN, BuiltIn};
use crate::import;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings::{self, ConfigTable, Entry, Node, Value};
use rlsim_scenario::Document;

/// The file at `path`, or else the built-in scenario of that name.
pub fn scenario(path: &Path) -> Result<Document> {
    let name = path.to_string_lossy();
    match BuiltIn::find(&name) {
        Ok(built_in) if !path.is_file() => built_in.document(),
        Err(_) if !path.exists() && !name.contains(['.', '/', '\\']) => {
            let error = Error::new(format!("`{name}` is neither a file nor a built-in scenario"));
            Err(error.suggest(&name, BUILT_IN.iter().map(|scenario| scenario.name)))
        }
        _ => Document::load(path).map_err(|error| match import::is_nginx_file(path) {
            true => Error::new(format!("{name} is an nginx configuration, not a scenario"))
                .help(format!("replay a log through it: rlsim replay access.log --config {name}"))
                .help(format!("or make it a scenario: rlsim import {name} > site.toml")),
            false => error,
        }),
    }
}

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
    /// For a command that was given no log: it is an error if any of these flags is set.
    pub fn refuse(&self) -> Result<()> {
        if *self == Self::default() {
            return Ok(());
        }
        let help = "a scenario's log has the keys `bots`, `fields` and `format`, and its tables are `label.NAME.file`";
        Err(Error::new("--bots, --field, --join and the other log flags are for --log").help(help))
    }

    /// A scenario in which `files` are the class `log`. It is named after the first of them.
    pub fn document(&self, files: &[PathBuf]) -> Result<Document> {
        let mut class = ConfigTable::empty(SourceSpan::of("the command line", "log"));
        class.insert(entry("pattern", text(SourceSpan::of("the command line", "log"))));
        let names: Vec<_> = files.iter().map(|file| file.to_string_lossy()).collect();
        let span = SourceSpan::of("the command line", names.join(" "));
        let list = Value::List(
            names.iter().map(|name| text(SourceSpan::of("the command line", &**name))).collect(),
        );
        class.insert(entry("file", Node { value: list, span }));
        for (key, column) in [("counts", &self.counts), ("rates", &self.rates)] {
            let Some(column) = column else { continue };
            let [name] = &names[..] else {
                return Err(Error::new(format!("--{key} reads one file, but there are several")));
            };
            class.insert(entry("pattern", text(SourceSpan::of("the command line", "curve"))));
            class.insert(entry("file", text(SourceSpan::of("the command line", &**name))));
            class.insert(entry(key, text(SourceSpan::of_flag(format!("--{key}"), column))));
        }
        if let Some(copies) = &self.copies {
            class.insert(entry(
                "copies",
                settings::value(&SourceSpan::of_flag("--copies", copies))?,
            ));
        }
        class.entries.extend(
            self.log_format
                .iter()
                .map(|it| entry("format", text(SourceSpan::of_flag("--log-format", it)))),
        );
        for (key, flag, pairs) in
            [("fields", "--field", &self.field), ("bots", "--bots", &self.bots)]
        {
            if !pairs.is_empty() {
                class.insert(entry(key, pairs_table(flag, pairs)?));
            }
        }
        if !self.trusted_proxy.is_empty() {
            let ranges = self
                .trusted_proxy
                .iter()
                .map(|range| text(SourceSpan::of_flag("--trusted-proxy", range)));
            let span = SourceSpan::of_flag("--trusted-proxy", self.trusted_proxy.join(","));
            let node = Node { value: Value::List(ranges.collect()), span };
            class.insert(entry("trusted_proxies", node));
        }
        let first = files.first().and_then(|file| file.file_prefix()).filter(|&name| name != "-");
        let mut document = Document::parse(
            &first.unwrap_or("log".as_ref()).to_string_lossy(),
            &SourceSpan::of("", ""),
        )?;
        document.overlay(&class.under("log").under("traffic"));
        self.join
            .iter()
            .try_for_each(|file| document.join(&SourceSpan::of_flag("--join", file)))?;
        Ok(document)
    }
}

/// Adds each of `specs` as a layer. It is named by its `name`, or else after its type, with a
/// number from the second on; one of several types is called `limit`.
pub fn add_layers(document: &mut Document, specs: &[String]) -> Result<()> {
    let mut names: Vec<String> = Vec::new();
    for spec in specs {
        let mut table = settings::spec(&SourceSpan::of_layer(spec))?;
        let written =
            table.remove("name").map(|it| it.node.text("a name").map(str::to_owned)).transpose()?;
        let kind = table.get("type").and_then(|kind| kind.text("").ok()).map(str::to_lowercase);
        let stem = written.or(kind.filter(|kind| kind != "all")).unwrap_or("limit".to_owned());
        let name = unused_name(&stem, &names);
        document.overlay(&table.under(&name).under("layer"));
        names.push(name);
    }
    Ok(())
}

/// The scenario of `specs` alone. There is no traffic to check their labels against, so one
/// request stands in for it, and carries them all.
pub fn layers_alone(specs: &[String], overrides: &Overrides) -> Result<Document> {
    // A product may filter on `method` without a `match`.
    let traffic = r#"traffic.any = { pattern = "burst", size = 1, request.method = "0" }"#;
    let traffic = SourceSpan::of("", traffic);
    let mut document = Document::parse("layers", &traffic)?;
    add_layers(&mut document, specs)?;
    overrides.apply(&mut document)?;

    let tables = |node: Option<&Node>| {
        Vec::from_iter(
            node.and_then(|it| it.table().ok()).into_iter().flat_map(|it| it.entries.clone()),
        )
    };
    let mut labels = Vec::new();
    for layer in tables(document.table.get("layer")) {
        let layer = layer.node.table()?;
        for part in layer.get("key").into_iter().flat_map(Node::items) {
            labels.extend(part.text("a label")?.split('|').map(|name| name.trim().to_owned()));
        }
        let conditions = ["match", "except"].into_iter().flat_map(|key| tables(layer.get(key)));
        labels.extend(conditions.map(|condition| condition.key));
    }
    // An empty name is a mistake, and rlsim sets the others itself.
    labels.retain(|label| {
        !rlsim_scenario::RESERVED_LABELS.iter().chain(&["", "ip"]).any(|it| it == label)
    });
    for label in labels {
        // The value has no letters, so that no filter can miss it by letter case.
        let mut carried: ConfigTable = settings::assignment(&SourceSpan::of("", "label=0"))?;
        carried.entries[0].key = label;
        document.overlay(&carried.under("request").under("any").under("traffic"));
    }
    Ok(document)
}

/// The first of `stem`, `stem-2`, `stem-3` and so on that is not among `taken`, in any letter case.
pub fn unused_name(stem: &str, taken: &[String]) -> String {
    let is_free =
        |name: &String| taken.iter().all(|other| other.to_lowercase() != name.to_lowercase());
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
}

fn text(span: SourceSpan) -> Node {
    Node { value: Value::Text(span.text().to_owned()), span }
}

fn entry(key: &str, node: Node) -> Entry {
    Entry { key: key.to_owned(), span: node.span.clone(), node }
}

/// Each `NAME=TEXT` as it stands, dots and commas included. A label given to `--bots` again
/// makes a list; any other repeat is an error.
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
    Ok(Node { span: table.span.clone(), value: Value::Table(table) })
}
