//! What one nominal limit really lets through in each product, at worst and under steady overload.

use std::cmp::Reverse;

use itertools::Itertools;

use super::charts::{arrange_rows, chosen_rows};
use crate::lab::presentation::{table, titled};
use crate::lab::runner::Runner;
use crate::lab::worst_case::SearchTarget;
use crate::report::run::screen::{Screen, Tone};
use crate::report::{Format, Page, colors};
use rlsim_base::display::format_value;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings;
use rlsim_base::table::{Cell, Table, Unit};
use rlsim_base::units::{Nanos, Rate, thousands};
use rlsim_chart::{BarPanel, Bars, Chart, ChartConfig, Reference};
use rlsim_engine::worst_case::{MAX_REQUESTS, steady_throughput};
use rlsim_scenario::product::{Example, PRODUCTS};
use rlsim_scenario::{Document, Scenario};

/// The overload is this many times the limit.
const OVERLOAD: u64 = 3;
/// The overload lasts twice this many periods, and the second half is measured.
const MEASURED_PERIODS: u64 = 10;
const MAX_COUNT: u64 = 100_000;

#[derive(Debug)]
pub struct ProductComparison {
    limit: Rate,
    /// The highest worst case comes first.
    entries: Vec<ProductResult>,
    /// The modes that cannot be set to the limit.
    left_out: Vec<String>,
}

#[derive(Debug)]
struct ProductResult {
    example: Example,
    /// The most requests that one client gets through in any one period, unless that is more than
    /// the search can send.
    worst: Option<u64>,
    /// The requests that pass in one period of the overload.
    sustained: f64,
}

impl ProductComparison {
    pub const FILE: &'static str = "products.csv";

    pub fn check(limit: Rate) -> Result<()> {
        let is_usual = limit.is_whole()
            && (1..=MAX_COUNT).contains(&limit.floor())
            && (Nanos::SECOND..=Nanos::DAY).contains(&limit.period());
        let message =
            "--products needs a whole number of requests up to 100,000, in a period from 1s to 1d";
        if is_usual { Ok(()) } else { Err(Error::new(message)) }
    }

    /// Plays one client against each product, in parallel.
    pub fn measure(runner: Runner<'_>, limit: Rate) -> Result<Self> {
        let examples = PRODUCTS.iter().flat_map(|product| product.examples_at(limit));
        let (stated, left_out): (Vec<_>, Vec<_>) = examples
            .map(|it| scenario(&it).map(|scenario| (it.clone(), scenario)).map_err(|_| it.name))
            .partition_result();
        let mut entries = runner.map(stated.len(), &|runner, index| {
            let (example, scenario) = &stated[index];
            let (target, period) = (SearchTarget::of(&scenario.plans[0])?, limit.period());
            let (overload, span) = (limit.times(OVERLOAD), period * MEASURED_PERIODS);
            let passed = steady_throughput(&*target.limiter, target.cost, overload, span);
            let worst = target.search(period).ok().map(|case| case.peak / target.cost.count());
            runner.advance(1.0);
            let sustained = passed as f64 / MEASURED_PERIODS as f64;
            Ok(ProductResult { example: example.clone(), worst, sustained })
        })?;
        entries.sort_by_key(|entry| Reverse(entry.worst.unwrap_or(u64::MAX)));
        Ok(Self { limit, entries, left_out })
    }

    pub fn table(&self) -> Table {
        let columns = [
            ("product", Unit::Text),
            ("worst", Unit::Count),
            ("sustained", Unit::Number),
            ("layer", Unit::Text),
        ];
        let row = |it: &ProductResult| -> Vec<Cell> {
            let (name, spec) = (it.example.name.as_str(), it.example.spec.as_str());
            vec![name.into(), it.worst.into(), it.sustained.into(), spec.into()]
        };
        table(&columns, self.entries.iter().map(row).collect())
    }

    fn finding(&self) -> String {
        let [most, least] = [self.entries.first(), self.entries.last()].map(|entry| {
            let beyond = || format!("over {}", thousands(MAX_REQUESTS));
            entry
                .and_then(|it| it.worst)
                .map_or_else(beyond, |it| format_value(it as f64, Unit::Count))
        });
        let (limit, period) = (self.limit, self.limit.period());
        format!(
            "A limit of {limit} lets {least} to {most} requests through in {period}, depending on the product"
        )
    }

    fn definitions(&self) -> String {
        format!(
            "worst: the most requests that one client can get through in any {period}. sustained: the \
             requests that pass in each {period} while the client keeps sending {}",
            self.limit.times(OVERLOAD),
            period = self.limit.period()
        )
    }

    pub fn notes(&self) -> Vec<String> {
        let (limit, names) = (self.limit, self.left_out.join(", "));
        let note = format!("left out, because they cannot be set to {limit}: {names}");
        let over = format!("lets over {} requests through", thousands(MAX_REQUESTS));
        let beyond = self.entries.iter().filter(|it| it.worst.is_none()).map(|it| &it.example.name);
        let beyond =
            beyond.map(|name| format!("{name} {over}, which is more than the search counts"));
        (!names.is_empty()).then_some(note).into_iter().chain(beyond).collect()
    }

    pub fn show(&self, screen: &mut Screen) {
        let mut table = self.table();
        table.columns.pop();
        table.rows.iter_mut().for_each(|row| drop(row.pop()));
        screen.paragraph(Tone::Strong, &format!("{}.", self.finding()));
        screen.gap();
        screen.text += &Format::Table.render(&table);
        screen.paragraph(Tone::Faint, &self.definitions());
        screen.paragraph(Tone::Faint, &format!("{} has each product's parameters", Self::FILE));
    }

    pub fn page(&self, chart: Chart, command: &str) -> Page {
        Page {
            title: format!("Every product at {}", self.limit),
            finding: format!("{}.", self.finding()),
            notes: [vec![self.definitions()], self.notes()].concat(),
            charts: vec![("products.svg".to_owned(), chart)],
            tables: vec![titled("Products", Self::FILE, self.table())],
            command: command.to_owned(),
            ..Page::default()
        }
    }

    pub fn chart(&self, config: &ChartConfig) -> Result<Chart> {
        let (limit, period) = (self.limit, self.limit.period());
        let panel = |title: String, value: fn(&ProductResult) -> f64| {
            BarPanel::new(title, Unit::Count, colors::ADMITTED, self.entries.iter().map(value))
        };
        let ceiling = Reference::ceiling(limit.count(), format!("limit {limit}"), "over the limit");
        let worst = panel(format!("maximum in any {period}"), |it| {
            it.worst.map_or(f64::NAN, |it| it as f64)
        });
        // A second reference line would force this panel onto the much wider scale of the first.
        let overload = limit.times(OVERLOAD);
        let sustained =
            panel(format!("in each {period}, while sending {overload}"), |it| it.sustained);
        let names = Vec::from_iter(self.entries.iter().map(|entry| entry.example.name.as_str()));
        let rows = names.iter().map(|&name| name.to_owned()).collect();
        let panels = vec![BarPanel { reference: Some(ceiling), ..worst }, sustained];
        let mut chart = Chart::new(self.finding(), Bars { rows, panels, ..Bars::default() });
        arrange_rows(&mut chart, &chosen_rows(&names, config)?, config);
        config.apply(chart.subtitle(
            "Requests that one client gets through. Each product is set to this limit, and keeps its \
             other defaults.",
        ))
    }
}

/// A scenario with the example's layer, and one placeholder request as its traffic.
fn scenario(example: &Example) -> Result<Scenario> {
    let traffic = SourceSpan::of("", r#"traffic.any = { pattern = "burst", size = 1 }"#);
    let mut document = Document::parse("products", &traffic)?;
    let layer = settings::spec(&SourceSpan::of_layer(&example.spec))?;
    document.overlay(&layer.under("product").under("layer"));
    Scenario::prepare(&document)
}
