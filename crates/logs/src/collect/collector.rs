//! Interns the labels of requests, numbers their clients, and passes them to the sorter.

use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::quality::FixedState;

use crate::collect::bots::BotFilter;
use crate::collect::paths::Paths;
use crate::collect::values::Values;
use crate::mapping::FieldMapping;
use crate::options::DecodeOptions;
use crate::parse::parsed::{ParsedBlock, TextColumn};
use crate::source::{SourceCell, Sources};
use crate::store::duration::Duration32;
use crate::store::resolution::StampStatistics;
use crate::store::row_file::{CLIENT, COST, LABELS};
use crate::store::sort::ExternalSorter;
use rlsim_base::error::Result;
use rlsim_base::label::{Filter, Interner, PATH, Symbol};

const NO_CLIENT: u32 = u32::MAX;
/// A proxy that makes most of the requests is among this many clients that appear first.
const EARLY_CLIENTS: usize = 1000;

/// The requests of all files, so far.
pub struct Collector<'a> {
    options: &'a DecodeOptions,
    pub interner: &'a mut Interner,
    pub columns: Vec<String>,
    paths: Paths,
    pub sources: Sources,
    pub sorter: ExternalSorter,
    /// The name of each client, and whether it is a bot.
    pub clients: Vec<Symbol>,
    pub bots: Vec<bool>,
    /// The requests of each early client, and then of all others together.
    requests: [u64; EARLY_CLIENTS + 1],
    /// The client that each symbol names.
    client_of: Vec<u32>,
    pub bot_filters: Vec<BotFilter<'a>>,
    /// The values of each of [`DecodeOptions::labels`].
    pub values: Vec<Values>,
    /// How many requests have a service time.
    pub service_times: u64,
    /// How many requests lack each of [`DecodeOptions::amounts`].
    pub missing_amounts: Vec<u64>,
    /// The sum of each amount.
    pub amount_sums: Vec<f64>,
    /// The client's name for each request of the current block, and room for another column.
    names: Vec<Symbol>,
    symbols: Vec<Symbol>,
    stamps: StampStatistics,
    /// A digest of the current file's times and clients, if it has requests and there are several
    /// files.
    pub digest: Option<u64>,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a DecodeOptions, interner: &'a mut Interner) -> Self {
        let mut columns = options.labels.clone();
        columns.extend(options.adds_path().then(|| PATH.into()));
        let bot_filter = |(label, filter): &'a (String, Filter)| {
            let alternatives = options.bots.iter().filter(|it| it.0 == *label).map(|it| &it.1);
            BotFilter::new(filter, alternatives.collect(), options.normalization(label))
        };
        Self {
            names: Vec::new(),
            symbols: Vec::new(),
            options,
            interner,
            sorter: ExternalSorter::new(
                columns.len() + options.amounts.len() + usize::from(options.service_times),
            ),
            sources: Sources::default(),
            columns,
            paths: Paths::default(),
            clients: Vec::new(),
            requests: [0; EARLY_CLIENTS + 1],
            bots: Vec::new(),
            client_of: Vec::new(),
            bot_filters: options.bots.iter().map(bot_filter).collect(),
            values: options
                .labels
                .iter()
                .map(|it| Values::new(options.normalization(it)))
                .collect(),
            service_times: 0,
            amount_sums: vec![0.0; options.amounts.len()],
            missing_amounts: vec![0; options.amounts.len()],
            stamps: StampStatistics::default(),
            digest: None,
        }
    }

    /// Adds the requests that were `parsed` from `block`, which has `lines_before` it in its file.
    pub fn add(
        &mut self,
        block: &[u8],
        mapping: &FieldMapping,
        parsed: &ParsedBlock,
        lines_before: u64,
    ) -> Result<()> {
        match &parsed.timings[..] {
            [] => self.stamps.add(parsed.times.iter().copied()),
            timings => self.stamps.add(timings.iter().map(|timing| timing.stamp)),
        }
        self.sorter.append(&parsed.times);
        self.sorter.fill(COST, parsed.costs.iter().map(|cost| cost.0));
        self.add_clients(block, &parsed.texts[0]);
        self.add_labels(block, mapping, parsed, lines_before);
        self.add_quantities(parsed);
        for (&text, filter) in mapping.bots.iter().zip(&mut self.bot_filters) {
            for (name, &value) in self.names.iter().zip(&parsed.texts[text].spans) {
                let is_bot = &mut self.bots[self.client_of[name.0 as usize] as usize];
                if !*is_bot || filter.coverage.is_open() {
                    *is_bot |= filter.matches(&block[value])?;
                }
            }
        }
        if self.options.files.len() > 1 && !parsed.times.is_empty() {
            // A sum does not depend on where a file's blocks end.
            let hashes = (parsed.times.iter().zip(&self.names))
                .map(|(time, name)| FixedState::default().hash_one((time.0, name.0)));
            self.digest = Some(hashes.fold(self.digest.unwrap_or(0), u64::wrapping_add));
        }
        self.sorter.flush_if_full()
    }

    #[inline(never)]
    fn add_clients(&mut self, block: &[u8], names: &TextColumn) {
        intern(self.interner, block, names, &mut self.names);
        self.client_of.resize(self.interner.count() as usize + 1, NO_CLIENT);
        let client_of = &mut self.client_of[..];
        // Reading all the entries first lets their cache misses overlap.
        black_box(self.names.iter().fold(0, |any, name| any | client_of[name.0 as usize]));
        let clients = self.names.iter().map(|&name| {
            let client = &mut client_of[name.0 as usize];
            if *client == NO_CLIENT {
                *client = self.clients.len() as u32;
                self.clients.push(name);
            }
            self.requests[EARLY_CLIENTS.min(*client as usize)] += 1;
            *client
        });
        self.sorter.fill(CLIENT, clients);
        self.bots.resize(self.clients.len(), false);
    }

    #[inline(never)]
    fn add_labels(
        &mut self,
        block: &[u8],
        mapping: &FieldMapping,
        parsed: &ParsedBlock,
        lines_before: u64,
    ) {
        let Self { interner, symbols, sources, .. } = self;
        for (column, (label, &text)) in self.columns.iter().zip(&mapping.columns).enumerate() {
            let texts = &parsed.texts[text];
            let line = |&line| (lines_before + u64::from(line)).try_into().unwrap_or(u32::MAX);
            symbols.clear();
            match (SourceCell::named(label), self.values.get_mut(column)) {
                (Some(SourceCell::File), _) => {
                    symbols.resize(parsed.lines.len(), Symbol(sources.files.len() as u32));
                }
                (Some(SourceCell::Line), _) => {
                    symbols.extend(parsed.lines.iter().map(line).map(Symbol));
                }
                (Some(SourceCell::Path), _) => intern(&mut sources.paths, block, texts, symbols),
                (None, None) => self.paths.name_all(block, texts, interner, symbols),
                (None, Some(values)) => {
                    match text {
                        0 => symbols.extend(&self.names),
                        _ => intern(interner, block, texts, symbols),
                    }
                    values.normalize(symbols, interner);
                }
            }
            self.sorter.fill(LABELS + column, symbols.iter().map(|symbol| symbol.0));
        }
    }

    /// Fills the cells after the labels: the amounts, and then the service time.
    fn add_quantities(&mut self, parsed: &ParsedBlock) {
        let (first, count) = (LABELS + self.columns.len(), self.options.amounts.len());
        for index in 0..count {
            let amounts = parsed.amounts.chunks_exact(count).map(|amounts| {
                self.missing_amounts[index] += u64::from(amounts[index].is_none());
                self.amount_sums[index] += f64::from(amounts[index].unwrap_or(0));
                amounts[index].unwrap_or(0)
            });
            self.sorter.fill(first + index, amounts);
        }
        if self.options.service_times {
            let durations = parsed.timings.iter().map(|timing| {
                self.service_times += u64::from(timing.service.is_some());
                timing.service.map(Duration32::new).unwrap_or_default().0.0
            });
            self.sorter.fill(first + count, durations);
        }
    }

    /// Marks the end of the file called `name`, whose times are dates or else relative.
    pub fn end_file(&mut self, name: &str, is_dated: bool, omits_seconds: bool) -> Result<()> {
        self.sources.files.push(name.into());
        self.sorter.end_file(std::mem::take(&mut self.stamps).resolution(is_dated, omits_seconds))
    }

    pub fn requests(&self) -> u64 {
        self.requests.iter().sum()
    }

    /// The names of the `count` early clients with the most requests, and their requests.
    pub fn busiest(&self, count: usize) -> Vec<(&[u8], u64)> {
        let names = self.clients.iter().take(EARLY_CLIENTS).map(|&name| self.interner.bytes(name));
        let mut busiest: Vec<_> = names.zip(self.requests).collect();
        busiest.sort_by_key(|&(_, requests)| std::cmp::Reverse(requests));
        busiest.truncate(count);
        busiest
    }
}

fn intern(interner: &mut Interner, block: &[u8], texts: &TextColumn, symbols: &mut Vec<Symbol>) {
    interner.intern_all(&texts.keys, |row| &block[texts.spans[row]], symbols);
}
