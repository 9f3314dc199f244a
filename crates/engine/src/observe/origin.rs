//! The columns that tell a request as its owner knows it: by clock time, path, and place in the
//! log.

use super::notice::View;
use rlsim_base::label::{PATH, Symbol};
use rlsim_base::table::{Cell, Unit};
use rlsim_logs::SOURCE_LABELS;
use rlsim_model::attempt::Attempt;

/// Where an attempt's request comes from. Whatever is not known is `None`.
#[derive(Clone, Debug, Default)]
pub struct RequestOrigin {
    /// When the attempt started, on the clock of a dated log, as in RFC 3339.
    pub clock: Option<String>,
    /// Its path.
    pub path: Option<String>,
    /// Its log's file, and its line there.
    pub place: Option<(String, u32)>,
}

impl RequestOrigin {
    /// The columns of [`RequestOrigin::cells`].
    pub const COLUMNS: [(&str, Unit); 4] =
        [("clock", Unit::Text), ("path", Unit::Text), ("file", Unit::Text), ("line", Unit::Count)];

    /// The origin of `attempt`, which is starting.
    pub fn of(attempt: &Attempt, view: View<'_>) -> Self {
        let plan = view.plan;
        let cell = |name: &str| plan.label(name).map(|label| view.label(attempt, label));
        let clock = plan.layout.clock.map(|clock| clock.rfc_3339(attempt.time(view.now)));
        let source = match (plan.classes[attempt.cohort.class()].replay(), SOURCE_LABELS.map(cell))
        {
            (Some(replay), [Some(file), Some(line), Some(path)]) => {
                Some(replay.log.sources.get([file, line, path]))
            }
            _ => None,
        };
        let label = || {
            cell(PATH)
                .filter(|&it| it != Symbol::ABSENT)
                .map(|it| plan.symbols.text(it).into_owned())
        };
        let (path, place) = source.map(|it| (it.path, (it.file, it.line))).unzip();
        Self { clock, path: path.filter(|path| !path.is_empty()).or_else(label), place }
    }

    /// Its cells.
    pub fn cells(&self) -> [Cell; 4] {
        let (file, line) =
            self.place.as_ref().map(|(file, line)| (&**file, u64::from(*line))).unzip();
        [self.clock.as_deref().into(), self.path.as_deref().into(), file.into(), line.into()]
    }
}
