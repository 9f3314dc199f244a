//! The export of a graph: a row for each interval, with a count or a rate in each column.

use itertools::Itertools;

use crate::formats::delimited::is_total;
use crate::mapping::unit_in_name;
use crate::names::{self, Role};
use crate::sample::is_gap;
use crate::tables::csv_file::CsvFile;
use crate::text::defect::{Defect, excerpt};
use crate::text::number::{NoNumber, Numbers};
use crate::text::stamp::{SPREADSHEET_DAYS, StampParser};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::{Nanos, thousands};

/// What follows a number that Grafana has formatted, and the factor that it stands for.
const SCALES: [(&str, f64); 6] =
    [("Mil", 1e6), ("Bil", 1e9), ("K", 1e3), ("k", 1e3), ("M", 1e6), ("B", 1e9)];
/// The endings of the units of rates, such as `req/s` and `rpm`, and their periods in seconds.
const PERIODS: [(&str, f64); 7] = [
    ("/s", 1.0),
    ("/sec", 1.0),
    ("ps", 1.0),
    ("/m", 60.0),
    ("/min", 60.0),
    ("pm", 60.0),
    ("/h", 3600.0),
];

/// What the numbers of a graph are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// The requests in each interval.
    Counts,
    /// Requests a second.
    Rates,
}

/// One row of a graph.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interval {
    /// The start of the interval, from the graph's start.
    pub start: Nanos,
    /// More than zero.
    pub length: Nanos,
    /// Its requests: a whole number for counts, and the mean for rates.
    pub requests: f64,
}

/// One series of a graph.
#[derive(Debug)]
pub struct Graph {
    pub measure: Measure,
    /// The Unix time of the graph's start, if its times are dates.
    pub epoch: Option<Nanos>,
    /// At least two, in order of time.
    pub intervals: Vec<Interval>,
    /// What the user should know about how the file was read.
    pub notes: Vec<String>,
}

impl Graph {
    /// Reads the column called `series`.
    pub fn read(file: &CsvFile, series: &str, measure: Measure) -> Result<Self> {
        let time = names::find(&file.names, Role::Time).unwrap_or(0);
        // CloudWatch has further names for each column in the rows above the first time.
        let has_digits = |&row: &usize| file.cell(row, time).iter().any(u8::is_ascii_digit);
        let first = (0..file.rows()).find(has_digits).unwrap_or(file.rows());
        let column = find_series(file, series, first)?;
        let mut reader = RowReader::new(file, time, column, measure);
        let rows = (first..file.rows()).filter(|&row| !is_total(file.cell(row, time)));
        // Later rows may settle how dates and numbers are written.
        rows.clone().for_each(|row| drop(reader.read(row)));
        let mut points: Vec<Point> = rows.map(|row| reader.read(row)).try_collect()?;
        points.sort_by_key(|point| point.time);

        let name = file.path.display();
        if let Some([early, late]) = points.array_windows().find(|[a, b]| a.time == b.time) {
            let error = Error::new(format!("line {} has the same time", file.line(early.row)))
                .help("export one row for each time, in UTC, with the series joined by time");
            return Err(file.blame(late.row, error));
        } else if points.len() < 2 || points.iter().all(|point| point.value.is_none()) {
            let cause =
                format!("{name} needs two or more rows with a time, and numbers in `{series}`");
            return Err(Error::new(cause));
        } else if let Some(odd) = points.iter().find(|it| it.is_dated != points[0].is_dated) {
            return Err(reader.fault(odd.row, time, Defect::MixedTimes.wording()));
        }
        if points.iter().all(|point| SPREADSHEET_DAYS.contains(&(point.time.0 / Nanos::SECOND.0))) {
            let error =
                reader.fault(points[0].row, time, "may be seconds, or a spreadsheet's date");
            return Err(error.help("write times like 2024-02-01 14:00:00, or as seconds from 0"));
        }
        let mut notes = Vec::new();
        let empty = points.iter().filter(|point| point.value.is_none()).count() as u64;
        if empty > 0 {
            let count = thousands(empty);
            notes.push(format!(
                "the value is missing from {count} of the rows of {name}, and is taken as 0 there"
            ));
        }
        if reader.is_rounded {
            notes.push(format!(
                "{name} has rounded numbers such as `1.2 K`; export it without formatting to get them exactly"
            ));
        }
        let epoch = points[0].is_dated.then(|| Nanos::seconds(points[0].time.0 / Nanos::SECOND.0));
        let intervals = intervals(&points, epoch.unwrap_or_default(), measure, &mut notes);
        Ok(Self { measure, epoch, intervals, notes })
    }
}

/// The column called `series` in the header, or in one of the `headings` rows below it.
fn find_series(file: &CsvFile, series: &str, headings: usize) -> Result<usize> {
    let row_of = |row| {
        let name = |column| String::from_utf8_lossy(file.cell(row, column)).into_owned();
        (0..file.names.len()).map(name).collect_vec()
    };
    let rows = [file.names.clone()].into_iter().chain((0..headings).map(row_of)).collect_vec();
    file.column_among(series, &rows, 1)
}

/// The interval from each point to the next. The last interval is as long as the one before it.
fn intervals(
    points: &[Point],
    epoch: Nanos,
    measure: Measure,
    notes: &mut Vec<String>,
) -> Vec<Interval> {
    let mut lengths =
        points.array_windows().map(|[early, late]| late.time - early.time).collect_vec();
    // A graph with an even step leaves out the rows in which it counted nothing.
    if let Some((count, &step)) = lengths.iter().sorted_unstable().dedup_with_count().max()
        && measure == Measure::Counts
        && (lengths.len() * 9..lengths.len() * 10).contains(&(count * 10))
        && lengths.iter().all(|length| length.0.is_multiple_of(step.0))
    {
        notes.push(format!(
            "the graph has a row every {step}, so missing rows are taken as 0 requests"
        ));
        lengths.fill(step);
    }
    lengths.extend(lengths.last().copied());
    // Counts that were interpolated have fractions, which carry over to the next row.
    let mut carried = 0.0;
    let interval = |(point, length): (&Point, Nanos)| {
        let value = point.value.unwrap_or(0.0);
        let requests = match measure {
            Measure::Rates => value * length.0 as f64 / Nanos::SECOND.0 as f64,
            Measure::Counts => {
                let whole = (value + carried + 0.5).floor();
                carried += value - whole;
                whole
            }
        };
        Interval { start: point.time - epoch, length, requests }
    };
    points.iter().zip(lengths).map(interval).collect()
}

struct Point {
    row: usize,
    time: Nanos,
    is_dated: bool,
    value: Option<f64>,
}

struct RowReader<'a> {
    file: &'a CsvFile,
    /// The columns of the times and the values.
    time: usize,
    series: usize,
    measure: Measure,
    stamps: StampParser,
    /// Whether a number had a scale such as `K`.
    is_rounded: bool,
}

impl<'a> RowReader<'a> {
    fn new(file: &'a CsvFile, time: usize, series: usize, measure: Measure) -> Self {
        let numbers = Numbers::new(if file.separator == b';' { b',' } else { b'.' });
        let stamps = StampParser::new(unit_in_name(&file.names[time]), numbers);
        Self { file, time, series, measure, stamps, is_rounded: false }
    }

    fn read(&mut self, row: usize) -> Result<Point> {
        let date = names::position(&self.file.names, "date").filter(|&date| date != self.time);
        let date = date.map_or(&[][..], |date| self.file.cell(row, date));
        let (stamp, value) =
            (self.stamps.read_on(date, self.file.cell(row, self.time)), self.value(row));
        let stamp = stamp.map_err(|defect| match defect {
            Defect::NoTime => self.file.blame(row, Error::new("this row has no time")),
            Defect::NoDate => self.fault(row, self.time, "is a time of day with no date"),
            _ => self
                .fault(row, self.time, defect.wording())
                .help("write times like 2024-02-01 14:00:00"),
        })?;
        let value = value.map_err(|cause| self.fault(row, self.series, cause))?;
        Ok(Point { row, time: stamp.time, is_dated: stamp.is_dated(), value })
    }

    /// The number in `row`, which may be followed by a scale and a unit, as in `1.2K req/s`.
    fn value(&mut self, row: usize) -> Result<Option<f64>, &'static str> {
        const NO_NUMBER: &str = "is not a number that is 0 or more";
        let text = self.file.cell(row, self.series);
        if text.is_empty() || text == b"-" || is_gap(text) {
            return Ok(None);
        }
        let (digits, suffix) =
            text.split_at(text.iter().rposition(u8::is_ascii_digit).map_or(0, |it| it + 1));
        let suffix = str::from_utf8(suffix).map_err(|_| NO_NUMBER)?.trim();
        let scaled = SCALES.iter().find_map(|&(mark, scale)| {
            let unit =
                suffix.strip_prefix(mark).filter(|it| !it.starts_with(char::is_alphabetic))?;
            Some((unit.trim(), scale))
        });
        self.is_rounded |= scaled.is_some();
        let (unit, scale) = scaled.unwrap_or((suffix, 1.0));
        // Grafana's `ops/s` and `req/s` count events, but `B/s` and `Mbps` do not.
        let is_of_data = ["B/s", "b/s", "bps", "Bps"].iter().any(|it| suffix.ends_with(it));
        let period = match (
            PERIODS.iter().find(|(end, _)| unit.ends_with(end) && !is_of_data),
            self.measure,
        ) {
            (None, _) if unit.is_empty() => 1.0,
            (None, _) => return Err(NO_NUMBER),
            (Some(_), Measure::Counts) => return Err("is a rate; read the column as `rates`"),
            (Some(&(_, seconds)), Measure::Rates) => seconds,
        };
        let numbers = &mut self.stamps.notation.numbers;
        let number = match numbers.read(digits) {
            Ok(number) => number.to_f64(),
            Err(NoNumber::Malformed) => return Err(NO_NUMBER),
            Err(NoNumber::Ambiguous) => {
                let whole = numbers
                    .cost(digits)
                    .filter(|_| suffix.is_empty() && self.measure == Measure::Counts);
                whole.ok_or(Defect::AmbiguousNumber.wording())?.0.into()
            }
        };
        Ok(Some(number * scale / period))
    }

    fn fault(&self, row: usize, column: usize, cause: &str) -> Error {
        self.file
            .blame(row, Error::new(format!("`{}` {cause}", excerpt(self.file.cell(row, column)))))
    }
}
