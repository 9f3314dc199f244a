//! Traffic from the export of a graph.

use super::{assert_refused, with};

/// The requests in each minute of a replay of `graph` with `flag`.
fn minutes(graph: &str, flag: &str) -> Vec<u32> {
    let sandbox = with(&[("g.csv", graph)]);
    sandbox
        .succeeds(&format!("replay g.csv {flag} --layer 'gcra limit=1/s' --set step=1m --out out"));
    sandbox.csv("out/timeline.csv").iter().map(|row| row["requests"].parse().unwrap()).collect()
}

#[test]
fn each_row_has_its_count_however_the_graph_was_saved() {
    for graph in [
        "time,hits\n0,60\n60,0\n120,1200\n",
        "\u{feff}sep=,\r\n\"Time\",\"other\",\"hits\"\r\n2026-12-01 00:00:00,1,60\r\n\
         2026-12-01 00:01:00,1,\r\n2026-12-01 00:02:00,1,1.20 K\r\n\r\n",
        "Time,Hits\n1796083320000,\"1,200\"\n1796083260000,null\n1796083200000,60\nTotal,1260\n",
        "Id,m1,m2\nStatusCode,Complete,Complete\nMessages,,\nFull label,a b,a hits\nLabel,b,hits\n\
         2026/12/01 00:00:00,1,59.6\n2026/12/01 00:01:00,1,0.3\n2026/12/01 00:02:00,1,1200.1\n",
        "Date;Time;hits\n13.12.2026;00:00;60\n13.12.2026;00:01;0\n13.12.2026;00:02;1.200\n",
    ] {
        assert_eq!(minutes(graph, "--counts hits"), [60, 0, 1200], "{graph}");
    }
}

#[test]
fn a_count_lasts_until_the_next_row_unless_an_even_graph_lacks_a_row() {
    let uneven = minutes("time,n\n0,2000\n120,7\n180,9\n", "--counts n");
    assert!(
        uneven[0] + uneven[1] == 2000 && uneven[1] > 900 && uneven[2..] == [7, 9],
        "{uneven:?}"
    );
    let rows: String =
        (0..14).filter(|&it| it != 1).map(|it| format!("{},50\n", it * 60)).collect();
    assert_eq!(minutes(&format!("time,n\n{rows}"), "--counts n")[..3], [50, 0, 50]);
}

#[test]
fn a_rate_holds_until_the_next_row() {
    for graph in ["time,r\n0,100\n60,0\n120,25\n", "time,r\n0,6K req/m\n60,0 req/s\n120,25 req/s\n"]
    {
        let [high, none, low] = minutes(graph, "--rates r")[..] else { panic!("three minutes") };
        assert!(high.abs_diff(6000) < 300 && none == 0 && low.abs_diff(1500) < 150, "{high} {low}");
    }
}

#[test]
fn a_graph_that_cannot_be_read_is_refused_with_its_line() {
    for (graph, part) in [
        ("time,n\n0,1\n60,-5\n", "g.csv:3: `-5` is not a number"),
        ("time,n\n0,1\n60,5 ms\n", "g.csv:3: `5 ms` is not a number"),
        ("time,n\n0,1 req/s\n60,5 req/s\n", "g.csv:2: `1 req/s` is a rate"),
        ("time,n\n0,1\n60,2\n0,3\n", "g.csv:4: line 2 has the same time"),
        ("time,n\n01/02/2026 00:00,1\n01/02/2026 00:01,2\n", "is ambiguous"),
        ("time,n\n46357,1\n46357.5,2\n", "or a spreadsheet's date"),
        ("time,n\n0,1\n", "two or more rows"),
        ("time,m\n0,1\n60,2\n", "has no column `n`"),
        ("time,n\n0,1e15\n60,2\n", "over the limit"),
    ] {
        assert_refused(
            &with(&[("g.csv", graph)]),
            "replay g.csv --counts n --layer block",
            &[part],
        );
    }
}
