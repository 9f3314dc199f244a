//! Builds the charts that show figures as bars.

use itertools::Itertools;

use super::view::ChartView;
use crate::report::run::Setup;
use crate::report::{colors, phrases as p};
use rlsim_base::table::Unit;
use rlsim_chart::phrase::Phrase;
use rlsim_chart::{BarPanel, BarPart, Bars, Color};
use rlsim_model::metrics::{CountKind, Counts, Metric};

/// The title, the unit and the colour of some bars.
pub type BarLook = (Phrase, Unit, Color);
/// A metric of the summary, with the title and the colour of its bars.
pub type BarMetric = (&'static Metric, Phrase, Color);

pub const SUCCESS: BarMetric = (&Metric::SuccessRate, p::REQUESTS_SUCCEEDING, colors::ADMITTED);
/// Only successes have a latency, so this is never drawn without [`SUCCESS`].
pub const LATENCY: BarMetric = (&Metric::P99, p::P99_OF_SUCCESSES, colors::DELAYED);

const OUTCOMES: [(CountKind, Phrase, Color); 5] = [
    (CountKind::Succeeded, p::SUCCEEDED, colors::ADMITTED),
    (CountKind::Degraded, p::DEGRADED, colors::DEGRADED),
    (CountKind::Rejected, p::REJECTED, colors::REJECTED),
    (CountKind::Failed, p::FAILED, colors::FAILED),
    (CountKind::TimedOut, p::TIMED_OUT, colors::TIMED_OUT),
];

impl<'a> ChartView<'a> {
    /// A bar for each setup. Over several seeds it is the mean, with its interval as an error bar.
    pub fn measure(&self, (metric, title, color): BarMetric) -> BarPanel {
        let values = self.setups().map(|setup| setup.value(metric).unwrap_or(f64::NAN));
        let interval = |setup: Setup| {
            let estimate = self.run.repeats?.summary().get(setup.index, metric)?;
            estimate.interval_in(metric.unit()).filter(|(low, high)| low < high)
        };
        let intervals =
            self.setups().map(|it| interval(it).unwrap_or((f64::NAN, f64::NAN))).collect();
        BarPanel { intervals, ..self.bars((title, metric.unit(), color), values) }
    }

    pub fn bars(&self, look: BarLook, values: impl IntoIterator<Item = f64>) -> BarPanel {
        let (title, unit, color) = look;
        BarPanel::new(self.text(title), unit, color, values)
    }

    /// A stacked bar for each row of `counts`, which has a count for each of `parts`.
    pub fn stacked<const N: usize>(
        &self,
        title: Phrase,
        parts: [(Phrase, Color); N],
        counts: impl IntoIterator<Item = [u64; N]>,
    ) -> BarPanel {
        let rows = Vec::from_iter(counts);
        let parts = parts.into_iter().enumerate().map(|(at, (name, color))| {
            BarPart::new(&self.text(name), color, rows.iter().map(|row| row[at] as f64))
        });
        BarPanel::stacked(&self.text(title), Unit::Count, parts)
    }

    /// A bar for each of `rows`, divided by how its requests ended.
    pub fn outcomes(&self, title: &str, rows: impl Iterator<Item = Counts> + Clone) -> BarPanel {
        let part = |(outcome, name, color)| {
            BarPart::new(&self.text(name), color, rows.clone().map(|it| share(&it, outcome)))
        };
        BarPanel::stacked(title, Unit::Share, OUTCOMES.map(part))
    }

    /// A panel of how the requests of `rows` end, and one of the value that each row has.
    pub fn outcomes_and(&self, look: BarLook, rows: &[(Counts, f64)]) -> Vec<BarPanel> {
        let outcomes = self.outcomes(&self.text(p::HOW_REQUESTS_END), rows.iter().map(|it| it.0));
        vec![outcomes, self.bars(look, rows.iter().map(|it| it.1))]
    }

    /// A row for each setup. Panels that have no value but zero are left out.
    pub fn by_setup(&self, panels: impl IntoIterator<Item = BarPanel>) -> Bars {
        let has_bars =
            |it: &BarPanel| it.parts.iter().flat_map(|it| &it.values).any(|&it| it > 0.0);
        Bars::new(self.setups().map(|it| self.name(it)), panels.into_iter().filter(has_bars))
    }

    /// A group of rows for each part of the setups, such as a class or a phase, with a row for each
    /// setup in the group. `parts` gives a setup's parts with their data, and `panels` draws the
    /// data of all rows.
    pub fn by_part<T>(
        &self,
        parts: impl Fn(Setup<'a>) -> Vec<(String, T)>,
        panels: impl Fn(&[T]) -> Vec<BarPanel>,
    ) -> Bars {
        let of_setup = |setup| parts(setup).into_iter().map(move |(part, it)| (part, setup, it));
        let mut rows = Vec::from_iter(self.setups().flat_map(of_setup));
        let order = Vec::from_iter(rows.iter().map(|row| row.0.clone()).unique());
        rows.sort_by_cached_key(|row| order.iter().position(|part| *part == row.0));
        let (groups, setups, items): (Vec<_>, Vec<_>, Vec<_>) = rows.into_iter().multiunzip();
        if self.count() == 1 {
            return Bars::new(groups, panels(&items));
        }
        Bars { groups, ..Bars::new(setups.into_iter().map(|it| self.name(it)), panels(&items)) }
    }
}

/// The share of the requests that ended with `outcome`. It is not a number if none ended.
pub fn share(counts: &Counts, outcome: CountKind) -> f64 {
    counts[outcome] as f64 / counts.ended() as f64
}
