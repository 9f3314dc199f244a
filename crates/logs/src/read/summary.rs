//! A summary of how a log was read, and the notes that tell the user.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::client::{ClientSource, ForwardedTotals};
use crate::mapping::{FieldMapping, Fields, LabelText};
use crate::names::{self, Role};
use crate::options::{DecodeError, DecodeOptions, LogSetting};
use crate::read::unreadable::Unreadable;
use crate::text::address::is_private;
use rlsim_base::error::{Error, Result, printable};
use rlsim_base::label::{CLIENT, IP, METHOD, PATH};
use rlsim_base::units::{Nanos, thousands};

/// A proxy is suspected if this many private addresses make nine requests in ten.
pub const FEW_CLIENTS: usize = 10;

#[derive(Default)]
pub struct Summary {
    /// Whether the first request's time is a date, as all others must then be.
    pub is_dated: Option<bool>,
    /// How many seconds the zone of the first request's stamp is ahead of UTC.
    pub utc_offset: Option<i32>,
    pub unreadable: Unreadable,
    /// Lines that hold a server's own messages.
    pub messages: u64,
    /// How many requests were out of order in their file, and the largest delay.
    pub late: u64,
    pub max_lateness: Nanos,
    /// Every label that some file gives.
    pub available: Vec<String>,
    known: HashSet<String>,
    has_clients: bool,
    pub has_costs: bool,
    /// The files in each format.
    files: BTreeMap<String, Vec<String>>,
    /// The fields that moved stamps back to the start of their requests.
    durations: BTreeSet<String>,
    /// The fields with the peer's address and the forwarded one.
    proxy_fields: Option<[String; 2]>,
    pub forwarded: ForwardedTotals,
    /// What identifies clients. The first file without a `client` field sets it.
    pub client: Option<ClientSource>,
}

impl Summary {
    /// Takes note of `fields`, which were read through `mapping` under these `names`.
    pub fn add_fields(&mut self, fields: Fields<'_>, mapping: &FieldMapping, names: &[String]) {
        let labels = fields.labels().into_iter();
        self.available.extend(labels.filter(|label| self.known.insert(label.clone())));
        if let Some(duration) = mapping.duration.filter(|it| !it.is_named) {
            self.durations.insert(printable(&names[duration.cell]));
        }
        self.has_clients |= mapping.client() != LabelText::Absent;
        self.has_costs |= mapping.cost.is_some();
        let proxy_fields = || Some(mapping.proxy_cells()?.map(|cell| names[cell].clone()));
        self.proxy_fields = self.proxy_fields.take().or_else(proxy_fields);
    }

    /// Takes note of a file that has been read to its end.
    pub fn add_file(&mut self, name: &str, format: String) {
        self.files.entry(format).or_default().push(name.to_owned());
    }

    /// Refuses a source, or a label for bots, that no file has.
    pub fn check_names(&self, options: &DecodeOptions) -> Result<(), DecodeError> {
        let sources = options.label_fields().map(|(index, (name, source))| {
            (source, format!("to take `{name}` from"), LogSetting::Field(index))
        });
        let bots = (options.bot_labels().enumerate()).map(|(index, label)| {
            (label, "to identify bots by".into(), LogSetting::BotLabel(index))
        });
        for (name, purpose, setting) in sources.chain(bots) {
            if !name.is_empty() && names::position(&self.available, name).is_none() {
                let error = Error::new(format!("the log has no field `{name}` {purpose}"));
                return Err(setting.blame(error.suggest(name, &self.available)));
            }
        }
        Ok(())
    }

    /// The notes on a log with this many `requests`. `busiest` has the top clients and their
    /// counts.
    pub fn notes(
        &self,
        options: &DecodeOptions,
        requests: u64,
        busiest: &[(&[u8], u64)],
    ) -> Result<Vec<String>, DecodeError> {
        let mut notes = Vec::new();
        for (format, files) in self.files.iter().filter(|_| options.format.is_none()) {
            notes.push(match &files[..] {
                [file] => format!("{file} is read as {format}"),
                _ => format!("{} files are read as {format}", thousands(files.len() as u64)),
            });
        }
        notes.extend(self.unreadable.check(requests).map_err(|it| LogSetting::Format.blame(it))?);
        self.forwarded.check(requests, &options.trusted_proxies)?;
        notes.extend(self.client.as_ref().map(ClientSource::note));
        if self.messages > 0 {
            let count = thousands(self.messages);
            notes.push(format!(
                "lines that hold TCP connections or the server's own messages are not HTTP requests: {count} left out"
            ));
        }
        notes.extend(self.durations.iter().map(|field| {
            format!("each timestamp marks the end of a request, so its start is taken as the timestamp minus `{field}`")
        }));
        if self.late > 0 {
            let (count, by) =
                (thousands(self.late), Nanos::millis(self.max_lateness.0.div_ceil(1_000_000)));
            notes.push(format!(
                "requests were sorted by time: {count} came out of order in the log, by up to {by}"
            ));
        }
        let is_used = |name: &String| {
            [CLIENT, IP, METHOD, PATH].contains(&name.as_str())
                || options.amounts.contains(name)
                || options.labels.iter().chain(options.bot_labels()).any(|label| label == name)
        };
        for (_, (name, _)) in options.label_fields().filter(|(_, (name, _))| !is_used(name)) {
            notes.push(format!("the field `{}` makes a label that nothing uses", printable(name)));
        }
        let nameless = busiest.iter().find(|(name, _)| name.is_empty());
        if let Some((_, count)) = nameless.filter(|_| self.has_clients) {
            notes.push(format!(
                "the client is missing from {} of the requests, so those count as coming from one \
                 client; to use another field, add `--field client=SOURCE`",
                thousands(*count)
            ));
        }
        notes.extend(self.proxy_notes(options, requests, busiest));
        Ok(notes)
    }

    fn proxy_notes(
        &self,
        options: &DecodeOptions,
        requests: u64,
        busiest: &[(&[u8], u64)],
    ) -> Vec<String> {
        let is_nearly_all = |count: u64| count * 10 >= requests * 9;
        let mut notes = Vec::new();
        if let Some([peer, forwarded]) = &self.proxy_fields {
            let [peer, forwarded] = [peer, forwarded].map(|name| printable(name));
            if self.forwarded.believed > 0 {
                notes.push(format!(
                    "for {} of the requests `{peer}` is a private address or a trusted proxy, so \
                     the client's address is taken from `{forwarded}`; to always use `{peer}`, add \
                     `--field 'ip={peer}'`",
                    thousands(self.forwarded.believed)
                ));
            }
            if is_nearly_all(self.forwarded.ignored) {
                notes.push(format!(
                    "nearly all requests have a different address in `{forwarded}`; if `{peer}` is your \
                     proxy or CDN, name its addresses with `--trusted-proxy`, or add `--field \
                     'ip={forwarded}'`"
                ));
            }
        }
        let private: Vec<_> = busiest.iter().filter(|(name, _)| is_private(name)).collect();
        let is_chosen = options.source(IP).or(options.source(CLIENT)).is_some();
        if !is_chosen && is_nearly_all(private.iter().map(|(_, count)| count).sum()) {
            let shown: Vec<_> =
                private.iter().take(3).map(|(name, _)| String::from_utf8_lossy(name)).collect();
            let more = if private.len() > shown.len() { ", ..." } else { "" };
            let captures = self.available.iter().position(|name| name == "captures");
            let fix = match names::find(&self.available, Role::Forwarded).or(captures) {
                Some(index) => {
                    format!("and use `--field 'ip={}'`", printable(&self.available[index]))
                }
                None => "and name it with `--field ip=SOURCE`".to_owned(),
            };
            notes.push(format!(
                "nearly all requests come from a few private addresses ({}{more}); if those are \
                 proxies, have the server log X-Forwarded-For {fix}",
                shown.join(", ")
            ));
        }
        notes
    }
}
