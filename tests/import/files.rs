//! The forms in which a configuration comes.

use super::{ZONE, log_of, verdicts};
use crate::common::Sandbox;

const SITE: &str =
    "server {\n  # The limit.\n  include snippets/limit.conf;\n  include fastcgi_params;\n}\n";
const SNIPPET: &str = "location /a { limit_req zone=z; }\n";

fn main_file() -> String {
    format!(
        "include /etc/nginx/modules-enabled/*.conf;\nevents {{}}\nstream {{ include gone.conf; }}\n\
         http {{\n{ZONE}include /etc/nginx/mime.types;\ninclude /etc/nginx/sites-enabled/*;\n}}\n"
    )
}

fn tree() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("log", log_of("/a /a /b"));
    sandbox.write("copy/nginx.conf", main_file());
    sandbox.write("copy/sites-enabled/site", SITE);
    sandbox.write("copy/sites-enabled/.site.swp", "}");
    sandbox.write("copy/snippets/limit.conf", SNIPPET);
    sandbox
}

#[test]
fn a_copied_tree_is_read_beside_its_main_file() {
    for config in ["copy/nginx.conf", "copy"] {
        assert_eq!(verdicts(&tree(), &format!("log --config {config}")), ".x.");
    }
}

#[test]
fn a_copied_tree_never_borrows_from_the_installed_nginx() {
    let sandbox = Sandbox::new();
    sandbox.write("nginx.conf", main_file());
    assert!(
        sandbox.refuses("import nginx.conf").contains("`/etc/nginx/sites-enabled/*` is missing")
    );
}

#[test]
#[cfg(unix)]
fn a_copied_link_is_followed_within_the_copy() {
    let sandbox = tree();
    let link = sandbox.path("copy/sites-enabled/site");
    std::fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink("/etc/nginx/sites-available/site", link).unwrap();
    assert!(sandbox.refuses("import copy").contains("missing from the tree"));
    sandbox.write("copy/sites-available/site", SITE);
    assert_eq!(verdicts(&sandbox, "log --config copy"), ".x.");
}

#[test]
fn a_lone_site_is_read() {
    let sandbox = tree();
    assert!(
        sandbox
            .refuses("import copy/sites-enabled/site")
            .contains("no `limit_req_zone` defines `z`")
    );
    sandbox.write("copy/sites-enabled/site", format!("{ZONE}{SITE}"));
    assert_eq!(verdicts(&sandbox, "log --config copy/sites-enabled/site"), ".x.");
}

#[test]
fn the_output_of_nginx_t_is_read() {
    let sandbox = Sandbox::new();
    let files = [
        ("nginx.conf", &*main_file()),
        ("sites-enabled/site", SITE),
        ("snippets/limit.conf", SNIPPET),
    ]
    .map(|(name, text)| format!("# configuration file /etc/nginx/{name}:\n{text}\n"));
    let messages = "nginx: the configuration file /etc/nginx/nginx.conf syntax is ok\n";
    sandbox.write("log", log_of("/a /a /b"));
    for dump in [files.concat(), format!("{messages}{}", files.concat()), files.concat() + messages]
    {
        sandbox.write("all.txt", dump);
        assert_eq!(verdicts(&sandbox, "log --config all.txt"), ".x.");
        assert!(
            sandbox
                .succeeds("import all.txt")
                .contains("# snippets/limit.conf:1: limit_req zone=z")
        );
    }
}

#[test]
fn line_ends_and_encodings_do_not_matter() {
    let (sandbox, text) = (Sandbox::new(), format!("# Café\n{ZONE}server {{\n\t{SNIPPET}}}\n"));
    let import = |bytes: &[u8]| {
        sandbox.write("nginx.conf", bytes);
        sandbox.succeeds("import nginx.conf")
    };
    let with_mark = format!("\u{feff}{text}");
    for bytes in [
        text.replace('\n', "\r\n").into_bytes(),
        text.replace('\n', "\r").into_bytes(),
        text.chars().map(|c| c as u8).collect(),
        with_mark.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        with_mark.clone().into_bytes(),
    ] {
        assert_eq!(import(&bytes), import(text.as_bytes()));
    }
}
