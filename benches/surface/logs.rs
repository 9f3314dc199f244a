//! Synthetic logs in each format, with the same requests in all.

use std::fs::File;
use std::io::{BufWriter, Seek, Write, copy};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use rand::RngExt;
use rand_distr::Zipf;
use rlsim_base::random::Seed;
use ruzstd::encoding::CompressionLevel;

const AGENT: &str = "Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0";

/// A line, in which `IP`, `PATH`, `AGENT` and `TIME` stand for a request's own.
pub struct Format {
    pub file: &'static str,
    header: &'static str,
    line: &'static str,
    time: &'static str,
}

const ISO: &str = "%FT%T%.3fZ";
const COMBINED: Format = Format {
    file: "combined.log",
    header: "",
    line: r#"IP - - [TIME] "GET PATH HTTP/1.1" 200 512 "-" "AGENT""#,
    time: "%d/%b/%Y:%T +0000",
};

pub const FORMATS: &[Format] = &[
    COMBINED,
    Format { file: "combined.log.gz", ..COMBINED },
    Format { file: "combined.log.zst", ..COMBINED },
    Format {
        file: "haproxy.log",
        header: "",
        line: r#"Jan  1 00:00:00 lb haproxy[7]: IP:40000 [TIME] web app/a 0/0/1/9/10 200 512 - - ---- 1/1/0/0/0 0/0 "GET PATH HTTP/1.1""#,
        time: "%d/%b/%Y:%T%.3f",
    },
    Format {
        file: "envoy.log",
        header: "",
        line: r#"[TIME] "GET PATH HTTP/1.1" 200 - 0 512 10 9 "IP" "AGENT" "id" "example.com" "10.0.0.1:80""#,
        time: ISO,
    },
    Format {
        file: "alb.log",
        header: "",
        line: r#"https TIME app/lb/1 IP:40000 10.0.0.1:80 0.000 0.009 0.000 200 200 90 512 "GET https://example.com:443PATH HTTP/1.1" "AGENT" - - arn "Root=1" "example.com" "-" 0 TIME "forward" "-" "-" "10.0.0.1:80" "200" "-" "-""#,
        time: "%FT%T%.6fZ",
    },
    Format {
        file: "w3c.log",
        header: "#Fields: date time c-ip cs-method cs-uri-stem sc-status time-taken\n",
        line: "TIME IP GET PATH 200 10",
        time: "%F %T",
    },
    Format {
        file: "lines.jsonl",
        header: "",
        line: r#"{"time":"TIME","remote_addr":"IP","request_method":"GET","request_uri":"PATH","status":200,"http_user_agent":"AGENT"}"#,
        time: ISO,
    },
    Format {
        file: "trace.csv",
        header: "time,ip,path,agent\n",
        line: r#"TIME,IP,PATH,"AGENT""#,
        time: ISO,
    },
];

impl Format {
    /// 500 requests a second from 50,000 skewed addresses.
    pub fn write(&self, lines: u64, folder: &Path) {
        let mut rng = Seed(7).stream();
        let [clients, pages] = [50_000.0, 20_000.0].map(|count| Zipf::new(count, 0.9).unwrap());
        let line = self.line.replace("AGENT", AGENT);
        let each = (0..lines as i64).map(|index| {
            let time = Timestamp::from_millisecond(1_800_000_000_000 + index * 2).unwrap();
            let ip = std::net::Ipv4Addr::from(0xC612_0000 + rng.sample(clients) as u32);
            line.replace("TIME", &time.strftime(self.time).to_string())
                .replace("IP", &ip.to_string())
                .replace("PATH", &format!("/articles/{}", rng.sample(pages)))
        });
        // Through a file, since a child's peak memory counts from that of this process.
        let mut plain = BufWriter::new(tempfile::tempfile().unwrap());
        plain.write_all(self.header.as_bytes()).unwrap();
        each.for_each(|line| writeln!(plain, "{line}").unwrap());
        let mut plain = plain.into_inner().unwrap();
        plain.rewind().unwrap();
        let mut file = BufWriter::new(File::create(folder.join(self.file)).unwrap());
        match self.file.rsplit('.').next() {
            Some("gz") => {
                _ = copy(&mut plain, &mut GzEncoder::new(file, Compression::fast())).unwrap()
            }
            Some("zst") => ruzstd::encoding::compress(plain, file, CompressionLevel::Fastest),
            _ => _ = copy(&mut plain, &mut file).unwrap(),
        }
    }
}
