//! Files as they come: packed, rotated, and saved on any system.

use std::io::Write;

use flate2::write::GzEncoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::{assert_refused, combined, fixture, read, try_files, with_labels};

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &str) -> Vec<u8> {
    compress_to_vec(text.as_bytes(), CompressionLevel::Fastest)
}

#[test]
fn packing_encoding_and_line_ends_change_nothing() {
    for name in ["combined.log", "iis.log", "caddy.jsonl", "export.csv"] {
        let text = fixture(name);
        let rows = |bytes: &[u8]| read(bytes, with_labels(&["path", "host"], &[])).rows();
        let (head, tail) = text.split_at(text.len() / 2);
        let skippable_frame = b"\x50\x2a\x4d\x18\x02\0\0\0hi".to_vec();
        let utf16 = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
        let variants: [Vec<u8>; 9] = [
            [gzip(head), gzip(tail)].concat(),
            [skippable_frame, zstd(head), zstd(tail)].concat(),
            text.replace('\n', "\r\n").into(),
            text.replace('\n', "\r").into(),
            text.replace('\n', "\n\n  \n").into(),
            text.trim_end().into(),
            format!("\u{feff}{text}").into(),
            utf16().flat_map(u16::to_le_bytes).collect(),
            utf16().flat_map(u16::to_be_bytes).collect(),
        ];
        for (index, bytes) in variants.iter().enumerate() {
            assert_eq!(rows(bytes), rows(text.as_bytes()), "{name}, variant {index}");
        }
    }
}

#[test]
fn files_merge_by_time_in_whatever_order_they_are_named() {
    let line = |second, path| combined(second, "192.0.2.1", path);
    let (new, old) = (line(5, "/c") + &line(9, "/e"), gzip(&(line(0, "/a") + &line(5, "/b"))));
    let other = r#"{"time":"2024-03-15T14:00:07Z","ip":"192.0.2.1","path":"/d"}"#;
    let mut files = [
        ("access.log", new.as_bytes()),
        ("access.log.1.gz", &old),
        ("empty", b""),
        ("other", other.as_bytes()),
    ];
    for _ in 0..files.len() {
        files.rotate_left(1);
        let rows = try_files(&files, with_labels(&["path"], &[])).unwrap().rows();
        let expected = [(0, "/a"), (5, "/b"), (5, "/c"), (7, "/d"), (9, "/e")];
        assert_eq!(rows, expected.map(|(second, path)| format!("{second} 192.0.2.1 1 {path}")));
    }
}

#[test]
fn identical_lines_are_separate_requests() {
    assert_eq!(
        read(combined(0, "192.0.2.1", "/").repeat(5000), with_labels(&[], &[])).log.requests,
        5000
    );
}

#[test]
fn a_cut_last_line_is_left_out_with_a_note() {
    for (name, cut) in [
        ("combined.log", "192.0.2.1 - - [15/Mar/20"),
        ("nginx.jsonl", r#"{"msec":"1710511209.000","remote_addr":"192.0"#),
        ("export.csv", "2024-03-15T14:0"),
    ] {
        let decoded = read(fixture(name) + cut, with_labels(&[], &[]));
        assert_eq!(decoded.log.requests, 3);
        decoded.assert_note("cut short");
    }
}

#[test]
fn damaged_and_foreign_files_are_refused() {
    let text = fixture("combined.log");
    for packed in [gzip(&text), zstd(&text)] {
        assert_refused(&packed[..packed.len() - 12], with_labels(&[], &[]), &["cannot read"]);
    }
    assert_refused(b"PK\x03\x04\x14\0", with_labels(&[], &[]), &["save it as CSV"]);
}
