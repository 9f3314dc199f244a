use rlsim::report::Format;
use rlsim_base::display::format_value;
use rlsim_base::table::{Cell, Column, Table, Unit};
use rlsim_base::units::Nanos;
use unicode_width::UnicodeWidthStr;

pub fn table(columns: &[(&str, Unit)], rows: Vec<Vec<Cell>>) -> Table {
    Table { columns: columns.iter().map(|&(name, unit)| Column::new(name, unit)).collect(), rows }
}

fn sample() -> Table {
    let columns = [
        ("setup", Unit::Text),
        ("sent", Unit::Count),
        ("ok", Unit::Share),
        ("p99_ms", Unit::Millis),
    ];
    let rows = vec![
        vec!["=a|<b>".into(), 12_345.into(), (0.1 + 0.2).into(), 1250.0.into()],
        vec!["令牌桶".into(), 7.into(), 1e-7.into(), Cell::Empty],
    ];
    table(&columns, rows)
}

#[test]
fn each_format_suits_its_reader() {
    let csv = "setup,sent,ok,p99_ms\n'=a|<b>,12345,0.3,1250\n令牌桶,7,0.0000001,\n";
    assert_eq!(Format::Csv.render(&sample()), csv);
    let terminal = "\
setup     sent       ok     p99
──────  ──────  ───────  ──────
=a|<b>  12,345      30%  1.25 s
令牌桶       7  <0.001%       –
";
    assert_eq!(Format::Table.render(&sample()), terminal);
    let markdown = Format::Markdown.render(&sample());
    assert!(markdown.contains("| =a\\|&lt;b> | 12,345 |        30% | 1.25 s |"), "{markdown}");
    let json: serde_json::Value = serde_json::from_str(&Format::Json.render(&sample())).unwrap();
    assert_eq!(
        json[1],
        serde_json::json!({"setup": "令牌桶", "sent": 7, "ok": 1e-7, "p99_ms": null})
    );
}

#[test]
fn csv_times_are_exact() {
    for nanos in [0, 1, 10, 1_500_000_000, 10_000_000_000, 100_000_000_010, u64::MAX] {
        let csv =
            Format::Csv.render(&table(&[("t", Unit::Seconds)], vec![vec![Nanos(nanos).into()]]));
        assert_eq!(csv, format!("t\n{}\n", Nanos(nanos).exact_seconds()));
    }
}

#[test]
fn figures_round_without_misleading() {
    for (value, unit, expected) in [
        (0.9996, Unit::Share, "99.96%"),
        (0.999_999_9, Unit::Share, ">99.999%"),
        (1.0, Unit::Share, "100%"),
        (0.0042, Unit::Share, "0.42%"),
        (1.99, Unit::Ratio, "1.99×"),
        (999.9, Unit::Millis, "1 s"),
        (0.25, Unit::Millis, "250 µs"),
        (150.0, Unit::Seconds, "2m30s"),
        (1536.0, Unit::Bytes, "1.5 KiB"),
        (-1234.4, Unit::Number, "−1,234"),
        (f64::NAN, Unit::Count, "–"),
    ] {
        assert_eq!(format_value(value, unit), expected);
    }
}

#[test]
fn a_wide_table_fits_the_terminal_and_keeps_every_figure() {
    let mut columns = vec![("setup", Unit::Text)];
    columns.extend([("people_limited_share", Unit::Count); 30]);
    let mut row = vec![Cell::from(format!("\x1b[2J{}", "滑动窗口 limiter ".repeat(40)))];
    row.extend((0..30).map(|index| Cell::Count(1_000_100 + index)));
    let text = Format::Table.render(&table(&columns, vec![row]));
    assert!(text.lines().all(|line| line.width() <= 100), "{text}");
    assert!((100..130).all(|index| text.contains(&format!("1,000,{index}"))));
    assert!(!text.contains('\x1b'));
}
