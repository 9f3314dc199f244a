//! A class of traffic: read from its table first, and bound to its log and labels later.

pub mod behaviour;
pub mod graph;
pub mod service_time;

use std::sync::Arc;

use crate::input::Inputs;
use crate::input::files::Files;
use crate::label::LabelKeys;
use crate::label::used::UsedLabels;
use crate::selector::{Condition, FilterKeys};
use crate::tagged_union::{TaggedUnion, Variant};
use crate::traffic::behaviour::BehaviourKeys;
use crate::traffic::graph::GraphKeys;
use rlsim_base::error::Result;
use rlsim_base::label::{
    Filter, Normalization, Pool, PoolText, Symbol, SymbolTable, address_range,
};
use rlsim_base::random::RandomCount;
use rlsim_base::settings::{ConfigTable, Count, Located, Named, OneOrMany, Positive, Settings};
use rlsim_base::units::Nanos;
use rlsim_logs::{DecodeOptions, Graph, Log};
use rlsim_model::traffic::pattern::{self, CURVE, Extent, GraphCurve, Pattern};
use rlsim_model::traffic::{
    Class, Copies, LabelSource, LabelValues, Origin, Replay, Scope, Spacing,
};

/// The most clients of a setup.
const MAX_CLIENTS: u64 = 100_000_000;

/// The labels that rlsim sets itself. No class may declare them.
pub const RESERVED_LABELS: [&str; 3] = ["client", "attempt", "global"];

/// The labels whose default value, for a synthetic client, is the client's name.
const NAME_LABELS: [&str; 3] = ["client", "ip", "user"];

/// Refuses a declaration of one of the [`RESERVED_LABELS`].
pub(crate) fn refuse_reserved(label: &Located<String>) -> Result<()> {
    if RESERVED_LABELS.contains(&label.as_str()) {
        return Err(label.error(format!(
            "`{}` is a label that rlsim sets itself; choose another name",
            label.value
        )));
    }
    Ok(())
}

settings! {
    struct ClassKeys {
        /// When the class starts to send. Default: 0.
        start: Nanos = Nanos::ZERO,
        /// When the class stops sending. Default: the scenario's duration.
        stop: Option<Nanos>,
        /// How much of a limit each request uses: a whole number, or a random count such as {
        /// uniform = [1, 5] }. Default: 1.
        cost: Option<RandomCount<0>>,
        /// Whether these clients are bots. Only the reports use this; no layer can see it. Default:
        /// false.
        bot: bool = false,
        /// Labels that each client keeps for the whole run, such as client.plan. Give one value,
        /// values with weights like { free = 9, pro = 1 }, or a numbered pool like "isp-{1..50}".
        client: Named<LabelValues>,
        /// Labels that are chosen anew for each request, such as request.endpoint. Give one value,
        /// values with weights, or a numbered pool.
        request: Named<LabelValues>,
        /// Whole numbers that each request carries, such as tokens: a number, { uniform = [1, 5] }
        /// or { median = 800, p99 = 8000 }.
        amount: Named<RandomCount<0>>,
    }
}

settings! {
    struct PopulationKeys {
        /// How many clients make the requests. Default: 1.
        clients: Count<1, MAX_CLIENTS> = Count(1),
        /// How unevenly the requests are spread over the clients, as a Zipf exponent. At 1, the
        /// second client sends half as much as the first. Default: 0, which is even.
        skew: f64 = 0.0,
    }
}

settings! {
    pub(crate) struct LogKeys {
        /// The path of the log, relative to the scenario. Several logs in a list are merged by
        /// time.
        pub file: Located<OneOrMany<String>>,
        /// The name of a format, or an nginx or Apache format string. Default: detected from the
        /// log.
        pub format: Option<Located<String>>,
        /// The log's field for `time`, `cost`, `client`, `duration`, `service`, a label or an
        /// amount, such as fields.cost = "tokens".
        pub fields: Named<Located<String>>,
        /// How many times faster than recorded the log plays. Default: 1.
        speed: Positive<f64> = Positive(1.0),
        /// Multiplies the traffic. Each copy of the log has new clients, and is shifted in time.
        /// Default: 1.
        copies: Count<1, 1000> = Count(1),
        /// Where to place requests whose times are only whole seconds or minutes. Default: run
        /// twice, once with the requests spread out and once with them all on their time stamp.
        stamps: Option<Spacing>,
        /// A client counts as a bot if any of its requests matches any of these labels, such as
        /// bots.path = "*xmlrpc.php".
        pub bots: FilterKeys,
        /// The addresses or ranges of your own proxies. They are skipped in X-Forwarded-For when
        /// the client's address is looked for.
        trusted_proxies: OneOrMany<Located<String>>,
    }
}

impl LogKeys {
    /// Each label and filter of `bots`, in the order of [`DecodeOptions::bots`].
    pub fn bot_filters(&self) -> impl Iterator<Item = (&Located<String>, &Located<String>)> {
        self.bots.iter().flat_map(|(label, texts)| texts.iter().map(move |text| (label, text)))
    }
}

tagged_union!(PATTERNS, ClassTable, "pattern", pattern_types());

/// Every pattern with its keys.
fn pattern_types() -> Vec<Variant> {
    let kind = |name, own, more| {
        let graph = if name == CURVE { GraphKeys::KEYS } else { &[] };
        Variant::new(name, &[own, graph, more, ClassKeys::KEYS, BehaviourKeys::KEYS])
    };
    let synthetic = pattern::PATTERNS.iter().map(|it| kind(it.name, it.keys, PopulationKeys::KEYS));
    synthetic.chain([kind("log", LogKeys::KEYS, &[])]).collect()
}

#[derive(Debug)]
enum ClassSource {
    Pattern(Arc<dyn Pattern>, PopulationKeys),
    Log(Box<DecodeOptions>, LogKeys),
}

/// A class whose log is not yet decoded.
#[derive(Debug)]
pub(crate) struct UnresolvedClass {
    pub name: Located<String>,
    pub table: ConfigTable,
    keys: ClassKeys,
    source: ClassSource,
    /// The labels that the class declares, followed by those that it has by default.
    labels: Vec<(String, Scope, LabelValues)>,
    /// The graph that the pattern follows, if it is a curve from a file.
    graph: Option<Arc<Graph>>,
    /// The conditions of `bots` that test derived labels. The log's decoder cannot apply those.
    pub derived_bots: Vec<Condition>,
}

impl UnresolvedClass {
    /// Reads a class. The derived labels that its `bots` needs are added to `used`.
    pub fn read(
        name: &Located<String>,
        table: &ConfigTable,
        definitions: &Named<LabelKeys>,
        used: &mut UsedLabels,
        files: Files<'_>,
    ) -> Result<Self> {
        let kind = PATTERNS.check(table)?.0[0].name;
        let graph = if kind == CURVE { graph::read(table, files)?.map(Arc::new) } else { None };
        let mut derived_bots = Vec::new();
        let source = match pattern::PATTERNS.iter().find(|pattern| pattern.name == kind) {
            _ if let Some(graph) = graph.clone() => {
                ClassSource::Pattern(Arc::new(GraphCurve(graph)), PopulationKeys::pick(table)?)
            }
            Some(kind) => ClassSource::Pattern((kind.read)(table)?, PopulationKeys::pick(table)?),
            None => {
                let mut keys = LogKeys::pick(table)?;
                let derived =
                    keys.bots.0.extract_if(.., |it| LabelKeys::find(definitions, &it.0).is_some());
                derived_bots = Condition::read_all(&Named(derived.collect()), used)?;
                ClassSource::Log(decode_options(&keys, files)?.into(), keys)
            }
        };
        let keys = ClassKeys::pick(table)?;
        if keys.stop.is_some_and(|stop| stop <= keys.start) {
            return Err(table.error_at("stop", "the class stops before it has started"));
        }
        let mut labels: Vec<(String, _, _)> = Vec::new();
        for (scope, declared) in [(Scope::Client, &keys.client), (Scope::Request, &keys.request)] {
            for (label, values) in &declared.0 {
                refuse_reserved(label)?;
                if labels.iter().any(|other| other.0 == label.value) {
                    return Err(
                        label.error("this label is in both `client` and `request`; keep only one")
                    );
                }
                let pools = (values.0.iter())
                    .map(|(pool, weight)| (pool.normalized(Normalization::of(label)), *weight));
                labels.push((label.value.clone(), scope, LabelValues(pools.collect())));
            }
        }
        if let ClassSource::Pattern(_, population) = &source {
            let names =
                PoolText::numbered(&format!("{}-", name.value), population.clients.0 as u32);
            labels.extend(
                NAME_LABELS.map(|label| (label.to_owned(), Scope::Client, names.clone().into())),
            );
        }
        let (name, table) = (name.clone(), table.clone());
        Ok(Self { name, table, keys, source, labels, graph, derived_bots })
    }

    /// If the class plays a log, the options for decoding it and the keys that they came from.
    pub fn log(&self) -> Option<(&DecodeOptions, &LogKeys)> {
        match &self.source {
            ClassSource::Log(options, keys) => Some((options, keys)),
            ClassSource::Pattern(..) => None,
        }
    }

    /// The decoded log, if the class plays one.
    pub fn decoded<'a>(&self, inputs: &'a Inputs) -> Option<&'a Arc<Log>> {
        self.log().map(|(options, _)| inputs.log(options))
    }

    /// The scope and the values of a label that the class declares or has by default.
    pub fn declared(&self, label: &str) -> Option<(Scope, &LabelValues)> {
        self.labels.iter().find(|known| known.0 == label).map(|(_, scope, values)| (*scope, values))
    }

    /// The labels that the class's own table sets, in `client`, `request` or `fields`.
    pub fn named_labels(&self) -> impl Iterator<Item = &str> {
        let fields = self.log().into_iter().flat_map(|(_, keys)| keys.fields.names());
        self.keys.client.names().chain(self.keys.request.names()).chain(fields)
    }

    /// The amounts that the class declares.
    pub fn amounts(&self) -> &Named<RandomCount<0>> {
        &self.keys.amount
    }

    /// Every label that its requests can carry.
    pub fn carried<'a>(&'a self, inputs: &'a Inputs) -> impl Iterator<Item = &'a String> {
        let logged = self.decoded(inputs).into_iter().flat_map(|log| &log.available);
        self.labels.iter().map(|label| &label.0).chain(logged)
    }

    /// If the log or graph has dates: the Unix time of its start, and the time in the run at which
    /// the class starts.
    pub fn epoch(&self, inputs: &Inputs) -> Option<(Nanos, Nanos)> {
        let logged = self.decoded(inputs).and_then(|log| log.epoch);
        Some((logged.or_else(|| self.graph.as_ref()?.epoch)?, self.keys.start))
    }

    /// What the user should know about how the graph is read and played.
    pub fn graph_notes(&self) -> Vec<String> {
        let Some(graph) = &self.graph else { return Vec::new() };
        let one_client = format!(
            "a graph names no clients, so all requests count as one client's; to spread them over \
             more, set `traffic.{}.clients`",
            self.name.value
        );
        let one_client = self.table.get("clients").is_none().then_some(one_client);
        graph.notes.iter().cloned().chain(one_client).collect()
    }

    /// Builds the class without its labels. `first_log` is the earliest [`Self::epoch`] in the
    /// setup, and `end` is when arrivals stop. Its clients are numbered after those of `last`.
    pub fn bind(
        &self,
        inputs: &Inputs,
        first_log: (Nanos, Nanos),
        end: Nanos,
        last: Option<&Class>,
    ) -> Result<Class> {
        let ClassKeys { mut start, stop, cost, bot, .. } = self.keys;
        // Dated logs and graphs share one clock.
        let lag = self.epoch(inputs).unwrap_or_default().0 - first_log.0;
        let (origin, clients, skew) = match &self.source {
            ClassSource::Pattern(pattern, population) => {
                start += lag;
                (Origin::Pattern(Arc::clone(pattern)), population.clients.0, population.skew)
            }
            ClassSource::Log(options, LogKeys { speed: Positive(speed), stamps, copies, .. }) => {
                let log = Arc::clone(inputs.log(options));
                let clients = log.clients.len() as u64 * copies.0;
                let (bots, copies) = (log.bots[..].into(), Copies::new(copies.0 as u32, &log));
                let spacing = if log.whole_seconds { *stamps } else { Some(Spacing::Bunched) };
                let offset = start + if *speed == 1.0 { lag } else { lag.scaled(speed.recip()) };
                let replay = Replay { log, offset, speed: *speed, spacing, bots, copies };
                (Origin::Log(replay), clients, 0.0)
            }
        };
        let stop = stop.unwrap_or(Nanos::NEVER).min(end).max(start);
        let first_client = last.map_or(0, |last| last.first_client + last.extent.clients);
        if u64::from(first_client) + clients > MAX_CLIENTS {
            let message = "the classes have more clients than the limit of 100,000,000";
            return Err(self.table.error_at("clients", message));
        }
        let (epoch, clients) = (first_log.0 - first_log.1, clients as u32);
        Ok(Class {
            name: self.name.value.clone(),
            origin,
            extent: Extent { start, stop, clients, epoch },
            first_client,
            skew,
            cost,
            bot,
            labels: Vec::new(),
            derivations: Arc::default(),
            amounts: Vec::new(),
        })
    }

    /// Where the class gets `label` from. `of` is the result of [`Self::bind`].
    pub fn label_source(&self, label: &str, of: &Class, symbols: &mut SymbolTable) -> LabelSource {
        match (self.declared(label), of.replay()) {
            (Some((scope, values)), _) => LabelSource::new(scope, values, symbols),
            (None, _) if label == "global" => LabelSource::Constant(symbols.symbol(label)),
            (None, Some(Replay { log, .. })) if label == "client" => {
                let name = |(&symbol, number)| match symbol {
                    Symbol::ABSENT => symbols.symbol(&format!("{}-{number}", self.name.value)),
                    symbol => symbol,
                };
                let names = Pool::Listed(log.clients.iter().zip(1..).map(name).collect());
                LabelSource::Drawn(Scope::Client, vec![(names, 1.0)])
            }
            (None, replay) => replay
                .and_then(|it| it.log.columns.iter().position(|column| column == label))
                .map_or(LabelSource::Constant(Symbol::ABSENT), LabelSource::Logged),
        }
    }
}

fn decode_options(keys: &LogKeys, files: Files<'_>) -> Result<DecodeOptions> {
    if keys.file.is_empty() {
        return Err(keys.file.error("no file is named"));
    }
    let bots = keys.bot_filters().map(|(label, text)| {
        Ok((label.value.clone(), Filter::for_label(label, text).map_err(|it| it.at(&text.span))?))
    });
    let proxies = (keys.trusted_proxies.iter())
        .map(|text| address_range(text.trim()).map_err(|error| error.at(&text.span)));
    let fields = keys.fields.iter().map(|(name, it)| (name.value.clone(), it.value.clone()));
    Ok(DecodeOptions {
        files: keys.file.iter().map(|name| files.path(name)).collect(),
        format: keys.format.as_ref().map(|format| format.value.clone()),
        fields: fields.collect(),
        paths_for_report: true,
        bots: bots.collect::<Result<_>>()?,
        trusted_proxies: proxies.collect::<Result<_>>()?,
        ..DecodeOptions::default()
    })
}
