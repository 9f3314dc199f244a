//! A product works wherever a type does.

use rlsim_scenario::product::PRODUCTS;

use crate::common::{Sandbox, run, summary};

/// One client that sends 12 requests in 6 s.
fn with_trace() -> Sandbox {
    let sandbox = Sandbox::new();
    let rows: String =
        (0..12).map(|n| format!("{},10.0.0.1\n", 0.25 + f64::from(n) / 2.0)).collect();
    sandbox.write("trace.csv", format!("time,ip\n{rows}"));
    sandbox
}

#[test]
fn the_screen_shows_the_product_and_its_expansion() {
    let sandbox = with_trace();
    let screen = sandbox.succeeds("replay trace.csv --layer 'kong second=1 minute=4' --out out");
    for text in ["kong second=1 minute=4", "= fixed-window limit=1/s", "= fixed-window limit=4/m"] {
        assert!(screen.contains(text), "{screen}");
    }
    let layers = sandbox.csv("out/layers.csv");
    assert_eq!(
        Vec::from_iter(layers.iter().map(|row| &*row["layer"])),
        ["kong/second", "kong/minute"]
    );
}

#[test]
fn a_key_that_nothing_carries_becomes_the_client_with_a_note() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", "time,client\n0.5,a\n0.5,b\n0.5,a\n");
    let done = sandbox.rlsim("replay trace.csv --layer 'traefik average=1' --out out");
    assert!(done.stderr.contains("counts by client"), "{}", done.stderr);
    assert_eq!(sandbox.csv("out/summary.csv")[0]["rejected"], "1");
}

#[test]
fn tune_answers_in_the_words_of_the_product() {
    for (layer, range, answer) in [
        (
            "express-rate-limit windowMs=3000",
            "limit=1..99",
            "express-rate-limit windowMs=3000 limit=6",
        ),
        ("kong second=9 shadow=true", "minute=1..99", "kong second=9 shadow=true minute=12"),
    ] {
        let screen = with_trace().succeeds(&format!(
            "tune --log trace.csv --layer '{layer}' --minimize {range} --goal rejected=0"
        ));
        assert!(screen.contains(&format!("--layer '{answer}'")), "{screen}");
    }
}

#[test]
fn set_and_vary_reach_the_parameters_and_leave_the_duration_of_the_run_alone() {
    let sandbox = with_trace();
    sandbox.succeeds(
        "sweep --log trace.csv --layer 'rate-limiter-flexible points=9 duration=9' --set points=1 \
         --set duration=4s --vary duration=1,2 --out out",
    );
    let rows = sandbox.csv("out/sweep.csv");
    let counts = rows.iter().map(|row| [&*row["requests"], &*row["admitted"]]);
    assert_eq!(Vec::from_iter(counts), [["8", "4"], ["8", "2"]]);
}

#[test]
fn setups_and_lists_of_types_put_products_side_by_side() {
    let runs = run("
        traffic.t = { pattern = 'burst', size = 20 }
        layer.l = { type = ['traefik', 'haproxy'], average = 1, burst = 3, http_req_rate = '1s', gt = 5 }
        setup.both = {}
        setup.other.layer.l = { type = 'ingress-nginx', limit-rps = 2 }");
    assert_eq!(summary(&runs, "admitted"), [3.0, 5.0, 11.0]);
}

#[test]
fn a_product_is_exported_as_its_expansion() {
    let file = Sandbox::new()
        .succeeds("export nginx --layer 'ingress-nginx limit-rps=3 limit-req-status-code=429'");
    assert!(file.contains("rate=3r/s") && file.contains("burst=15 nodelay"), "{file}");
}

#[test]
fn every_product_is_listed_and_described_and_only_recordings_are_called_recorded() {
    let sandbox = Sandbox::new();
    let recordings = std::fs::read_dir(crate::common::in_repository("tests/recordings/products"));
    let files = recordings.unwrap().map(|entry| entry.unwrap().path());
    let scenarios = files.filter(|path| path.extension().unwrap() == "toml");
    let scenarios: String = scenarios.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let (list, schema) = (sandbox.succeeds("products"), sandbox.succeeds("schema"));
    for product in PRODUCTS {
        let text = sandbox.succeeds(&format!("products {}", product.name));
        assert!(list.contains(product.name), "{list}");
        for key in product.parameters {
            assert!(text.contains(key.name()) && schema.contains(&format!("\"{}\"", key.name())));
        }
        let is_recorded = scenarios.contains(&format!("type = \"{}\"", product.name));
        assert_eq!(text.contains("Recorded from"), is_recorded, "{text}");
    }
    assert!(sandbox.refuses("products trafik").contains("did you mean `traefik`?"));
}

#[test]
fn compare_sets_all_products_side_by_side() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("compare --products --out out");
    let rows = sandbox.csv("out/products.csv");
    for product in PRODUCTS {
        assert!(
            rows.iter().any(|row| row["product"].starts_with(product.name)),
            "{}",
            product.name
        );
    }
    for (product, worst, sustained) in [
        ("django-rest-framework", "100", "100"),
        ("rack-attack", "200", "100"),
        ("ingress-nginx", "600", "99.9"),
        ("spring-cloud-gateway", "200", "100"),
    ] {
        let row = rows.iter().find(|row| row["product"] == product).unwrap();
        assert_eq!([&*row["worst"], &*row["sustained"]], [worst, sustained], "{product}");
    }
    assert_eq!(rows.iter().find(|row| row["product"] == "haproxy").unwrap()["sustained"], "0");
    assert!(sandbox.read("out/products.svg").contains("haproxy"));
    assert!(sandbox.rlsim("compare --products --limit 10/5s --out out").stderr.contains("kong"));
}
