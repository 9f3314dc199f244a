//! What each colour means. The same thing has the same colour in every chart.

use rlsim_chart::Color;

/// The offered load, drawn behind the other series.
pub const OFFERED: Color = Color::Backdrop;
/// Admitted attempts and successful requests.
pub const ADMITTED: Color = Color::Primary;
/// Waiting: delays, queues and latency.
pub const DELAYED: Color = Color::Amber;
/// Requests that a fallback answered.
pub const DEGRADED: Color = Color::Olive;
pub const REJECTED: Color = Color::Red;
/// Rejections in the background, or the first of several kinds.
pub const REJECTED_PALE: Color = Color::PaleRed;
/// The last of several kinds of rejection.
pub const REJECTED_DARK: Color = Color::DarkRed;
pub const RETRIED: Color = Color::Brown;
/// Failures, and the faults that cause them.
pub const FAILED: Color = Color::Wine;
pub const TIMED_OUT: Color = Color::Lilac;
pub const LIMIT: Color = Color::Emphasis;
pub const PEOPLE: Color = Color::Green;
pub const BOTS: Color = Color::Violet;
