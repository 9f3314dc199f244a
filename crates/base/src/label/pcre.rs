//! Reads PCRE's syntax into a subset that PCRE and `fancy-regex` understand alike.
//!
//! The two differ in many small ways: in what `\h`, `\<` and `$` mean, in when `{` and `[` stand
//! for themselves, and in how groups are named. Whatever has no sure equal is refused.

/// PCRE's horizontal and vertical white space, as the members of a class.
const HORIZONTAL: &str = r"\x09\x20\xa0";
const VERTICAL: &str = r"\x0a-\x0d\x85";

/// Why an expression cannot be used, as a phrase for the user.
type Result<T> = std::result::Result<T, String>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegexToken {
    /// Syntax that means the same everywhere. It has no `"`, and no `\` that stands for itself.
    Plain(String),
    /// The opening of a capturing group, with its name if it has one.
    Group(Option<String>),
    /// `$`: the end of the text, or the place before a final line break.
    End,
    /// A back-reference to the group with this number.
    Backreference(usize),
}

#[derive(Clone, Debug, Default)]
pub struct Syntax {
    pub tokens: Vec<RegexToken>,
    /// Whether it uses anything that needs backtracking, such as look-around.
    pub backtracks: bool,
    /// The greatest number in braces that repeats something.
    pub max_count: u32,
}

impl Syntax {
    /// Reads `source`. Some errors, such as a bracket that never closes, show only on compiling.
    pub fn parse(source: &str) -> Result<Self> {
        let mut parser = RegexParser {
            rest: source,
            syntax: Self::default(),
            modes: vec![RegexFlags::default()],
        };
        let mut previous = Atom::Unrepeatable;
        while parser.skip_comments() {
            previous = match (parser.quantifier()?, previous) {
                (None, _) => parser.atom()?.unwrap_or(previous),
                (Some(times), Atom::Repeatable) => parser.push(times, Atom::Unrepeatable),
                (Some(times), Atom::Wide(letter)) => {
                    return Err(format!(
                        "`{times}` would repeat only the last byte of `{letter}`; write `(?:{letter}){times}`"
                    ));
                }
                (Some(times), Atom::Unrepeatable) => {
                    return Err(format!("`{times}` follows nothing that can be repeated"));
                }
            };
        }
        Ok(parser.syntax)
    }

    /// The name of each group, from the first.
    pub fn groups(&self) -> impl Iterator<Item = Option<&str>> {
        self.tokens.iter().filter_map(|token| match token {
            RegexToken::Group(name) => Some(name.as_deref()),
            _ => None,
        })
    }

    /// The expression with `group` for each opening of a group, and `end` for each `$`.
    pub fn render(&self, group: &str, end: &str) -> String {
        let text = |token: &RegexToken| match token {
            RegexToken::Plain(text) => text.clone(),
            RegexToken::Group(_) => group.to_owned(),
            RegexToken::End => end.to_owned(),
            RegexToken::Backreference(number) => format!(r"(?:\{number})"),
        };
        self.tokens.iter().map(text).collect()
    }
}

/// An expression that fits the bytes of `text`, and has no `"` and no `\` that stands for itself.
pub fn escape(text: &str) -> String {
    text.bytes().map(escape_byte).collect()
}

fn escape_byte(byte: u8) -> String {
    match char::from(byte) {
        c if "$()*+.?[]^{|}".contains(c) => format!(r"\{c}"),
        c if (c == ' ' || c.is_ascii_graphic()) && !"\"\\".contains(c) => c.to_string(),
        _ => format!(r"\x{byte:02x}"),
    }
}

/// What a quantifier would apply to.
#[derive(Clone, Copy)]
enum Atom {
    Repeatable,
    /// A character of several bytes.
    Wide(char),
    /// An anchor, a bar, a quantifier or the opening of a group.
    Unrepeatable,
}

/// The flags that change how an expression is read.
#[derive(Clone, Copy, Default)]
struct RegexFlags {
    is_extended: bool,
    is_multiline: bool,
}

struct RegexParser<'a> {
    rest: &'a str,
    syntax: Syntax,
    /// The mode of the whole expression, and of each group that is open.
    modes: Vec<RegexFlags>,
}

impl<'a> RegexParser<'a> {
    fn mode(&self) -> RegexFlags {
        self.modes[self.modes.len() - 1]
    }

    fn push(&mut self, text: impl Into<String>, atom: Atom) -> Atom {
        self.push_token(RegexToken::Plain(text.into()), atom)
    }

    fn push_token(&mut self, token: RegexToken, atom: Atom) -> Atom {
        self.syntax.tokens.push(token);
        atom
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_any(&mut self, prefixes: &[&'static str]) -> Option<&'static str> {
        prefixes.iter().copied().find(|prefix| self.eat(prefix))
    }

    /// Up to `limit` characters, all ASCII, that are `wanted`.
    fn take_while(&mut self, limit: usize, wanted: impl Fn(&u8) -> bool) -> &'a str {
        let taken;
        (taken, self.rest) =
            self.rest.split_at(self.rest.bytes().take(limit).take_while(wanted).count());
        taken
    }

    /// The text before `end`, or else all the rest.
    fn take_until(&mut self, end: &str) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_once(end).unwrap_or((self.rest, ""));
        taken
    }

    fn next_char(&mut self) -> Result<char> {
        let next = self.rest.chars().next().ok_or(r"it ends within `[...]`, or after a `\`")?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    /// Passes over comments and the spaces of the flag `x`, and says whether anything is left.
    fn skip_comments(&mut self) -> bool {
        loop {
            if self.mode().is_extended {
                self.rest = self.rest.trim_ascii_start();
            }
            if self.rest.contains(')') && self.eat("(?#") {
                self.take_until(")");
            } else if self.mode().is_extended && self.eat("#") {
                self.take_until("\n");
            } else if !self.eat(r"\E") {
                return !self.rest.is_empty();
            }
        }
    }

    /// The quantifier that comes next. Braces around anything but counts stand for themselves.
    fn quantifier(&mut self) -> Result<Option<String>> {
        let start = self.rest;
        if let Some((counts, rest)) = start.strip_prefix('{').and_then(|it| it.split_once('}'))
            && counts.contains(|c: char| c.is_ascii_digit())
            && counts.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b',' | b' '))
        {
            // Releases of PCRE differ in whether `{,5}` and `{ 5 }` are counts or text.
            let (least, most) = counts.split_once(',').unwrap_or((counts, ""));
            let count = |text: &str| text.parse::<u16>().ok();
            let both = count(least).zip(count(if most.is_empty() { least } else { most }));
            let (_, most) = both.filter(|(least, most)| least <= most).ok_or_else(|| {
                format!("`{{{counts}}}` is not a count like `{{2}}`, `{{2,}}` or `{{0,5}}`")
            })?;
            (self.rest, self.syntax.max_count) = (rest, self.syntax.max_count.max(most.into()));
        } else if self.take_any(&["*", "+", "?"]).is_none() {
            return Ok(None);
        }
        self.syntax.backtracks |= self.take_any(&["?", "+"]) == Some("+");
        Ok(Some(start[..start.len() - self.rest.len()].to_owned()))
    }

    /// Reads anything but a quantifier. An empty `\Q\E` is no atom.
    fn atom(&mut self) -> Result<Option<Atom>> {
        let is_multiline = self.mode().is_multiline;
        if self.eat(r"\Q") {
            return Ok(self.take_until(r"\E").chars().fold(None, |_, it| Some(self.literal(it))));
        }
        Ok(Some(match self.next_char()? {
            anchor @ ('^' | '$') if is_multiline => {
                self.push(format!("(?m:{anchor})"), Atom::Unrepeatable)
            }
            '$' => self.push_token(RegexToken::End, Atom::Unrepeatable),
            mark @ ('^' | '|') => self.push(mark, Atom::Unrepeatable),
            '.' => self.push('.', Atom::Repeatable),
            '(' => self.group()?,
            ')' if self.modes.len() == 1 => return Err("a `)` closes no group".into()),
            ')' => {
                self.modes.pop();
                self.push(')', Atom::Repeatable)
            }
            '[' => self.class().map(|class| self.push(class, Atom::Repeatable))?,
            '\\' => self.escaped()?,
            letter => self.literal(letter),
        }))
    }

    fn literal(&mut self, letter: char) -> Atom {
        let atom = if letter.is_ascii() { Atom::Repeatable } else { Atom::Wide(letter) };
        self.push(escape(letter.encode_utf8(&mut [0; 4])), atom)
    }

    /// What follows a `(`.
    fn group(&mut self) -> Result<Atom> {
        if self.eat("?P=") {
            let name = self.take_until(")");
            return self.backreference(name);
        }
        let mut mode = self.mode();
        let token = if let Some(kind) = self.take_any(&["?=", "?!", "?<=", "?<!", "?>"]) {
            self.syntax.backtracks = true;
            RegexToken::Plain(format!("({kind}"))
        } else if let Some(opening) = self.take_any(&["?P<", "?<", "?'"]) {
            let name = self.take_while(usize::MAX, |it| it.is_ascii_alphanumeric() || *it == b'_');
            let is_closed = self.eat(if opening == "?'" { "'" } else { ">" });
            if !is_closed || !name.starts_with(|c: char| !c.is_ascii_digit()) {
                return Err("a group's name is letters, digits and `_`, and no digit first".into());
            } else if self.syntax.groups().any(|known| known == Some(name)) {
                return Err(format!("two groups are called `{name}`"));
            }
            RegexToken::Group(Some(name.to_owned()))
        } else if self.eat("?") {
            let flags = self.take_while(usize::MAX, |flag| b"ismxU-".contains(flag));
            let Some(end) = self.take_any(&[":", ")"]) else {
                let next = String::from_iter(self.rest.chars().take(1));
                return Err(format!("`(?{flags}{next}` is not supported"));
            };
            let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
            let is_set = |flag, was: bool| (was || on.contains(flag)) && !off.contains(flag);
            mode.is_extended = is_set('x', mode.is_extended);
            mode.is_multiline = is_set('m', mode.is_multiline);
            let others = flags.replace(['x', 'm'], "");
            if end == ")" {
                self.modes.pop();
            }
            RegexToken::Plain(match (others.trim_end_matches('-'), end) {
                ("", ")") => String::new(),
                (others, _) => format!("(?{others}{end}"),
            })
        } else if self.rest.starts_with('*') {
            return Err("verbs such as `(*UTF8)` are not supported".into());
        } else {
            RegexToken::Group(None)
        };
        self.modes.push(mode);
        Ok(self.push_token(token, Atom::Unrepeatable))
    }

    /// A back-reference to an earlier `group`, by its name or number.
    fn backreference(&mut self, group: &str) -> Result<Atom> {
        let is_meant = |(name, number): &(Option<&str>, usize)| {
            *name == Some(group) || group.parse() == Ok(*number)
        };
        let found = self.syntax.groups().zip(1..).find(is_meant).map(|(_, number)| number);
        let number = found.ok_or_else(|| format!("no group `{group}` precedes its reference"))?;
        self.syntax.backtracks = true;
        Ok(self.push_token(RegexToken::Backreference(number), Atom::Repeatable))
    }

    /// What follows a `\` outside a class.
    fn escaped(&mut self) -> Result<Atom> {
        Ok(if let Some(anchor) = self.take_any(&["A", "z", "b", "B"]) {
            self.syntax.backtracks |= anchor.eq_ignore_ascii_case("b");
            self.push(format!(r"\{anchor}"), Atom::Unrepeatable)
        } else if self.eat("Z") {
            self.push_token(RegexToken::End, Atom::Unrepeatable)
        } else if let Some(set) = self.take_any(&["d", "s", "w", "D", "S", "W"]) {
            self.push(format!(r"\{set}"), Atom::Repeatable)
        } else if let Some(set) = self.take_any(&["h", "v", "H", "V"]) {
            let members = if set.eq_ignore_ascii_case("h") { HORIZONTAL } else { VERTICAL };
            let negation = if matches!(set, "H" | "V") { "^" } else { "" };
            self.push(format!("[{negation}{members}]"), Atom::Repeatable)
        } else if let Some(opening) = self.take_any(&["k<", "k'", "k{", "g{"]) {
            let group = self.take_until(&opening[1..].replace('<', ">").replace('{', "}"));
            self.backreference(group)?
        } else if self.rest.starts_with(|c| matches!(c, '1'..='9')) {
            let group = self.take_while(usize::MAX, u8::is_ascii_digit);
            self.backreference(group)?
        } else if self.rest.starts_with(|c: char| !c.is_ascii()) {
            self.next_char().map(|letter| self.literal(letter))?
        } else {
            self.escaped_byte().map(|byte| self.push(escape_byte(byte), Atom::Repeatable))?
        })
    }

    /// What follows a `\` that stands for one byte.
    fn escaped_byte(&mut self) -> Result<u8> {
        let (digits, radix) = match self.next_char()? {
            'x' if self.eat("{") => (self.take_until("}"), 16),
            'x' => (self.take_while(2, u8::is_ascii_hexdigit), 16),
            '0' => (self.take_while(2, |digit| matches!(digit, b'0'..=b'7')), 8),
            'a' => return Ok(0x07),
            'b' => return Ok(0x08),
            'e' => return Ok(0x1b),
            'f' => return Ok(0x0c),
            'n' => return Ok(b'\n'),
            'r' => return Ok(b'\r'),
            't' => return Ok(b'\t'),
            mark if mark.is_ascii() && !mark.is_ascii_alphanumeric() => return Ok(mark as u8),
            other => return Err(format!(r"`\{other}` is not supported")),
        };
        u8::from_str_radix(&format!("0{digits}"), radix)
            .map_err(|_| format!(r"`\x{{{digits}}}` is not one byte"))
    }

    /// What follows a `[`.
    fn class(&mut self) -> Result<String> {
        let mut class = if self.eat("^") { "[^" } else { "[" }.to_owned();
        let opening = class.len();
        // A leading `]` stands for itself.
        while class.len() == opening || !self.eat("]") {
            if self.eat("[:") {
                let name = self.take_until(":]");
                let known = "alnum alpha ascii blank cntrl digit graph lower print punct space \
                             upper word xdigit";
                if !known.split(' ').any(|it| it == name.strip_prefix('^').unwrap_or(name)) {
                    return Err(format!("there is no class `[:{name}:]`"));
                }
                class += &format!("[:{name}:]");
            } else if let Some(set) = self.take_any(&[r"\d", r"\s", r"\w", r"\D", r"\S", r"\W"]) {
                class += set;
            } else if let Some(set) = self.take_any(&[r"\h", r"\v"]) {
                class += if set == r"\h" { HORIZONTAL } else { VERTICAL };
            } else {
                class += &self.member()?;
                if !self.rest.starts_with("-]") && self.eat("-") {
                    class += &format!("-{}", self.member()?);
                }
            }
        }
        Ok(class + "]")
    }

    /// One byte in a class.
    fn member(&mut self) -> Result<String> {
        let byte = match self.next_char()? {
            '\\' => self.escaped_byte()?,
            letter if letter.is_ascii() => letter as u8,
            wide => {
                return Err(format!(
                    "`{wide}` between brackets would stand for each of its bytes; write `(?:{wide}|...)`"
                ));
            }
        };
        Ok(match byte {
            b'-' | b'&' | b'~' | b':' | b'=' => format!(r"\x{byte:02x}"),
            _ => escape_byte(byte),
        })
    }
}
