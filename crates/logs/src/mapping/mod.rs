//! Which of a file's fields give the time, the cost, the client and each label.

mod durations;
mod extractor;
mod fields;

pub use durations::DurationField;
use extractor::Extractors;
pub use extractor::{Extractor, LabelText};
pub use fields::{Fields, unit_in_name};

use super::client::ClientSource;
use super::options::{BuiltInField, DecodeError};
use super::stamp::Hint;
use crate::source::SourceCell;
use rlsim_base::label::CLIENT;
use rlsim_base::label::PATH;

/// What the fields of one file mean. Each number is the index of a field.
#[derive(Clone, Debug)]
pub struct FieldMapping {
    pub time: usize,
    pub hint: Option<Hint>,
    pub date: Option<usize>,
    /// What to subtract from the stamp.
    pub duration: Option<DurationField>,
    /// How long the request was served.
    pub service: Option<DurationField>,
    pub cost: Option<usize>,
    /// The field of each amount, if the file has it.
    pub amounts: Vec<Option<usize>>,
    /// The texts to take from each line.
    pub extractors: Vec<Extractor>,
    pub client: LabelText,
    /// The text of each of the log's columns.
    pub columns: Vec<LabelText>,
    /// The text that each filter for bots tests.
    pub bots: Vec<LabelText>,
}

impl FieldMapping {
    /// `client_source` is shared by all files of the log. The first file that needs it sets it.
    pub fn new(
        fields: Fields<'_>,
        columns: &[String],
        client_source: &mut Option<ClientSource>,
    ) -> Result<Self, DecodeError> {
        let (time, hint) = fields.time(fields.named(BuiltInField::Time)?)?;
        let named = |field| fields.named(field).map(|it| it.map(|(cell, _)| cell));
        let date =
            named(BuiltInField::Date)?.or_else(|| fields.position(BuiltInField::Date.name()));
        let cost = named(BuiltInField::Cost)?.or_else(|| fields.unnamed(BuiltInField::Cost));
        let mut extractors = Extractors::default();
        let client = fields.client(client_source, &mut extractors)?;
        let mut value = |label: &str| {
            if label == CLIENT { client } else { fields.value(label, &mut extractors) }
        };
        Ok(Self {
            time,
            hint,
            date: date.filter(|&date| date != time),
            duration: fields.duration(time)?,
            service: fields.service(time)?.filter(|_| fields.options.service_times),
            cost,
            amounts: fields.options.amounts.iter().map(|name| fields.amount(name)).collect(),
            client,
            columns: columns
                .iter()
                .map(|label| match SourceCell::named(label) {
                    None => value(label),
                    Some(SourceCell::Path) => value(PATH),
                    Some(SourceCell::File | SourceCell::Line) => LabelText::Absent,
                })
                .collect(),
            bots: fields.options.bot_labels().map(|label| value(label)).collect(),
            extractors: extractors.0,
        })
    }

    /// Every field that is read.
    pub fn cells(&self) -> Vec<usize> {
        let [duration, service] = [self.duration, self.service].map(|it| Some(it?.cell));
        let others = [Some(self.time), self.date, duration, service, self.cost];
        self.extractors
            .iter()
            .flat_map(|extractor| extractor.cells())
            .chain(others.iter().chain(&self.amounts).flatten().copied())
            .collect()
    }
}
