//! The labels that have a built-in meaning. Users may name any others.

pub const CLIENT: &str = "client";
pub const IP: &str = "ip";
pub const METHOD: &str = "method";
/// The label with the normalized path.
pub const PATH: &str = "path";
/// The label with the method and the path.
pub const ENDPOINT: &str = "endpoint";
/// The label with the path and the query, as they were sent.
pub const REQUEST_URI: &str = "request_uri";
pub const HOST: &str = "host";
/// The HTTP status that a logged request was answered with.
pub const STATUS: &str = "status";

/// The label that is meant by `name`, if that is written as a variable of nginx.
pub fn for_nginx_variable(name: &str) -> Option<&str> {
    match name.strip_prefix('$').unwrap_or(name) {
        "binary_remote_addr" | "remote_addr" => Some(IP),
        "uri" => Some(PATH),
        "request_method" => Some(METHOD),
        "server_name" => Some(HOST),
        "remote_user" => Some("user"),
        "http_user_agent" => Some("agent"),
        _ => name.strip_prefix('$'),
    }
}
