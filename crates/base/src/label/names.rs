//! The labels that have a built-in meaning. Users may name any others.

/// The label that names a request's client.
pub const CLIENT: &str = "client";
/// The label with the client's address.
pub const IP: &str = "ip";
/// The label with the HTTP method.
pub const METHOD: &str = "method";
/// The label with the normalized path.
pub const PATH: &str = "path";
/// The label with the method and the path.
pub const ENDPOINT: &str = "endpoint";
/// The label with the path and the query, as they were sent.
pub const REQUEST_URI: &str = "request_uri";
/// The label with the host that was asked for.
pub const HOST: &str = "host";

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
/// The HTTP status that a logged request was answered with.
pub const STATUS: &str = "status";
