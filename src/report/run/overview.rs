//! What the terminal shows of a run.

use itertools::{Itertools, chain};

use super::screen::{MAX_ROWS, Screen, Tone};
use super::{RunReport, Setup, peaks};
use crate::report::columns::{append, select_with_margins};
use crate::report::spacing::BySpacing;
use crate::report::terminal::{self, shortened};
use rlsim_base::display::format_value;
use rlsim_base::display::words::counted;
use rlsim_base::table::{Cell, Column, Table, Unit};
use rlsim_model::metrics::MetricScope::{Phase, Traffic};
use rlsim_model::metrics::tables::{PHASES, SUMMARY, TRAFFIC};
use rlsim_model::metrics::{CountKind, Metric, MetricSubject, Results};

const MAX_COLUMNS: usize = 9;
const MAX_LAYERS: usize = 10;
const MAX_CHANGES: usize = 8;
const MAX_EXPANSIONS: usize = 6;
/// With more setups than this, a second table would not fit the screen.
const FEW_SETUPS: usize = 8;

impl RunReport<'_> {
    /// Adds the run's layers, main tables, finding and expectations to `screen`.
    pub fn show(&self, screen: &mut Screen) {
        screen.paragraph(Tone::Strong, &self.title());
        screen.paragraph(Tone::Usual, &self.conditions());
        self.show_layers(screen);

        let metrics = self.main_metrics(MAX_COLUMNS, terminal::fits);
        let summary = self.shown(&SUMMARY, &metrics);
        screen.table("", &summary);
        let shown = MAX_ROWS / (summary.rows.len() / self.runs.len());
        if let Some(more) = self.runs.len().checked_sub(shown).filter(|&more| more > 0) {
            let more = counted(more as u64, "more setup");
            screen.paragraph(Tone::Faint, &format!("… and {more} in {}", self.file_of(&SUMMARY)));
        }
        screen.paragraph(Tone::Faint, &self.definitions(&metrics).unwrap_or_default());
        screen.paragraph(Tone::Faint, &peaks::caveat(self.runs).unwrap_or_default());
        let differences = self.shown_differences(&metrics);
        let mut details = match self.compared().next() {
            Some(_) => Vec::from_iter(self.largest_changes(MAX_CHANGES)),
            None => self.most_affected(),
        };
        if details.is_empty() && differences.is_none() {
            details.extend(self.success_by_part());
        }
        for (caption, table) in chain!(differences, self.rejections_by_layer(), details) {
            screen.table(&caption, &table);
        }

        screen.gap();
        screen.paragraph(Tone::Strong, &self.finding());
        self.agreement().iter().for_each(|sentence| screen.paragraph(Tone::Usual, sentence));
        self.too_large().iter().for_each(|sentence| screen.paragraph(Tone::Bad, sentence));
        self.show_checks(screen);
    }

    /// Such as `1,200 requests from 3 clients in 30 s, seed 1`.
    pub(super) fn conditions(&self) -> String {
        let range = |of: fn(Setup) -> u64, noun| {
            let (least, most) = self.setups().map(of).minmax().into_option().unwrap_or_default();
            format!("{}{}", if least < most { "up to " } else { "" }, counted(most, noun))
        };
        let requests = range(|setup| setup.results.counts[CountKind::Requests], "request");
        let clients = range(|setup| setup.results.clients.clients, "client");
        let end = self.runs.iter().map(|run| run.end).max().filter(|end| end.0 > 1);
        let time = end.map(|end| format!("in {}", format_value(end.as_seconds(), Unit::Seconds)));
        let time = time.as_deref().unwrap_or("at once");
        let seed = self.first().plan.seed;
        match self.repeats.map(|repeats| repeats.seeds()) {
            Some(seeds) => format!(
                "{requests} from {clients} {time} on seed {seed}. Results are means of {seeds} \
            seeds, ± their 95% confidence intervals"
            ),
            None => format!("{requests} from {clients} {time}, seed {seed}"),
        }
    }

    /// Defines those of `metrics` whose names do not explain themselves.
    pub(super) fn definitions(&self, metrics: &[Metric]) -> Option<String> {
        let mut periods = self.setups().filter_map(|it| Some(it.main_limit()?.1.limit.period()));
        let span =
            periods.all_equal_value().map_or("period of its limit".into(), |it| it.to_string());
        let peak = format!("peak: the most that one key was allowed in any {span}");
        let definition = |metric: &Metric| match metric {
            _ if metric.subject() == MetricSubject::Peak => Some(peak.as_str()),
            Metric::Amplification => Some("amplification: attempts per request, retries included"),
            Metric::WastedShare => Some("wasted: served after the client gave up"),
            Metric::AnsweredRate => Some("answered: served by the backend or by a fallback"),
            Metric::KeysAlive => Some("keys alive: the most keys in memory at once"),
            Metric::ClientsLimited | Metric::PeopleLimitedShare => {
                Some("limited: rejected at least once")
            }
            _ => None,
        };
        let ratio = metrics.contains(&Metric::PeakRatio).then_some("peak ratio: peak ÷ limit");
        let all = metrics.iter().filter_map(definition).chain(ratio).unique().join("; ");
        (!all.is_empty()).then_some(all)
    }

    /// A column for each class and phase, if there are several and they fit.
    fn success_by_part(&self) -> Option<(String, Table)> {
        let BySpacing { spread, bunched } = self.for_each_spacing(Self::success_rates);
        let bunched = bunched.filter(|bunched| bunched.columns == spread.columns);
        let is_shown = spread.columns.len() > 1 && self.runs.len() <= FEW_SETUPS;
        let table = BySpacing { spread, bunched }.deduplicated().stacked();
        is_shown.then(|| ("Success rate".to_owned(), self.named_if_several(table)))
    }

    fn success_rates(&self) -> Table {
        let mut table = select_with_margins(&self.summary, &[""; 0]);
        let Results { phases, classes, .. } = self.first().results;
        let phases = phases.iter().map(|it| ("phase", &it.name, Phase(it.name.clone())));
        let classes = classes.iter().map(|it| ("class", &it.name, Traffic(it.name.clone())));
        for (definition, parts) in [(PHASES, phases.collect_vec()), (TRAFFIC, classes.collect())] {
            let (all, mut wider) = (self.table(&definition), table.clone());
            for (kind, name, scope) in parts {
                let rows = self.setups().take(FEW_SETUPS).map(|it| scope.row(&all, it.name()));
                let cells = rows.map(|row| row.map(|it| all.cell(it, Metric::SuccessRate).clone()));
                let column = Column::new(format!("{kind} {name}"), Unit::Share);
                append(&mut wider, column, cells.map(Cell::from));
            }
            if wider.columns.len() > table.columns.len() + 1 && terminal::fits(&wider) {
                table = wider;
            }
        }
        if self.is_uniform() {
            table.rows.truncate(1);
            table.rows[0][0] = "every setup".into();
        }
        table
    }

    fn show_layers(&self, screen: &mut Screen) {
        let layers = self.described_layers();
        let name = |name: &str| shortened(name, 24);
        let widest = layers.iter().map(|it| terminal::width(&name(it.0))).max().unwrap_or(0);
        for (layer, settings) in layers.iter().take(MAX_LAYERS) {
            let padding = " ".repeat(widest - terminal::width(&name(layer)));
            screen.labelled(Tone::Usual, &format!("layer {}:{padding} ", name(layer)), settings, 4);
            let (expansions, indent) = (self.expansions(layer), " ".repeat(widest + 6));
            for spec in expansions.iter().take(MAX_EXPANSIONS) {
                screen.labelled(Tone::Faint, &format!("{indent}= "), spec, 2);
            }
            if expansions.len() > MAX_EXPANSIONS {
                screen.labelled(Tone::Faint, &indent, "… and others in run.json", 1);
            }
        }
        if layers.len() > MAX_LAYERS {
            let more = counted((layers.len() - MAX_LAYERS) as u64, "more layer");
            screen.paragraph(Tone::Faint, &format!("… and {more}"));
        }
    }

    fn show_checks(&self, screen: &mut Screen) {
        let unmet = self.checks.iter().filter(|it| !it.is_met()).collect_vec();
        let all = counted(self.checks.len() as u64, "expectation");
        if !unmet.is_empty() {
            screen.paragraph(Tone::Bad, &format!("✗ {} of {all} not met:", unmet.len()));
        } else if !self.checks.is_empty() {
            screen.paragraph(Tone::Good, &format!("✓ {all} met"));
        }
        unmet.iter().for_each(|check| screen.labelled(Tone::Bad, "  ", &check.to_string(), 3));
    }
}
