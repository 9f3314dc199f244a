//! The lines that servers log about themselves and about connections, among their requests.

use memchr::memmem;

use crate::names::{self, CADDY, LOGGED_AT, Role};
use crate::sample::FieldSample;
use crate::text::scan::{Spans, has_shape};

/// How the messages of servers and of their images' start-up scripts begin.
const STARTS: [&str; 9] = [
    // nginx, and its ingress controller.
    "0000/00/00 00:00:00 [",
    "/docker-entrypoint.sh: ",
    "00-listen-on-ipv",
    "?0000 00:00:00.000000 ",
    // Istio and Envoy.
    "0000-00-00T00:00:00.000000Z\t",
    "[0000-00-00 00:00:00.000][",
    // Traefik, in colour or not.
    "time=\"0000-00-00T",
    "0000-00-00T00:00:00Z ??? ",
    "\x1b[90m0000-00-00T",
];

/// Fields that name the kind of each entry: the field, its value for requests, and another field
/// whose presence identifies the server.
const KINDS: [(&str, &str, &str); 2] =
    [("logger", "http.log.access", CADDY), ("category", "AccessLog", "properties.clientIp")];

/// Whether `line` is a server's message in plain text, as a container's output has.
pub fn is_text(line: &[u8]) -> bool {
    STARTS.iter().any(|start| has_shape(line, start))
}

/// Whether `line` has a method and a target, as a request's line has in any format.
pub fn mentions_request(line: &[u8]) -> bool {
    let has = |word: &str| memmem::find(line, word.as_bytes()).is_some();
    let mut words = line.split(|byte| !byte.is_ascii_uppercase());
    let methods = ["GET", "POST", "PUT", "DELETE", "HEAD", "PATCH", "OPTIONS"].map(str::as_bytes);
    // Rails and nginx tell of a request in prose as well.
    words.any(|word| methods.contains(&word)) && has("/") && !has("Started ") && !has(", request: ")
}

/// HAProxy logs its own events, failed handshakes and TCP sessions among the requests.
/// None of them has the five timers of an HTTP line.
pub fn is_haproxy(line: &[u8]) -> bool {
    const SIGNS: [&str; 7] =
        ["haproxy", "Proxy ", "Server ", "backend ", "[NOTICE]", "[WARNING]", "] "];
    let is_timers = |word: &[u8]| {
        word.iter().filter(|&&byte| byte == b'/').count() == 4
            && word.iter().all(|byte| b"0123456789/+-".contains(byte))
    };
    // A TCP line has five counts of connections too, but only its queues after them.
    let mut words = line.split(|&byte| byte == b' ');
    let is_http = words.any(is_timers) && words.count() > 1;
    !is_http && SIGNS.iter().any(|sign| memmem::find(line, sign.as_bytes()).is_some())
}

/// A test for a line that fits the format but is not a request.
#[derive(Clone, Debug)]
pub enum MessageTest {
    /// The field gives a kind of entry other than this one, which marks requests.
    OtherKind(usize, &'static str),
    /// The line has none of these fields.
    Lacks(Vec<usize>),
    /// The request line is all dashes, as for a TCP connection.
    Dashes(usize),
}

impl MessageTest {
    /// The tests that apply to the file that `sample` comes from.
    pub fn all(sample: &FieldSample, is_json: bool) -> Vec<Self> {
        let position = |name| names::position(&sample.names, name);
        let cell = |role| sample.part(role).map(|part| part.cell);
        let mut message_tests = Vec::new();
        let is_envoy =
            position("response_flags").or(position("downstream_remote_address")).is_some();
        message_tests.extend(match position("request") {
            Some(request) => {
                (is_envoy || position("elb").is_some()).then_some(Self::Dashes(request))
            }
            None => cell(Role::Method).filter(|_| is_envoy).map(|method| Self::Lacks(vec![method])),
        });
        if !is_json {
            return message_tests;
        }
        for (name, kind, sign) in KINDS {
            message_tests
                .extend(position(sign).and(position(name)).map(|it| Self::OtherKind(it, kind)));
        }
        // pino repeats the request in each message that is logged while it is served.
        if let Some(method) = position("req.method") {
            let end = position("responseTime").filter(|&end| sample.has_both(method, end));
            message_tests.push(Self::Lacks(vec![end.unwrap_or(method)]));
        }
        let own = [Role::Ip, Role::Method, Role::Path, Role::Status].into_iter().filter_map(cell);
        let own: Vec<_> = own.collect();
        let has_messages = ["level", "msg", "severity", LOGGED_AT].into_iter().find_map(position);
        message_tests
            .extend((has_messages.is_some() && !own.is_empty()).then_some(Self::Lacks(own)));
        message_tests
    }

    /// The fields that it reads.
    pub fn cells(&self) -> &[usize] {
        match self {
            Self::OtherKind(cell, _) | Self::Dashes(cell) => std::slice::from_ref(cell),
            Self::Lacks(cells) => cells,
        }
    }

    /// Whether the test shows that the line in `row` is not a request.
    pub fn matches(&self, block: &[u8], columns: &[Spans], row: usize) -> bool {
        let text = |cell: usize| &block[columns[cell][row]];
        match *self {
            Self::OtherKind(cell, kind) => {
                let (text, kind) = (text(cell), kind.as_bytes());
                !text.is_empty() && !text.starts_with(kind) && !text.ends_with(kind)
            }
            Self::Lacks(ref cells) => cells.iter().all(|&cell| matches!(text(cell), b"" | b"-")),
            Self::Dashes(cell) => text(cell).starts_with(b"- - -"),
        }
    }
}
