//! Reading a decoded log, and spreading the requests of each coarse stamp.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use rand::RngExt;
use rand_distr::Gamma;

use crate::store::duration::Duration32;
use crate::store::resolution::Resolution;
use crate::store::row_file::{self, CLIENT, COST, LABELS, Partition, RowCell, RowFile};
use rlsim_base::error::Result;
use rlsim_base::label::Symbol;
use rlsim_base::random::{Seed, Stream, draw_gaps};
use rlsim_base::units::{Cost, Nanos};

/// The rows that are read at once. Spreading depends on it, so it must not vary with the labels.
const PAGE_ROWS: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LogRecord<'a> {
    /// The arrival time, from the start of the run.
    pub time: Nanos,
    /// An index into [`Log::clients`](crate::Log::clients).
    pub client: u32,
    /// What the request charges a limiter.
    pub cost: Cost,
    /// The values of [`Log::columns`](crate::Log::columns).
    pub labels: &'a [Symbol],
    /// The numbers in the fields of [`Log::amounts`](crate::Log::amounts).
    pub amounts: &'a [Symbol],
    /// How long it was served, if
    /// [`DecodeOptions::service_times`](crate::DecodeOptions::service_times) asked.
    pub service: Duration32,
}

/// Rows as numbers, and their run times.
#[derive(Debug, Default)]
struct RowPage {
    cells: Vec<Symbol>,
    times: Vec<Nanos>,
}

/// Reads a [`Log`](crate::Log) one page at a time.
#[derive(Debug)]
pub struct Cursor<'a> {
    readers: Vec<PartitionReader<'a>>,
    /// The cells in a row, and the labels and amounts among them.
    width: usize,
    labels: usize,
    amounts: usize,
    page: RowPage,
}

impl<'a> Cursor<'a> {
    pub(crate) fn new(
        partitions: &'a [Partition],
        labels: usize,
        amounts: usize,
        epoch: Nanos,
        seed: Option<u64>,
    ) -> Self {
        // The first partition draws from the seed itself, and each further one from a seed of its
        // own.
        let seeds = std::iter::successors(Some(seed.map(Seed)), |it| Some(it.map(|it| it.nth(1))));
        let readers =
            partitions.iter().zip(seeds).map(|(it, seed)| PartitionReader::new(it, epoch, seed));
        let readers = readers.collect();
        Self {
            readers,
            width: partitions[0].store.width,
            labels,
            amounts,
            page: RowPage::default(),
        }
    }

    /// The requests of the page from the one at `first` on, in time order; ties are in log order.
    #[inline]
    pub fn page(&self, first: usize) -> impl Iterator<Item = LogRecord<'_>> {
        let rows = self.page.cells[first * self.width..].chunks_exact(self.width);
        self.page.times[first..].iter().zip(rows).map(|(&time, row)| {
            let (row, rest) = row.split_at(LABELS);
            let (labels, rest) = rest.split_at(self.labels);
            let (amounts, service) = rest.split_at(self.amounts);
            let service = Duration32(service.first().copied().unwrap_or_default());
            LogRecord {
                time,
                client: row[CLIENT].0,
                cost: Cost(row[COST].0),
                labels,
                amounts,
                service,
            }
        })
    }

    /// One cell of each request from `first` on: the labels come first, then the amounts, and
    /// then the service time.
    #[inline]
    pub fn column(&self, first: usize, column: usize) -> impl Iterator<Item = Symbol> {
        let rows = self.page.cells[first * self.width..].chunks_exact(self.width);
        rows.map(move |row| row[LABELS + column])
    }

    /// Moves on to the next page, which is empty after the last request.
    pub fn turn_page(&mut self) -> Result<()> {
        let Self { readers, width, page, .. } = self;
        if let [only] = &mut readers[..] {
            only.turn_page()?;
            std::mem::swap(page, &mut only.page);
            return Ok(());
        }
        page.cells.clear();
        page.times.clear();
        let mut heads = BinaryHeap::new();
        for (index, reader) in readers.iter_mut().enumerate() {
            heads.extend(reader.peek()?.map(|time| Reverse((time, index))));
        }
        while page.times.len() < PAGE_ROWS as usize
            && let Some(mut head) = heads.peek_mut()
        {
            let Reverse((time, index)) = *head;
            let reader = &mut readers[index];
            page.times.push(time);
            page.cells.extend_from_slice(&reader.page.cells[reader.taken * *width..][..*width]);
            reader.taken += 1;
            match reader.peek()? {
                Some(next) => *head = Reverse((next, index)),
                None => drop(PeekMut::pop(head)),
            }
        }
        Ok(())
    }
}

#[derive(Debug)]
struct PartitionReader<'a> {
    store: &'a RowFile,
    epoch: Nanos,
    spreader: Option<Spreader>,
    /// The rows after the page, as they are stored, and the first row after those.
    ahead: Vec<RowCell>,
    next_row: u64,
    page: RowPage,
    /// How many rows of the page have been merged with those of other partitions.
    taken: usize,
}

impl<'a> PartitionReader<'a> {
    fn new(
        Partition { resolution, store }: &'a Partition,
        epoch: Nanos,
        seed: Option<Seed>,
    ) -> Self {
        let spreader = seed.filter(|_| *resolution != Resolution::Fine).map(|seed| Spreader {
            span: resolution.span(),
            random: seed.stream(),
            sums: Vec::new(),
            reached: Nanos::ZERO,
        });
        let (ahead, page) = Default::default();
        Self { store, epoch, spreader, ahead, next_row: 0, page, taken: 0 }
    }

    /// The time of the next row that has not been taken, if there is one.
    fn peek(&mut self) -> Result<Option<Nanos>> {
        let has_more = self.next_row == 0 || !self.ahead.is_empty();
        if self.taken == self.page.times.len() && has_more {
            self.turn_page()?;
            self.taken = 0;
        }
        Ok(self.page.times.get(self.taken).copied())
    }

    fn turn_page(&mut self) -> Result<()> {
        if self.next_row == 0 {
            self.read_ahead()?;
        }
        let Self { store, epoch, ahead, page: RowPage { cells, times }, .. } = self;
        cells.clear();
        cells.extend(ahead.iter().map(|&cell| Symbol(u32::from_le_bytes(cell))));
        times.clear();
        times.extend(ahead.chunks_exact(store.width).map(|row| row_file::time(row) - *epoch));
        self.read_ahead()?;
        if let Some((spreader, &last)) = self.spreader.as_mut().zip(self.page.times.last()) {
            let (rows, stamp) = (self.ahead.chunks_exact(self.store.width), last + self.epoch);
            let mut beyond = rows.take_while(|row| row_file::time(row) == stamp).count() as u64;
            if beyond == PAGE_ROWS {
                beyond += rows_at(self.store, stamp, self.next_row)?;
            }
            for equal in self.page.times.chunk_by_mut(|a, b| a == b) {
                spreader.spread(equal, if equal[0] == last { beyond } else { 0 });
            }
        }
        Ok(())
    }

    fn read_ahead(&mut self) -> Result<()> {
        let rows = self.next_row..self.store.rows.min(self.next_row + PAGE_ROWS);
        self.next_row = rows.end;
        self.store.read(rows, &mut self.ahead)
    }
}

/// How many rows, from the row `from` on, have `time`.
fn rows_at(store: &RowFile, time: Nanos, from: u64) -> Result<u64> {
    let (mut low, mut high) = (from, store.rows);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if store.time(middle)? == time { (middle + 1, high) } else { (low, middle) };
    }
    Ok(low - from)
}

/// Draws sorted uniform instants for the requests of a stamp. The n instants divide its span in the
/// same proportions as n + 1 exponential gaps. The gaps beyond the page are drawn as one gamma
/// variate.
#[derive(Debug)]
struct Spreader {
    /// The second or minute that one stamp covers.
    span: Nanos,
    random: Stream,
    sums: Vec<f64>,
    /// The last instant that was drawn.
    reached: Nanos,
}

impl Spreader {
    /// Spreads `times`, which are equal and are followed by `beyond` more of their stamp.
    fn spread(&mut self, times: &mut [Nanos], beyond: u64) {
        let Self { span, random, sums, reached } = self;
        sums.resize(times.len(), 0.0);
        draw_gaps(random, sums);
        let sum = sums.iter_mut().fold(0.0, |sum, gap| {
            *gap += sum;
            *gap
        });
        let rest = Gamma::new(beyond as f64 + 1.0, 1.0).expect("the shape is positive");
        let (start, last) = (times[0].max(*reached), times[0] + *span - Nanos(1));
        let scale = (last - start).0 as f64 / (sum + random.sample(rest));
        for (time, sum) in times.iter_mut().zip(sums) {
            *time = Nanos(start.0 + (*sum * scale) as i64 as u64);
            *reached = *time;
        }
    }
}
