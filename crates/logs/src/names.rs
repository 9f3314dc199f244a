//! The names that servers give to their log fields.

use itertools::Itertools;

use crate::text::component::{Component, FieldPart};
use rlsim_base::label::{HOST, IP, METHOD, PATH, REQUEST_URI};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Time,
    /// The address of the peer, or of the client if the server has worked that out.
    Ip,
    /// The address that a proxy says the client has.
    Forwarded,
    User,
    Method,
    Path,
    /// The path and the query, as they were sent.
    Target,
    /// The query, in a log that has it apart from the path.
    Query,
    Status,
    Agent,
    Host,
}

/// The labels that have the same name in every format.
pub const LABELS: [(&str, Role); 8] = [
    (IP, Role::Ip),
    ("user", Role::User),
    (METHOD, Role::Method),
    (PATH, Role::Path),
    (REQUEST_URI, Role::Target),
    ("status", Role::Status),
    ("agent", Role::Agent),
    (HOST, Role::Host),
];

/// The field that is added to a record to hold the wrapper's time.
pub const LOGGED_AT: &str = "logged_at";
/// A field that only Caddy's logs have.
pub const CADDY: &str = "request.proto";

/// Stamps that are known to mark a request's start.
const STARTS: &str = "request_creation_time time_received accept_date StartUTC StartLocal \
    EdgeStartTimestamp ?start_time ?started_at requestTimeEpoch ?requestTime";

/// Objects in which clouds and shippers keep a request's own fields.
#[rustfmt::skip]
const CONTAINERS: [&str; 7] =
    ["properties.", "attributes.", "jsonPayload.", "_source.", "fields.", "json.", "log_processed."];

/// A field whose name suits a role.
#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    pub part: FieldPart,
    /// Whether the name has other meanings too, so that only the values can tell.
    pub is_vague: bool,
}

impl Role {
    /// The names that the field goes by, the best first, and the part of each to take.
    /// A `*` stands for any start, and a `?` marks a vague name.
    fn names(self) -> &'static [(&'static str, Component)] {
        match self {
            Self::Time => &[
                (STARTS, Component::Whole),
                (
                    "msec time_iso8601 time_local time start_time timestamp ts time_finished \
                     datetime time_s time_sec time_seconds time_ms time_us time_ns timestamp_ms \
                     timestamp_us timestamp_ns time_utc timestamp_utc unix_time epoch event_time \
                     arrival_time TimeGenerated TimeGenerated_UTC EdgeEndTimestamp created_at date \
                     logged_at",
                    Component::Whole,
                ),
            ],
            Self::Ip => &[
                (
                    "ip client_ip request.client_ip ClientHost c-ip remote_addr remote_ip \
                     request.remote_ip request.remote_addr ClientAddr remote_host remote_address \
                     client_address ip_address source_ip src_ip httpRequest.remoteIp \
                     httpRequest.clientIp downstream_remote_address peer_addr req.remoteAddress \
                     network.client.ip identity.sourceIp source.address request_ip clientIP_s",
                    Component::Address,
                ),
                ("client_socket ?client:port", Component::Socket),
            ],
            Self::Forwarded => &[(
                "*cf_connecting_ip *true_client_ip *forwarded_for xff fwd *x_real_ip",
                Component::Address,
            )],
            Self::User => &[(
                "user remote_user user_id username cs-username ClientUsername user.name usr.id \
                 consumer.username",
                Component::Whole,
            )],
            Self::Method => &[
                (
                    "method request_method cs-method ClientRequestMethod http_method \
                     httpRequest.requestMethod httpRequest.httpMethod http.request.method req.method \
                     httpMethod_s request_verb verb",
                    Component::Whole,
                ),
                ("request ?routeKey", Component::RequestMethod),
            ],
            Self::Path => &[
                (
                    "path originalRequestUriWithArgs originalRequestUriWithArgs_s request_uri \
                     RequestPath cs-uri-stem ClientRequestPath ClientRequestURI x-envoy-origin-path",
                    Component::Path,
                ),
                // nginx's `uri` is the path after rewriting.
                ("request", Component::RequestPath),
                (
                    "uri cs-uri url *request_url http_path url.path url.original req.url http.url \
                     http.url_details.path httpRequest.uri requestUri_s resourcePath",
                    Component::Path,
                ),
                ("?routeKey", Component::RequestPath),
            ],
            Self::Target => &[
                (
                    "originalRequestUriWithArgs originalRequestUriWithArgs_s request_uri \
                     ClientRequestURI url.original http.url",
                    Component::Target,
                ),
                ("?request", Component::RequestTarget),
                ("?url ?*request_url", Component::Target),
            ],
            Self::Query => &[(
                "cs-uri-query query_string args httpRequest.args url.query requestQuery",
                Component::Whole,
            )],
            Self::Status => &[(
                "status sc-status DownstreamStatus EdgeResponseStatus response_code \
                 elb_status_code elb_response_code *status_code response_status http_status \
                 httpRequest.status httpStatus_d ?response",
                Component::Code,
            )],
            Self::Agent => {
                &[("agent *user_agent user_agent.original userAgent_s ua", Component::Whole)]
            }
            Self::Host => &[
                (
                    "originalHost host http_host RequestHost ClientRequestHost x-host-header \
                     host_header cs-host authority server_name vhost *headers.host url.domain \
                     http.url_details.host",
                    Component::Whole,
                ),
                ("request", Component::RequestHost),
                ("?request_uri ?*request_url ?url ?http.url", Component::UrlHost),
                ("?domainName", Component::Whole),
            ],
        }
    }

    /// The part to take of a field that the user names for this role.
    pub fn component(self, name: &str) -> Component {
        candidates(&[name], self).first().map_or(self.names()[0].1, |it| it.part.component)
    }
}

/// The fields among `names` that may play `role`, the best first.
pub fn candidates(names: &[impl AsRef<str>], role: Role) -> Vec<Candidate> {
    let names: Vec<_> = names.iter().map(|name| spellings(name.as_ref())).collect();
    let mut found = Vec::new();
    for &(aliases, component) in role.names() {
        for alias in aliases.split(' ') {
            let (is_vague, is_suffix, alias) =
                (alias.starts_with('?'), alias.contains('*'), loose(alias));
            let fits = |name: &String| *name == alias || is_suffix && name.ends_with(&alias);
            let cells = names.iter().positions(|spellings| spellings.iter().any(fits));
            found.extend(
                cells.map(|cell| Candidate { part: FieldPart { cell, component }, is_vague }),
            );
        }
    }
    found
}

/// The field among `names` that plays `role`, as far as names alone can tell.
pub fn find(names: &[impl AsRef<str>], role: Role) -> Option<usize> {
    candidates(names, role).iter().find(|it| !it.is_vague).map(|it| it.part.cell)
}

/// Whether a time called `name` marks the start of its request.
pub fn is_start(name: &str) -> bool {
    let [_, name] = spellings(name);
    name.contains("start") || STARTS.split(' ').any(|start| loose(start) == name)
}

/// The index of `target` among `names`: as it is spelled, or else in any case and
/// punctuation, or else inside a container.
pub fn position(names: &[String], target: &str) -> Option<usize> {
    names.iter().position(|name| name == target).or_else(|| {
        let target = Some(loose(target)).filter(|target| !target.is_empty())?;
        let found = names.iter().position(|name| loose(name) == target);
        found.or_else(|| {
            names.iter().position(|name| bare(name).is_some_and(|name| loose(name) == target))
        })
    })
}

/// The index of the field that `source` names, perhaps with a hint after a colon.
pub fn locate(names: &[String], source: &str) -> Option<usize> {
    position(names, source).or_else(|| position(names, source.rsplit_once(':')?.0))
}

/// `name` in lower case, with only its letters and digits.
pub fn loose(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// `name` without the containers that it is in, if it is in any.
fn bare(name: &str) -> Option<&str> {
    let inner = CONTAINERS.iter().find_map(|container| name.strip_prefix(container))?;
    bare(inner).or(Some(inner))
}

fn spellings(name: &str) -> [String; 2] {
    [loose(name), loose(bare(name).unwrap_or(name))]
}

/// Whether `name`, such as `http_x_api_key` or `apiKey`, has one of `words`.
pub fn has_word(name: &str, words: &str) -> bool {
    let mut spaced = String::new();
    for (before, letter) in [' '].into_iter().chain(name.chars()).tuple_windows() {
        spaced.extend((before.is_lowercase() && letter.is_uppercase()).then_some(' '));
        spaced.push(letter.to_ascii_lowercase());
    }
    let mut parts = spaced.split(|c: char| !c.is_alphanumeric());
    parts.any(|part| words.split(' ').any(|word| word == part))
}
