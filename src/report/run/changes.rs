//! What a run says about its baseline, and about the real rejections in its log.

use std::iter::{repeat, zip};

use itertools::{Itertools, chain};

use super::finding::{Measure, range};
use super::sort::descending;
use super::{RunReport, Setup};
use crate::report::KeyFigure;
use rlsim_base::display::words::{number, percent};
use rlsim_base::table::{Cell, Column, Table, Unit};
use rlsim_base::units::thousands;
use rlsim_model::metrics::{Agreement, ClientChange, MAX_MISMATCHES, Metric};
use rlsim_scenario::Baseline;

/// With more setups than this beside the baseline, the finding gives only the range over them.
const MAX_DESCRIBED: usize = 3;

impl RunReport<'_> {
    /// The setups that are compared with a baseline other than themselves.
    pub(super) fn compared(&self) -> impl Iterator<Item = Setup<'_>> + Clone {
        self.setups().filter(|setup| matches!(setup.plan.baseline, Some(Baseline::Other(_))))
    }

    /// The range of `value` over `setups` spread and bunched.
    fn range_over(&self, setups: &[Setup], value: Measure, show: fn(f64) -> String) -> String {
        let replays = self
            .by_spacing()
            .flat_map(|replay| setups.iter().map(|setup| replay.setup(setup.index)));
        range(replays.filter_map(value), show).unwrap_or_default()
    }

    /// The change from the baseline as a finding, if the run has a baseline.
    pub(super) fn change(&self) -> Option<String> {
        let compared = self.compared().collect_vec();
        let Some(Baseline::Other(baseline)) = &compared.first()?.plan.baseline else { return None };
        let group_size = if compared.len() > MAX_DESCRIBED { compared.len() } else { 1 };
        let mut sentences = compared.chunks(group_size).map(|setups| {
            let name = if let [only] = setups { only.name() } else { "the other setups" };
            format!("Going from {} to {name} {}.", baseline.name, self.change_of(setups))
        });
        Some(sentences.join(" "))
    }

    fn change_of(&self, setups: &[Setup]) -> String {
        let of = |metric: Metric| self.range_over(setups, &|it| it.value(&metric), number);
        let changed = |it: Setup| Some(it.results.changes.as_ref()?.0.len() as f64);
        if self.range_over(setups, &changed, number) == number(0.0) && self.repeats.is_none() {
            return "changes no client's rejections".to_owned();
        }
        let newly = match self.has_bots() {
            true => format!("{} of {} people", of(Metric::PeopleNewlyLimited), of(Metric::People)),
            false => format!("{} of {} clients", of(Metric::NewlyLimited), of(Metric::Clients)),
        };
        let share =
            self.range_over(setups, &|it| it.value(&Metric::PeopleNewlyLimitedShare), percent);
        let share = if share.is_empty() { share } else { format!(" ({share})") };
        let rejected = |it: Setup| it.results.counts.rejected_attempts() as f64;
        let before = |it: Setup| {
            let changes = it.results.changes.as_ref()?.0.iter();
            let fall: f64 = changes.map(|it| it.rejected_before as f64 - it.rejected as f64).sum();
            Some(rejected(it) + fall)
        };
        format!(
            "newly limits {newly}{share}, and stops limiting {}. Rejections{}: {} before, {} after",
            of(Metric::NoLongerLimited),
            self.on_first_seed(),
            self.range_over(setups, &before, number),
            self.range_over(setups, &|it| Some(rejected(it)), number),
        )
    }

    /// The change of the one setup that is compared with a baseline, as the figures that open a
    /// page.
    pub(super) fn change_figures(&self) -> Option<Vec<KeyFigure>> {
        let setup = self.compared().exactly_one().ok()?;
        let key_figure = |metric: Metric, show, label: &str| KeyFigure {
            value: self.range_over(&[setup], &|it| it.value(&metric), show),
            label: label.to_owned(),
        };
        let who = if self.has_bots() { "people" } else { "clients" };
        Some(vec![
            key_figure(Metric::PeopleNewlyLimited, number, &format!("{who} newly limited")),
            key_figure(Metric::PeopleNewlyLimitedShare, percent, &format!("of all {who}")),
            key_figure(Metric::NoLongerLimited, number, "clients no longer limited"),
        ])
    }

    /// A caption, and the `count` clients whose rejections change most.
    pub(super) fn largest_changes(&self, count: usize) -> Option<(String, Table)> {
        let changes =
            self.compared().filter_map(|it| Some((it.name(), &it.results.changes.as_ref()?.0)));
        let all: usize = changes.clone().map(|(_, changes)| changes.len()).sum();
        let has_several = changes.clone().count() > 1;
        let largest = changes.flat_map(|(setup, it)| zip(repeat(setup), it).take(count));
        let largest =
            descending(largest, |(_, it)| it.rejected.abs_diff(it.rejected_before) as f64);
        let row = |(setup, change): (&str, &ClientChange)| {
            let kind = match change {
                it if it.is_newly_limited() => "newly limited",
                it if it.is_no_longer_limited() => "no longer limited",
                it if it.rejected > it.rejected_before => "limited more",
                _ => "limited less",
            };
            let name = format!("{}{}", change.client, if change.is_bot { " (bot)" } else { "" });
            let counts = [change.requests, change.rejected_before, change.rejected].map(Cell::from);
            chain!(has_several.then(|| setup.into()), [name.into(), kind.into()], counts).collect()
        };
        let names = chain(has_several.then_some("setup"), ["client", "change"]);
        let counts =
            [Metric::Requests, Metric::RejectedBefore, Metric::Rejected].map(|it| it.column());
        let table = Table {
            columns: names.map(|name| Column::new(name, Unit::Text)).chain(counts).collect(),
            rows: largest.into_iter().take(count).map(row).collect(),
        };
        let spacing = if self.bunched.is_some() { ", with requests spread" } else { "" };
        let cut = (all > count).then(|| format!(" (top {count} of {})", thousands(all as u64)));
        let cut = cut.unwrap_or_default();
        let caption =
            format!("Clients whose rejections change{cut}{spacing}{}", self.on_first_seed());
        (all > 0).then_some((caption, table))
    }

    /// Sentences on how well the simulation agrees with the rejections that the log records. If
    /// there is a baseline, only the baseline is compared, since it stands for the server's real
    /// configuration.
    pub(super) fn agreement(&self) -> Option<String> {
        let is_real = |it: &Setup| !matches!(it.plan.baseline, Some(Baseline::Other(_)));
        let setups =
            self.setups().filter(|it| is_real(it) && it.results.agreement.is_some()).collect_vec();
        let count = |of: fn(&Agreement) -> u64| {
            self.range_over(&setups, &|it| Some(of(it.results.agreement.as_ref()?) as f64), number)
        };
        let simulation = match setups[..] {
            [] => return None,
            [only] if self.runs.len() > 1 => format!("The setup {}", only.name()),
            [_] => "The simulation".to_owned(),
            _ => "Depending on the setup, the simulation".to_owned(),
        };
        let replays =
            self.by_spacing().flat_map(|replay| setups.iter().map(|it| &replay.runs[it.index]));
        let agreements = replays.filter_map(|results| results.agreement.as_ref());
        let most = agreements.map(|it| it.by_server + it.by_simulation).max()?;
        let logged = format!("Rejections in the log: {}.", count(Agreement::logged_rejected));
        if most == 0 {
            return Some(format!("{logged} {simulation} decides every request as the server did."));
        }
        let first = format!("the first {}", number(MAX_MISMATCHES as f64));
        let listed = if most > MAX_MISMATCHES as u64 { &first } else { "them" };
        Some(format!(
            "{logged} {simulation} rejects {} of those, and {} that the server let through. \
             Where they differ, mismatches.csv lists {listed}.",
            count(|it| it.by_both),
            count(|it| it.by_simulation),
        ))
    }
}
