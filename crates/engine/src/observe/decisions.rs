//! The rows of `decisions.csv`: one for each attempt, in the order made, streamed as attempts end.
//!
//! A row is written once its attempt and all earlier ones have ended. Rows that pile up behind a
//! long wait go to a temporary file.

use std::collections::{BTreeMap, VecDeque};

use hashbrown::HashMap;

use super::notice::{Notice, Observer, View};
use super::origin::RequestOrigin;
use super::spool::Spool;
use crate::outcome::Outcome;
use rlsim_base::error::{Error, Result};
use rlsim_base::table::{Cell, Column, Row, Unit};
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, Flags, Identity};
use rlsim_model::limiter::{Mode, Probe, Quota};
use rlsim_scenario::Position;

/// Beyond this many records in memory, the oldest go to the spool.
const MAX_PENDING: usize = 1 << 16;

/// The most records of long waits that may be kept behind an attempt that has not ended.
const MAX_HELD: usize = 1 << 23;

const COLUMNS: [(&str, Unit); 17] = [
    ("setup", Unit::Text),
    ("time", Unit::Seconds),
    ("traffic", Unit::Text),
    ("client", Unit::Text),
    ("attempt", Unit::Count),
    ("cost", Unit::Count),
    ("decision", Unit::Text),
    ("layer", Unit::Text),
    ("delay", Unit::Seconds),
    ("retry_after", Unit::Seconds),
    ("outcome", Unit::Text),
    ("status", Unit::Count),
    ("header_retry_after", Unit::Count),
    ("x_ratelimit_limit", Unit::Count),
    ("x_ratelimit_remaining", Unit::Count),
    ("x_ratelimit_reset", Unit::Count),
    ("key", Unit::Text),
];

/// What is known so far of one attempt.
#[derive(Debug)]
struct Record {
    time: Nanos,
    /// The attempt as it started, and then as it was answered.
    attempt: Attempt,
    is_rejected: bool,
    /// The layer that rejected it, or else the last that delayed it.
    layer: Option<u16>,
    /// Its key in each layer that has applied to it.
    keys: Vec<(u16, String)>,
    origin: RequestOrigin,
    delay: Nanos,
    retry_after: Option<Nanos>,
    /// What each limiter had left, until its layer has decided.
    readings: Vec<(u16, Quota)>,
    /// The quota of the limit that rejected it, or else of the one with the least left.
    quota: Option<Quota>,
    outcome: Option<Outcome>,
}

type WriteRow<'a> = Box<dyn FnMut(&Row) -> Result<()> + 'a>;

/// An observer that gives a row for each attempt to `write`.
pub struct DecisionLog<'a> {
    write: WriteRow<'a>,
    /// The oldest rows that are not yet written. It has a gap for each record in `held`.
    spool: Spool,
    /// By number, the records that had not ended when their turn came to be spooled.
    held: BTreeMap<u64, Box<Record>>,
    /// The records that follow the spool, and the number of the first.
    pending: VecDeque<Record>,
    first: u64,
    /// The number of the record of each attempt that has not ended, by class, request and attempt.
    numbers: HashMap<Identity, u64>,
    row: Row,
}

impl<'a> DecisionLog<'a> {
    pub fn columns() -> Vec<Column> {
        COLUMNS
            .into_iter()
            .chain(RequestOrigin::COLUMNS)
            .map(|(name, unit)| Column::new(name, unit))
            .collect()
    }

    pub fn new(write: impl FnMut(&Row) -> Result<()> + 'a) -> Self {
        let row = vec![Cell::Empty; COLUMNS.len() + RequestOrigin::COLUMNS.len()];
        let (spool, held, pending, numbers) = Default::default();
        Self { write: Box::new(write), spool, held, pending, first: 0, numbers, row }
    }

    fn record(&mut self, number: u64) -> Option<&mut Record> {
        match number.checked_sub(self.first) {
            Some(index) => self.pending.get_mut(index as usize),
            None => self.held.get_mut(&number).map(|record| &mut **record),
        }
    }

    /// Writes the records that have ended and follow none that has not.
    fn flush(&mut self, view: View<'_>) -> Result<()> {
        // The spool starts with the gap of the first held record, and is empty if none is held.
        while let Some(first) = self.held.first_entry().filter(|it| it.get().outcome.is_some()) {
            first.remove().fill(&mut self.row, view);
            (self.write)(&self.row)?;
            self.spool.skip_gap()?;
            while self.spool.pop_row(&mut self.row)? {
                (self.write)(&self.row)?;
            }
        }
        while self.held.is_empty()
            && let Some(record) = self.pending.pop_front_if(|record| record.outcome.is_some())
        {
            self.first += 1;
            record.fill(&mut self.row, view);
            (self.write)(&self.row)?;
        }
        self.spill(view)
    }

    /// Moves the records that are too many for `pending` to the spool.
    fn spill(&mut self, view: View<'_>) -> Result<()> {
        while self.pending.len() > MAX_PENDING
            && let Some(record) = self.pending.pop_front()
        {
            if record.outcome.is_some() {
                record.fill(&mut self.row, view);
                self.spool.push(Some(&self.row))?;
            } else {
                self.held.insert(self.first, Box::new(record));
                self.spool.push(None)?;
            }
            self.first += 1;
        }
        if self.held.len() > MAX_HELD {
            let message = "--decisions cannot keep more than 8 million delayed attempts behind one that still waits";
            return Err(
                Error::new(message).help("shorten the run or the queues, or leave out --decisions")
            );
        }
        Ok(())
    }
}

impl Observer for DecisionLog<'_> {
    fn probe(&self) -> Probe {
        Probe { retry: true, quota: true, ..Probe::default() }
    }

    fn observe(&mut self, notice: Notice, attempts: &[Attempt], view: View<'_>) -> Result<()> {
        for attempt in attempts {
            let number = match notice {
                Notice::Started => {
                    self.numbers.insert(attempt.identity(), self.first + self.pending.len() as u64);
                    self.pending.push_back(Record::new(attempt, view));
                    continue;
                }
                Notice::Answered(_) => self.numbers.remove(&attempt.identity()),
                Notice::Read { .. }
                | Notice::Decided { .. }
                | Notice::Delayed(_)
                | Notice::Rejected => self.numbers.get(&attempt.identity()).copied(),
                _ => break,
            };
            // A call to a store can outlive its attempt.
            if let Some(record) = number.and_then(|number| self.record(number)) {
                record.update(notice, attempt, view);
            }
        }
        if matches!(notice, Notice::Answered(_)) { self.flush(view) } else { Ok(()) }
    }
}

impl Record {
    fn new(attempt: &Attempt, view: View<'_>) -> Self {
        Self {
            time: attempt.time(view.now),
            keys: Vec::new(),
            origin: RequestOrigin::of(attempt, view),
            attempt: *attempt,
            is_rejected: false,
            layer: None,
            delay: Nanos::ZERO,
            retry_after: None,
            readings: Vec::new(),
            quota: None,
            outcome: None,
        }
    }

    fn update(&mut self, notice: Notice, attempt: &Attempt, view: View<'_>) {
        match (notice, attempt.decision) {
            (Notice::Read { mode, mut quota }, decision) => {
                // A check has not yet charged what it allowed.
                if mode == Mode::DeferCharge && !decision.is_rejection() {
                    quota.remaining = quota.remaining.saturating_sub(attempt.cost.count());
                }
                self.readings.push((attempt.layer, quota));
            }
            (Notice::Decided { .. }, _) => {
                self.keys.extend(view.key_name(attempt).map(|key| (attempt.layer, key)));
                self.choose_quota(attempt, view);
            }
            (Notice::Delayed(delay), _) => {
                (self.delay, self.layer) = (self.delay + delay, Some(attempt.layer))
            }
            (Notice::Rejected, decision) => {
                (self.is_rejected, self.layer) = (true, Some(attempt.layer));
                self.retry_after = decision.retry_after().map(|retry| retry.reported());
            }
            (Notice::Answered(outcome), _) => {
                self.attempt = *attempt;
                self.outcome =
                    Some(if attempt.is(Flags::ABANDONED) { Outcome::TimedOut } else { outcome });
            }
            _ => {}
        }
    }

    /// Only a rate limit that enforces, and is not in the client, sends headers.
    fn choose_quota(&mut self, attempt: &Attempt, view: View<'_>) {
        let layer = &view.plan.layers[usize::from(attempt.layer)];
        let reading = self.readings.iter().rfind(|(index, _)| *index == attempt.layer);
        let sends_headers = layer.rate().is_some() && !layer.shadow && layer.at != Position::Client;
        let Some(&(_, quota)) = reading.filter(|_| sends_headers) else { return };
        self.quota = match attempt.decision {
            // Under a ban nothing is left until it ends, whatever the limiter holds.
            it if it.is_own_rejection() && layer.ban.is_some() => {
                let retry = attempt.decision.retry_after();
                let reset = retry.map_or(quota.reset, |retry| retry.reported().max(quota.reset));
                Some(Quota { remaining: 0, reset, ..quota })
            }
            it if it.is_own_rejection() => Some(quota),
            it if it.is_allowed() => {
                self.quota.into_iter().chain([quota]).min_by_key(|it| it.remaining)
            }
            _ => self.quota,
        };
    }

    /// Writes the record's cells into `row`, whose text buffers are used again.
    fn fill(&self, row: &mut Row, view: View<'_>) {
        let (outcome, status) = match self.outcome {
            Some(Outcome::Succeeded) => ("succeeded", Some(200)),
            Some(Outcome::Degraded) => ("degraded", Some(200)),
            Some(Outcome::Rejected { status, .. }) => ("rejected", Some(status)),
            Some(Outcome::Shed) => ("failed", Some(503)),
            Some(Outcome::Error) => ("failed", Some(500)),
            Some(Outcome::TimedOut) | None => ("timed_out", None),
        };
        // A client that got no status saw no headers either.
        let status = status.filter(|_| self.attempt.is(Flags::SENT));
        let layer = self.layer.map(|layer| &view.plan.layers[usize::from(layer)]);
        let tells_retry = layer.is_some_and(|layer| layer.tells_retry && !layer.fallback);
        let (quota, told) =
            (status.and(self.quota), status.and(self.retry_after).filter(|_| tells_retry));
        let mut cells = row.iter_mut();
        let mut put = |text: &str, figure: Cell| match cells.next() {
            Some(Cell::Text(old)) if !text.is_empty() => text.clone_into(old),
            Some(cell) => *cell = if text.is_empty() { figure } else { text.into() },
            None => {}
        };
        put(&view.plan.name, Cell::Empty);
        put("", self.time.into());
        put(&view.plan.classes[self.attempt.cohort.class()].name, Cell::Empty);
        put("", view.client_name(self.attempt.client).into());
        put("", u64::from(self.attempt.number).into());
        put("", self.attempt.cost.count().into());
        put(if self.is_rejected { "reject" } else { "allow" }, Cell::Empty);
        put(layer.map_or("", |layer| &layer.name), Cell::Empty);
        put("", self.delay.into());
        put("", self.retry_after.into());
        put(outcome, Cell::Empty);
        put("", status.map(u64::from).into());
        put("", told.map(Nanos::ceil_seconds).into());
        put("", quota.map(|quota| quota.limit).into());
        put("", quota.map(|quota| quota.remaining).into());
        put("", quota.map(|quota| quota.reset.ceil_seconds()).into());
        let key = self.keys.iter().rfind(|(layer, _)| self.layer.is_none_or(|it| it == *layer));
        put(key.map_or("", |(_, key)| key), Cell::Empty);
        self.origin.cells().into_iter().for_each(|cell| put("", cell));
    }
}
