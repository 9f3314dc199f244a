//! Finds the files that `include` names: in the output of `nginx -T`, or on disk.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use itertools::Itertools;
use wildmatch::WildMatch;

use super::lexer::{Word, has_placeholder};
use rlsim_base::error::{Error, Result, SourceSpan};

const MAX_FILE_BYTES: u64 = 16 << 20;
/// `nginx -T` writes this, a path and a colon above each file.
const DUMP_HEADING: &str = "# configuration file ";
/// Files and folders that come with nginx or certbot. They affect no limit, so they may be missing.
const STOCK: &str = "mime.types fastcgi_params fastcgi.conf fastcgi-php.conf uwsgi_params \
    scgi_params proxy_params koi-utf koi-win win-utf snakeoil.conf options-ssl-nginx.conf \
    modules-enabled modules";
/// Where nginx is installed. A configuration anywhere else is a copy.
const INSTALLED: [&str; 5] = [
    "/etc/nginx",
    "/usr/local/nginx",
    "/usr/local/etc/nginx",
    "/usr/local/openresty",
    "/opt/homebrew/etc/nginx",
];

#[derive(Clone, Debug)]
pub struct File {
    /// The canonical path, which is used to detect an include that loops.
    pub path: PathBuf,
    /// The path relative to the main file's folder, as comments cite it.
    pub name: Rc<str>,
    pub text: SourceSpan,
}

/// The files of one configuration.
#[derive(Default)]
pub struct FileTree {
    /// The folder of the main file.
    folder: PathBuf,
    /// The files in the output of `nginx -T`, if that was given.
    dump: Option<BTreeMap<PathBuf, SourceSpan>>,
}

/// The text of the file at `path`, with each line ending in a line feed.
pub fn read_text(path: &Path) -> Result<SourceSpan> {
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))?;
    if bytes.len() as u64 > MAX_FILE_BYTES {
        return Err(Error::new(format!("{} is over the limit of 16 MiB", path.display())));
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n").replace('\r', "\n");
    Ok(SourceSpan::of(path.display().to_string(), text))
}

impl FileTree {
    /// Opens the main file at `path`, or `nginx.conf` if `path` is a folder.
    pub fn open(path: &Path) -> Result<(Self, File)> {
        let path = if path.is_dir() { path.join("nginx.conf") } else { path.to_owned() };
        let text = read_text(&path)?;
        let sections = dump_sections(&text);
        let (path, text) = sections.first().cloned().unwrap_or((path, text));
        let tree = Self {
            folder: path.parent().unwrap_or(&path).to_owned(),
            dump: (!sections.is_empty()).then(|| sections.into_iter().collect()),
        };
        let main = tree.file(&path, text);
        Ok((tree, main))
    }

    fn file(&self, path: &Path, text: SourceSpan) -> File {
        let name = path.strip_prefix(&self.folder).unwrap_or(path).to_string_lossy().into();
        let real = path.canonicalize().ok().filter(|_| self.dump.is_none());
        File { path: real.unwrap_or_else(|| path.to_owned()), name, text }
    }

    /// The files that `pattern` names, in the order in which nginx reads them.
    pub fn find(&self, pattern: &Word) -> Result<Vec<File>> {
        let path = Path::new(&pattern.text);
        let found = match &self.dump {
            _ if pattern.text.contains('[') => {
                let error = pattern.place.error("brackets in an include are not supported");
                return Err(error.help("give the output of `nginx -T` with `*` in their place"));
            }
            Some(dump) => {
                let wanted = self.folder.join(path);
                let fitting = dump.iter().filter(|(path, _)| fits(&wanted, path));
                let files = Vec::from_iter(fitting.map(|(path, it)| self.file(path, it.clone())));
                (!files.is_empty() || is_glob(path)).then_some(files)
            }
            None => {
                let paths = self.candidates(path).iter().find_map(|candidate| expand(candidate));
                let files = paths.map(|paths| paths.iter().map(|it| self.read(it)).try_collect());
                files.transpose().map_err(|error: Error| error.at(&pattern.place))?
            }
        };
        match found {
            Some(files) => Ok(files),
            None if is_stock(path) => Ok(Vec::new()),
            None if has_placeholder(&pattern.text) => Err(pattern.placeholder_error()),
            None => Err((pattern.place)
                .error(format!("the include `{}` is missing, and may hold limits", pattern.text))
                .help("copy it beside the main file, or give the output of `nginx -T`")
                .help("if it holds nothing, create it empty or remove the line")),
        }
    }

    /// The paths at which to look for `pattern`, the likeliest first. A copied tree never reads the
    /// files of the nginx that is installed on this machine.
    fn candidates(&self, pattern: &Path) -> Vec<PathBuf> {
        let real = Path::new(".").join(&self.folder).canonicalize().unwrap_or_default();
        let mut roots = vec![self.folder.clone()];
        // Includes are relative to the folder of nginx.conf, which is above a site's folder.
        let own_name = real.file_name().unwrap_or_default().to_string_lossy();
        if own_name.starts_with("sites-") || own_name.ends_with(".d") {
            roots.insert(0, self.folder.join(".."));
        }
        if pattern.is_relative() {
            return roots.iter().map(|root| root.join(pattern)).collect();
        }
        if pattern.starts_with(&real) || INSTALLED.iter().any(|it| real.starts_with(it)) {
            return vec![pattern.to_owned()];
        }
        let parts = Vec::from_iter(pattern.iter());
        let is_top = |part| ["nginx", "conf"].map(std::ffi::OsStr::new).contains(&part);
        // An absolute path is tried with ever fewer leading folders. A bare `*.conf` is not tried
        // unless it stood in nginx's own folder, because it would match unrelated files.
        let starts = (1..parts.len()).filter(|&start| {
            start + 1 < parts.len() || !is_glob(pattern) || is_top(parts[start - 1])
        });
        let tails = starts.map(|start| PathBuf::from_iter(&parts[start..]));
        tails.flat_map(|tail| roots.iter().map(move |root| root.join(&tail))).collect()
    }

    /// Reads `path`. A symbolic link that was copied with its tree still points into the original
    /// tree, so an absolute target is resolved in the same way as an include.
    fn read(&self, path: &Path) -> Result<File> {
        let mut source = path.to_owned();
        if let Some(target) = path.read_link().ok().filter(|target| target.is_absolute()) {
            let copy = self.candidates(&target).into_iter().find(|it| it != path && it.exists());
            source = copy.ok_or_else(|| {
                let (path, target) = (path.display(), target.display());
                Error::new(format!("{path} links to {target}, which is missing from the tree"))
                    .help("copy the tree with `cp -rL`, or give the output of `nginx -T`")
            })?;
        }
        if !source.is_file() {
            return Err(Error::new(format!("cannot include {}: it is not a file", path.display())));
        }
        Ok(self.file(path, read_text(&source)?))
    }
}

/// Splits the output of `nginx -T` into each file's path and text. Any other text gives no files.
fn dump_sections(dump: &SourceSpan) -> Vec<(PathBuf, SourceSpan)> {
    let (mut headings, mut at) = (Vec::new(), 0);
    for line in dump.text().split_inclusive('\n') {
        let path = line.trim_end().strip_prefix(DUMP_HEADING).and_then(|it| it.strip_suffix(':'));
        let is_preamble = line.trim().is_empty() || !line.contains([';', '{']);
        match path {
            Some(path) => headings.push((path, at, at + line.len())),
            None if headings.is_empty() && !is_preamble => return Vec::new(),
            None => {}
        }
        at += line.len();
    }
    let ends = headings.iter().skip(1).map(|&(_, start, _)| start).chain([at]);
    let section = |(&(path, _, start), end): (&(&str, _, _), _)| {
        // If stderr was redirected to the same file, nginx's own messages may come last.
        let length = dump.text()[start..end].find("\nnginx: ").unwrap_or(end - start);
        (path.into(), dump.part(start..start + length))
    };
    headings.iter().zip(ends).map(section).collect()
}

fn is_glob(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?'])
}

fn is_stock(path: &Path) -> bool {
    path.iter().rev().take(2).any(|part| STOCK.split_whitespace().any(|stock| part == stock))
}

/// Whether `path` fits the glob `pattern`, whose wildcards match no slash and no leading dot.
fn fits(pattern: &Path, path: &Path) -> bool {
    pattern.iter().count() == path.iter().count()
        && pattern.iter().zip(path).all(|(pattern, name)| {
            let (pattern, name) = (pattern.to_string_lossy(), name.to_string_lossy());
            WildMatch::new(&pattern).matches(&name)
                && (pattern.starts_with('.') || !name.starts_with('.'))
        })
}

/// The sorted paths that match `pattern`, or `None` if its part before any wildcard is missing.
fn expand(pattern: &Path) -> Option<Vec<PathBuf>> {
    if !is_glob(pattern) {
        return pattern.symlink_metadata().is_ok().then(|| vec![pattern.to_owned()]);
    }
    let (parent, name) = (pattern.parent()?, Path::new(pattern.file_name()?));
    let folders =
        if parent.as_os_str().is_empty() { vec![PathBuf::new()] } else { expand(parent)? };
    let mut paths = Vec::new();
    for folder in folders {
        let entries = fs::read_dir(Path::new(".").join(&folder)).into_iter().flatten().flatten();
        let names = entries.map(|entry| PathBuf::from(entry.file_name()));
        paths.extend(names.filter(|it| fits(name, it)).map(|it| folder.join(it)));
    }
    paths.sort_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
    Some(paths)
}
