//! The figure: a row for each state that the client met, with a mark for each attempt.

use itertools::Itertools;

use super::explanation::{ExplainedSetup, Explanation, MAX_TRACKS};
use super::history::Track;
use super::phrases::*;
use super::record::LayerStep;
use super::series::{closed, edges, lines, sliding_span, weighted_share};
use crate::report::colors;
use rlsim_base::settings::Scalar;
use rlsim_base::units::{Nanos, Rate, thousands};
use rlsim_chart::phrase::{Phrase, Translations};
use rlsim_chart::{Axis, Chart, ChartConfig, Mark, MarkStyle, Trace, TraceRow};
use rlsim_scenario::{Layer, Plan, Position};

impl Explanation<'_> {
    /// The figure, with the words and the names of setups that `config` has.
    pub fn chart(&self, config: &ChartConfig, is_animated: bool) -> Chart {
        let words = &config.words;
        let mut rows = self.tracks().map(|(setup, it)| self.row(setup, it, config)).collect_vec();
        if rows.len() > MAX_TRACKS {
            // Rows without a delay or a rejection are the first to be left out.
            let is_calm = |row: &mut TraceRow| row.marks.iter().all(|it| it.leaves == Some(it.at));
            let calm = Vec::from_iter(rows.extract_if(.., is_calm));
            rows.extend(calm);
        }
        let first = &self.setups[0];
        let requests = thousands(first.records.len() as u64);
        let passed =
            thousands(first.records.iter().filter(|it| it.rejected_by.is_none()).count() as u64);
        let times =
            |setup: &ExplainedSetup<'_>| setup.records.iter().map(|it| it.time).collect_vec();
        let has_retries = first.records.iter().any(|it| it.attempt.number > 1);
        let is_one_stream =
            first.plan.clients() <= 1 && !has_retries && self.setups.iter().map(times).all_equal();
        let title = match &rows[..] {
            _ if !is_one_stream => words.fill(EXPLAIN_CLIENT, &[&self.client]),
            [only] if self.setups.len() == 1 => {
                words.fill(EXPLAIN_ONE, &[&only.title, &passed, &requests])
            }
            _ if self.setups.len() == 1 => words.fill(EXPLAIN_CHAIN, &[&passed, &requests]),
            _ if self.setups.iter().all(|setup| setup.tracks.len() == 1) => {
                words.fill(EXPLAIN_SAME, &[&requests, &rows.len()])
            }
            _ => words.fill(EXPLAIN_CLIENT, &[&self.client]),
        };
        let subtitle = match self.common_limit() {
            Some(limit) => words.fill(EXPLAIN_LIMIT, &[&limit]),
            None => words.fill(EXPLAIN_MARKS, &[]),
        };
        let (from, to) = (self.span.start().as_seconds(), self.span.end().as_seconds());
        let clock = first.plan.layout.clock.filter(|clock| clock.speed == 1.0);
        let x = clock.map_or(Axis::time(None), |clock| Axis::clock(&clock.time(Nanos::ZERO)));
        let plot = Trace { x: x.range(from, to), rows, is_animated };
        Chart { words: words.clone(), ..Chart::new(title, plot).subtitle(subtitle) }
    }

    fn tracks(&self) -> impl Iterator<Item = (&ExplainedSetup<'_>, Track)> {
        self.setups.iter().flat_map(|setup| setup.tracks.iter().map(move |&track| (setup, track)))
    }

    /// The limit of all layers that are drawn, if they are rate limits with the same limit.
    fn common_limit(&self) -> Option<String> {
        let limits =
            self.tracks().map(|(setup, track)| fixed_limit(&setup.plan.layers[track.layer]));
        limits.map(|limit| Some(limit?.to_string())).all_equal_value().ok()?
    }

    fn row(&self, setup: &ExplainedSetup<'_>, track: Track, config: &ChartConfig) -> TraceRow {
        let words = &config.words;
        let say = |phrase: Phrase| words.fill(phrase, &[]);
        let (layer, steps) = (&setup.plan.layers[track.layer], Vec::from_iter(setup.steps(track)));
        let history = setup.histories.get(&track);
        let levels = history.map_or(&[][..], |history| &history.levels);
        let mark = |step: &&LayerStep| Mark {
            at: step.time.as_seconds(),
            leaves: (!step.decision.is_rejection())
                .then(|| (step.time + step.decision.delay()).as_seconds()),
        };
        let marks: Vec<_> = steps.iter().map(mark).collect();
        let rejected = marks.iter().filter(|mark| mark.leaves.is_none()).count();
        let delayed = marks.iter().filter(|mark| mark.waits()).count();
        let kinds = [
            (MARK_PASSED, colors::ADMITTED, marks.len() - delayed - rejected),
            (MARK_DELAYED, colors::DELAYED, delayed),
            (MARK_REJECTED, colors::REJECTED, rejected),
        ];
        let mut totals = kinds.iter().filter(|kind| kind.2 > 0).map(|&(name, _, count)| {
            words.fill(MARK_COUNT, &[&thousands(count as u64), &say(name)])
        });
        let name = config.name_of(&setup.plan.name);
        let title = match (self.setups.len(), setup.plan.layers.len()) {
            (1, layers) if layers > 1 || name == Plan::UNNAMED => layer.name.clone(),
            (_, 1) => name.to_owned(),
            _ => format!("{name} · {}", layer.name),
        };
        let others = history.iter().flat_map(|history| history.others.iter().copied());
        let limit = steps.iter().find_map(|step| step.limit).or(fixed_limit(layer));
        let (lines, ceiling) = lines(levels, limit, words);
        let (edge, edges) = edges(levels, layer, limit);
        TraceRow {
            note: self.note(setup, track, &title, words),
            title,
            total: totals.join(" · "),
            marks,
            styles: kinds.map(|(name, color, _)| MarkStyle { name: say(name), color }),
            levels: lines,
            guide: weighted_share(levels),
            ceiling,
            closed: (say(LIMIT_REACHED), closed(levels, &steps, layer)),
            edges: (say(edge), edges.into_iter().map(Nanos::as_seconds).collect()),
            others: (say(MARK_OTHERS), others.map(Nanos::as_seconds).collect()),
            span: sliding_span(&steps).map(|at| (say(SLIDING_SPAN), at)),
        }
    }

    /// What sets a row apart: its type and settings, its key, and where its state is.
    fn note(
        &self,
        setup: &ExplainedSetup<'_>,
        track: Track,
        title: &str,
        words: &Translations,
    ) -> String {
        let (plan, step) = (setup.plan, setup.steps(track).next());
        let layer = &plan.layers[track.layer];
        let (kind, mut settings) = (layer.written().kind, settings(layer));
        settings.retain(|(key, _)| *key != "limit" || self.common_limit().is_none());
        if let Some(limit) = setup.steps(track).find_map(|step| step.limit) {
            settings.iter_mut().filter(|it| it.0 == "limit").for_each(|it| it.1 = limit.into());
        }
        let product = Some(kind).filter(|&it| it != layer.kind && !title.contains(it));
        let kind = Some(layer.kind).filter(|&it| it != kind || !title.contains(it));
        let settings = settings.iter().map(|(key, it)| format!("{key}={it}"));
        let spec = kind.map(str::to_owned).into_iter().chain(settings).join(" ");
        let key = step.and_then(|step| self.shown_key(plan, step));
        let place = match (track.state, step) {
            (Some(id), _) if id.is_stored => Some(words.fill(ROW_STORED, &[])),
            (Some(_), Some(step)) if layer.at != Position::Client && plan.has_several(layer.at) => {
                Some(words.fill(ROW_INSTANCE, &[&(step.instance + 1)]))
            }
            (None, _) if layer.rate().is_some() => Some(words.fill(ROW_UNANSWERED, &[])),
            _ => None,
        };
        let shadow = layer.shadow.then(|| words.fill(ROW_SHADOW, &[]));
        let key = key.map(|key| words.fill(ROW_KEY, &[key]));
        let parts = [product.map(str::to_owned), Some(spec), key, place, shadow];
        parts.into_iter().flatten().filter(|part| !part.is_empty()).join(" · ")
    }
}

/// The limit of `layer`, if it is a rate limit and all keys have the same.
fn fixed_limit(layer: &Layer) -> Option<Rate> {
    layer.rate().filter(|_| layer.key_limits.limit.is_none()).map(|rate| rate.limit)
}

/// The limit of `layer`, and the settings that shape its state and are not the default.
fn settings(layer: &Layer) -> Vec<(&'static str, Scalar)> {
    let changed = layer.rate().map(|rate| rate.changed_values());
    let is_changed = |key: &str| match &changed {
        Some(changed) => changed.iter().any(|it| it.0 == key),
        None => layer.table.get(key).is_some(),
    };
    let mut settings = layer.resolved();
    settings.retain(|(key, _)| *key == "limit" || is_changed(key));
    settings.extend(layer.ban.map(|ban| ("ban", ban.into())));
    let zone = layer.zone.clone().filter(|_| layer.shares_state_of.is_some());
    settings.extend(zone.map(|zone| ("zone", Scalar::Word(zone))));
    settings
}
