//! The finding of a run: a few sentences on its main results.
//!
//! A finding gives each setup its own figure, in the scenario's order, and ranks none of them. For
//! a log with coarse timestamps, each figure is a range.

use itertools::Itertools;

use super::{RunReport, Setup};
use rlsim_base::display::format_value;
use rlsim_base::display::words::{counted, listed, number, percent, times};
use rlsim_base::table::Unit;
use rlsim_model::metrics::{CountKind, Metric, Results};

/// A sentence that would be longer than this with the figure of each setup gives only their range.
const MAX_SENTENCE_CHARS: usize = 150;

/// Gives a setup's figure, if it has one.
pub(super) type Measure<'a> = &'a dyn Fn(Setup) -> Option<f64>;
/// Puts a figure into a sentence.
type Claim<'a> = &'a dyn Fn(&str) -> String;

/// Such as `49 to 1,597`, or one figure if all of `values` read the same.
pub(super) fn range(values: impl Iterator<Item = f64>, show: fn(f64) -> String) -> Option<String> {
    let (low, high) = values.filter(|value| value.is_finite()).minmax().into_option()?;
    Some([low, high].map(show).into_iter().dedup().join(" to "))
}

impl RunReport<'_> {
    /// The author's finding if all expectations are met, and otherwise the automatic one.
    pub(super) fn finding(&self) -> String {
        let authored = self.scenario.finding.as_ref().and_then(|text| self.fill(text).ok()?);
        authored.unwrap_or_else(|| self.automatic_finding())
    }

    fn automatic_finding(&self) -> String {
        let is_plain_log = |it: Setup| {
            it.has_log() && it.plan.classes.len() == 1 && it.plan.settings.get("backend").is_none()
        };
        let is_replay = self.setups().all(is_plain_log);
        let successes = |share: &str| format!("{share} of {} succeed", self.requests());
        let mut sentences = match () {
            () if !self.has(&Metric::Requests) => return "No request was made.".to_owned(),
            () if let Some(change) = self.change() => return change,
            () if self.has_bots() => self.people_and_bots(),
            () if is_replay => vec![self.rejections(), self.delays()],
            () => vec![self.about(Metric::SuccessRate, &successes), self.overshoot()],
        };
        if self.has(&Metric::Degraded) {
            let claim = |share: &str| format!("{share} of requests get a degraded answer");
            let share =
                |it: Setup| Some(it.value(&Metric::Degraded)? / it.value(&Metric::Requests)?);
            sentences.push(self.sentence(&share, percent, &claim));
        }
        sentences.into_iter().flatten().chain(self.shadows()).join(" ")
    }

    /// Makes a sentence from `claim`, which gets the range of `value` over all setups. If the
    /// setups differ, the figure of each follows. Returns nothing if no setup has a value.
    fn sentence(&self, value: Measure, show: fn(f64) -> String, claim: Claim) -> Option<String> {
        let values =
            |index| self.by_spacing().filter_map(|replay| value(replay.setup(index))).collect_vec();
        let claim = claim(&range((0..self.runs.len()).flat_map(values), show)?);
        let own = |it: Setup| range(values(it.index).into_iter(), show);
        let own = self.setups().filter_map(|it| Some((it.name(), own(it)?))).collect_vec();
        let names = |text: &str| listed(own.iter().filter(|it| it.1 == text).map(|it| it.0));
        let distinct = own.iter().map(|it| it.1.as_str()).unique().collect_vec();
        let each = distinct.iter().map(|text| format!("{text} for {}", names(text))).join("; ");
        let full = format!("{claim}: {each}.");
        Some(match distinct[..] {
            _ if self.runs.len() == 1 => format!("{claim}."),
            [_] if own.len() == self.runs.len() => format!("{claim} in every setup."),
            [text] => format!("{claim} for {}.", names(text)),
            _ if full.chars().count() <= MAX_SENTENCE_CHARS => full,
            _ => format!("{claim}, depending on the setup."),
        })
    }

    /// The same for a share or a count in the summary.
    fn about(&self, metric: Metric, claim: Claim) -> Option<String> {
        let show = if metric.unit() == Unit::Share { percent } else { number };
        self.sentence(&|setup| setup.value(&metric), show, claim)
    }

    /// Such as `1,200 requests`, or `requests` if setups differ in their number.
    fn requests(&self) -> String {
        match self.setups().map(|setup| setup.value(&Metric::Requests)).all_equal_value() {
            Ok(Some(count)) => counted(count.round() as u64, "request"),
            _ => "requests".to_owned(),
        }
    }

    /// Reports a peak above the limit, since a setup can serve more simply by exceeding it.
    fn overshoot(&self) -> Option<String> {
        let ratio = |setup: Setup| {
            let (layer, ..) = setup.main_limit()?;
            setup.value(&Metric::PeakRatio).filter(|_| layer.controller.is_none() && !layer.shadow)
        };
        let ratios = self.by_spacing().flat_map(RunReport::setups).filter_map(ratio);
        let highest = ratios.reduce(f64::max).filter(|&highest| highest >= 1.1)?;
        let at_highest = |setup: Setup| ratio(setup).filter(|&it| times(it) == times(highest));
        let claim = |ratio: &str| format!("The busiest key gets up to {ratio} its limit");
        self.sentence(&at_highest, times, &claim)
    }

    /// Reports people and bots separately, since a rejected bot is not a failure.
    fn people_and_bots(&self) -> Vec<Option<String>> {
        let served = |setup: Setup| {
            let people = setup.results.people;
            Some(people[CountKind::Succeeded] as f64 / people.ended() as f64)
        };
        let seed = self.on_first_seed();
        let people = |share: &str| format!("{share} of people's requests succeed{seed}");
        let bots = |share: &str| format!("{share} of the bots' attempts are admitted");
        let has_people = self.runs.iter().any(|results| results.people.ended() > 0);
        let people = self.sentence(&served, percent, &people).filter(|_| has_people);
        vec![people, self.about(Metric::BotAdmittedShare, &bots)]
    }

    fn rejections(&self) -> Option<String> {
        let requests = self.requests();
        if !self.has(&Metric::Rejected) {
            let is_said_by_shadows = !self.shadows().is_empty();
            return (!is_said_by_shadows)
                .then(|| format!("None of {requests} would have been rejected."));
        }
        let share = |it: Setup| Some(it.value(&Metric::Rejected)? / it.value(&Metric::Requests)?);
        let share =
            range(self.by_spacing().flat_map(RunReport::setups).filter_map(share), percent)?;
        let clients = match (self.runs.len(), self.first().value(&Metric::Clients)?) {
            (1, all @ 2.0..) => {
                let limited = range(self.values(&Metric::ClientsLimited), number)?;
                format!(", from {limited} of {} clients", number(all))
            }
            _ => String::new(),
        };
        self.about(Metric::Rejected, &|count| {
            format!("{count} of {requests} ({share}) would have been rejected{clients}")
        })
    }

    fn delays(&self) -> Option<String> {
        let layers =
            self.runs.iter().flat_map(Results::by_spacing).flat_map(|replay| &replay.layers);
        let longest = layers.filter(|it| !it.is_shadow).map(|it| it.longest_delay).max();
        let longest = longest.filter(|_| self.has(&Metric::Delayed))?;
        let longest = format_value(longest.as_millis(), Unit::Millis);
        let claim = |count: &str| format!("{count} would have been delayed by up to {longest}");
        self.about(Metric::Delayed, &claim)
    }

    /// A sentence for each shadow layer that would have rejected anything.
    fn shadows(&self) -> Vec<String> {
        let layers =
            self.runs.iter().flat_map(Results::by_spacing).flat_map(|replay| &replay.layers);
        let names = layers.filter(|it| it.is_shadow && it.rejected() > 0).map(|it| &it.name);
        let has_retries =
            self.setups().any(|it| it.value(&Metric::Attempts) > it.value(&Metric::Requests));
        let noun =
            if has_retries { "attempts".to_owned() } else { format!("of {}", self.requests()) };
        let sentence = |name: &String| {
            let rejected = |setup: Setup| {
                let (_, stats) = setup.layers().find(|(it, _)| it.shadow && it.name == *name)?;
                Some(stats.rejected() as f64)
            };
            let seed = self.on_first_seed();
            self.sentence(&rejected, number, &|count| {
                format!("The shadow layer {name} would have rejected {count} {noun}{seed}")
            })
        };
        names.unique().filter_map(sentence).collect()
    }

    /// A sentence for each layer that saw attempts which cost more than it can ever allow.
    pub(super) fn too_large(&self) -> Vec<String> {
        let replays = self.runs.iter().flat_map(Results::by_spacing);
        let layers =
            replays.flat_map(|replay| replay.layers.iter().map(|layer| (&*replay.setup, layer)));
        let affected = layers.filter(|(_, layer)| layer.too_large > 0).collect_vec();
        let sentence = |name: &str| {
            let uses = || affected.iter().filter(|(_, layer)| layer.name == name);
            let counts = range(uses().map(|(_, layer)| layer.too_large as f64), number);
            let setups = uses().map(|&(setup, _)| setup).unique().collect_vec();
            let under = match setups.len() < self.runs.len() {
                true => format!(" under {}", listed(setups)),
                false => String::new(),
            };
            let is_one = uses().all(|(_, layer)| layer.too_large == 1);
            let attempts = if is_one { "attempt costs" } else { "attempts cost" };
            let (counts, seed) = (counts.unwrap_or_default(), self.on_first_seed());
            format!("{counts} {attempts} more than the layer {name} can ever pass{under}{seed}.")
        };
        affected.iter().map(|(_, layer)| layer.name.as_str()).unique().map(sentence).collect()
    }
}
