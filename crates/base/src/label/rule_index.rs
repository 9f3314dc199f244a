//! Finds the first rule that fits a request without testing any text.
//!
//! Each distinct value of a label is tested once against all the filters on that label. Values that
//! pass the same filters form an equivalence class, which has a bit for each rule that it
//! satisfies. A request's rule is the lowest bit in the intersection of its labels' classes.

use hashbrown::HashMap;

use super::filter_set::FilterSet;
use super::{Filter, Symbol, SymbolMap, SymbolTable};
use crate::error::Result;
use crate::settings::Located;

const RULES_PER_WORD: usize = u64::BITS as usize;
const MAX_TABULATED: usize = 1 << 18;

/// One condition of one rule: the value in a cell must pass one of some filters.
#[derive(Clone, Copy, Debug)]
pub struct RuleCondition<'a> {
    pub rule: usize,
    /// Whether the condition belongs to `except` and not to `match`.
    pub is_exception: bool,
    pub cell: usize,
    pub filters: &'a [Located<Filter>],
}

/// For each of 64 rules, whether its `match` holds, and whether its `except` does.
#[derive(Clone, Copy, Debug, Default)]
struct RuleBits {
    matches: u64,
    except: u64,
}

/// Sets the bit of `rule` in one half of `words`.
fn set(words: &mut [RuleBits], rule: usize, is_exception: bool, holds: bool) {
    let (word, bit) = (&mut words[rule / RULES_PER_WORD], 1 << (rule % RULES_PER_WORD));
    let half = if is_exception { &mut word.except } else { &mut word.matches };
    *half = if holds { *half | bit } else { *half & !bit };
}

/// The classes of the values in one cell.
#[derive(Debug)]
struct TestedCell {
    cell: usize,
    /// Where the words of each value's class start. The class of an absent label comes first.
    starts: SymbolMap<u32>,
    words: Vec<RuleBits>,
    /// In `matches`, the rules that test no other cell.
    decided_here: Vec<RuleBits>,
}

/// The conditions of a list of rules, worked out for every value that they can meet.
#[derive(Debug)]
pub struct RuleIndex {
    /// In `matches`, a bit for every rule; in `except`, a bit for each rule that has an `except`.
    all: Vec<RuleBits>,
    cells: Vec<TestedCell>,
    /// The first rule for each combination of the cells' classes, unless there are too many.
    by_classes: Vec<Option<u32>>,
}

impl RuleIndex {
    /// Indexes so many `rules`. `values` gives everything that a cell can hold.
    pub fn new(
        rules: usize,
        conditions: &[RuleCondition<'_>],
        values: impl Fn(usize) -> Result<Vec<Symbol>>,
        symbols: &SymbolTable,
    ) -> Result<Self> {
        let mut all = vec![RuleBits::default(); rules.div_ceil(RULES_PER_WORD)];
        (0..rules).for_each(|rule| set(&mut all, rule, false, true));
        let mut index = Self { all, cells: Vec::new(), by_classes: Vec::new() };
        for condition in conditions.iter().filter(|it| it.is_exception) {
            set(&mut index.all, condition.rule, true, true);
        }
        for &RuleCondition { cell, .. } in conditions {
            if index.cells.iter().all(|known| known.cell != cell) {
                index.cells.push(index.classify(cell, conditions, &values(cell)?, symbols)?);
            }
        }
        index.tabulate();
        Ok(index)
    }

    /// Fills `by_classes`, in which the starts of the cells' classes are the digits of a position.
    fn tabulate(&mut self) {
        let lengths = self.cells.iter().map(|tested| tested.words.len());
        let size = lengths.fold(1, usize::saturating_mul);
        if size > MAX_TABULATED || self.all.is_empty() {
            return;
        }
        let mut starts = vec![0; self.cells.len()];
        let rule = |mut position: usize| {
            for (start, tested) in starts.iter_mut().zip(&self.cells).rev() {
                (*start, position) = (position % tested.words.len(), position / tested.words.len());
            }
            let are_starts = starts.iter().all(|start| start.is_multiple_of(self.all.len()));
            are_starts.then(|| self.search(|at| starts[at]))?.map(|rule| rule as u32)
        };
        self.by_classes = (0..size).map(rule).collect();
    }

    fn classify(
        &self,
        cell: usize,
        conditions: &[RuleCondition<'_>],
        values: &[Symbol],
        symbols: &SymbolTable,
    ) -> Result<TestedCell> {
        let (mut none_passed, mut decided_here) = (self.all.clone(), self.all.clone());
        let (mut filters, mut owners) = (Vec::new(), Vec::new());
        for condition in conditions {
            if condition.cell == cell {
                set(&mut none_passed, condition.rule, condition.is_exception, false);
                filters.extend(condition.filters);
                owners.resize(filters.len(), condition);
            } else {
                set(&mut decided_here, condition.rule, false, false);
            }
        }
        let filters = FilterSet::new(filters)?;
        let (mut classes, mut words, mut passed) = (HashMap::new(), Vec::new(), Vec::new());
        let start_of = |&value: &Symbol| {
            filters.test(&symbols.bytes(value), &mut passed)?;
            if let Some(&start) = classes.get(&passed) {
                return Ok((value, start));
            }
            let start = words.len();
            words.extend(&none_passed);
            for owner in passed.iter().map(|&filter| owners[filter]) {
                set(&mut words[start..], owner.rule, owner.is_exception, true);
            }
            classes.insert(passed.clone(), start as u32);
            Ok((value, start as u32))
        };
        let starts = [Symbol::ABSENT].iter().chain(values).map(start_of).collect::<Result<_>>()?;
        Ok(TestedCell { cell, starts, words, decided_here })
    }

    /// The position of the first rule that fits `row`.
    #[inline(always)]
    pub fn first(&self, row: &[Symbol]) -> Option<usize> {
        let start = |tested: &TestedCell| tested.starts.get(row[tested.cell]) as usize;
        if self.by_classes.is_empty() {
            return self.search(|at| start(&self.cells[at]));
        }
        let position = self.cells.iter().fold(0, |sum, it| sum * it.words.len() + start(it));
        self.by_classes[position].map(|rule| rule as usize)
    }

    /// The first rule that fits the classes whose `start` is given for the cell at each position.
    #[inline(never)]
    fn search(&self, start: impl Fn(usize) -> usize) -> Option<usize> {
        self.all.iter().enumerate().find_map(|(at, &all)| {
            let RuleBits { matches, except } =
                self.cells.iter().enumerate().fold(all, |so_far, (cell, tested)| {
                    let word = tested.words[start(cell) + at];
                    RuleBits {
                        matches: so_far.matches & word.matches,
                        except: so_far.except & word.except,
                    }
                });
            let fitting = matches & !except;
            (fitting != 0).then(|| at * RULES_PER_WORD + fitting.trailing_zeros() as usize)
        })
    }

    /// Groups `values` of `cell` by their classes.
    pub fn group(&self, cell: usize, values: Vec<Symbol>) -> Vec<Vec<Symbol>> {
        let Some(tested) = self.tested(cell) else { return vec![values] };
        let mut groups = vec![Vec::new(); tested.words.len() / self.all.len()];
        for value in values {
            groups[tested.starts.get(value) as usize / self.all.len()].push(value);
        }
        groups
    }

    /// Whether `rule` can be the first to fit a row with `value` in `cell`.
    pub fn may_choose(&self, rule: usize, cell: usize, value: Symbol) -> bool {
        let Some(tested) = self.tested(cell) else { return true };
        let words = &tested.words[tested.starts.get(value) as usize..];
        let surely =
            |at: usize| words[at].matches & !words[at].except & tested.decided_here[at].matches;
        let (at, bit) = (rule / RULES_PER_WORD, 1 << (rule % RULES_PER_WORD));
        let is_shadowed =
            (0..at).any(|earlier| surely(earlier) != 0) || surely(at) & (bit - 1) != 0;
        let possibly = surely(at) | words[at].matches & !tested.decided_here[at].matches;
        possibly & bit != 0 && !is_shadowed
    }

    fn tested(&self, cell: usize) -> Option<&TestedCell> {
        self.cells.iter().find(|tested| tested.cell == cell)
    }
}
