//! A group of lines, split into fields that are stored column by column.

use crate::formats::Layout;
use crate::input::MAX_LINE_LENGTH;
use crate::text::defect::LineError;
use crate::text::scan::{GROUP, Spans, TextSpan};

/// Up to [`GROUP`] lines of a block.
#[derive(Clone)]
pub struct LineGroup {
    pub rows: usize,
    pub lines: Spans,
    /// The number of each line, counted from the start of its block.
    pub numbers: [u32; GROUP],
    /// Where each field lies in each line. Only the columns in `used` are valid.
    pub columns: Vec<Spans>,
    pub used: Vec<usize>,
    /// The fields of one line, for the layouts that are split line by line.
    cells: Vec<TextSpan>,
}

impl LineGroup {
    /// A group for lines with this many `fields`, of which those in `used` are read.
    pub fn new(fields: usize, used: Vec<usize>) -> Self {
        Self {
            rows: 0,
            lines: [TextSpan::ABSENT; GROUP],
            numbers: [0; GROUP],
            columns: vec![[TextSpan::ABSENT; GROUP]; fields],
            used,
            cells: vec![TextSpan::ABSENT; fields],
        }
    }

    /// Adds the lines of a template that follow line `number` and start at `at`, while there is
    /// room and they need no trimming or other care. Returns `at` and `number` after them.
    #[inline(never)]
    pub fn add_clean(
        &mut self,
        block: &[u8],
        ends: &[u32],
        mut at: usize,
        mut number: u32,
    ) -> (usize, u32) {
        let (first, ends) = (number, ends.get(number as usize..).unwrap_or_default());
        let rows = self.lines[self.rows..].iter_mut().zip(&mut self.numbers[self.rows..]);
        for ((line, line_number), &end) in rows.zip(ends) {
            let text @ [b'$'..=b'~', .., b' '..=b'~'] = &block[at..end as usize] else { break };
            if text.len() > MAX_LINE_LENGTH {
                break;
            }
            number += 1;
            (*line, *line_number, at) = (TextSpan::new(at, end as usize), number, end as usize + 1);
        }
        self.rows += (number - first) as usize;
        (at, number)
    }

    /// Adds `line`, unless it cannot be split. A row of a table may take further lines, up to
    /// `limit`; `line` then grows. A template splits a whole group at once, later.
    pub fn add(
        &mut self,
        layout: &Layout,
        block: &mut Vec<u8>,
        line: &mut TextSpan,
        number: u32,
        limit: usize,
    ) -> Result<(), LineError> {
        let Self { rows, columns, used, cells, .. } = self;
        match layout {
            Layout::Template(_) => {}
            Layout::Delimited(table) => _ = table.split(block, line, limit, cells)?,
            Layout::Json(json) => json.split(block, *line, used, cells)?,
        }
        used.iter().for_each(|&cell| columns[cell][*rows] = cells[cell]);
        (self.lines[*rows], self.numbers[*rows]) = (*line, number);
        *rows += 1;
        Ok(())
    }

    /// Keeps the rows that pass `test`, and moves them up over the others.
    #[inline(always)]
    pub fn retain(&mut self, mut test: impl FnMut(&Self, usize) -> bool) {
        let rows = self.rows.min(GROUP);
        let Some(mut kept) = (0..rows).position(|row| !test(self, row)) else { return };
        for row in kept + 1..rows {
            if test(self, row) {
                (self.lines[kept], self.numbers[kept]) = (self.lines[row], self.numbers[row]);
                for &cell in &self.used {
                    self.columns[cell][kept] = self.columns[cell][row];
                }
                kept += 1;
            }
        }
        self.rows = kept;
    }
}
