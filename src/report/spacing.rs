//! Shows both results of a log with coarse timestamps, such as whole seconds.
//!
//! Such a log does not say how requests were spaced, so it is replayed twice: with requests spread
//! over each timestamp's interval, and with them bunched at its start. The two results give the
//! possible range. Every command shows them through [`BySpacing`].

use itertools::Itertools;

use super::columns::{select_with_margins, without};
use super::phrases::{WITH_REQUESTS_BUNCHED, WITH_REQUESTS_SPREAD};
use rlsim_base::table::{Column, Row, Table, Unit};
use rlsim_chart::{Chart, Theme};
use rlsim_model::traffic::Spacing;

const SPACING_COLUMN: &str = "stamps";

/// A result for each way to space the requests.
#[derive(Clone, Debug)]
pub struct BySpacing<T> {
    /// The result with requests spread out, or the only result if no timestamps are coarse.
    pub spread: T,
    /// The result with requests bunched on their timestamps, if some timestamps are coarse.
    pub bunched: Option<T>,
}

pub fn name(spacing: Spacing) -> &'static str {
    match spacing {
        Spacing::Spread => "spread",
        Spacing::Bunched => "bunched",
    }
}

/// Such as `with requests bunched`.
pub fn with_requests(spacing: Spacing) -> String {
    format!("with requests {}", name(spacing))
}

/// `chart`, with a title that names the spacing that it shows.
pub(super) fn titled(mut chart: Chart, spacing: Spacing) -> Chart {
    let phrase = match spacing {
        Spacing::Spread => WITH_REQUESTS_SPREAD,
        Spacing::Bunched => WITH_REQUESTS_BUNCHED,
    };
    chart.title = chart.words.fill(phrase, &[&chart.title]);
    chart
}

impl<T> BySpacing<T> {
    pub fn map<U>(self, convert: impl Fn(T) -> U) -> BySpacing<U> {
        BySpacing { spread: convert(self.spread), bunched: self.bunched.map(convert) }
    }
}

impl<T: PartialEq> BySpacing<T> {
    /// Drops the bunched result if it equals the spread one.
    pub(super) fn deduplicated(self) -> Self {
        Self { bunched: self.bunched.filter(|bunched| *bunched != self.spread), ..self }
    }
}

impl BySpacing<String> {
    /// The sentences of both spacings, or one if they are the same.
    pub fn sentence(self) -> String {
        let Self { spread, bunched } = self.deduplicated();
        let both = bunched.map(|it| format!("With requests spread: {spread} Bunched: {it}"));
        both.unwrap_or(spread)
    }
}

impl BySpacing<Vec<(String, Chart)>> {
    /// Each chart with its file name, followed by the same chart with requests bunched if that looks
    /// different. Then each title names its own spacing.
    pub fn charts(self) -> Vec<(String, Chart)> {
        let Some(mut bunched) = self.bunched else { return self.spread };
        let with_title = |(file, chart): (String, Chart)| {
            let is_same = |other: &(String, Chart)| {
                other.0 == file && other.1.svg(Theme::Light) == chart.svg(Theme::Light)
            };
            let twin = bunched.iter().position(is_same).map(|at| bunched.remove(at));
            (file, if twin.is_some() { chart } else { titled(chart, Spacing::Spread) })
        };
        let mut charts = self.spread.into_iter().map(with_title).collect_vec();
        for (file, chart) in bunched {
            let after = charts.iter().position(|it| it.0 == file).map_or(charts.len(), |at| at + 1);
            let file = format!("{}-bunched.svg", file.trim_end_matches(".svg"));
            charts.insert(after, (file, titled(chart, Spacing::Bunched)));
        }
        charts
    }
}

impl BySpacing<Table> {
    /// The text columns and those in `names`, with margins as in [`select_with_margins`]. The rows
    /// of the bunched result are left out if they only repeat those of the spread one.
    pub fn table(self, names: &[impl AsRef<str>]) -> Table {
        // Selecting from both spacings together gives them the same columns of margins.
        let table = select_with_margins(&self.stacked(), names);
        let Some(at) = table.position(SPACING_COLUMN) else { return table };
        let [spread, bunched] = [Spacing::Spread, Spacing::Bunched].map(|replay| {
            let rows = table.rows.iter().filter(|row| row[at].text() == Some(name(replay)));
            without(
                Table { columns: table.columns.clone(), rows: rows.cloned().collect() },
                SPACING_COLUMN,
            )
        });
        if spread == bunched { spread } else { table }
    }

    /// The rows of both spacings, which must have the same columns, with a column that names the spacing.
    /// They alternate, so that a truncated table still shows both.
    pub(super) fn stacked(self) -> Table {
        let Some(bunched) = self.bunched else { return self.spread };
        let Table { mut columns, rows } = self.spread;
        let at = columns.iter().take_while(|column| column.unit == Unit::Text).count();
        columns.insert(at, Column::new(SPACING_COLUMN, Unit::Text));
        let named = |rows: Vec<Row>, spacing| {
            rows.into_iter().map(move |mut row| {
                row.insert(at, name(spacing).into());
                row
            })
        };
        let rows = named(rows, Spacing::Spread).interleave(named(bunched.rows, Spacing::Bunched));
        Table { columns, rows: rows.collect() }
    }
}
