//! What a search found, in sentences.

use itertools::Itertools;

use super::target::Objective;
use super::tuning::{SearchResult, TuneResults, Tuning};
use crate::lab::presentation::{grouped, show_table};
use crate::report::run::peaks;
use crate::report::run::screen::{Screen, Tone};
use rlsim_base::display::words::{counted, listed};
use rlsim_base::error::{SourceSpan, printable};

impl SearchResult<'_> {
    /// Such as `a, b and 4 others`.
    pub(super) fn forced_by(&self) -> Option<String> {
        let names = self.binding_clients.first.iter().map(|client| client.client.as_str());
        let names = names.chain(std::iter::repeat("")).take(self.binding_clients.count);
        (self.binding_clients.count > 0).then(|| listed(names))
    }
}

impl TuneResults<'_> {
    /// Such as `gcra, limit=1/s`; empty if there is only one case.
    pub(super) fn label(&self, found: &SearchResult) -> String {
        self.label_with(found, &self.tuning.grid.assignments(found.case.point))
    }

    /// The setup of `found` if there are several, and `assignments`.
    pub(super) fn label_with(&self, found: &SearchResult, assignments: &[SourceSpan]) -> String {
        let setup = self.has_setups().then_some(&*found.case.setup);
        setup.into_iter().chain(assignments.iter().map(SourceSpan::text)).join(", ")
    }

    /// Why the value at `rank` fails.
    pub(super) fn reasons(&self, found: &SearchResult, rank: u64) -> String {
        let missed = found.trials.0[&rank].missed(&self.tuning.goals);
        missed.filter_map(|(goal, it)| goal.reason(&it, &found.case.layers)).unique().join("; ")
    }

    /// Such as `lowest burst`.
    pub(super) fn wanted(&self) -> String {
        let target = &self.tuning.target;
        let end = if target.objective == Objective::Minimize { "lowest" } else { "highest" };
        format!("{end} {}", target.key.name)
    }

    /// Such as `p99_ms<200 and success_rate>=90% on each of 5 seeds`.
    fn terms(&self) -> String {
        let mut terms = self.tuning.goals.iter().map(|goal| &goal.text).join(" and ");
        if self.seeds() > 1 {
            terms += &format!(" on each of {}", counted(self.seeds().into(), "seed"));
        }
        if self.has_coarse_stamps() && !self.tuning.goals.iter().any(|it| it.is_bunched_only()) {
            terms += " (with requests spread or bunched)";
        }
        terms
    }

    /// The answer in a sentence.
    pub fn finding(&self) -> String {
        let (target, wanted, terms) = (&self.tuning.target, self.wanted(), self.terms());
        let ranks = self.found.iter().filter_map(|found| found.answer);
        let answers = Vec::from_iter(ranks.map(|rank| target.at(rank)));
        let answer = match answers.iter().minmax_by_key(|it| it.position()).into_option() {
            None => return format!("No {} in {} meets {terms}", target.key.name, target.range()),
            Some((low, high)) if low == high => format!("is {}", low.text()),
            Some((low, high)) => format!("ranges from {} to {}", low.text(), high.text()),
        };
        let rest = match self.found.len() - answers.len() {
            0 => String::new(),
            lacking => format!("; in {lacking} of {} cases no value does", self.found.len()),
        };
        format!("The {wanted} that meets {terms} {answer}{rest}")
    }

    /// Shows the answers. For each case it adds what fails, which clients decide that, and a flag
    /// to paste. The flag is a whole `--layer` if `has_specs`, and otherwise a `--set`.
    pub fn show(&self, has_specs: bool, screen: &mut Screen) {
        const MAX_EXPLAINED: usize = 12;
        let target = &self.tuning.target;
        let quoted = |text: &str| shlex::try_quote(text).map_or(text.to_owned(), Into::into);
        let tone = if self.has_answer() { Tone::Strong } else { Tone::Bad };
        screen.paragraph(tone, &format!("{}.", self.finding()));
        if self.has_answer() {
            show_table(screen, &self.answers().table, "tune.csv");
        }
        for found in self.found.iter().take(MAX_EXPLAINED) {
            let failure = found.failing.map(|rank| {
                let verb = if found.answer.is_some() { "fails" } else { "comes closest" };
                let missed = found.trials.0[&rank].missed(&self.tuning.goals).next();
                let seed = missed.filter(|(_, it)| it.is_repeated).map(|(_, it)| it.seed);
                let seed = seed.map(|seed| format!(" (--seed {seed})")).unwrap_or_default();
                format!("{} {verb}: {}{seed}", target.setting(rank), self.reasons(found, rank))
            });
            let paste = match found.spec.as_ref().filter(|_| has_specs) {
                Some(spec) => Some(spec.flag()),
                None => found.answer.map(|rank| format!("--set {}", quoted(&target.setting(rank)))),
            };
            let forced = found.forced_by().map(|it| format!("the clients that decide this: {it}"));
            screen.gap();
            screen.paragraph(Tone::Strong, &self.label(found));
            // The lines are not wrapped, so that a SPEC can be pasted.
            for line in [failure, forced, paste].into_iter().flatten() {
                screen.text += &format!("  {}\n", printable(&line));
            }
        }
        if self.found.len() > MAX_EXPLAINED {
            screen.gap();
            screen.paragraph(Tone::Faint, "… and the others in tune.csv");
        }
    }

    fn caveats(&self, found: &SearchResult) -> Vec<String> {
        let Tuning { target, goals, .. } = self.tuning;
        let (name, last) = (&target.key.name, target.sequence.last());
        let better = if target.objective == Objective::Minimize { "lower" } else { "higher" };
        let at_edge = format!("the answer is at the edge of the range {}", target.range());
        let mut caveats = Vec::from_iter(match found.answer {
            Some(0) if target.at(0).position() > 0.0 => {
                Some(format!("{at_edge}, and a {better} {name} may also work: widen the range"))
            }
            Some(rank) if rank == 0 || rank == last => Some(at_edge),
            _ => None,
        });
        let enforced =
            |name| format!("the shadow layer `{name}` is treated as if it were enforced");
        caveats.extend(found.case.enforced.iter().map(enforced));
        let best = found.answer.unwrap_or(last);
        for (at, goal) in goals.iter().enumerate() {
            if found.trials.is_non_monotonic(at) {
                let mut caveat =
                    format!("{} both rises and falls as {name} grows", goal.column.name);
                if (found.trials.0.range(..best).count() as u64) < best {
                    caveat += ", so a value that was not tried may do better";
                }
                let mut later = found.trials.0.range(best..).skip(1);
                if let Some((&rank, _)) = later.find(|(_, it)| it.evaluations[at].miss.is_some()) {
                    caveat += &format!("; it fails again at {}", target.setting(rank));
                }
                caveats.push(caveat);
            }
            if found.trials.0.values().any(|trial| trial.evaluations[at].is_estimated_peak) {
                caveats.push(peaks::note(&goal.column.name));
            }
            let sample = found.passing().and_then(|trial| trial.evaluations[at].sample);
            caveats.extend(sample.and_then(|sample| goal.sample_caveat(sample)));
        }
        caveats
    }

    /// What the user must know to trust the answers. What holds for several cases is said once.
    pub fn notes(&self) -> Vec<String> {
        let labelled =
            |found| self.caveats(found).into_iter().map(move |it| (it, self.label(found)));
        let caveats = grouped(self.found.iter().flat_map(labelled));
        let placed = |(caveat, labels): (String, Vec<String>)| {
            let cases = listed(labels.iter().map(String::as_str));
            if labels.len() >= self.found.len() { caveat } else { format!("{cases}: {caveat}") }
        };
        let Tuning { untouched, target, .. } = self.tuning;
        let left_out = (!untouched.is_empty()).then(|| {
            let names = listed(untouched.iter().map(String::as_str));
            format!("left out, because {} does not change them: {names}", target.key.name)
        });
        left_out.into_iter().chain(caveats.into_iter().map(placed)).collect()
    }
}
