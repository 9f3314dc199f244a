//! The sampled fields, and tests on their values.

use itertools::Itertools;

use super::shapes::{self, TimeForm};
use crate::names::{Role, has_word};
use crate::text::component::{self, Component, FieldPart};
use crate::text::number::Numbers;
use crate::text::scan::TextSpan;
use crate::text::stamp::SPREADSHEET_DAYS;

/// The fields of a file's first requests, and the roles that they were found to play.
#[derive(Debug, Default)]
pub struct FieldSample {
    pub names: Vec<String>,
    block: Vec<u8>,
    /// Where each field of each line lies in the block.
    pub(super) rows: Vec<Vec<TextSpan>>,
    pub(super) roles: Vec<(Role, FieldPart)>,
    /// A field that may as well hold the time as the one that was chosen.
    pub rival_time: Option<usize>,
    /// The fields that hold addresses, if several do and no name says which is the client's.
    pub unclear_addresses: Vec<usize>,
}

impl FieldSample {
    pub fn new(names: &[String], block: Vec<u8>, rows: Vec<Vec<TextSpan>>) -> Self {
        let mut sample = Self { names: names.into(), block, rows, ..Self::default() };
        sample.assign_roles();
        sample
    }

    pub fn row_count(&self) -> usize {
        self.rows.len()
    }

    /// The part of a field that plays `role`.
    pub fn part(&self, role: Role) -> Option<FieldPart> {
        self.roles.iter().find(|(known, _)| *known == role).map(|&(_, part)| part)
    }

    /// The values of a field in the lines that have it.
    pub fn values(&self, cell: usize) -> impl Iterator<Item = &[u8]> + Clone {
        self.parts(FieldPart { cell, component: Component::Whole })
    }

    /// That part of each value. Of a list of addresses, it is the last.
    pub fn parts(&self, part: FieldPart) -> impl Iterator<Item = &[u8]> + Clone {
        let block = &self.block[..];
        let last = |list| component::entries_from_last(block, list).next().unwrap_or_default();
        let fields = self.rows.iter().filter_map(move |row| row.get(part.cell));
        fields
            .map(move |&field| &block[part.component.apply(block, field, last)])
            .filter(|it| !it.is_empty())
    }

    /// Whether some line has both fields.
    pub fn has_both(&self, first: usize, second: usize) -> bool {
        self.rows.iter().any(|row| !row[first].is_empty() && !row[second].is_empty())
    }

    /// Whether a field has more than one value.
    pub fn varies(&self, cell: usize) -> bool {
        !self.values(cell).all_equal()
    }

    /// Whether most values of a field pass `test`. One that has no values does not.
    pub fn mostly(&self, cell: usize, test: impl Fn(&[u8]) -> bool) -> bool {
        self.values(cell).filter(|value| test(value)).count() * 2 > self.values(cell).count()
    }

    pub fn count_times(&self, cell: usize) -> usize {
        self.values(cell).filter(|value| TimeForm::of(value).is_some()).count()
    }

    /// Whether most values of a field are dates or Unix times.
    pub fn holds_dates(&self, cell: usize) -> bool {
        self.mostly(cell, |value| TimeForm::of(value) == Some(TimeForm::Dated))
    }

    /// Whether most values of a field are numbers too small to be Unix times.
    pub fn is_relative(&self, cell: usize) -> bool {
        self.mostly(cell, |value| TimeForm::of(value) == Some(TimeForm::Relative))
    }

    /// Whether a field's values may be dates without separators, or as well numbers of seconds.
    pub fn may_hold_short_dates(&self, cell: usize) -> bool {
        self.values(cell).next().is_some() && self.values(cell).all(shapes::is_short_date)
    }

    /// Whether a field's values may be a spreadsheet's dates, or as well numbers of seconds. As
    /// days they must lie in this century and within about a year of each other.
    pub fn may_hold_day_numbers(&self, cell: usize) -> bool {
        let mut numbers = Numbers::new(b'.');
        let read = self.values(cell).filter_map(|value| numbers.read(value).ok());
        let range = read.map(|number| number.whole).minmax().into_option();
        range.is_some_and(|(first, last)| SPREADSHEET_DAYS.contains(&first) && last - first <= 400)
            && !has_word(&self.names[cell], "s sec secs seconds")
    }

    pub fn holds_addresses(&self, cell: usize) -> bool {
        self.fits(Role::Ip, FieldPart { cell, component: Component::Address })
    }

    /// Whether a field may tell clients apart: its values are words that vary, and that recur if
    /// there are enough of them.
    pub fn may_name_clients(&self, cell: usize) -> bool {
        const MAX_WITHOUT_REPEATS: usize = 100;
        let recurs = self.rows.len() <= MAX_WITHOUT_REPEATS || !self.values(cell).all_unique();
        !self.roles.iter().any(|(_, part)| part.cell == cell)
            && self.varies(cell)
            && recurs
            && self.mostly(cell, shapes::is_name)
    }

    /// Whether a field's values look like accounts or keys, and recur as a request's own id does
    /// not.
    pub fn holds_identities(&self, cell: usize) -> bool {
        self.may_name_clients(cell)
            && !self.holds_addresses(cell)
            && (self.mostly(cell, shapes::is_email)
                || !self.values(cell).all_unique() && self.mostly(cell, shapes::is_token))
    }
}
