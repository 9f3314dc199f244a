//! JSON Lines: the values at a few dotted paths, found without building the objects.
//!
//! The scanner is written by hand for speed. On a million lines, with stamps parsed and labels
//! interned, a `serde_json` visitor that borrows only the needed values took 2.1 times as long on
//! nginx's flat objects, and 1.3 times as long on Caddy's nested ones.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::text::defect::{Defect, LineError};
use crate::text::scan::{self, TextSpan, is_escaped};

/// No more paths than this are offered as labels; others can still be asked for by name.
const MAX_NAMES: usize = 2000;
/// Objects are not searched below this depth.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug)]
pub struct Json {
    /// The dotted path of each field.
    pub names: Vec<String>,
    /// The keys to look for in each object of interest. The first is the line's own.
    objects: Vec<KeySet>,
}

#[derive(Clone, Debug, Default)]
struct KeySet {
    /// A bit for each length that one of the keys has, modulo 64. Most keys fail this test.
    lengths: u64,
    keys: Vec<(Vec<u8>, KeyTarget)>,
}

#[derive(Clone, Copy, Debug)]
enum KeyTarget {
    Cell(usize),
    Object(usize),
}

impl Json {
    /// Finds the fields that `lines` have.
    pub fn new<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Self {
        let mut names = Vec::new();
        let mut known = HashSet::new();
        for line in lines {
            let line = String::from_utf8_lossy(line).replace("\\x", "\\u00");
            if let Some(object) = first_object(line.as_bytes()) {
                each_path(&object, "", &mut |name| {
                    if names.len() < MAX_NAMES && known.insert(name.clone()) {
                        names.push(name);
                    }
                });
            }
        }
        Self { names, objects: Vec::new() }
    }

    /// Looks only for the fields in `used`.
    pub fn select(&mut self, used: &[usize]) {
        self.objects = vec![KeySet::default()];
        for &cell in used {
            self.add_path(&self.names[cell].clone(), cell);
        }
    }

    /// Looks for `path` from now on. A dot in it may separate an object from its key, or be part of
    /// a key.
    fn add_path(&mut self, mut path: &str, cell: usize) {
        let (mut object, mut depth) = (0, 0);
        loop {
            self.objects[object].add(path, KeyTarget::Cell(cell));
            let Some((key, rest)) = path.split_once('.').filter(|_| depth < MAX_DEPTH) else {
                return;
            };
            let inner = self.objects[object].find(key.as_bytes(), true).unwrap_or_else(|| {
                self.objects.push(KeySet::default());
                let inner = self.objects.len() - 1;
                self.objects[object].add(key, KeyTarget::Object(inner));
                inner
            });
            (object, path, depth) = (inner, rest, depth + 1);
        }
    }

    /// Finds the fields in `used`. An array gives its first item. A text with escapes is decoded
    /// onto the end of `block`.
    pub fn split(
        &self,
        block: &mut Vec<u8>,
        line: TextSpan,
        used: &[usize],
        cells: &mut [TextSpan],
    ) -> Result<(), LineError> {
        used.iter().for_each(|&cell| cells[cell] = TextSpan::ABSENT);
        let mut scanner =
            Scanner { block, at: line.start(), end: line.end(), objects: &self.objects, cells };
        // An array with one object on each line is accepted too.
        scanner.take(b'[');
        let is_whole = scanner.object(0).is_some()
            && matches!(scanner.block[scanner.rest()].trim_ascii(), b"" | b"," | b"]");
        if !is_whole {
            return Err(Defect::BadJson.at(TextSpan::ABSENT));
        }
        for &index in used {
            let cell = cells[index];
            if cell.find(block, *b"\\") < cell.end() {
                let quoted = &block[cell.start() - 1..=cell.end()];
                // What JSON does not allow, such as nginx's `\x22`, stays as it is written.
                if let Ok(text) = serde_json::from_slice::<String>(quoted) {
                    cells[index] = scan::append(block, |end| end.extend(text.as_bytes()));
                }
            }
        }
        Ok(())
    }
}

impl KeySet {
    fn add(&mut self, key: &str, target: KeyTarget) {
        self.lengths |= 1 << (key.len() % 64);
        self.keys.push((key.into(), target));
    }

    /// The cell that `key` fills or, if its value is an object, the keys to look for in that.
    fn find(&self, key: &[u8], is_object: bool) -> Option<usize> {
        if self.lengths >> (key.len() % 64) & 1 == 0 {
            return None;
        }
        self.keys.iter().find_map(|(known, target)| match (*target, is_object) {
            (KeyTarget::Cell(index), false) | (KeyTarget::Object(index), true) if known == key => {
                Some(index)
            }
            _ => None,
        })
    }
}

/// The object that starts `text`, which may be the first item of an array.
pub fn first_object<'a, T: Deserialize<'a>>(text: &'a [u8]) -> Option<T> {
    let object = text.strip_prefix(b"[").unwrap_or(text);
    serde_json::Deserializer::from_slice(object).into_iter().next()?.ok()
}

fn each_path(object: &Map<String, Value>, prefix: &str, visit: &mut impl FnMut(String)) {
    for (key, value) in object {
        match value {
            Value::Object(inner) => each_path(inner, &format!("{prefix}{key}."), visit),
            _ => visit(format!("{prefix}{key}")),
        }
    }
}

/// A position in a line. Each method consumes one element, or returns `None` if it is malformed.
struct Scanner<'a> {
    block: &'a [u8],
    at: usize,
    end: usize,
    objects: &'a [KeySet],
    cells: &'a mut [TextSpan],
}

impl Scanner<'_> {
    fn object(&mut self, keys: usize) -> Option<()> {
        self.take(b'{').then_some(())?;
        while self.take(b'"') {
            let key = self.string()?;
            self.take(b':').then_some(())?;
            let is_object = self.peek()? == b'{';
            match self.objects[keys].find(&self.block[key], is_object) {
                Some(inner) if is_object => self.object(inner)?,
                Some(cell) => self.cells[cell] = self.value()?,
                None => _ = self.value()?,
            }
            if !self.take(b',') {
                break;
            }
        }
        self.take(b'}').then_some(())
    }

    #[inline(always)]
    fn value(&mut self) -> Option<TextSpan> {
        match self.peek()? {
            b'[' | b'{' => self.nested(),
            _ => self.scalar(),
        }
    }

    #[inline(always)]
    fn scalar(&mut self) -> Option<TextSpan> {
        if self.take(b'"') {
            return self.string();
        }
        let text = self.rest().before(self.block, *b",}]");
        self.at = text.end();
        let text = text.trim(self.block);
        Some(if &self.block[text] == b"null" { TextSpan::ABSENT } else { text })
    }

    /// Takes an array or an object, and gives an array's first item.
    fn nested(&mut self) -> Option<TextSpan> {
        let is_array = self.peek()? == b'[';
        self.at += 1;
        let has_item = is_array && !b"[]{".contains(&self.peek()?);
        let first = if has_item { self.scalar()? } else { TextSpan::ABSENT };
        let mut depth = 1;
        while depth > 0 {
            self.at = self.rest().find(self.block, *b"\"[]{}");
            let byte = self.peek()?;
            self.at += 1;
            match byte {
                b'"' => _ = self.string()?,
                b'[' | b'{' => depth += 1,
                _ => depth -= 1,
            }
        }
        Some(first)
    }

    /// Takes the rest of a string whose opening quote has been taken.
    #[inline(always)]
    fn string(&mut self) -> Option<TextSpan> {
        let start = self.at;
        loop {
            let quote = self.rest().find(self.block, *b"\"");
            if quote == self.end {
                return None;
            }
            self.at = quote + 1;
            if self.block[quote - 1] != b'\\' || !is_escaped(&self.block[start..quote]) {
                return Some(TextSpan::new(start, quote));
            }
        }
    }

    /// Consumes `byte`, if it comes next after any white space.
    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        if self.peek() != Some(byte) {
            return false;
        }
        self.at += 1;
        true
    }

    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        while self.at < self.end {
            match self.block[self.at] {
                ..=b' ' => self.at += 1,
                byte => return Some(byte),
            }
        }
        None
    }

    #[inline(always)]
    fn rest(&self) -> TextSpan {
        TextSpan::new(self.at, self.end)
    }
}
