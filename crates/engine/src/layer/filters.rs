//! A selector's `match` and `except` in a run.

use rlsim_base::dense::DenseIndex;
use rlsim_base::label::{Symbol, SymbolTable, ValueClasses};
use rlsim_scenario::{Condition, Label, Plan, Selector};

/// Caches a result for each of some numbers, such as those of label values.
#[derive(Debug)]
pub struct Memo<T> {
    numbers: DenseIndex,
    known: Vec<T>,
}

impl<T: Copy> Memo<T> {
    /// For numbers below `bound`.
    pub fn below(bound: u64) -> Self {
        Self { numbers: DenseIndex::below(bound), known: Vec::new() }
    }

    #[inline]
    pub fn get(&mut self, number: u64, compute: impl FnOnce() -> T) -> T {
        let position = self.numbers.number(number) as usize;
        if position == self.known.len() {
            self.known.push(compute());
        }
        self.known[position]
    }
}

/// Caches something that follows from which filters a label's value passes.
#[derive(Debug)]
pub struct FilterMemo<'a, T> {
    label: Label,
    classes: &'a ValueClasses,
    symbols: &'a SymbolTable,
    by_class: Memo<T>,
}

impl<'a, T: Copy> FilterMemo<'a, T> {
    pub fn new(label: Label, plan: &'a Plan) -> Self {
        let (classes, symbols) = (&plan.value_classes[label.0], &plan.symbols);
        Self { label, classes, symbols, by_class: Memo::below(classes.bound(symbols)) }
    }

    /// What `compute` gives for the label's text in `labels`.
    #[inline]
    pub fn get(&mut self, labels: &[Symbol], compute: impl FnOnce(&str) -> T) -> T {
        let (value, symbols) = (labels[self.label.0], self.symbols);
        self.by_class
            .get(self.classes.of(value, symbols), || compute(&symbols.original_text(value)))
    }
}

/// The conditions of one selector.
#[derive(Debug)]
pub struct Filters<'a> {
    matches: Vec<(&'a Condition, FilterMemo<'a, bool>)>,
    except: Vec<(&'a Condition, FilterMemo<'a, bool>)>,
}

impl<'a> Filters<'a> {
    pub fn new(selector: &'a Selector, plan: &'a Plan) -> Self {
        let [matches, except] = [&selector.matches, &selector.except]
            .map(|all| all.iter().map(|it| (it, FilterMemo::new(it.label, plan))).collect());
        Self { matches, except }
    }

    /// Whether an attempt with these `labels` passes `match` and not `except`.
    #[inline(always)]
    pub fn pass(&mut self, labels: &[Symbol]) -> bool {
        let holds = |(condition, memo): &mut (&Condition, FilterMemo<'_, bool>)| {
            memo.get(labels, |text| condition.fits(text))
        };
        let all_hold = |conditions: &mut [_]| match conditions {
            [only] => holds(only),
            _ => conditions.iter_mut().all(holds),
        };
        (self.matches.is_empty() || all_hold(&mut self.matches))
            && (self.except.is_empty() || !all_hold(&mut self.except))
    }
}
