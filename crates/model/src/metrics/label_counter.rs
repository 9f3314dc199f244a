//! Attempts and rejections by the value of a label.

use super::{Counts, TOP, highest};
use rlsim_base::dense::{Dense, DenseCounts, DenseIndex};
use rlsim_base::hint::unlikely;
use rlsim_base::label::{Symbol, SymbolTable};

/// Attempts, each counted when it is admitted, rejected or dropped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AttemptCounts {
    pub attempts: u64,
    /// The attempts that a layer rejected.
    pub rejected: u64,
    /// The attempts that bots made.
    pub by_bots: u64,
}

impl AttemptCounts {
    /// One attempt.
    #[inline]
    pub fn one(is_rejected: bool, is_bot: bool) -> Self {
        Self { attempts: 1, rejected: is_rejected.into(), by_bots: is_bot.into() }
    }

    pub(super) fn of(counts: &Counts, by_bots: u64) -> Self {
        Self { attempts: counts.decided(), rejected: counts.rejected_attempts(), by_bots }
    }

    /// The rejected share of the attempts; not a number without any.
    pub fn rejected_share(&self) -> f64 {
        self.rejected as f64 / self.attempts as f64
    }
}

impl std::ops::AddAssign for AttemptCounts {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.attempts += other.attempts;
        self.rejected += other.rejected;
        self.by_bots += other.by_bots;
    }
}

impl std::ops::SubAssign for AttemptCounts {
    fn sub_assign(&mut self, other: Self) {
        self.attempts -= other.attempts;
        self.rejected -= other.rejected;
        self.by_bots -= other.by_bots;
    }
}

/// One of the values of a label that were rejected most.
#[derive(Clone, Debug, Default)]
pub struct Affected {
    /// The label, or `hour`.
    pub label: String,
    /// The value; empty where the label is absent.
    pub value: String,
    /// Its attempts in the whole run.
    pub hits: AttemptCounts,
}

/// The timeline by the values of one label.
#[derive(Clone, Debug, Default)]
pub struct Breakdown {
    pub label: String,
    /// Each value with its attempts in the whole run.
    pub values: Vec<(String, AttemptCounts)>,
    /// A step, an index into `values`, and the attempts of that value in that step, if any.
    pub rows: Vec<(u32, u32, AttemptCounts)>,
}

/// Counts by one label.
#[derive(Debug)]
pub struct LabelCounter {
    /// Numbers the values, unless their symbols are few enough to serve as their numbers.
    values: Option<DenseIndex>,
    /// By value, the attempts that were not rejected and those that were, in the whole run.
    totals: DenseCounts,
    by_bots: Dense<u64>,
    /// By value, the counts of the current step, if steps are kept.
    current: Dense<AttemptCounts>,
    touched: Vec<u32>,
    rows: Option<Vec<(u32, u32, AttemptCounts)>>,
}

impl LabelCounter {
    /// Counts the values in `symbols`, for each step if `by_step` and otherwise only in total.
    pub fn new(symbols: &SymbolTable, by_step: bool) -> Self {
        let values =
            (by_step || symbols.bound() > 1 << 20).then(|| DenseIndex::below(symbols.bound()));
        let rows = by_step.then(Vec::new);
        let (totals, by_bots, current) = Default::default();
        Self { values, totals, by_bots, current, touched: Vec::new(), rows }
    }

    /// Counts `attempts`, each of which is given by its value and by whether a bot made it.
    #[inline(always)]
    pub fn add(&mut self, attempts: impl Iterator<Item = (Symbol, bool)>, is_rejected: bool) {
        self.totals.add(attempts.map(|(symbol, is_bot)| {
            let value = self.values.as_mut().map_or(symbol.0, |it| it.number(symbol.0.into()));
            if unlikely(is_bot) {
                *self.by_bots.at(value) += 1;
            }
            if unlikely(self.rows.is_some()) {
                let current = self.current.at(value);
                self.touched.extend((current.attempts == 0).then_some(value));
                *current += AttemptCounts::one(is_rejected, is_bot);
            }
            (value, is_rejected)
        }));
    }

    /// Ends `step`, and returns how many rows there are so far.
    pub fn close_step(&mut self, step: u32) -> usize {
        let (Some(rows), Some(values)) = (&mut self.rows, &self.values) else { return 0 };
        // Rows are sorted by symbol, because attempts within a step are counted in no fixed order.
        self.touched.sort_unstable_by_key(|&value| values.value(value));
        let taken = |value| (step, value, std::mem::take(self.current.at(value)));
        rows.extend(self.touched.drain(..).map(taken));
        rows.len()
    }

    /// The most affected values, and the breakdown if it was kept by step.
    pub fn finish(self, label: &str, symbols: &SymbolTable) -> (Vec<Affected>, Option<Breakdown>) {
        let symbol =
            |value| Symbol(self.values.as_ref().map_or(value, |it| it.value(value) as u32));
        let hits = |value| {
            let [others, rejected] = self.totals.get(value);
            AttemptCounts {
                attempts: others + rejected,
                rejected,
                by_bots: self.by_bots.get(value),
            }
        };
        let listed =
            self.totals.iter().filter(|(_, [_, rejected])| self.rows.is_some() || *rejected > 0);
        let mut order: Vec<u32> = listed.map(|(value, _)| value).collect();
        order.sort_unstable_by_key(|&value| symbol(value));
        let total = |value| (symbols.text(symbol(value)).into_owned(), hits(value));
        let top = highest(TOP, order.iter().map(|&value| (hits(value).rejected, value)));
        let affected = top.into_iter().map(|(_, value)| total(value));
        let affected = affected.map(|(value, hits)| Affected { label: label.into(), value, hits });
        let breakdown = self.rows.map(|mut rows| {
            let mut positions = vec![0; order.len()];
            order
                .iter()
                .zip(0..)
                .for_each(|(&value, position)| positions[value as usize] = position);
            rows.iter_mut().for_each(|row| row.1 = positions[row.1 as usize]);
            Breakdown {
                label: label.into(),
                values: order.iter().copied().map(total).collect(),
                rows,
            }
        });
        (affected.collect(), breakdown)
    }
}
