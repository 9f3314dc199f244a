//! Interns the labels of requests, numbers their clients, and passes them to the sorter.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use super::address::starts_with_address;
use super::bots::BotFilter;
use super::duration::Duration32;
use super::mapping::{FieldMapping, LabelText};
use super::options::DecodeOptions;
use super::parser::RequestGroup;
use super::paths::Paths;
use super::resolution::Stamps;
use super::row_file::{CLIENT, LABELS};
use super::scan::{self, GROUP};
use super::sort::ExternalSorter;
use super::source::{SourceCell, Sources};
use super::statuses::Statuses;
use super::values::Values;
use rlsim_base::error::Result;
use rlsim_base::label::{Filter, Interner, PATH, STATUS, Symbol};

const NO_CLIENT: u32 = u32::MAX;
/// A proxy that makes most of the requests is among this many clients that appear first.
const EARLY_CLIENTS: usize = 1000;

/// The requests of all files, so far.
pub struct Collector<'a> {
    options: &'a DecodeOptions,
    pub interner: &'a mut Interner,
    pub columns: Vec<String>,
    paths: Paths,
    /// Which cell of a request's source each column is, if it is one.
    source_cells: Vec<Option<SourceCell>>,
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
    /// The sum of each.
    pub amount_sums: Vec<f64>,
    /// The column of the label `status`, if there is one, and the symbols of its values.
    status_column: Option<usize>,
    statuses: Statuses,
    /// The current file's stamps, and the digest of its requests if there are several files.
    stamps: Stamps,
    digest: Option<u64>,
}

impl<'a> Collector<'a> {
    pub fn new(options: &'a DecodeOptions, interner: &'a mut Interner) -> Self {
        let mut columns = options.labels.clone();
        if options.paths_for_report && !columns.iter().any(|label| label == PATH) {
            columns.push(PATH.into());
        }
        let bot_filter = |(label, filter): &'a (String, Filter)| {
            let alternatives = options.bots.iter().filter(|it| it.0 == *label).map(|it| &it.1);
            BotFilter::new(filter, alternatives.collect(), options.normalization(label))
        };
        Self {
            status_column: columns.iter().position(|label| label == STATUS),
            statuses: Statuses::default(),
            options,
            interner,
            sorter: ExternalSorter::new(
                columns.len() + options.amounts.len() + usize::from(options.service_times),
            ),
            source_cells: columns.iter().map(|label| SourceCell::named(label)).collect(),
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
            stamps: Stamps::default(),
            digest: None,
        }
    }

    /// Adds the requests of `parsed`, which start on these `lines` of the current file.
    pub fn add(
        &mut self,
        block: &[u8],
        mapping: &FieldMapping,
        parsed: &RequestGroup,
        lines: impl Iterator<Item = u64> + Clone,
    ) -> Result<()> {
        let mut texts = Texts { block, parsed, joined: Vec::new() };
        let (count, width) = (parsed.requests.len(), self.sorter.width());
        match &parsed.timings[..] {
            [] => self.stamps.add(parsed.requests.iter().map(|&(time, _)| time)),
            timings => self.stamps.add(timings.iter().map(|timing| timing.stamp)),
        }
        if parsed.omits_seconds {
            self.stamps.assume_minutes();
        }
        let rows = self.sorter.append(&parsed.requests);
        let names = texts.intern(mapping.client, self.interner);
        self.client_of.resize(self.interner.count() as usize + 1, NO_CLIENT);
        for (row, &name) in rows.chunks_exact_mut(width).zip(&names) {
            let client = &mut self.client_of[name.0 as usize];
            if *client == NO_CLIENT {
                *client = self.clients.len() as u32;
                self.clients.push(name);
                self.bots.push(false);
            }
            self.requests[EARLY_CLIENTS.min(*client as usize)] += 1;
            row[CLIENT] = client.to_le_bytes();
        }
        for (column, &value) in mapping.columns.iter().enumerate() {
            let source_cell = self.source_cells[column];
            let mut labels = match value {
                _ if let Some(cell) = source_cell => {
                    texts.source(cell, value, lines.clone(), &mut self.sources)
                }
                LabelText::Text(extractor) if column == self.options.labels.len() => {
                    self.paths.symbols(block, &parsed.texts[extractor][..count], self.interner)
                }
                _ if value == mapping.client => names,
                LabelText::Text(extractor) if self.status_column == Some(column) => {
                    let spans = &parsed.texts[extractor][..count];
                    self.statuses.symbols(block, spans, self.interner)
                }
                _ => texts.intern(value, self.interner),
            };
            if let Some(values) = self.values.get_mut(column).filter(|_| source_cell.is_none()) {
                values.normalize(&mut labels[..count], self.interner);
            }
            for (row, symbol) in rows.chunks_exact_mut(width).zip(labels) {
                row[LABELS + column] = symbol.0.to_le_bytes();
            }
        }
        let amounts = self.options.amounts.len();
        if amounts > 0 {
            for (row, logged) in rows.chunks_exact_mut(width).zip(parsed.amounts.chunks(amounts)) {
                for (at, amount) in logged.iter().enumerate() {
                    row[LABELS + self.columns.len() + at] = amount.unwrap_or(0).to_le_bytes();
                    self.missing_amounts[at] += u64::from(amount.is_none());
                    self.amount_sums[at] += f64::from(amount.unwrap_or(0));
                }
            }
        }
        if self.options.service_times {
            for (row, timing) in rows.chunks_exact_mut(width).zip(&parsed.timings) {
                let Duration32(symbol) = timing.service.map(Duration32::new).unwrap_or_default();
                row[width - 1] = symbol.0.to_le_bytes();
                self.service_times += u64::from(timing.service.is_some());
            }
        }
        for (&value, filter) in mapping.bots.iter().zip(&mut self.bot_filters) {
            for (row, name) in names[..count].iter().enumerate() {
                let is_bot = &mut self.bots[self.client_of[name.0 as usize] as usize];
                if !*is_bot || filter.coverage.is_open() {
                    *is_bot |= filter.matches(texts.get(row, value))?;
                }
            }
        }
        if self.options.files.len() > 1 && count > 0 {
            // A sum does not depend on where a file's batches end.
            let hashes = (parsed.requests.iter().zip(names))
                .map(|((time, _), name)| FixedState::default().hash_one((time.0, name.0)));
            self.digest = Some(hashes.fold(self.digest.unwrap_or(0), u64::wrapping_add));
        }
        self.sorter.flush_if_full()
    }

    /// Marks the end of a file, whose times are dates or else relative.
    pub fn end_file(&mut self, is_dated: bool) -> Result<()> {
        self.sorter.end_file(std::mem::take(&mut self.stamps).resolution(is_dated))
    }

    /// The digest of the times and clients in the file that has ended, unless that has no
    /// requests or is the only file.
    pub fn take_digest(&mut self) -> Option<u64> {
        self.digest.take()
    }

    /// How many requests there are.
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

/// The texts of a group of requests.
struct Texts<'a> {
    block: &'a [u8],
    parsed: &'a RequestGroup,
    joined: Vec<u8>,
}

impl Texts<'_> {
    fn intern(&mut self, value: LabelText, interner: &mut Interner) -> [Symbol; GROUP] {
        let (mut found, count) = ([Symbol::ABSENT; GROUP], self.parsed.requests.len());
        match value {
            LabelText::Absent => {}
            LabelText::Text(extractor) => {
                let spans = &self.parsed.texts[extractor];
                interner.intern_each(|row| &self.block[spans[row]], &mut found[..count]);
            }
            LabelText::Identity(identity, address) => {
                let (block, texts) = (self.block, &self.parsed.texts);
                let spans = scan::or_else(texts[identity], &texts[address], count);
                interner.intern_each(|row| &block[spans[row]], &mut found[..count]);
                for row in
                    (0..count).filter(|&row| starts_with_address(&block[texts[identity][row]]))
                {
                    found[row] = interner.intern(self.get(row, value));
                }
            }
            _ => (0..count).for_each(|row| found[row] = interner.intern(self.get(row, value))),
        }
        found
    }

    /// One `cell` of each request's source. `path` is where the paths are.
    #[cold]
    fn source(
        &mut self,
        cell: SourceCell,
        path: LabelText,
        mut lines: impl Iterator<Item = u64>,
        sources: &mut Sources,
    ) -> [Symbol; GROUP] {
        let line = |_| Symbol(lines.next().unwrap_or(0).try_into().unwrap_or(u32::MAX));
        match cell {
            SourceCell::File => [Symbol(sources.files.len() as u32 - 1); GROUP],
            SourceCell::Line => std::array::from_fn(line),
            SourceCell::Path => self.intern(path, &mut sources.paths),
        }
    }

    fn get(&mut self, row: usize, value: LabelText) -> &[u8] {
        self.parsed.text(value, self.block, row, &mut self.joined)
    }
}
