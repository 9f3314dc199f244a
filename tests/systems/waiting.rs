//! Attempts that wait for a slot of a `concurrency` layer, or for a rejection.

use super::story::{attempts, burst, refusal, summary};

fn slots(size: u32, class: &str, keys: &str) -> String {
    burst("a", "0s", size, class)
        + &format!(
            "[backend]\nservice = '2s'\n[layer.slots]\ntype = 'concurrency'\nlimit = 1\n{keys}"
        )
}

#[test]
fn waiters_get_slots_in_order_and_one_freed_at_the_deadline_is_in_time() {
    let toml = slots(5, "", "queue = 3\nmax_wait = '4s'");
    let expected = ["allow 0", "allow 2", "allow 4", "reject 0", "reject 0"];
    assert_eq!(attempts(&toml, "decision delay"), expected);
}

#[test]
fn a_waiter_whose_client_gives_up_is_served_in_vain_unless_the_queue_is_the_clients() {
    let at = |position| slots(3, "timeout = '3s'", &format!("queue = 5\nat = '{position}'"));
    assert_eq!(summary(&at("gateway"), "succeeded timed_out admitted"), "1 2 3");
    assert_eq!(summary(&at("client"), "succeeded timed_out admitted"), "1 2 2");
}

#[test]
fn a_slot_that_one_layer_frees_goes_to_the_first_waiter_in_its_zone() {
    let class = |name, start| burst(name, start, 1, &format!("request.route = '{name}'"));
    let layer = |name| {
        format!(
            "[layer.{name}]\ntype = 'concurrency'\nlimit = 1\nqueue = 1\nzone = 'z'\n\
             match.route = '{name}'\n"
        )
    };
    let toml = format!(
        "backend.service = '5s'\n{}{}{}",
        class("a", "0s"),
        class("c", "1s"),
        class("b", "2s")
    ) + &["a", "b", "c"].map(layer).concat();
    assert_eq!(attempts(&toml, "traffic delay"), ["a 0", "c 4", "b 8"]);
}

#[test]
fn a_rejection_that_is_held_can_come_after_the_timeout() {
    let toml = |delay| {
        burst("a", "0s", 2, "timeout = '1s'")
            + &format!("[layer.x]\ntype = 'gcra'\nlimit = '1/m'\nreject_delay = '{delay}'")
    };
    assert_eq!(summary(&toml("500ms"), "rejected timed_out"), "1 0");
    assert_eq!(summary(&toml("2s"), "rejected timed_out"), "0 1");
}

#[test]
fn a_wait_without_a_queue_and_a_queue_in_a_shadow_are_refused() {
    assert!(refusal(&slots(1, "", "max_wait = '1s'")).contains("needs a `queue`"));
    assert!(refusal(&slots(1, "", "queue = 1\nshadow = true")).contains("it cannot have a queue"));
}
