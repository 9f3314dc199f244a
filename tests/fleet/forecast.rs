//! The `forecast` controller.

use rlsim_model::metrics::CountKind;

use super::{adjustable, assert_near, limits, mean, only, per_second};

/// Histories with the one-step ARIMA(5,1,0) forecast of statsmodels 0.15.0: `AutoReg` on the
/// differences, with no constant.
const STATSMODELS: [(&[u32], f64); 3] = [
    (
        &[
            401, 430, 505, 523, 573, 573, 596, 598, 619, 669, 648, 644, 628, 616, 589, 547, 524,
            482, 459, 394, 330, 322, 258, 225, 228, 205, 159, 161, 164, 141, 145, 195, 200, 231,
            263, 305, 350, 391, 405, 466, 487, 514, 529, 585, 628, 667, 671, 653, 628, 619, 636,
            591, 583, 545, 518, 461, 393, 368, 330, 317,
        ],
        297.598876,
    ),
    (
        &[
            93, 144, 165, 171, 192, 212, 206, 197, 180, 159, 162, 120, 111, 89, 110, 118, 131, 171,
            205, 234, 259, 280, 275, 327, 350, 315, 316, 290, 257, 260, 213, 222, 216, 229, 234,
            291, 282, 260, 369, 340, 385, 411, 433, 411, 429, 429, 364, 389, 328, 345, 363, 346,
            302, 350, 361, 411, 440, 517, 516, 527, 536, 511, 587, 523, 531, 563, 504, 488, 456,
            454, 472, 422, 464, 494, 491, 525, 627, 604, 628, 667, 623, 613, 726, 667, 665, 621,
            542, 553, 592, 553, 537, 551, 606, 638, 639, 661, 715, 753, 741, 744, 730, 768, 756,
            748, 704, 705, 661, 643, 696, 658, 673, 660, 729, 795, 791, 860, 875, 905, 875, 821,
        ],
        823.646421,
    ),
    (
        &[
            176, 214, 178, 199, 210, 195, 197, 191, 208, 191, 220, 199, 195, 207, 187, 191, 210,
            215, 208, 197, 219, 217, 200, 209, 220, 204, 207, 188, 215, 231, 226, 216, 229, 190,
            206, 229, 237, 279, 291, 354, 398, 447, 516, 579, 650, 723, 819, 831,
        ],
        920.44881,
    ),
];

/// The limit that the default controller sets after a second for each count of `history`.
fn limit_after(history: &[u32]) -> f64 {
    let classes = history.iter().enumerate().map(|(second, size)| {
        format!("traffic.s{second} = {{ pattern = 'burst', size = {size}, start = '{second}s' }}\n")
    });
    let results = only(&format!(
        "duration = '{}s'
        step = '1s'
        {}
        layer.api = {{ type = 'gcra', limit = '500/s', key = 'global', adapt.by = 'forecast' }}",
        history.len() + 1,
        String::from_iter(classes)
    ));
    limits(&results)[history.len()]
}

const HEADROOM: f64 = 1.2;

#[test]
fn the_forecasts_are_those_of_statsmodels() {
    for (history, forecast) in STATSMODELS {
        assert_near(limit_after(history), HEADROOM * forecast, 1e-6, "statsmodels");
    }
}

#[test]
fn history_that_cannot_determine_a_fit_forecasts_its_last_value() {
    let noise = &STATSMODELS[2].0[..36];
    for (case, history) in [
        ("short", noise[..12].to_vec()),
        ("flat", vec![70; 40]),
        ("a straight line", (1..40).map(|second| second * 10).collect()),
        ("alternating", [50, 90].repeat(20)),
        ("a jump", [noise, &[2000]].concat()),
        ("just after a jump", [noise, &[2000, 2040, 1990]].concat()),
    ] {
        let last = f64::from(history[history.len() - 1]);
        assert_near(limit_after(&history), HEADROOM * last, 1e-9, case);
    }
}

#[test]
fn the_forecast_is_of_cost_that_arrives_in_the_limits_own_period() {
    for algorithm in adjustable() {
        let results = only(&format!(
            "duration = '40s'
            step = '1s'
            traffic.users = {{ pattern = 'steady', rate = '200/s', cost = 2 }}
            [layer.api]
            {}
            adapt = {{ by = 'forecast', every = '5s', headroom = 0.5 }}",
            per_second(algorithm, 50)
        ));
        assert_eq!(limits(&results)[4..7], [50.0, 200.0, 200.0]);
        assert_near(mean(&results, CountKind::Admitted, 10..40), 100.0, 0.01, algorithm.name);
    }
}
