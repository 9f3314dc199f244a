//! An external merge sort of requests by time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use itertools::Itertools;

use crate::store::resolution::Resolution;
use crate::store::row_file::{
    COST, LABELS, Partition, ROUND_ROWS, RowCell, RowFile, set_time, time,
};
use rlsim_base::error::Result;
use rlsim_base::units::{Cost, Nanos};

/// Sizes in cells: what is sorted at once, and what is read or written at once.
const CHUNK: usize = 1 << 19;
const PAGE: usize = 1 << 13;
/// How many sorted runs are merged at once.
const FAN_IN: usize = 256;
/// Beyond this many partitions, coarse files that overlap in time share one, which bounds a
/// cursor's memory.
const MAX_PARTITIONS: usize = 32;

/// Files whose rows will form one [`Partition`].
struct FileGroup {
    resolution: Resolution,
    /// The stretches of rows that are in order among themselves.
    runs: Vec<Range<u64>>,
    /// The time of the first row that was given, and the latest time of any.
    start: Nanos,
    end: Nanos,
    /// Whether times may lie between stamps, because durations were subtracted.
    needs_rounding: bool,
}

/// Takes rows in any order and sorts them, keeping rows of equal time in the order given.
pub struct ExternalSorter {
    store: RowFile,
    /// The files that have ended, and the sorted runs of the current one.
    files: Vec<FileGroup>,
    runs: Vec<Range<u64>>,
    /// Rows that are not yet written, and where those that were appended last start.
    chunk: Vec<RowCell>,
    appended: usize,
    /// Whether the unwritten rows continue the last run, and the time of the last row.
    is_in_order: bool,
    last: Nanos,
    file_start: Option<Nanos>,
    whole_seconds: bool,
}

impl ExternalSorter {
    /// A sorter for rows with this many `labels`.
    pub fn new(labels: usize) -> Self {
        Self {
            store: RowFile::new(LABELS + labels),
            files: Vec::new(),
            runs: Vec::new(),
            chunk: Vec::new(),
            appended: 0,
            is_in_order: true,
            last: Nanos::ZERO,
            file_start: None,
            whole_seconds: true,
        }
    }

    /// Adds a row for each of `times`, with a cost of 1. [`Self::fill`] sets the other cells.
    pub fn append(&mut self, times: &[Nanos]) {
        let width = self.store.width;
        self.appended = self.chunk.len();
        self.file_start = self.file_start.or(times.first().copied());
        self.chunk.resize(self.appended + times.len() * width, [0; 4]);
        let mut last = self.last;
        for (row, &time) in self.chunk[self.appended..].chunks_exact_mut(width).zip(times) {
            set_time(row, time);
            row[COST] = Cost::ONE.0.to_le_bytes();
            if time != last {
                self.is_in_order &= time > last;
                self.whole_seconds &= time.0.is_multiple_of(Nanos::SECOND.0);
                last = time;
            }
        }
        self.last = last;
    }

    /// Sets one `cell` of each row that was just appended.
    pub fn fill(&mut self, cell: usize, values: impl Iterator<Item = u32>) {
        let rows = self.chunk[self.appended..].chunks_exact_mut(self.store.width);
        rows.zip(values).for_each(|(row, value)| row[cell] = value.to_le_bytes());
    }

    /// Writes the rows out if there are enough.
    pub fn flush_if_full(&mut self) -> Result<()> {
        let rows = (self.chunk.len() / self.store.width) as u64;
        let beyond_round = (self.store.rows + rows) % ROUND_ROWS;
        if self.is_in_order && beyond_round < rows {
            let rest = self.chunk.split_off((rows - beyond_round) as usize * self.store.width);
            self.flush()?;
            self.chunk.extend(rest);
        } else if self.chunk.len() >= CHUNK {
            self.flush()?;
        }
        Ok(())
    }

    /// Marks the end of a file's rows, whose stamps have `resolution`.
    pub fn end_file(&mut self, resolution: Resolution) -> Result<()> {
        self.flush()?;
        let whole_seconds = std::mem::replace(&mut self.whole_seconds, true);
        let needs_rounding =
            resolution == Resolution::Minute || resolution == Resolution::Second && !whole_seconds;
        if let Some(start) = self.file_start.take() {
            let runs = std::mem::take(&mut self.runs);
            let ends = runs.iter().map(|run| self.store.time(run.end - 1));
            let end = ends.process_results(|ends| ends.fold(start, Nanos::max))?;
            self.files.push(FileGroup { resolution, runs, start, end, needs_rounding });
        }
        self.last = Nanos::ZERO;
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        if self.chunk.is_empty() {
            return Ok(());
        }
        if !self.is_in_order {
            let mut rows: Vec<_> =
                self.chunk.chunks_exact(self.store.width).map(|row| (time(row), row)).collect();
            rows.sort_by_key(|&(time, _)| time);
            self.last = rows[rows.len() - 1].0;
            let mut sorted = Vec::with_capacity(self.chunk.len());
            rows.iter().for_each(|(_, row)| sorted.extend_from_slice(row));
            self.chunk = sorted;
        }
        let start = self.store.rows;
        self.store.write(&mut self.chunk)?;
        match self.runs.last_mut() {
            Some(run) if self.is_in_order => run.end = self.store.rows,
            _ => self.runs.push(start..self.store.rows),
        }
        self.is_in_order = true;
        Ok(())
    }

    /// Returns all rows, sorted within each partition, with the finest resolution first.
    pub fn finish(self) -> Result<Vec<Partition>> {
        let Self { store, files, .. } = self;
        let groups = group(files);
        let stores = if matches!(&groups[..], [only] if only.runs.len() == 1) {
            vec![store]
        } else {
            // The unsorted rows are dropped after the first pass, which bounds the room on disk.
            let passes: Vec<_> =
                groups.iter().map(|it| merge_pass(&store, &it.runs)).try_collect()?;
            drop(store);
            passes.into_iter().map(|(store, runs)| merge_all(store, runs)).try_collect()?
        };
        let partition =
            |(FileGroup { resolution, needs_rounding, .. }, store): (FileGroup, RowFile)| {
                let store = if needs_rounding { store.rounded(resolution.span())? } else { store };
                Ok(Partition { resolution, store })
            };
        groups.into_iter().zip(stores).map(partition).collect()
    }
}

/// Groups the files of each resolution in order of their first times, which keeps ties in rotated
/// files in order.
///
/// Coarse files that cover the same time, such as those of several servers, stay in separate
/// groups. The requests of a stamp are spread in the order of their rows, so in one group each
/// server would get only a slice of each second.
fn group(mut files: Vec<FileGroup>) -> Vec<FileGroup> {
    files.sort_by_key(|file| (file.resolution, file.start));
    let mut groups: Vec<FileGroup> = Vec::new();
    for file in files {
        let must_share = file.resolution == Resolution::Fine || groups.len() >= MAX_PARTITIONS;
        let alike = groups.iter_mut().filter(|group| group.resolution == file.resolution);
        match alike.min_by_key(|group| group.end) {
            Some(group) if must_share || group.end <= file.start && group.start < file.start => {
                group.runs.extend(file.runs);
                group.end = group.end.max(file.end);
                group.needs_rounding |= file.needs_rounding;
            }
            _ => groups.push(file),
        }
    }
    groups
}

/// Merges the `runs` of `store` until they are one.
fn merge_all(mut store: RowFile, mut runs: Vec<Range<u64>>) -> Result<RowFile> {
    while runs.len() > 1 {
        (store, runs) = merge_pass(&store, &runs)?;
    }
    Ok(store)
}

/// Merges `runs` of `from` into fewer runs in a new file.
fn merge_pass(from: &RowFile, runs: &[Range<u64>]) -> Result<(RowFile, Vec<Range<u64>>)> {
    let mut merged = RowFile::new(from.width);
    let runs = runs.chunks(FAN_IN).map(|some| merge(from, some, &mut merged)).try_collect()?;
    Ok((merged, runs))
}

/// Merges `runs` of `from` onto the end of `to`, and gives the rows that they take there.
fn merge(from: &RowFile, runs: &[Range<u64>], to: &mut RowFile) -> Result<Range<u64>> {
    let (start, width) = (to.rows, from.width);
    let mut readers: Vec<_> =
        runs.iter().map(|rows| RunReader { rows: rows.clone(), page: Vec::new(), at: 0 }).collect();
    let mut heads = BinaryHeap::new();
    for (index, run) in runs.iter().enumerate() {
        heads.push(Reverse((from.time(run.start)?, index)));
    }
    let mut page = Vec::new();
    while let Some(Reverse((_, index))) = heads.pop() {
        // Runs overlap little, so one usually stays ahead of the others for many rows.
        let next = heads.peek().map_or((Nanos::NEVER, 0), |&Reverse(next)| next);
        let reader = &mut readers[index];
        while let Some(row) = reader.peek(from)? {
            if (time(row), index) > next {
                heads.push(Reverse((time(row), index)));
                break;
            }
            page.extend_from_slice(row);
            reader.at += width;
            if page.len() >= 4 * PAGE {
                to.write(&mut page)?;
            }
        }
    }
    to.write(&mut page)?;
    Ok(start..to.rows)
}

/// The unread rows of a run: those of `page` from `at`, then `rows`.
struct RunReader {
    rows: Range<u64>,
    page: Vec<RowCell>,
    at: usize,
}

impl RunReader {
    fn peek(&mut self, store: &RowFile) -> Result<Option<&[RowCell]>> {
        if self.at == self.page.len() {
            if self.rows.is_empty() {
                (self.page, self.at) = (Vec::new(), 0);
                return Ok(None);
            }
            let end = self.rows.end.min(self.rows.start + PAGE.div_ceil(store.width) as u64);
            store.read(self.rows.start..end, &mut self.page)?;
            (self.rows.start, self.at) = (end, 0);
        }
        Ok(Some(&self.page[self.at..self.at + store.width]))
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::Xoshiro256PlusPlus;
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// Sorts `files` of times, and expects what a stable sort in memory gives.
    fn check(files: &[Vec<u64>]) {
        let (mut sorter, mut expected) = (ExternalSorter::new(28), Vec::new());
        for times in files {
            for times in times.chunks(1000) {
                let numbered = times.iter().zip(expected.len() as u32..);
                let requests: Vec<_> =
                    numbered.map(|(&time, at)| (Nanos(time), Cost(at))).collect();
                sorter.append(&Vec::from_iter(requests.iter().map(|&(time, _)| time)));
                sorter.fill(COST, requests.iter().map(|(_, cost)| cost.0));
                sorter.flush_if_full().unwrap();
                expected.extend(requests);
            }
            sorter.end_file(Resolution::Fine).unwrap();
        }
        expected.sort_by_key(|&(time, _)| time);
        let (store, mut cells) = (sorter.finish().unwrap().remove(0).store, Vec::new());
        store.read(0..store.rows, &mut cells).unwrap();
        let rows =
            cells.chunks(store.width).map(|row| (time(row), Cost(u32::from_le_bytes(row[COST]))));
        assert!(rows.eq(expected));
    }

    #[test]
    fn any_order_is_sorted_and_ties_keep_their_order() {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
        check(&[(0..40_000).map(|_| random.random_range(0..5000)).collect()]);
        check(&[(0..60_000).map(|at| if at % 25_000 == 24_000 { 7 } else { at / 3 }).collect()]);
        let store = |_| vec![0, random.random_range(0..50), random.random_range(0..50)];
        check(&(0..FAN_IN + 50).map(store).collect::<Vec<_>>());
    }
}
