//! Finding the field for the time, the client or a label, from its name and the user's options.

use super::extractor::{Extractor, LabelText, index_of};
use crate::client::ClientSource;
use crate::names::{self, LABELS, Role, loose};
use crate::options::{BuiltInField, DecodeError, DecodeOptions, LogSetting};
use crate::sample::FieldSample;
use crate::text::component::{Component, FieldPart};
use crate::text::stamp::Hint;
use rlsim_base::error::{Error, Result, printable};
use rlsim_base::label::{CLIENT, ENDPOINT, IP, METHOD, PATH, REQUEST_URI};
use rlsim_base::units::Nanos;

/// The names of a file's fields, with their first values and what the user has said about them.
#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub file: &'a str,
    /// The fields of the sample, followed by any that only later lines may have.
    pub names: &'a [String],
    pub sample: &'a FieldSample,
    pub options: &'a DecodeOptions,
}

impl Fields<'_> {
    /// Every label that these fields give: the common ones, then each by its own name.
    pub fn labels(self) -> Vec<String> {
        let DecodeOptions { fields, labels, amounts, .. } = self.options;
        let common = LABELS.iter().map(|&(label, _)| label).chain([ENDPOINT]);
        let asked = fields.iter().map(|(name, _)| name).chain(self.options.bot_labels());
        let gives = |label: &&str| self.gives(label);
        // A shipper's `host` or `path` is not the label of that name.
        let own = self.names.iter().map(String::as_str);
        let own = own.filter(|name| !name.is_empty() && (role_of(name).is_none() || gives(name)));
        let given =
            common.chain(asked.chain(labels).chain(amounts).map(String::as_str)).filter(gives);
        given.chain(own).map(String::from).collect()
    }

    fn gives(self, label: &str) -> bool {
        self.value(label, &mut Vec::new()) != LabelText::Absent
    }

    pub(super) fn position(self, name: &str) -> Option<usize> {
        names::position(self.names, name)
    }

    /// The field with the amount called `name`. If the file lacks the source that the user named,
    /// the field called `name` is used.
    pub(super) fn amount(self, name: &str) -> Option<usize> {
        match self.options.source(name) {
            Some("") => None,
            source => source.and_then(|source| self.position(source)).or(self.position(name)),
        }
    }

    /// The field that is named after `field`, unless the user gave another source or none.
    pub(super) fn unnamed(self, field: BuiltInField) -> Option<usize> {
        self.position(field.name()).filter(|_| self.options.source(field.name()).is_none())
    }

    /// The field that `source` names, and the hint after its colon.
    fn locate(self, source: &str) -> Option<(usize, Option<Hint>)> {
        let hinted = source
            .rsplit_once(':')
            .and_then(|(name, hint)| Some((self.position(name)?, Some(Hint::named(hint)?))));
        hinted.or_else(|| Some((self.position(source)?, None)))
    }

    /// The field that the user named for `field`, which the file must have.
    pub(super) fn named(
        self,
        field: BuiltInField,
    ) -> Result<Option<(usize, Option<Hint>)>, DecodeError> {
        let entry = self.options.fields.iter().enumerate().rfind(|(_, it)| it.0 == field.name());
        let Some((index, (name, source))) = entry.filter(|(_, it)| !it.1.is_empty()) else {
            return Ok(None);
        };
        self.locate(source).map(Some).ok_or_else(|| {
            let cause = format!("{} has no field `{source}` to take the {name} from", self.file);
            LogSetting::Field(index).blame(Error::new(cause).suggest(source, self.names))
        })
    }

    /// The field with the time and its hint: the one that the user `named`, or else the usual one.
    pub(super) fn time(
        self,
        named: Option<(usize, Option<Hint>)>,
    ) -> Result<(usize, Option<Hint>)> {
        let (sample, file) = (self.sample, self.file);
        let usual = sample.part(Role::Time).map(|part| (part.cell, None));
        let (cell, hint) = named.or(usual).ok_or_else(|| {
            Error::new(format!("{file} has no field that is known to hold the time"))
                .help("name it with `--field time=SOURCE`, or `fields.time` in a scenario")
                .suggest("time", self.names)
        })?;
        let (name, hint) = (printable(&self.names[cell]), hint.or(unit_in_name(&self.names[cell])));
        if let Some(rival) = sample.rival_time.filter(|_| named.is_none()) {
            let rival = printable(&self.names[rival]);
            return Err(Error::new(format!("{file} has times in both `{name}` and `{rival}`"))
                .help(format!("add `--field 'time={name}'` or `--field 'time={rival}'`")));
        }
        if hint.is_none() && sample.may_hold_short_dates(cell) {
            let cause = format!(
                "{file}: the times in `{name}` are ambiguous: they may be seconds, or days or hours \
                 written without separators"
            );
            return Err(Error::new(cause).help(format!(
                "add `--field 'time={name}:s'` for seconds; or write dates like 2024-03-15 14:00:01"
            )));
        }
        if hint.is_none() && sample.may_hold_day_numbers(cell) {
            let cause = format!(
                "{file}: the times in `{name}` are ambiguous: they may be seconds, or dates that a \
                 spreadsheet has saved as numbers of days"
            );
            return Err(Error::new(cause).help(format!(
                "add `--field 'time={name}:days'` for a spreadsheet's dates, or `--field \
                 'time={name}:s'` for seconds"
            )));
        }
        Ok((cell, hint))
    }

    /// Where the client comes from. A line that lacks the chosen identity has its address.
    pub(super) fn client(
        self,
        client_source: &mut Option<ClientSource>,
        extractors: &mut Vec<Extractor>,
    ) -> Result<LabelText> {
        if self.options.source(CLIENT) == Some("") || self.gives(CLIENT) {
            return Ok(self.value(CLIENT, extractors));
        }
        let is_given =
            |it: &ClientSource| *it != ClientSource::Nobody && self.gives(it.label().unwrap_or(IP));
        // A file that lacks the field which the other files use chooses its own.
        let own = match client_source.clone().filter(is_given) {
            Some(shared) => shared,
            None => ClientSource::choose(self.file, self.sample, self.options, |label| {
                self.gives(label)
            })?,
        };
        let sources =
            [own.label(), Some(IP)].into_iter().flatten().filter_map(|it| self.extractor(it));
        let indices: Vec<_> = sources.map(|extractor| index_of(extractors, extractor)).collect();
        client_source.take_if(|shared| *shared == ClientSource::Nobody);
        client_source.get_or_insert(own);
        Ok(match indices[..] {
            [identity, address] => LabelText::Identity(identity, address),
            [only] => LabelText::Text(only),
            _ => LabelText::Absent,
        })
    }

    pub(super) fn value(self, label: &str, extractors: &mut Vec<Extractor>) -> LabelText {
        let source = self.options.source(label).unwrap_or(label);
        let query = self.part(Role::Query).filter(|_| label == REQUEST_URI && source == label);
        match (self.extractor(label), query) {
            (Some(path), Some(query)) => LabelText::Target(
                index_of(extractors, path),
                index_of(extractors, Extractor::One(query)),
            ),
            (Some(extractor), None) => LabelText::Text(index_of(extractors, extractor)),
            (None, _) if loose(source) == ENDPOINT => {
                let parts = self.extractor(METHOD).zip(self.extractor(PATH));
                parts.map_or(LabelText::Absent, |(method, path)| {
                    LabelText::Endpoint(index_of(extractors, method), index_of(extractors, path))
                })
            }
            (None, _) => LabelText::Absent,
        }
    }

    /// Where `label` comes from. If the file lacks the source that the user named, the usual one is
    /// used.
    fn extractor(self, label: &str) -> Option<Extractor> {
        let source = self.options.source(label);
        if let Some(cell) = source.and_then(|source| self.position(source)) {
            let name = &self.names[cell];
            let is_address = [Role::Ip, Role::Forwarded].map(|role| names::find(&[name], role));
            let role = role_of(label).or(is_address.iter().flatten().next().map(|_| Role::Ip));
            let part = FieldPart {
                cell,
                component: role.map_or(Component::Whole, |role| role.component(name)),
            };
            return Some(match label {
                IP => Extractor::Address(part, self.part(Role::Ip).filter(|&peer| peer != part)),
                _ => Extractor::One(part),
            });
        }
        match source {
            Some("") => None,
            Some(source) if role_of(source).is_some() => self.default_for(source),
            Some(source) if loose(source) == ENDPOINT => None,
            _ => self.default_for(label),
        }
    }

    /// Where `label` comes from when the user has not said.
    fn default_for(self, label: &str) -> Option<Extractor> {
        match role_of(label) {
            Some(Role::Ip) => match (self.part(Role::Ip), self.part(Role::Forwarded)) {
                (Some(peer), Some(forwarded)) => Some(Extractor::Proxied { peer, forwarded }),
                (peer, forwarded) => peer.or(forwarded).map(|part| Extractor::Address(part, None)),
            },
            Some(Role::Target) => self.part(Role::Target).map(Extractor::One).or_else(|| {
                let path = self.extractor(PATH)?.cells().next()?;
                let is_line = Role::Path.component(&self.names[path]) == Component::RequestPath;
                let component = if is_line { Component::RequestTarget } else { Component::Target };
                Some(Extractor::One(FieldPart { cell: path, component }))
            }),
            Some(role) => self.part(role).map(Extractor::One),
            None => self.position(label).map(|cell| {
                // A client that is logged with its port is the same on each connection.
                let is_address = label == CLIENT && self.sample.holds_addresses(cell);
                Extractor::One(FieldPart {
                    cell,
                    component: if is_address { Component::Address } else { Component::Whole },
                })
            }),
        }
    }

    fn part(self, role: Role) -> Option<FieldPart> {
        self.sample.part(role)
    }
}

fn role_of(label: &str) -> Option<Role> {
    LABELS.iter().find(|&&(name, _)| loose(name) == loose(label)).map(|&(_, role)| role)
}

/// The unit that ends a name such as `latency_ms` or `Time (ms)`.
pub fn unit_in_name(name: &str) -> Option<Hint> {
    let last = name.rsplit(|c: char| !c.is_alphanumeric()).find(|part| !part.is_empty())?;
    Hint::named(&last.to_lowercase())
        .filter(|hint| matches!(hint, Hint::Unit(unit) if *unit < Nanos::SECOND))
}
