//! Decodes the logs that any number of scenarios need, each log once.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;

use crate::input::Inputs;
use crate::selector::KeyRule;
use crate::traffic::LogKeys;
use crate::unresolved::UnresolvedScenario;
use rlsim_base::error::{Error, Result};
use rlsim_base::label::Interner;
use rlsim_logs::{DecodeError, DecodeOptions, LogSetting};

/// What one class of one setup needs from its log.
struct LogUse<'a> {
    /// What the class asks for, and the keys that ask it.
    wanted: &'a DecodeOptions,
    keys: &'a LogKeys,
    /// The labels that the setup takes from the log.
    labels: Vec<String>,
    /// The amounts that it takes from the log.
    amounts: Vec<String>,
    /// Whether the log's durations serve as service times.
    service_times: bool,
}

impl UnresolvedScenario {
    /// Each use of a log.
    fn logs(&self) -> impl Iterator<Item = LogUse<'_>> {
        self.setups.iter().flat_map(|setup| {
            setup.classes.iter().filter_map(|class| {
                let (wanted, keys) = class.log()?;
                let labels = setup.labels.0.iter().map(|label| label.value.clone());
                let is_logged = |label: &String| {
                    class.declared(label).is_none() && !setup.sets(label) && !setup.derives(label)
                };
                let labels = labels.chain(setup.rejection_labels().map(str::to_owned));
                let labels = labels.filter(is_logged).unique().collect();
                let amounts = setup.labels.1.iter().map(|amount| amount.value.clone());
                let amounts = amounts.filter(|it| setup.is_logged_amount(class, it)).collect();
                Some(LogUse {
                    wanted,
                    keys,
                    labels,
                    amounts,
                    service_times: setup.uses_logged_service(class),
                })
            })
        })
    }

    /// For each layer that names a key other than `global`, its label if it is a single one.
    fn named_keys(&self) -> impl Iterator<Item = Option<&str>> {
        self.setups.iter().flat_map(|setup| {
            let naming = setup.layers.iter().filter(|layer| layer.table.get("key").is_some());
            naming.filter_map(|layer| match &layer.selector.key {
                KeyRule::Global => None,
                KeyRule::Client => Some(None),
                KeyRule::Labels(parts) => {
                    let only = parts.iter().flatten().exactly_one().ok();
                    Some(only.map(|label| setup.labels.0[label.0].as_str()))
                }
            })
        })
    }
}

impl Inputs {
    /// Decodes what `scenarios` need. `progress` is told the bytes read and, if known, their total.
    pub fn load<'a>(
        scenarios: impl IntoIterator<Item = &'a UnresolvedScenario>,
        progress: &(dyn Fn(u64, u64) + Sync),
    ) -> Result<Self> {
        let scenarios: Vec<_> = scenarios.into_iter().collect();
        let mut needs: Vec<LogUse<'_>> = Vec::new();
        for new in scenarios.iter().flat_map(|unresolved| unresolved.logs()) {
            match needs.iter_mut().find(|need| need.wanted == new.wanted) {
                Some(need) => {
                    need.labels = need.labels.drain(..).chain(new.labels).unique().collect();
                    need.amounts = need.amounts.drain(..).chain(new.amounts).unique().collect();
                    need.service_times |= new.service_times;
                }
                None => needs.push(new),
            }
        }
        // The client must be the same in every setup and at every point, so that they compare.
        let key = scenarios
            .iter()
            .flat_map(|unresolved| unresolved.named_keys())
            .all_equal_value()
            .ok()
            .flatten();
        let uses = needs.iter().flat_map(|it| it.wanted.files.iter().map(|file| (file, it.keys)));
        if let Some((_, keys)) = uses.filter(|(file, _)| *file == Path::new("-")).nth(1) {
            return Err(keys
                .file
                .span
                .error("standard input can be read only once, and in only one way"));
        }
        let (mut logs, mut interner) = (Vec::new(), Interner::default());
        for LogUse { wanted, keys, labels, amounts, service_times } in needs {
            let key = labels.iter().find(|label| Some(label.as_str()) == key).cloned();
            let full = DecodeOptions { labels, amounts, key, service_times, ..wanted.clone() };
            let log = rlsim_logs::decode(&full, &mut interner, progress)
                .map_err(|error| placed(error, keys))?;
            logs.push((wanted.clone(), Arc::new(log)));
        }
        let csv_files = scenarios.iter().flat_map(|it| &it.csv_files).unique_by(|file| &file.path);
        Ok(Self { logs, interner: Arc::new(interner), csv_files: csv_files.cloned().collect() })
    }

    /// Whether these inputs hold all that `unresolved` needs, so that it can be bound to them.
    pub fn serve(&self, unresolved: &UnresolvedScenario) -> bool {
        let mut csv_files = unresolved.csv_files.iter();
        csv_files.all(|file| self.csv_files.iter().any(|known| known.path == file.path))
            && unresolved.logs().all(|LogUse { wanted, labels, amounts, service_times, .. }| {
                self.logs.iter().any(|(known, log)| {
                    known == wanted
                        && labels.iter().all(|label| log.columns.contains(label))
                        && amounts.iter().all(|amount| log.amounts.contains(amount))
                        && (log.service_times.is_some() || !service_times)
                })
            })
    }
}

/// Points an error of decoding at the key that it is about, if there is one.
fn placed(DecodeError { error, setting }: DecodeError, keys: &LogKeys) -> Error {
    let span = setting.and_then(|setting| match setting {
        LogSetting::File => Some(&keys.file.span),
        LogSetting::Format => keys.format.as_ref().map(|format| &format.span),
        LogSetting::Field(index) => Some(&keys.fields.0[index].1.span),
        LogSetting::BotLabel(index) => keys.bot_filters().nth(index).map(|(label, _)| &label.span),
    });
    span.into_iter().fold(error, Error::at)
}
