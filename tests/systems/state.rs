//! State that goes wrong: writes that erase each other, clocks that differ, and full tables.

use super::story::{attempts, burst, refusal, steady, summary};

#[test]
fn a_write_that_overwrites_keeps_one_charge_of_those_that_raced() {
    let succeeded = |kind, write| {
        let toml = burst("a", "0s", 4, "")
            + &burst("b", "1s", 1, "cost = 3")
            + &format!("[store.s]\nlatency = '2ms'\natomic = false\n{write}\n")
            + &format!("[layer.x]\ntype = '{kind}'\nlimit = '4/h'\nkey = 'global'\nstore = 's'");
        summary(&toml, "succeeded")
    };
    assert_eq!([succeeded("fixed-window", ""), succeeded("token-bucket", "")], ["4", "5"]);
    assert_eq!(succeeded("fixed-window", "write = 'overwrite'"), "5");
    assert_eq!(succeeded("token-bucket", "write = 'add'"), "4");
}

#[test]
fn a_replica_ends_its_windows_by_its_own_clock() {
    let retry_after = |skew| {
        let toml = burst("a", "1.5s", 2, "")
            + &format!("[gateway]\nclock_skew = '{skew}'\n")
            + "[layer.x]\ntype = 'fixed-window'\nlimit = '1/s'";
        attempts(&toml, "retry_after").remove(1)
    };
    assert_eq!(["0s", "-100ms", "+200ms"].map(retry_after), ["0.5", "0.6", "0.3"]);
}

#[test]
fn each_instance_forgets_its_own_least_recently_used_key() {
    let toml = |max_keys| {
        steady("3s", "10/s", "clients = 3")
            + &format!("[layer.x]\ntype = 'gcra'\nlimit = '1/h'\nmax_keys = {max_keys}")
    };
    assert_eq!(summary(&toml(2), "succeeded keys_alive"), "30 2");
    assert_eq!(summary(&toml(3), "succeeded keys_alive"), "3 3");
    assert_eq!(summary(&(toml(1) + "\nat = 'client'"), "succeeded"), "3");
}

#[test]
fn a_retry_that_succeeds_gets_its_token_back_only_with_a_refund() {
    // Each wave needs one retry, and the budget has one.
    let succeeded = |refund| {
        let retry =
            format!("retry = {{ attempts = 2, budget = {{ tokens = 1, refund = {refund} }} }}");
        let toml = burst("a", "0s", 2, &format!("every = '10s'\nstop = '30s'\n{retry}"))
            + "[layer.x]\ntype = 'gcra'\nlimit = '1/s'";
        summary(&toml, "succeeded")
    };
    assert_eq!([true, false].map(succeeded), ["6", "4"]);
}

#[test]
fn a_write_to_an_atomic_store_and_a_clock_without_a_replica_are_refused() {
    let toml = burst("a", "0s", 1, "");
    assert!(
        refusal(&format!("store.s.write = 'add'\n{toml}"))
            .contains("an atomic store needs only one")
    );
    assert!(refusal(&format!("gateway.clock_skew = ['1s', '2s']\n{toml}")).contains("more clocks"));
}
