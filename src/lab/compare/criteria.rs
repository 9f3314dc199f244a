//! The columns of a comparison: how each is measured, and how it is graded.

use super::comparison::AlgorithmComparison;
use super::workload::{BOT_OVERLOAD, LONG_RUN, Workload};
use crate::lab::worst_case;
use rlsim_base::error::Result;
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_model::metrics::estimate::{Estimate, Repeats};
use rlsim_model::metrics::{CountKind, Metric, Results};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Criterion {
    AtOnce,
    AtBoundary,
    WorstPeriod,
    LongRun,
    PeakPace,
    Delay,
    State,
    People,
    Bots,
}

use Criterion::*;

/// How a criterion is named and shown.
pub(super) struct Heading {
    /// The name of the column of its figures.
    pub name: &'static str,
    pub unit: Unit,
    /// The name of the column of its grades.
    pub topic: &'static str,
    /// Its heading in the table that people read.
    pub short_title: &'static str,
    /// Its title in a chart.
    pub title: &'static str,
}

/// What a figure means, in a few words.
#[derive(Clone, Copy, Debug)]
pub(super) enum Grade {
    Usual(&'static str),
    /// A grade that sets an algorithm apart, and so belongs in its one-line verdict.
    Notable(&'static str),
}

impl Criterion {
    pub const ALL: [Self; 9] =
        [AtOnce, AtBoundary, WorstPeriod, LongRun, PeakPace, Delay, State, People, Bots];

    pub fn heading(self) -> Heading {
        let (name, unit, topic) = match self {
            AtOnce => ("at_once", Unit::Count, "bursts"),
            AtBoundary => ("at_boundary", Unit::Count, "boundary"),
            WorstPeriod => ("worst_period", Unit::Count, "worst_case"),
            LongRun => ("long_run", Unit::Share, "accuracy"),
            PeakPace => ("peak_pace", Unit::Ratio, "output"),
            Delay => ("max_delay_ms", Unit::Millis, "delay"),
            State => ("state_per_key", Unit::Bytes, "state"),
            People => ("people_limited", Unit::Share, "people"),
            Bots => ("bots_admitted", Unit::Share, "bots"),
        };
        let (short_title, title) = match self {
            AtOnce => ("max at once", "maximum at once"),
            AtBoundary => ("at boundary", "burst at a window boundary"),
            WorstPeriod => ("max per period", "maximum in one period"),
            LongRun => ("sustained rate", "sustained rate, as a share of the limit"),
            PeakPace => ("peak rate", "peak output rate (1× is the limit)"),
            Delay => ("max delay", "longest delay"),
            State => ("memory per key", "memory per key"),
            People => ("people limited", "people with a rejected request"),
            Bots => ("bots admitted", "bot requests admitted"),
        };
        Heading { name, unit, topic, short_title, title }
    }

    /// Measures this criterion for the algorithm numbered `index`. `runs` has the results of each
    /// plan of `comparison`. `bots` has the bot workload on all seeds, since only that one is
    /// random.
    pub fn measure(
        self,
        comparison: &AlgorithmComparison,
        runs: &[Results],
        bots: &Repeats,
        index: usize,
    ) -> Result<Estimate> {
        let [steady, bursty, boundary, _] = Workload::ALL.map(|it| &it.of(runs)[index]);
        let (limit, scale) = (comparison.config.limit, comparison.scale);
        let rate = comparison.layers().nth(index).and_then(|layer| layer.rate());
        let rate = rate.expect("a comparison has only rate limits");
        let worst = |span| worst_case::search(&*rate.limiter, rate.limit, span, 1);
        let peak = |run: &Results, span| {
            Some(run.layers[0].peaks.iter().find(|peak| peak.span == span)?.cost as f64)
        };
        let over_seeds =
            |metric: Metric| Ok(bots.summary().get(index, &metric).unwrap_or_default());
        let value = match self {
            AtOnce => Some(worst(Nanos(1))?.peak as f64),
            AtBoundary => peak(boundary, scale.boundary_span()),
            WorstPeriod => Some(worst(limit.period())?.peak as f64),
            LongRun => steady.phases.iter().find(|phase| phase.name == LONG_RUN).map(|phase| {
                let group = Workload::Steady.of(&comparison.groups)[index];
                (phase.counts[CountKind::Admitted] * group) as f64
                    / limit.over(phase.span.end - phase.span.start)
            }),
            PeakPace => {
                // The product is rounded first, so that an exact 10 does not become 11.
                let even = (limit.over(scale.pace_span()) * 1e6).round() / 1e6;
                peak(bursty, scale.pace_span()).map(|peak| peak / even.ceil())
            }
            Delay => Some(bursty.layers[0].longest_delay.as_millis()),
            State => steady.layers[0].max_state_size().map(|size| size.bytes as f64),
            People => return over_seeds(Metric::PeopleLimitedShare),
            Bots => return over_seeds(Metric::BotAdmittedShare),
        };
        Ok(Estimate::from_iter(value))
    }

    /// The grade of `figure` under a limit of `count` whole requests. The first arm that fits wins.
    pub fn grade(self, figure: f64, count: f64) -> Grade {
        use Grade::{Notable, Usual};
        match self {
            AtOnce if figure <= 1.0 => Notable("no bursts"),
            AtOnce if figure <= 0.5 * count => Notable("small bursts"),
            AtOnce if figure <= 1.1 * count => Usual("full bursts"),
            AtOnce => Notable("bursts above the limit"),
            AtBoundary if figure <= 1.1 * count => Usual("holds at the boundary"),
            AtBoundary if figure <= 1.9 * count => Notable("overshoots at the boundary"),
            AtBoundary => Notable("doubles at the boundary"),
            WorstPeriod if figure <= count => Notable("never over the limit"),
            WorstPeriod if figure <= 1.1 * count => Notable("slightly over the limit at worst"),
            WorstPeriod if figure <= 1.75 * count => Notable("over the limit at worst"),
            WorstPeriod if figure <= 2.25 * count => Notable("about twice the limit at worst"),
            WorstPeriod => Notable("over twice the limit at worst"),
            LongRun if figure <= 0.98 => Notable("admits too little"),
            LongRun if figure <= 1.02 => Usual("accurate"),
            LongRun => Notable("admits too much"),
            PeakPace if figure <= 1.5 => Notable("smooths traffic"),
            PeakPace if figure <= 5.0 => Usual("softens bursts"),
            PeakPace => Usual("does not smooth"),
            Delay if figure <= 0.0 => Usual("no delay"),
            Delay if figure <= 1000.0 => Notable("short delays"),
            Delay => Notable("long delays"),
            State if figure <= 32.0 => Usual("very little memory"),
            State if figure <= 256.0 => Usual("little memory"),
            State => Notable("much memory"),
            People if figure <= 0.1 => Usual("limits few people"),
            People if figure <= 0.5 => Notable("limits some people"),
            People => Notable("limits most people"),
            Bots if figure <= 1.1 / BOT_OVERLOAD as f64 => Usual("holds bots to the limit"),
            Bots if figure <= 0.5 => Usual("slows bots"),
            Bots => Notable("admits most bot traffic"),
        }
    }
}
