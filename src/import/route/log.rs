//! Which labels the log has.

use crate::import::config::{ComplexValue, Config, Segment};
use rlsim_base::error::Result;
use rlsim_base::label::{HOST, METHOD, PATH};
use rlsim_logs::{DecodeOptions, Survey};

/// The log's labels, as read from its first lines or else inferred from the `log_format`.
#[derive(Debug)]
pub struct LogFields {
    pub survey: Survey,
    /// Whether the labels were read from the log. If not, it may have any others too.
    pub is_certain: bool,
    /// Each variable that a JSON format of the configuration writes, and its key there.
    keys: Vec<(String, String)>,
}

impl LogFields {
    /// Reads the first lines of the logs in `options`. If there is no log, or it is a pipe, it is
    /// assumed to have the format of the first `access_log` in `config`.
    pub fn new(config: &Config, options: &DecodeOptions) -> Result<Self> {
        let is_json = |format: &ComplexValue| format.word.text.trim_start().starts_with('{');
        let (json, lines): (Vec<_>, Vec<_>) =
            config.log_formats.iter().map(|(_, format)| format).partition(|it| is_json(it));
        let keys = json.into_iter().flat_map(json_keys).collect();
        let candidates = Vec::from_iter(lines.iter().map(|format| format.word.text.as_str()));
        if let Some(survey) = rlsim_logs::survey(options, &candidates)? {
            return Ok(Self { survey, is_certain: true, keys });
        }
        let name = config.access_log.get(1).map(|name| &name.text);
        let format = config.log_formats.iter().find(|(own, _)| Some(own) == name).map(|it| &it.1);
        let pieces = format.into_iter().flat_map(|format| &format.pieces);
        let mut labels = Vec::from_iter(pieces.filter_map(|piece| match piece {
            Segment::Variable(name) if name == "http_host" => Some(HOST.to_owned()),
            Segment::Variable(name) => Some(name.clone()),
            _ => None,
        }));
        labels.extend([PATH, METHOD].map(String::from));
        let mut survey = Survey { labels, ..Survey::default() };
        if let Some(format) = format.filter(|it| !is_json(it) && options.format.is_none()) {
            survey.format = Some(format.word.text.clone());
            survey.peer = rlsim_logs::peer_field(&survey.labels);
        }
        Ok(Self { survey, is_certain: false, keys })
    }

    /// The log's own name for `label`, if it is known to have it.
    pub fn find(&self, label: &str) -> Option<&str> {
        let keys = self.keys.iter().filter(|(variable, _)| variable == label);
        let mut names = [label].into_iter().chain(keys.map(|(_, key)| key.as_str()));
        let place = names.find_map(|name| rlsim_logs::field_position(&self.survey.labels, name))?;
        Some(&self.survey.labels[place])
    }

    /// Whether the log is known to have `label`.
    pub fn has(&self, label: &str) -> bool {
        self.find(label).is_some()
    }

    /// Whether a scenario may read `label`.
    pub fn may_have(&self, label: &str) -> bool {
        self.has(label) || !self.is_certain
    }
}

/// Each variable of a JSON format, with the key that stands before it.
fn json_keys(format: &ComplexValue) -> impl Iterator<Item = (String, String)> {
    format.pieces.windows(2).filter_map(|pair| {
        let [Segment::Text(before), Segment::Variable(variable)] = pair else { return None };
        let before = before.trim_end_matches([' ', '"']).strip_suffix(':')?;
        Some((variable.clone(), before.rsplit('"').nth(1)?.to_owned()))
    })
}
