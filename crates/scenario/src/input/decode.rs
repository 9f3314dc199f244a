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
    /// The class's own options, and the keys that they were read from.
    wanted: &'a DecodeOptions,
    keys: &'a LogKeys,
    labels: Vec<String>,
    amounts: Vec<String>,
    /// Whether the log's durations are used as service times.
    service_times: bool,
}

impl UnresolvedScenario {
    fn logs(&self) -> impl Iterator<Item = LogUse<'_>> {
        self.setups.iter().flat_map(|setup| {
            setup.classes.iter().filter_map(|class| {
                let (wanted, keys) = class.log()?;
                let labels = setup.labels.names.iter().map(|label| label.value.clone());
                let is_logged = |label: &String| {
                    class.declared(label).is_none() && !setup.sets(label) && !setup.derives(label)
                };
                let labels = labels.chain(setup.rejection_labels().map(str::to_owned));
                let labels = labels.filter(is_logged).unique().collect();
                let amounts = setup.labels.amounts.iter().map(|amount| amount.value.clone());
                let amounts = amounts.filter(|it| setup.is_logged_amount(class, it)).collect();
                let service_times = setup.uses_logged_service(class);
                Some(LogUse { wanted, keys, labels, amounts, service_times })
            })
        })
    }

    /// An item for each layer that sets a `key` other than `global`. It is the key's label, or
    /// `None` if the key is not a single label.
    fn named_keys(&self) -> impl Iterator<Item = Option<&str>> {
        self.setups.iter().flat_map(|setup| {
            let naming = setup.layers.iter().filter(|layer| layer.table.has("key"));
            naming.filter_map(|layer| match &layer.selector.key {
                KeyRule::Global => None,
                KeyRule::Client => Some(None),
                KeyRule::Labels(parts) => {
                    let only = parts.iter().flatten().exactly_one().ok();
                    Some(only.map(|label| setup.labels[*label].as_str()))
                }
            })
        })
    }
}

impl Inputs {
    /// Decodes the logs that `scenarios` need. `progress` is called with the bytes read so far and
    /// their total, if that is known.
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
        // A label identifies the clients only if all layers count by it. Results can be compared
        // only if the clients are the same in every setup and at every point of a sweep.
        let key = scenarios.iter().flat_map(|it| it.named_keys()).all_equal_value().ok().flatten();
        let uses = needs.iter().flat_map(|it| it.wanted.files.iter().map(|file| (file, it.keys)));
        if let Some((_, keys)) = uses.filter(|(file, _)| *file == Path::new("-")).nth(1) {
            return Err(keys
                .file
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

/// Points a decoding error at the key that caused it, if any did.
fn placed(DecodeError { error, setting }: DecodeError, keys: &LogKeys) -> Error {
    let span = setting.and_then(|setting| match setting {
        LogSetting::File => Some(&keys.file.span),
        LogSetting::Format => keys.format.as_ref().map(|format| &format.span),
        LogSetting::Field(index) => Some(&keys.fields.0[index].1.span),
        LogSetting::BotLabel(index) => keys.bot_filters().nth(index).map(|(label, _)| &label.span),
    });
    span.into_iter().fold(error, Error::at)
}
