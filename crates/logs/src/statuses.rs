//! Interns HTTP statuses without hashing. Every replay reads them, to find real rejections.

use super::scan::{GROUP, TextSpan};
use rlsim_base::label::{Interner, Symbol};

/// The symbol of each status of three digits that has been met.
#[derive(Debug)]
pub struct Statuses([Symbol; 1000]);

impl Default for Statuses {
    fn default() -> Self {
        Self([Symbol::ABSENT; _])
    }
}

impl Statuses {
    /// The symbols of the texts at `spans` in `block`, whether they are such statuses or not.
    pub fn symbols(
        &mut self,
        block: &[u8],
        spans: &[TextSpan],
        interner: &mut Interner,
    ) -> [Symbol; GROUP] {
        let mut symbols = [Symbol::ABSENT; GROUP];
        for (symbol, &span) in symbols.iter_mut().zip(spans) {
            *symbol = match block[span] {
                [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'] => {
                    let number =
                        [a, b, c].iter().fold(0, |sum, digit| sum * 10 + usize::from(digit - b'0'));
                    if self.0[number] == Symbol::ABSENT {
                        self.0[number] = interner.intern(&block[span]);
                    }
                    self.0[number]
                }
                _ => interner.intern(&block[span]),
            };
        }
        symbols
    }
}
