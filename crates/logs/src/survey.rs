//! Finds the format and the labels of logs from their first lines, without decoding them.

use std::path::Path;

use itertools::Itertools;

use crate::formats::{self, Layout, LogFormat};
use crate::input::{self, ReadCounts};
use crate::mapping::Fields;
use crate::names::{self, Role};
use crate::options::DecodeOptions;
use crate::text::scan;
use crate::wrapper;
use rlsim_base::error::Result;
use rlsim_base::label::{HOST, IP};

/// How many lines a format is tried on.
const MAX_TRIED: usize = 200;

/// The format and the labels of some logs.
#[derive(Clone, Debug, Default)]
pub struct Survey {
    /// The offered format string that all the logs are in, if there is one.
    pub format: Option<String>,
    /// Every label that some file gives. `host` is listed only if all of them give it.
    pub labels: Vec<String>,
    /// The field with the connection's own address, if `ip` may hold a forwarded one in its place.
    pub peer: Option<String>,
}

/// Surveys the files of `options`, unless there are none or one can be read only once. Where
/// `options` has no format, the longest of `formats` that fits all the files is used, if any does.
pub fn survey(options: &DecodeOptions, formats: &[&str]) -> Result<Option<Survey>> {
    let is_stream = |path: &Path| path == Path::new("-") || path.exists() && !path.is_file();
    if options.files.is_empty() || options.files.iter().any(|path| is_stream(path)) {
        return Ok(None);
    }
    let offered = formats.iter().filter(|_| options.format.is_none());
    for &format in offered.sorted_by_key(|it| std::cmp::Reverse(it.matches('$').count())) {
        let options = DecodeOptions { format: Some(format.to_owned()), ..options.clone() };
        if let Ok((survey, true)) = survey_all(&options) {
            return Ok(Some(Survey { format: options.format, ..survey }));
        }
    }
    let (survey, _) = survey_all(options)?;
    // An empty log gets no survey, because decoding it gives a better error.
    Ok(Some(survey).filter(|it| !it.labels.is_empty()))
}

/// The field among `names` with the connection's address, if another has a forwarded one.
pub fn peer_field(names: &[String]) -> Option<String> {
    let peer = names::find(names, Role::Forwarded).and(names::find(names, Role::Ip));
    peer.map(|cell| names[cell].clone())
}

/// Also tells whether most lines of each file have a time and every field of the format.
fn survey_all(options: &DecodeOptions) -> Result<(Survey, bool)> {
    let (mut survey, mut all_fit, mut all_have_hosts) = (Survey::default(), true, true);
    for path in &options.files {
        let (name, counters) = (&input::name(path), ReadCounts::default());
        let (_, start, _) = wrapper::open_unwrapped(path, options, &counters)
            .map_err(|cause| input::read_error(path, cause))?;
        let start = start.text();
        if start.trim_ascii().is_empty() {
            continue;
        }
        let LogFormat { layout, .. } = LogFormat::of(name, start, options)?;
        let sample = layout.sample(start);
        let fields = Fields { file: name, names: layout.names(), sample: &sample, options };
        survey.labels.extend(fields.labels());
        if options.source(IP).is_none() && sample.part(Role::Forwarded).is_some() {
            let peer = sample.part(Role::Ip).map(|part| layout.names()[part.cell].clone());
            survey.peer = survey.peer.or(peer);
        }
        // A request line has a host only if its target is a whole URL, which few are.
        let is_usual = |part| sample.parts(part).count() * 2 > sample.row_count();
        all_have_hosts &=
            options.source(HOST).is_some() || sample.part(Role::Host).is_some_and(is_usual);
        all_fit &= sample.part(Role::Time).is_some() && is_mostly_whole(&layout, start);
    }
    survey.labels.retain(|label| all_have_hosts || label != HOST);
    survey.labels = survey.labels.into_iter().unique().collect();
    Ok((survey, all_fit))
}

fn is_mostly_whole(layout: &Layout, text: &[u8]) -> bool {
    let Layout::Template(template) = layout else { return true };
    let lines = scan::lines(text).filter(|line| !line.trim_ascii().is_empty());
    let (block, lines) = formats::block(lines.take(MAX_TRIED));
    let (_, whole) = formats::count_fitting(template, &block, &lines);
    whole * 2 > lines.len()
}
