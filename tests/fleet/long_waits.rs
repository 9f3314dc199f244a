//! `decisions.csv` behind attempts that wait for a long time.

use rlsim_base::table::Row;

use crate::common::decisions;

#[test]
fn rows_behind_a_long_wait_come_whole_and_in_order() {
    // Each slow request is overtaken by more rows than are kept in memory, and the first two waits
    // overlap.
    let table = |service: &str| {
        decisions(&format!(
            "duration = '20s'
            traffic.slow = {{ pattern = 'times', at = ['1s', '2s', '12s'], service = '{service}' }}
            traffic.fast = {{ pattern = 'poisson', rate = '10000/s', clients = 50, request.path = '/é{{1..9}}' }}
            backend.service = '1ms'
            layer.api = {{ type = 'token-bucket', limit = '150/s' }}"
        ))
    };
    let (quick, held) = (table("1ms").rows, table("9s").rows);
    assert!(held.len() > 190_000 && held.len() == quick.len());
    let mismatch: Option<(&Row, &Row)> = quick.iter().zip(&held).find(|(one, other)| one != other);
    assert_eq!(mismatch, None);
}
