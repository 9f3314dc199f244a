//! The setups that a chart is drawn from, and the result of drawing it.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::ops::Range;

use itertools::Itertools;

use crate::report::phrases as p;
use crate::report::run::setup::strictest;
use crate::report::run::{RunReport, Setup, peaks};
use rlsim_base::display::format_value;
use rlsim_base::display::words::percent;
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_chart::phrase::{AND_MORE, Phrase, Translations};
use rlsim_chart::{Axis, Panel, Plot, Series};
use rlsim_model::metrics::{CountKind, Metric};

const MAX_NAMES: usize = 5;

/// A few words beside a panel's title, and the metric whose value they show.
pub(super) type Note = (Phrase, &'static Metric);
pub(super) const SUCCESS_NOTE: Note = (p::SHARE_SUCCEED, &Metric::SuccessRate);

/// How a chart differs from the one in a report.
#[derive(Clone, Debug, Default)]
pub struct ChartOptions {
    /// The positions of the setups to draw, in this order. If there are none, all setups are drawn.
    pub setups: Vec<usize>,
    /// The part of the run that a chart over time shows.
    pub span: Option<Range<Nanos>>,
    /// The new name of each setup that is renamed.
    pub names: BTreeMap<String, String>,
    pub words: Translations,
}

/// A plot, with the parts of its text that depend on the run.
pub(super) struct Drawing {
    pub plot: Plot,
    /// Stands for `{0}` in the title and the subtitle.
    pub subject: String,
    pub finding: Option<String>,
    pub remarks: Vec<String>,
}

impl Drawing {
    pub fn new(plot: impl Into<Plot>) -> Self {
        Self { plot: plot.into(), subject: String::new(), finding: None, remarks: Vec::new() }
    }

    pub fn about(self, subject: impl Display) -> Self {
        Self { subject: subject.to_string(), ..self }
    }

    pub fn finding(self, finding: impl Into<Option<String>>) -> Self {
        Self { finding: finding.into(), ..self }
    }

    pub fn remark(mut self, remark: impl Into<Option<String>>) -> Self {
        self.remarks.extend(remark.into());
        self
    }
}

/// The chosen setups of a run. There is at least one.
#[derive(Clone)]
pub(super) struct ChartView<'a> {
    pub run: &'a RunReport<'a>,
    pub options: &'a ChartOptions,
    /// The label that a chart by label is about.
    pub label: &'a str,
    pub setups: Vec<Setup<'a>>,
}

impl<'a> ChartView<'a> {
    /// Returns nothing if `options` chooses a setup that `run` does not have.
    pub fn new(run: &'a RunReport<'a>, options: &'a ChartOptions) -> Option<Self> {
        let setups = match &options.setups[..] {
            [] => run.setups().collect(),
            chosen => chosen.iter().map(|&at| run.setups().nth(at)).collect::<Option<_>>()?,
        };
        Some(Self { run, options, label: "", setups })
    }

    pub fn setups(&self) -> impl DoubleEndedIterator<Item = Setup<'a>> + Clone {
        self.setups.iter().copied()
    }

    pub fn first(&self) -> Setup<'a> {
        self.setups[0]
    }

    pub fn count(&self) -> usize {
        self.setups.len()
    }

    pub fn any(&self, test: impl FnMut(Setup<'a>) -> bool) -> bool {
        self.setups().any(test)
    }

    pub fn happens(&self, counted: CountKind) -> bool {
        self.any(|setup| setup.results.counts[counted] > 0)
    }

    pub fn range(&self, metric: &Metric) -> Option<(f64, f64)> {
        self.setups().filter_map(|setup| setup.value(metric)).minmax().into_option()
    }

    /// The greatest value of `metric`, or zero if it has none.
    pub fn max(&self, metric: &Metric) -> f64 {
        self.range(metric).map_or(0.0, |(_, most)| most)
    }

    pub fn varies(&self, metric: &Metric) -> bool {
        !self.setups().map(|setup| setup.value(metric)).all_equal()
    }

    /// The setup that is shown by charts that have room for only one.
    pub fn strictest(&self) -> Setup<'a> {
        strictest(self.setups()).unwrap_or(self.first())
    }

    /// The sentence that names the one setup shown, if there are others.
    pub fn showing(&self, setup: Setup<'a>) -> Option<String> {
        (self.count() > 1).then(|| self.fill(p::ONE_SETUP, &[&self.name(setup)]))
    }

    /// The sentence that marks the peaks of a chart as estimates, if any of them is one.
    pub fn estimate_remark(&self) -> Option<String> {
        let is_estimate = |it: Setup| peaks::caveat(std::slice::from_ref(it.results)).is_some();
        self.any(is_estimate).then(|| self.text(p::PEAKS_ARE_ESTIMATES))
    }

    pub fn name(&self, setup: Setup<'a>) -> &'a str {
        self.options.names.get(setup.name()).map_or(setup.name(), String::as_str)
    }

    /// The label of a panel or a line that `setups` share. It is empty if the run has only one
    /// setup.
    pub fn names(&self, setups: &[Setup<'a>]) -> String {
        let named = setups.iter().take(MAX_NAMES).map(|&setup| self.name(setup)).join(", ");
        match setups.len() {
            _ if self.run.runs.len() == 1 => String::new(),
            all @ 2.. if all == self.run.runs.len() => self.text(p::EVERY_SETUP),
            ..=MAX_NAMES => named,
            all => format!("{named} {}", self.fill(AND_MORE, &[&(all - MAX_NAMES)])),
        }
    }

    /// The shortest clear name for one `part` of `setup`, such as an alert. The setup has `parts`
    /// of that kind.
    pub fn part_name(&self, setup: Setup<'a>, part: &str, parts: usize) -> String {
        match (self.run.runs.len(), parts) {
            (1, _) => part.to_owned(),
            (_, 1) => self.name(setup).to_owned(),
            _ => format!("{}: {part}", self.name(setup)),
        }
    }

    /// Calls `item` for each setup, and groups the setups whose items are the `same`.
    pub fn grouped<T>(
        &self,
        item: &dyn Fn(Setup<'a>) -> Option<T>,
        same: fn(&T, &T) -> bool,
    ) -> Vec<(Vec<Setup<'a>>, T)> {
        // No chart draws more, and searching further would take quadratic time.
        const MAX_SEARCHED: usize = 24;
        let mut groups: Vec<(Vec<Setup>, T)> = Vec::new();
        for (setup, item) in self.setups().filter_map(|setup| Some((setup, item(setup)?))) {
            match groups.iter_mut().take(MAX_SEARCHED).find(|group| same(&group.1, &item)) {
                Some((setups, _)) => setups.push(setup),
                None => groups.push((vec![setup], item)),
            }
        }
        groups
    }

    pub fn text(&self, phrase: Phrase) -> String {
        self.fill(phrase, &[])
    }

    pub fn fill(&self, phrase: Phrase, arguments: &[&dyn Display]) -> String {
        self.options.words.fill(phrase, arguments)
    }

    /// The phrase of each of `notes`, filled with the value that `setup` has, if it has one.
    pub fn note(&self, setup: Setup, notes: &[Note]) -> String {
        let fill = |&(phrase, metric): &Note| {
            Some(self.fill(phrase, &[&format_value(setup.value(metric)?, metric.unit())]))
        };
        notes.iter().filter_map(fill).join(" · ")
    }

    pub fn panel(&self, setup: Setup, notes: &[Note], series: impl Into<Vec<Series>>) -> Panel {
        Panel { note: self.note(setup, notes), ..Panel::new("", series.into()) }
    }

    /// Whether there are bots, and over 1% of people's requests fail or time out in some setup. A
    /// chart of rejections alone would then make that setup look better for people than it is.
    pub fn fails_people(&self) -> bool {
        self.any(|setup| {
            let people = &setup.results.people;
            let lost = people[CountKind::Failed] + people[CountKind::TimedOut];
            setup.has_people_and_bots() && lost * 100 > people.ended()
        })
    }

    /// Like [`Self::panel`] with the `usual` note. If there are both people and bots, the note is
    /// about people alone, since rejecting a bot is not a failure.
    pub fn panel_about_people(&self, setup: Setup, usual: Note, series: Vec<Series>) -> Panel {
        if !self.fails_people() {
            let rejected = (p::SHARE_OF_PEOPLES_REJECTED, &Metric::PeopleRejectedShare);
            let note = if self.any(Setup::has_people_and_bots) { rejected } else { usual };
            return self.panel(setup, &[note], series);
        }
        let people = &setup.results.people;
        let share = percent(people[CountKind::Succeeded] as f64 / people.ended() as f64);
        let note = self.fill(p::SHARE_OF_PEOPLES_SUCCEED, &[&share]) + self.run.on_first_seed();
        Panel { note, ..Panel::new("", series) }
    }

    pub fn axis(&self, title: Phrase, unit: Unit) -> Axis {
        Axis::linear(self.text(title), unit)
    }
}
