//! Recorded traffic: access logs and traces.
//!
//! A log is decoded once, in these stages:
//!
//! 1. `input` decompresses a file into blocks of lines, and `wrapper` removes what container
//!    runtimes and log shippers put around each line.
//! 2. From the first block, `formats` recognises the layout of the lines, and `mapping` finds the
//!    fields that hold the time, the cost and the labels.
//! 3. `parse` turns each block into requests. `read` runs this stage on several threads.
//! 4. `collect` interns the labels and numbers the clients, one block after another.
//! 5. `store` sorts the requests by time in a temporary file, which each run reads with a [`Cursor`].

#[macro_use]
extern crate rlsim_base;

mod client;
mod collect;
mod formats;
mod input;
mod mapping;
mod messages;
mod names;
mod options;
mod parse;
mod read;
mod sample;
mod source;
mod store;
mod survey;
mod tables;
mod text;
mod wrapper;

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use collect::collector::Collector;
use itertools::Itertools;
pub use names::{loose, position as field_position};
pub use options::{DecodeError, DecodeOptions, LogSetting};
use read::duplicates::DuplicateCheck;
use read::summary::{FEW_CLIENTS, Summary};
pub use source::{SOURCE_LABELS, Source, Sources};
pub use store::cursor::{Cursor, LogRecord};
pub use store::duration::Duration32;
pub use store::resolution::Resolution;
use store::row_file::Partition;
pub use survey::{Survey, peer_field, survey};
pub use tables::csv_file::CsvFile;
pub use tables::graph::{Graph, Interval, Measure};
pub use text::number::whole_number;

use rlsim_base::error::{Error, Result};
use rlsim_base::label::{CLIENT, Interner, Symbol};
use rlsim_base::units::{Nanos, thousands};

/// Progress is reported each time this many bytes have been read.
const REPORT_EVERY: u64 = 4 << 20;

/// A decoded log, which any number of runs can read at once.
#[derive(Debug)]
pub struct Log {
    /// At least one.
    pub requests: u64,
    /// Each client's name. A log that names none has one client, whose name is absent.
    pub clients: Vec<Symbol>,
    pub bots: Vec<bool>,
    /// The Unix time at which the run starts. `None` if the log's times are relative.
    pub epoch: Option<Nanos>,
    /// How many seconds the time zone of the first stamp is ahead of UTC.
    pub utc_offset: i32,
    /// The run time of the first request.
    first: Nanos,
    /// The run time of the last request, before any spreading.
    pub last: Nanos,
    /// The latest run time that spreading can give a request.
    pub last_spread: Nanos,
    /// Whether any file is stamped in whole seconds or minutes, so that spreading applies.
    pub whole_seconds: bool,
    /// How many requests have a [`LogRecord::service`], if service times were asked for.
    pub service_times: Option<u64>,
    /// For each filter of [`DecodeOptions::bots`] that fits no request, a value that it would fit
    /// in another letter case.
    pub bot_near_misses: Vec<Option<String>>,
    pub has_costs: bool,
    /// The names of [`LogRecord::labels`].
    pub columns: Vec<String>,
    /// The names of [`LogRecord::amounts`].
    pub amounts: Vec<String>,
    /// The mean of each amount.
    pub mean_amounts: Vec<f64>,
    /// Every label that this log could give.
    pub available: Vec<String>,
    /// What the user should know about how the log was read.
    pub notes: Vec<String>,
    /// What the cells of [`SOURCE_LABELS`] stand for, if they are among its labels.
    pub sources: Sources,
    /// The label that identifies clients, unless it is `client` or the address.
    client_label: Option<String>,
    /// The values of each of [`DecodeOptions::labels`].
    values: Vec<Vec<Symbol>>,
    /// The requests, in partitions that are spread separately and merged as they are read.
    partitions: Vec<Partition>,
}

impl Log {
    /// A cursor before the first page. With a seed, the requests of each coarse stamp are spread
    /// at random over its second or minute, in log order.
    pub fn cursor(&self, spread_seed: Option<u64>) -> Cursor<'_> {
        let (labels, amounts) = (self.columns.len(), self.amounts.len());
        Cursor::new(&self.partitions, labels, amounts, self.epoch.unwrap_or_default(), spread_seed)
    }

    /// The [column](Cursor::column) of the amount called `name`, if it was decoded.
    pub fn amount_column(&self, name: &str) -> Option<usize> {
        Some(self.columns.len() + self.amounts.iter().position(|known| known == name)?)
    }

    /// The [column](Cursor::column) of the service times, if they were decoded.
    pub fn service_column(&self) -> usize {
        self.columns.len() + self.amounts.len()
    }

    /// The time from the first request to the last.
    pub fn length(&self) -> Nanos {
        self.last - self.first
    }

    /// Whether `label` says who a client is, as an address, a user or an API key does.
    pub fn is_identity(&self, label: &str) -> bool {
        self.client_label.as_deref() == Some(label) || client::names_a_client(label)
    }

    /// The resolutions of its files, from the finest.
    pub fn resolutions(&self) -> impl Iterator<Item = Resolution> {
        self.partitions.iter().map(|partition| partition.resolution).dedup()
    }

    /// The values that its requests have for `label`, if that is `client` or was decoded.
    pub fn values(&self, label: &str) -> &[Symbol] {
        match self.columns.iter().zip(&self.values).find(|(column, _)| *column == label) {
            Some((_, values)) => values,
            None if label == CLIENT => &self.clients,
            None => &[],
        }
    }
}

/// Decodes the files of `options`, and adds their texts to `interner`. From time to time `progress`
/// is told the bytes read and the total, which is 0 if it is unknown.
pub fn decode(
    options: &DecodeOptions,
    interner: &mut Interner,
    progress: &(dyn Fn(u64, u64) + Sync),
) -> Result<Log, DecodeError> {
    // Symbols and clients are numbered as they appear, which must not depend on the order of the
    // arguments.
    let mut files: Vec<_> = options.files.iter().collect();
    files.sort_unstable();
    let size = |path: &&PathBuf| path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    let total = files.iter().map(size).sum::<Option<u64>>().unwrap_or(0);
    let (counters, mut reported) = (input::ReadCounts::default(), 0);
    let mut report = || {
        let bytes = counters.bytes.load(Ordering::Relaxed);
        if bytes >= reported + REPORT_EVERY {
            reported = bytes;
            progress(reported, total);
        }
    };
    let (mut collector, mut summary) = (Collector::new(options, interner), Summary::default());
    let mut duplicates = DuplicateCheck::default();
    for path in &files {
        read::file::read(path, options, &mut collector, &mut summary, &counters, &mut report)?;
        collector.digest.take().map_or(Ok(()), |digest| duplicates.check(path, digest))?;
    }

    summary.messages += counters.messages.into_inner();
    let requests = collector.requests();
    let mut notes = summary.notes(options, requests, &collector.busiest(FEW_CLIENTS))?;
    if requests == 0 {
        let cause = match files[..] {
            [path] => format!("{} is empty: it has no requests", input::name(path)),
            _ => "the log files are empty: they have no requests".to_owned(),
        };
        return Err(Error::new(cause).into());
    }
    summary.check_names(options)?;
    for (name, &count) in options.amounts.iter().zip(&collector.missing_amounts) {
        if count > 0 {
            notes.push(format!(
                "`{name}` is missing from {} of the requests, and is taken as 0 there",
                thousands(count)
            ));
        }
    }

    let mean_amounts = collector.amount_sums.iter().map(|sum| sum / requests as f64).collect();
    let partitions = collector.sorter.finish()?;
    let (mut first, mut last, mut last_spread) = (Nanos::NEVER, Nanos::ZERO, Nanos::ZERO);
    for Partition { store, resolution } in &partitions {
        let latest = store.time(store.rows - 1)?;
        (first, last) = (first.min(store.time(0)?), last.max(latest));
        last_spread = last_spread.max(latest + resolution.span() - Nanos(1));
    }
    let epoch = (summary.is_dated == Some(true)).then(|| Nanos::seconds(first.0 / Nanos::SECOND.0));
    let chosen = summary.client.as_ref().and_then(|source| source.label());
    let client_label = options.source(CLIENT).or(chosen).map(String::from);
    Ok(Log {
        requests,
        clients: collector.clients,
        bots: collector.bots,
        epoch,
        utc_offset: summary.utc_offset.unwrap_or(0),
        sources: collector.sources,
        first: first - epoch.unwrap_or_default(),
        client_label,
        last: last - epoch.unwrap_or_default(),
        last_spread: last_spread - epoch.unwrap_or_default(),
        whole_seconds: partitions.iter().any(|partition| partition.resolution != Resolution::Fine),
        service_times: options.service_times.then_some(collector.service_times),
        bot_near_misses: collector
            .bot_filters
            .into_iter()
            .map(|it| it.coverage.near_miss())
            .collect(),
        has_costs: summary.has_costs,
        columns: collector.columns,
        amounts: options.amounts.clone(),
        mean_amounts,
        available: summary.available,
        notes,
        values: collector.values.into_iter().map(|it| it.distinct).collect(),
        partitions,
    })
}
