//! Presents a comparison on the screen, as Markdown and as files.

use itertools::Itertools;

use super::scorecard::Scorecard;
use super::workload::{BOT_OVERLOAD, Workload};
use crate::lab::presentation::titled;
use crate::report::run::peaks;
use crate::report::run::screen::{Screen, Tone};
use crate::report::{Artifact, Format, Page};
use rlsim_base::display::words::counted;
use rlsim_base::units::thousands;
use rlsim_chart::Chart;

/// With fewer people than this over all seeds, a share of them is imprecise.
const MIN_PEOPLE: u64 = 100;

impl Scorecard {
    /// `command` repeats the comparison.
    pub fn page(&self, charts: Vec<(String, Chart)>, command: &str) -> Page {
        Page {
            title: self.title(),
            finding: self.finding(),
            notes: [vec![self.settings()], self.legend().into(), self.warnings()].concat(),
            charts,
            summary: Some(titled("Figures", "summary.csv", self.figures())),
            tables: vec![titled("Verdicts", "verdicts.csv", self.verdicts())],
            command: command.to_owned(),
            scenario: self.comparison.document.text().to_owned(),
            ..Page::default()
        }
    }

    pub fn tables(&self) -> [Artifact<'_>; 2] {
        [Artifact::csv("summary.csv", self.summary()), Artifact::csv("verdicts.csv", self.grades())]
    }

    pub fn show(&self, screen: &mut Screen) {
        screen.paragraph(Tone::Strong, &self.title());
        screen.paragraph(Tone::Usual, &self.settings());
        screen.table("", &self.figures());
        self.legend().iter().for_each(|line| screen.paragraph(Tone::Faint, line));
        // `Screen::table` would shorten a long verdict, so the table is rendered directly.
        screen.gap();
        screen.text += &Format::Table.render(&self.verdicts());
        screen.gap();
        screen.paragraph(Tone::Strong, &self.finding());
    }

    /// The figures and the verdicts, with what a reader needs to understand them.
    pub fn markdown(&self) -> String {
        let [figures, verdicts] =
            [self.figures(), self.verdicts()].map(|table| Format::Markdown.render(&table));
        format!("{}:\n\n{figures}\n- {}\n\n{verdicts}", self.title(), self.legend().join("\n- "))
    }

    /// Says which algorithms are left out, and which figures are imprecise.
    pub fn warnings(&self) -> Vec<String> {
        let left_out = self.comparison.config.left_out.chunk_by(|a, b| a.1 == b.1);
        let mut warnings = Vec::from_iter(left_out.map(|alike| {
            format!("left out {}: {}", alike.iter().map(|it| it.0).join(", "), alike[0].1)
        }));
        let people = Workload::Bots.of(&self.runs)[0].clients.people;
        if people * u64::from(self.seeds) < MIN_PEOPLE {
            warnings.push(format!(
                "only about {people} people are simulated at this limit, so `people limited` is \
                 imprecise; add --repeat 10 for more"
            ));
        }
        warnings.extend(peaks::caveat(&self.runs));
        warnings
    }

    fn title(&self) -> String {
        let (limit, burst) = (self.comparison.config.limit, self.comparison.config.burst);
        let title = format!("Each algorithm at {limit} with a burst of {}", thousands(burst));
        let seeds = counted(self.seeds.into(), "seed");
        if self.seeds > 1 { format!("{title}, over {seeds}") } else { title }
    }

    /// The keys of all algorithms, with what the defaults resolved to.
    fn settings(&self) -> String {
        let keys = self.comparison.layers().flat_map(|layer| layer.resolved());
        let mut settings = keys.map(|(key, value)| format!("{key}={value}")).unique();
        format!("Settings: {}", settings.join(" "))
    }

    fn legend(&self) -> [String; 5] {
        let (limit, scale) = (self.comparison.config.limit, self.comparison.scale);
        let (period, boundary) = (limit.period(), scale.boundary_span());
        [
    format!("max at once, max per period: the most requests that one client can get through \
                 at once, and in {period}"),
    format!("at boundary: requests that pass when a client sends twice the limit in \
                 {boundary} across a window boundary"),
    "sustained rate: what passes under constant overload, as a share of the limit".into(),
    "peak rate, max delay: measured during a burst; a peak rate of 1× means no faster than \
             the limit".into(),
    format!("people, bots: people load pages at half the limit on average, and bots send \
                 {BOT_OVERLOAD} times the limit"),
]
    }
}
