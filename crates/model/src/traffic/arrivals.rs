//! The arrivals of all classes, made lazily and merged in order of time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::label_source::LabelSampler;
use super::lookahead::Lookahead;
use super::pattern::Arrival;
use super::picker::Picker;
use super::{AmountSource, Class, LabelSource, Origin, Replay, Spacing};
use crate::attempt::{Attempt, AttemptId, Cohort};
use rlsim_base::error::Result;
use rlsim_base::hint::prefetch;
use rlsim_base::label::{Amount, Symbol};
use rlsim_base::random::Seed;
use rlsim_base::units::{Cost, Nanos};
use rlsim_logs::{Cursor, LogRecord};

enum ArrivalSource<'a> {
    Pattern(Lookahead),
    /// A log can be played several times over. The duration is how much later this copy of it
    /// plays.
    Log(Cursor<'a>, &'a Replay, Nanos),
}

/// The arrivals of one class, or of one copy of its log, which are generated a buffer at a time.
struct ArrivalStream<'a> {
    class: &'a Class,
    position: u16,
    /// What its first attempts have in common. Copying this takes fewer stores than making one.
    template: Attempt,
    copy: u32,
    /// The number of its first client among those of all classes.
    first_client: u32,
    source: ArrivalSource<'a>,
    buffer: Vec<Arrival>,
    /// The cost of each arrival in the buffer. It is empty if all cost 1.
    costs: Vec<Cost>,
    taken: usize,
    /// Whether the buffer holds the last arrivals. For a log, it mirrors the cursor's page.
    is_exhausted: bool,
    samplers: Vec<LabelSampler<'a>>,
    cost_seed: Seed,
    amount_seeds: Vec<Seed>,
    next_serial: u64,
}

impl<'a> ArrivalStream<'a> {
    fn new(class: &'a Class, position: u16, copy: u32, seed: Seed, spacing: Spacing) -> Self {
        let (seed, clients) = (seed.named(&class.name), class.extent.clients / class.copies());
        let source = match &class.origin {
            Origin::Pattern(pattern) => ArrivalSource::Pattern(Lookahead::new(
                pattern.generator(class.extent, seed.named("arrivals").stream()),
                Picker::new(clients, class.skew, pattern.in_turn(), seed.named("clients").stream()),
                pattern.expected(class.extent),
            )),
            Origin::Log(replay) => {
                let is_spread = replay.spacing.unwrap_or(spacing) == Spacing::Spread;
                let spread = (0..copy).fold(seed.named("arrivals"), |it, _| it.named("copy"));
                let shift = replay.copies.shift(copy, seed.named("copies"));
                ArrivalSource::Log(replay.log.cursor(is_spread.then_some(spread.0)), replay, shift)
            }
        };
        let samplers = (class.labels.iter()).map(|(name, source)| {
            LabelSampler::new(source, clients, seed.named("labels").named(name))
        });
        Self {
            class,
            position,
            template: Attempt::new(Nanos::ZERO, 0, 0, Cost::ONE, Cohort::new(position, class.bot)),
            copy,
            first_client: class.first_client + copy * clients,
            source,
            buffer: Vec::new(),
            costs: Vec::new(),
            taken: 0,
            is_exhausted: false,
            samplers: samplers.collect(),
            cost_seed: seed.named("cost"),
            amount_seeds: (class.amounts.iter())
                .map(|(name, _)| seed.named("amounts").named(name))
                .collect(),
            next_serial: class.replay().map_or(0, |it| it.log.requests * u64::from(copy)),
        }
    }

    /// The time of the next arrival, if there is one.
    fn peek(&mut self) -> Result<Option<Nanos>> {
        if self.taken == self.buffer.len() && !self.is_exhausted {
            self.refill()?;
        }
        Ok(self.buffer.get(self.taken).map(|arrival| arrival.time))
    }

    fn refill(&mut self) -> Result<()> {
        self.taken = 0;
        match &mut self.source {
            ArrivalSource::Pattern(lookahead) => lookahead.next(&mut self.buffer),
            ArrivalSource::Log(cursor, replay, shift) => {
                cursor.turn_page()?;
                let arrival = |it: LogRecord<'_>| Arrival {
                    time: replay.instant(it.time + *shift),
                    client: it.client,
                };
                self.buffer.clear();
                self.buffer.extend(cursor.page(0).map(arrival));
            }
        }
        match (self.class.cost, &self.source) {
            (None, ArrivalSource::Log(cursor, replay, _)) if replay.log.has_costs => {
                self.costs.clear();
                self.costs.extend(cursor.page(0).map(|record| record.cost));
            }
            (Some(_), _) => {
                self.costs = (self.next_serial..)
                    .take(self.buffer.len())
                    .map(|serial| self.cost(serial))
                    .collect();
            }
            (None, _) => {}
        }
        let is_in_time = |arrival: &Arrival| arrival.time < self.class.extent.stop;
        let in_time = match self.buffer.last() {
            Some(last) if is_in_time(last) => self.buffer.len(),
            _ => self.buffer.partition_point(is_in_time),
        };
        self.is_exhausted = in_time < self.buffer.len().max(1);
        self.buffer.truncate(in_time);
        Ok(())
    }

    fn cost(&self, serial: u64) -> Cost {
        self.class.cost.map_or(Cost::ONE, |cost| Cost(cost.draw(&mut self.cost_seed.rng(serial))))
    }

    /// Moves the buffered arrivals before `until` to `batch`, from index `first` on and as far as
    /// they fit, and writes a row of `labels` for each. Returns their number.
    #[inline]
    fn take(
        &mut self,
        until: Nanos,
        batch: &mut [Attempt],
        first: usize,
        labels: &mut [Symbol],
    ) -> usize {
        let (attempts, labels) =
            (&mut batch[first..], &mut labels[first * self.class.row_width()..]);
        let arrivals = &self.buffer[self.taken..self.buffer.len().min(self.taken + attempts.len())];
        let arrivals = match arrivals.last() {
            Some(last) if last.time < until => arrivals,
            _ => &arrivals[..arrivals.iter().take_while(|arrival| arrival.time < until).count()],
        };
        let (first_client, bot, class, next_serial) =
            (self.first_client, self.class.bot, self.position, self.next_serial);
        let logged_bots = self.class.replay().map_or(&[][..], |replay| &replay.bots);
        let attempts = &mut attempts[..arrivals.len()];
        for (index, (attempt, arrival)) in attempts.iter_mut().zip(arrivals).enumerate() {
            *attempt = self.template;
            (attempt.arrived, attempt.client) = (arrival.time, first_client + arrival.client);
            (attempt.serial, attempt.id) =
                (next_serial + index as u64, (first + index) as AttemptId);
        }
        for (attempt, &cost) in attempts.iter_mut().zip(self.costs.iter().skip(self.taken)) {
            attempt.cost = cost;
        }
        if !logged_bots.is_empty() && !bot {
            for (attempt, arrival) in attempts.iter_mut().zip(arrivals) {
                attempt.cohort = Cohort::new(class, logged_bots[arrival.client as usize]);
            }
        }
        self.label(arrivals, labels);
        let count = arrivals.len();
        // Another core may have written the next ones.
        let next = &self.buffer[self.taken + count..];
        next.iter().take(count).step_by(4).for_each(|arrival| prefetch(Some(arrival)));
        (self.taken, self.next_serial) = (self.taken + count, next_serial + count as u64);
        count
    }

    /// Writes a row of `labels` for each of the next `arrivals`.
    #[inline]
    fn label(&self, arrivals: &[Arrival], labels: &mut [Symbol]) {
        let width = self.class.row_width();
        for (label, sampler) in self.samplers.iter().enumerate() {
            let rows = labels.chunks_exact_mut(width).zip(arrivals);
            match (sampler.source, &self.source) {
                (&LabelSource::Logged(column), ArrivalSource::Log(cursor, ..)) => {
                    rows.zip(cursor.column(self.taken, column))
                        .for_each(|((row, _), symbol)| row[label] = symbol);
                }
                (&LabelSource::Constant(value), _) => rows.for_each(|(row, _)| row[label] = value),
                _ => rows.zip(self.next_serial..).for_each(|((row, arrival), serial)| {
                    row[label] = sampler.symbol(arrival.client, serial)
                }),
            }
        }
        if !self.class.derivations.is_empty() || !self.class.amounts.is_empty() || self.copy > 0 {
            self.complete(&mut labels[..arrivals.len() * width]);
        }
    }

    /// Adds the derived labels and the amounts to the `rows` of the next arrivals. In each further
    /// copy of a log, it also renames the values that identify clients.
    #[inline(never)]
    fn complete(&self, rows: &mut [Symbol]) {
        let width = self.class.row_width();
        for derivation in &*self.class.derivations {
            derivation.apply(rows, width);
        }
        for (index, (_, source)) in self.class.amounts.iter().enumerate() {
            let (amount, rows) = (Amount::new(index), rows.chunks_exact_mut(width));
            match (source, &self.source) {
                (AmountSource::Drawn(count), _) => {
                    for (row, serial) in rows.zip(self.next_serial..) {
                        amount.set(row, count.draw(&mut self.amount_seeds[index].rng(serial)));
                    }
                }
                (&AmountSource::Logged(column), ArrivalSource::Log(cursor, ..)) => {
                    let logged = cursor.column(self.taken, column);
                    rows.zip(logged).for_each(|(row, Symbol(number))| amount.set(row, number));
                }
                (AmountSource::Logged(_), ArrivalSource::Pattern(..)) => {}
                (AmountSource::Label { cell, numbers, .. }, _) => {
                    rows.for_each(|row| amount.set(row, numbers.get(row[*cell])));
                }
            }
        }
        if let Some(replay) = self.class.replay().filter(|_| self.copy > 0 && width > 0) {
            replay.copies.rename(self.copy, &self.class.derivations, rows, width);
        }
    }
}

/// All classes' arrivals. At one instant, they come in the order of the classes.
pub struct Arrivals<'a> {
    /// Those of the classes, and then those of further copies.
    streams: Vec<ArrivalStream<'a>>,
    /// The next arrival of each stream that has one.
    heads: BinaryHeap<Reverse<(Nanos, u32)>>,
}

impl<'a> Arrivals<'a> {
    /// The maximum size of a batch, chosen so that its data fits the L1 cache.
    pub const BATCH: usize = 128;

    /// The arrivals that `seed` gives. Every class has the same labels, in the same order.
    /// `spacing` applies to the logs that do not set their own.
    pub fn new(
        classes: impl Iterator<Item = &'a Class>,
        seed: Seed,
        spacing: Spacing,
    ) -> Result<Self> {
        let copies = classes.zip(0..).flat_map(|(class, position)| {
            (0..class.copies())
                .map(move |it| ArrivalStream::new(class, position, it, seed, spacing))
        });
        let mut streams: Vec<_> = copies.collect();
        streams.sort_by_key(|stream| stream.copy);
        let mut heads = BinaryHeap::new();
        for (stream, index) in streams.iter_mut().zip(0..) {
            heads.extend(stream.peek()?.map(|time| Reverse((time, index))));
        }
        Ok(Self { streams, heads })
    }

    /// The time of the next arrival, or [`Nanos::NEVER`].
    pub fn next(&self) -> Nanos {
        self.heads.peek().map_or(Nanos::NEVER, |head| head.0.0)
    }

    /// Puts the next arrivals before `until` in `attempts`, with a row of `labels` each, and
    /// returns their number. Each has its index as its id.
    pub fn fill(
        &mut self,
        until: Nanos,
        attempts: &mut [Attempt],
        labels: &mut [Symbol],
    ) -> Result<usize> {
        let mut count = 0;
        while count < attempts.len()
            && self.next() < until
            && let Some(Reverse((_, index))) = self.heads.pop()
        {
            // This stream's turn lasts until another's next arrival. In a tie the lower index goes
            // first, so that stream also takes the tied instant.
            let turn_end = self.heads.peek().map_or(until, |&Reverse((time, other))| {
                until.min(time + Nanos(u64::from(index < other)))
            });
            let stream = &mut self.streams[index as usize];
            count += stream.take(turn_end, attempts, count, labels);
            self.heads.extend(stream.peek()?.map(|time| Reverse((time, index))));
        }
        Ok(count)
    }

    /// A further request of `client`, who is in the closed-loop `class`, with its row of `labels`.
    pub fn next_in_loop(
        &mut self,
        class: u16,
        client: u32,
        time: Nanos,
        labels: &mut [Symbol],
    ) -> Attempt {
        let stream = &mut self.streams[usize::from(class)];
        stream.label(&[Arrival { time, client: client - stream.class.first_client }], labels);
        let serial = stream.next_serial;
        stream.next_serial += 1;
        Attempt { arrived: time, serial, client, cost: stream.cost(serial), ..stream.template }
    }
}
