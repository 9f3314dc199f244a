use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_chart::*;

fn texts(chart: &Chart) -> Vec<String> {
    let svg = chart.svg(Theme::Light);
    let content = |piece: &str| Some(piece.rsplit_once('>')?.1.trim().to_owned());
    svg.split("</text>").filter_map(content).collect()
}

pub fn ramp(name: &str, x: Axis, end: (f64, f64)) -> Chart {
    let series = Series::new("admitted", Color::Primary, Style::Line, [(0.0, 0.0), end]);
    let y = Axis::linear("requests", Unit::Count);
    Chart::new(name, Panels::new(x, y, [Panel::new(name, [series])]))
}

#[test]
fn ticks_are_round_and_read_as_people_write_them() {
    let late_evening = Some(Nanos::seconds(1_700_000_000));
    for (x, end, expected) in [
        (Axis::time(None), (120.0, 2_600.0), &["30s", "1m30s", "500", "2.5k"][..]),
        (Axis::time(None), (0.5, 3.0), &["100ms", "1", "3"]),
        (
            Axis::time(late_evening),
            (14_400.0, 1.0),
            &["23:00", "15 Nov", "time (UTC), from 14 Nov 2023"],
        ),
        (Axis::percentile(), (0.999, 1.0), &["p50", "p90", "p99", "p99.9"]),
        (Axis::log("", Unit::Millis).range(1.0, 1e3), (1e3, 1.0), &["1ms", "10ms", "1s"]),
    ] {
        let texts = texts(&ramp("", x, end));
        assert!(expected.iter().all(|tick| texts.contains(&tick.to_string())), "{texts:?}");
    }
}

#[test]
fn names_stay_text_and_screen_readers_are_served() {
    let chart = ramp("<script>&\x1b", Axis::time(None), (1.0, 1.0)).subtitle("A rising line");
    let svg = chart.svg(Theme::Dark);
    assert!(svg.contains("<title>&lt;script&gt;&amp;\u{FFFD}</title><desc>A rising line</desc>"));
    assert!(svg.contains(r#"role="img""#) && !svg.contains("<script") && !svg.contains('\x1b'));
    assert_eq!(svg, chart.svg(Theme::Dark));
    assert_ne!(svg, chart.svg(Theme::Light));
}

#[test]
fn the_largest_charts_stay_small_and_say_what_they_leave_out() {
    let noise = |count: u32| (0..count).map(|i| (f64::from(i), f64::from(i * 7_919 % 1_000)));
    let values = |count| noise(count).map(|(_, y)| y).collect::<Vec<_>>();
    let names = || (0..200).map(|index| format!("setup {index}"));
    let series = [Style::Area, Style::Columns]
        .map(|style| Series::new("", Color::Violet, style, noise(600)));
    let panels = names().map(|name| Panel::new(name, series.clone()));
    let parts = (0..6).map(|index| BarPart::new("", Color::Nth(index), values(200)));
    let bars = vec![BarPanel::stacked("", Unit::Count, parts); 8];
    let state = |(x, y): (f64, f64)| Span::new(x, x + 1.0, "", Color::Nth(y as usize));
    let strips = names().map(|name| (name, noise(300).map(state).collect()));
    let cells = names().map(|name| (name, values(500)));
    for plot in [
        Plot::from(Panels::new(Axis::time(None), Axis::default(), panels)),
        Bars::new(names(), bars).into(),
        Strips { x: Axis::time(None), rows: strips.collect(), ..Strips::default() }.into(),
        HeatMap::new(Axis::time(None), "", Unit::Count, cells).into(),
    ] {
        let svg = Chart::new("Large", plot).svg(Theme::Light);
        assert!(svg.len() < 200_000 && svg.contains(" of 200 "), "{} bytes", svg.len());
    }
}

#[test]
fn points_that_coincide_are_all_named() {
    let points = ["a", "b", "c"].map(|name| NamedPoint::new(name, (1.0, 1.0), Color::Green)).into();
    let texts = texts(&Chart::new("", Scatter { points, ..Scatter::default() }));
    assert!(texts.windows(3).any(|names| names == ["a", "b", "c"]), "{texts:?}");
}

#[test]
fn every_row_of_a_grid_is_full() {
    for (count, columns) in [(4, 2), (5, 1), (9, 3), (10, 2), (16, 4)] {
        let panels = vec![Panel::new("name", []); count];
        let svg =
            Chart::new("", Panels::new(Axis::default(), Axis::default(), panels)).svg(Theme::Light);
        let titles = svg.lines().filter(|line| line.contains(">name<"));
        let lefts = std::collections::BTreeSet::from_iter(titles.map(|it| it.split('"').nth(1)));
        assert_eq!(lefts.len(), columns, "{count} panels");
    }
}

#[test]
fn five_panels_on_a_slide_leave_no_hole() {
    let position = |series: &str, text: &str| -> [f64; 2] {
        let series = Series::new(series, Color::Primary, Style::Line, [(0.0, 0.0), (1.0, 1.0)]);
        let panels = (1..=5).map(|number| Panel::new(format!("panel {number}"), [series.clone()]));
        let mut chart = Chart::new("", Panels::new(Axis::default(), Axis::default(), panels));
        chart.appearance.size = ChartSize::Slide;
        let svg = chart.svg(Theme::Light);
        let line = svg.lines().find(|line| line.contains(&format!(">{text}<"))).unwrap();
        [1, 3].map(|at| line.split('"').nth(at).unwrap().parse().unwrap())
    };
    let [x, y] = position("legend", "legend");
    assert!(x > position("legend", "panel 3")[0] && y > 540.0, "the legend is the sixth cell");
    let [first, second, fourth] = [1, 2, 4].map(|it| position("", &format!("panel {it}"))[0]);
    assert!((fourth - first.midpoint(second)).abs() < 0.2, "without one, the last row is centred");
}

#[test]
fn a_translation_may_reorder_figures_and_leaves_braces_in_names_alone() {
    let words = phrase::Translations::new([(phrase::FROM_TO.english, "{1} ← {0} {2} {")]);
    assert_eq!(words.fill(phrase::FROM_TO, &[&"{1}", &7]), "7 ← {1} {2} {");
}
