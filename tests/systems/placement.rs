//! Where a layer stands, shadows, fallbacks, the network and phases.

use super::story::*;

const TWO_A_MINUTE: &str = "[layer.l]\ntype = 'fixed-window'\nlimit = '2/m'\nkey = 'global'\n";

#[test]
fn a_layer_has_one_state_in_each_instance_of_its_place() {
    let traffic = burst("a", "0s", 60, "clients = 5");
    let fleet = "[gateway]\nreplicas = 2\n[backend]\nreplicas = 3\n";
    let columns = "admitted sent stopped_at_client stopped_at_gateway stopped_at_server status_429";
    for (at, expected) in
        [("client", "10 10 50 0 0 0"), ("gateway", "4 60 0 56 0 56"), ("server", "6 60 0 0 54 54")]
    {
        let toml = format!("{traffic}{fleet}{TWO_A_MINUTE}at = '{at}'");
        assert_eq!(summary(&toml, columns), expected, "at {at}");
    }
}

#[test]
fn layers_out_of_order_are_refused() {
    let toml = burst("a", "0s", 1, "")
        + TWO_A_MINUTE
        + "at = 'server'\n[layer.sdk]\ntype = 'guava'\nlimit = '1/s'\nat = 'client'";
    let error = crate::common::try_run(&toml).unwrap_err().to_string();
    assert!(error.contains("client") && error.contains("server"), "{error}");
}

#[test]
fn an_earlier_layer_stays_charged_when_a_later_one_rejects() {
    let toml = burst("a", "0s", 4, "")
        + "[layer.sdk]\ntype = 'sliding-log'\nlimit = '3/m'\nat = 'client'\n"
        + TWO_A_MINUTE;
    assert_eq!(attempts(&toml, "decision layer"), ["allow -", "allow -", "reject l", "reject sdk"]);
}

#[test]
fn a_server_is_chosen_only_for_what_the_gateway_lets_through() {
    // Every other attempt is rejected, so a choice before the gateway would use one server alone.
    let toml = steady("2s", "2/s", "")
        + "[layer.gate]\ntype = 'fixed-window'\nlimit = '1/s'\n[backend]\nreplicas = 2\n\
           [layer.own]\ntype = 'fixed-window'\nlimit = '1/m'\nat = 'server'";
    assert_eq!(attempts(&toml, "layer"), ["-", "gate", "-", "gate"]);
}

#[test]
fn the_delays_of_layers_add_up() {
    let queue = |name, at, limit| {
        format!(
            "[layer.{name}]\ntype = 'leaky-bucket'\nqueue = 9\nat = '{at}'\nlimit = '{limit}'\n"
        )
    };
    let toml =
        burst("a", "0s", 3, "") + &queue("sdk", "client", "10/s") + &queue("api", "server", "4/s");
    assert_eq!(attempts(&toml, "delay layer"), ["0 -", "0.25 api", "0.5 api"]);
    assert_eq!(millis_of(&toml, "delayed"), [0, 0]);
    assert_eq!(millis_of(&toml, "sent"), [0, 100, 200]);
    assert_eq!(millis_of(&toml, "admitted"), [0, 250, 500]);
}

#[test]
fn a_shadow_counts_but_neither_stops_nor_holds() {
    for (keys, counted) in [
        ("type = 'fixed-window'\nlimit = '2/m'", "2 0 3 5"),
        ("type = 'leaky-bucket'\nlimit = '2/m'", "3 2 2 5"),
        ("type = 'concurrency'\nlimit = 1", "1 0 4 -"),
    ] {
        let toml = burst("a", "0s", 5, "")
            + "[backend]\nservice = '10ms'\n[layer.l]\nshadow = true\n"
            + keys;
        assert_eq!(table(&toml, "layers", "allowed delayed rejected peak"), [counted], "{keys}");
        assert_eq!(summary(&toml, "succeeded delayed clients_limited max_ms"), "5 0 0 10");
        assert_eq!(attempts(&toml, "decision status x_ratelimit_limit"), ["allow 200 -"; 5]);
    }
}

#[test]
fn a_shadow_does_not_wait_for_its_store() {
    let toml = burst("a", "0s", 5, "")
        + "[store.s]\nlatency = '20ms'\n"
        + TWO_A_MINUTE
        + "store = 's'\nshadow = true";
    assert_eq!(summary(&toml, "succeeded max_ms"), "5 0");
    assert_eq!(table(&toml, "layers", "allowed rejected"), ["2 3"]);
}

#[test]
fn a_fallback_answers_and_is_not_retried() {
    let toml = burst("a", "0s", 3, "retry.attempts = 5") + TWO_A_MINUTE + "fallback = true";
    assert_eq!(
        attempts(&toml, "decision outcome status header_retry_after"),
        ["allow succeeded 200 -", "allow succeeded 200 -", "reject degraded 200 -"]
    );
    assert_eq!(summary(&toml, "degraded rejected status_429 answered_rate"), "1 0 0 1");
}

#[test]
fn the_network_is_crossed_each_way_by_what_is_sent() {
    let rest = "[network]\nlatency = '10ms'\n[backend]\nservice = '5ms'\n";
    for (at, rejected) in [("client", 0), ("gateway", 20), ("server", 20)] {
        let toml = burst("a", "0s", 3, "") + rest + TWO_A_MINUTE + &format!("at = '{at}'");
        assert_eq!(millis_of(&toml, "admitted"), [10, 10], "at {at}");
        assert_eq!(millis_of(&toml, "succeeded"), [25, 25], "at {at}");
        assert_eq!(millis_of(&toml, "rejected"), [rejected], "at {at}");
    }
}

#[test]
fn a_layer_decides_when_the_attempt_reaches_it() {
    let toml = burst("a", "0s", 2, "")
        + &burst("late", "59.95s", 1, "")
        + "[network]\nlatency = '50ms'\n"
        + TWO_A_MINUTE;
    assert_eq!(attempts(&toml, "decision"), ["allow"; 3]);
}

#[test]
fn each_region_has_its_own_gateway_and_backend() {
    let toml = burst("eu", "0s", 5, "client.region = 'eu'")
        + &burst("us", "0s", 5, "client.region = 'us'")
        + "[region.eu]\n[region.us]\nreplicas = 2\n[backend]\nworkers = 1\nservice = '1s'\n"
        + TWO_A_MINUTE;
    assert_eq!(table(&toml, "traffic", "traffic succeeded max_ms"), ["eu 2 2000", "us 2 1000"]);
}

#[test]
fn a_phase_counts_what_happens_in_it_and_the_last_has_the_drain() {
    let toml = "step = '1s'\nphases = { calm = '0s', sale = '1.5s' }\n".to_owned()
        + &steady("4s", "2/s", "")
        + "[backend]\nservice = '1s'";
    assert_eq!(
        table(&toml, "phases", "phase start requests succeeded succeeded_per_s success_rate"),
        ["calm 0 3 1 0.666666667 1", "sale 1.5 5 7 2.8 1"]
    );
}

#[test]
fn fairness_is_jains_index() {
    let toml = burst("a", "0s", 6, "") + &burst("b", "0s", 2, "");
    assert_eq!(summary(&toml, "fairness fairness_of_success_rate"), "0.8 1");
    let toml = toml + "[layer.l]\ntype = 'fixed-window'\nlimit = '2/m'";
    assert_eq!(summary(&toml, "fairness fairness_of_success_rate"), "1 0.8");
}
