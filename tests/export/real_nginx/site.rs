//! A real nginx, with an exported file or any other directives in its `http` block.

use std::io::{BufRead, BufReader, Write};
use std::process::Command;

use crate::common::Sandbox;
use crate::export::server::Server;

/// The directives of a server that answers every request where it arrives.
pub const PLAIN: &str = "location / { empty_gif; }";

/// The command that runs nginx with what `export` prints for `arguments`, and a server with the
/// directives `site`.
pub fn command(sandbox: &Sandbox, arguments: &str, site: &str) -> Command {
    sandbox.write("limits.conf", sandbox.succeeds(&format!("export nginx {arguments}")));
    let http = format!(
        "include limits.conf;
        limit_req_zone $http_never_sent zone=idle:1m rate=1r/m;
        server {{
            listen unix:{};
            set_real_ip_from unix:; real_ip_header X-Forwarded-For; real_ip_recursive on;
            add_header Verdict $limit_req_status always;
            {site}
        }}",
        sandbox.path("nginx.sock").display()
    );
    with_http(sandbox, &http)
}

/// Writes an `nginx.conf` with the directives `http`, and gives the command that runs it. nginx is
/// one process, so that it needs no other user and ends when killed.
pub fn with_http(sandbox: &Sandbox, http: &str) -> Command {
    let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path temporary;"))
        .concat();
    let main = format!(
        "daemon off; master_process off; pid nginx.pid; error_log stderr crit; events {{}}
        http {{ access_log off; {temporary} {http} }}"
    );
    sandbox.write("nginx.conf", main);
    let mut command = Command::new("nginx");
    let path = format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default());
    command
        .env("PATH", path)
        .args(["-e", "stderr", "-c", "nginx.conf", "-p"])
        .arg(sandbox.path(""));
    command
}

pub fn start(sandbox: &Sandbox, arguments: &str, site: &str) -> Server {
    Server::start(&mut command(sandbox, arguments, site), &sandbox.path("nginx.sock"))
}

/// The status, and what `limit_req` made of the request.
pub fn ask(server: &Server, line: &str, headers: &[(&str, &str)]) -> (u16, String) {
    let present = headers.iter().filter(|(_, value)| !value.is_empty());
    let headers: String = present.map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let mut stream = server.connect();
    stream.write_all(format!("{line} HTTP/1.0\r\n{headers}\r\n").as_bytes()).unwrap();
    let lines = BufReader::new(stream).lines().map(Result::unwrap);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let verdict = head.iter().find_map(|line| line.strip_prefix("Verdict: ")).unwrap_or_default();
    (head[0][9..12].parse().unwrap(), verdict.to_owned())
}
