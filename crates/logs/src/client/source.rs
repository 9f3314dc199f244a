//! The choice of the field that identifies clients, in a log that has no `client` field.

use itertools::Itertools;

use crate::names::{self, Role, has_word};
use crate::options::DecodeOptions;
use crate::sample::FieldSample;
use crate::text::address::is_private;
use rlsim_base::error::{Error, Result, printable};
use rlsim_base::label::{CLIENT, IP};

/// Words in the names of fields that identify a client, the most reliable first.
const IDENTITIES: &str = "user userid username uid apikey key token consumer customer account \
    tenant client clientid caller principal subject sub email login member visitor org \
    organization organisation team workspace project subscription authorization auth app \
    application device session sessionid sid cookie";
/// Words in the names of fields that describe a request or a group of clients.
const DESCRIPTIONS: &str = "agent type kind class category plan tier role level severity country \
    region city zone location tokens count bytes size length port version model route path uri url \
    endpoint method status code result outcome action operation op event referer referrer \
    protocol proto scheme host hostname server service upstream backend pod container namespace \
    stream logger env environment note comment description message msg reason error time date \
    timestamp at duration latency cost cache trace span correlation transaction requestid \
    router frontend cluster rule state \
    flags details arn priority label tag format controller lang language browser os cipher tls ssl unit pid";

/// The field that identifies a log's clients.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClientSource {
    /// An identity that is the key of the limits.
    Key(String),
    Address,
    /// A field that is used because the log has no address.
    Field(String),
    /// There is no such field, so all requests belong to one client.
    Nobody,
}

impl ClientSource {
    /// Chooses for a log that starts with `sample`. `gives` says whether the log has a label.
    pub fn choose(
        file: &str,
        sample: &FieldSample,
        options: &DecodeOptions,
        gives: impl Fn(&str) -> bool,
    ) -> Result<Self> {
        let key = options.key.as_deref().filter(|&key| key != CLIENT && gives(key));
        if let Some(key) = key.filter(|key| is_identity(key) || holds_identities(sample, key)) {
            return Ok(Self::Key(key.into()));
        }
        let addresses = [Role::Ip, Role::Forwarded].into_iter().filter_map(|it| sample.part(it));
        let addresses: Vec<_> = addresses.flat_map(|it| sample.parts(it)).unique().collect();
        let is_named = options.source(IP).is_some();
        // A single private address belongs to a proxy, and does not identify the clients behind it.
        let is_proxy = matches!(addresses[..], [only] if is_private(only)) && key != Some(IP);
        if gives(IP) && (is_named || !addresses.is_empty() && !is_proxy) {
            return Ok(Self::Address);
        }
        let otherwise = if gives(IP) { Self::Address } else { Self::Nobody };
        let name = |cell: usize| sample.names[cell].as_str();
        let mut cells: Vec<_> = (0..sample.names.len()).collect();
        cells.retain(|&cell| sample.values(cell).next().is_some());
        cells.retain(|&cell| !is_proxy || sample.varies(cell));
        let identities = cells
            .iter()
            .filter_map(|&cell| Some(((!sample.varies(cell), identity_rank(name(cell))?), cell)));
        if let Some((_, cell)) = identities.min() {
            return Ok(Self::Field(name(cell).into()));
        }
        cells.retain(|&cell| !is_description(name(cell)) && sample.may_name_clients(cell));
        let is_sure = |&cell: &usize| sample.holds_identities(cell) || key == Some(name(cell));
        let sure: Vec<_> = cells.iter().copied().filter(is_sure).collect();
        match (&sample.unclear_addresses[..], &sure[..]) {
            ([], &[cell]) => Ok(Self::Field(name(cell).into())),
            ([], []) if cells.is_empty() || is_proxy => Ok(otherwise),
            ([], _) => Err(unclear(file, CLIENT, cells.into_iter().map(name))),
            (cells, _) => Err(unclear(file, IP, cells.iter().copied().map(name))),
        }
    }

    /// The label that was chosen, unless that is the address.
    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Key(label) | Self::Field(label) => Some(label),
            Self::Address | Self::Nobody => None,
        }
    }

    pub fn note(&self) -> String {
        let label = printable(self.label().unwrap_or_default());
        match self {
            Self::Key(_) => format!(
                "clients are identified by `{label}`, which is the key of the limits, or by IP \
                 address if a request has no `{label}`"
            ),
            Self::Address => "clients are identified by IP address".into(),
            Self::Field(_) => format!(
                "clients are identified by `{label}`; to use another field, add `--field client=SOURCE`"
            ),
            Self::Nobody => {
                "no field identifies the client, so all requests count as coming from one client"
                    .into()
            }
        }
    }
}

fn unclear<'a>(file: &str, name: &str, fields: impl Iterator<Item = &'a str>) -> Error {
    let fields: Vec<_> = fields.take(5).map(printable).collect();
    let listed = fields.iter().map(|field| format!("`{field}`")).join(" or ");
    Error::new(format!(
        "{file} has no field that is known to identify the client, but {listed} may do so"
    ))
    .help(format!("name the field, as in `--field '{name}={}'`", fields[0]))
    .help("or add `--field client=` to count all requests as coming from one client")
}

fn is_description(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or(name);
    let is_request_id = has_word(last, "request req ray") && has_word(last, "id");
    is_request_id || has_word(last, DESCRIPTIONS)
}

/// The place of `name` among the names of identities.
fn identity_rank(name: &str) -> Option<usize> {
    let is_other = is_description(name) || has_word(name, "ip addr address socket idempotency");
    IDENTITIES.split(' ').position(|word| has_word(name, word)).filter(|_| !is_other)
}

/// Whether a field called `name` holds an identity or a client's address.
pub fn names_a_client(name: &str) -> bool {
    let is_address =
        [Role::Ip, Role::Forwarded].iter().any(|&it| names::find(&[name], it).is_some());
    is_identity(name) || is_address || has_word(name, "ip addr address") && !is_description(name)
}

fn is_identity(name: &str) -> bool {
    identity_rank(name).is_some()
}

fn holds_identities(sample: &FieldSample, name: &str) -> bool {
    let cell = names::position(&sample.names, name).filter(|_| !is_description(name));
    cell.is_some_and(|cell| sample.holds_identities(cell))
}
