//! Which of a file's fields give the time, the cost, the client and each label.

mod durations;
mod extractor;
mod fields;

pub use durations::DurationField;
use extractor::index_of;
pub use extractor::{Extractor, LabelText};
pub use fields::{Fields, unit_in_name};

use crate::client::ClientSource;
use crate::options::{BuiltInField, DecodeError};
use crate::source::SourceCell;
use crate::text::stamp::Hint;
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
    /// What to extract from the fields of each line.
    pub extractors: Vec<Extractor>,
    /// The texts that each request needs, each once. The first is the client's name.
    pub texts: Vec<(LabelText, TextUse)>,
    /// The index in `texts` for each of the log's columns.
    pub columns: Vec<usize>,
    /// The index in `texts` for each filter of `bots`.
    pub bots: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextUse {
    Label,
    ReportPath,
    BotFilter,
}

impl FieldMapping {
    /// `client_source` is shared by all files of the log. The first file that needs it sets it.
    pub fn new(
        fields: Fields<'_>,
        client_source: &mut Option<ClientSource>,
    ) -> Result<Self, DecodeError> {
        let (time, hint) = fields.time(fields.named(BuiltInField::Time)?)?;
        let named = |field| fields.named(field).map(|it| it.map(|(cell, _)| cell));
        let date =
            named(BuiltInField::Date)?.or_else(|| fields.position(BuiltInField::Date.name()));
        let cost = named(BuiltInField::Cost)?.or_else(|| fields.unnamed(BuiltInField::Cost));
        let mut extractors = Vec::new();
        let client = fields.client(client_source, &mut extractors)?;
        let (options, mut texts) = (fields.options, vec![(client, TextUse::Label)]);
        let mut text = |label: &str, purpose| {
            let text = match SourceCell::named(label) {
                None if label == CLIENT => client,
                None => fields.value(label, &mut extractors),
                Some(SourceCell::Path) => fields.value(PATH, &mut extractors),
                Some(SourceCell::File | SourceCell::Line) => LabelText::Absent,
            };
            index_of(&mut texts, (text, purpose))
        };
        let mut columns: Vec<_> =
            options.labels.iter().map(|it| text(it, TextUse::Label)).collect();
        columns.extend(options.adds_path().then(|| text(PATH, TextUse::ReportPath)));
        let bots = options.bot_labels().map(|label| text(label, TextUse::BotFilter)).collect();
        Ok(Self {
            time,
            hint,
            date: date.filter(|&date| date != time),
            duration: fields.duration(time)?,
            service: fields.service(time)?.filter(|_| fields.options.service_times),
            cost,
            amounts: fields.options.amounts.iter().map(|name| fields.amount(name)).collect(),
            extractors,
            texts,
            columns,
            bots,
        })
    }

    pub fn client(&self) -> LabelText {
        self.texts[0].0
    }

    /// The field with the client, if it is always the same field.
    pub fn client_cell(&self) -> Option<usize> {
        let LabelText::Text(extractor) = self.client() else { return None };
        self.extractors[extractor].cells().next()
    }

    /// The peer's field and the forwarded one, if the address is chosen from both.
    pub fn proxy_cells(&self) -> Option<[usize; 2]> {
        self.extractors.iter().find_map(|extractor| match extractor {
            Extractor::Proxied { peer, forwarded } => Some([peer.cell, forwarded.cell]),
            _ => None,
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
