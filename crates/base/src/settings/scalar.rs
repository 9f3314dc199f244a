//! The typed value of one key, as screens and SPECs show it.

use std::fmt;

use crate::units::{Nanos, Rate};

/// A single typed value. It displays as a SPEC writes it.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Count(u64),
    Number(f64),
    Duration(Nanos),
    Rate(Rate),
    Bool(bool),
    Word(String),
}

impl Scalar {
    /// Whether it is a finite quantity above zero.
    pub fn is_positive(&self) -> bool {
        match *self {
            Self::Count(count) => count > 0,
            Self::Number(number) => number > 0.0,
            Self::Duration(time) => time > Nanos::ZERO && time < Nanos::NEVER,
            Self::Rate(rate) => rate.millionths() > 0,
            Self::Bool(_) | Self::Word(_) => false,
        }
    }
}

macro_rules! conversions {
    ($($variant:ident($type:ty)),+) => {
        $(impl From<$type> for Scalar {
            fn from(value: $type) -> Self {
                Self::$variant(value)
            }
        })+

        impl fmt::Display for Scalar {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self { $(Self::$variant(value) => value.fmt(f)),+ }
            }
        }
    };
}

conversions!(Count(u64), Number(f64), Duration(Nanos), Rate(Rate), Bool(bool), Word(String));

/// A field of a struct that is declared with `options!`.
pub trait OptionalScalar {
    /// The field's value, or `None` if it is not set.
    fn scalar(self) -> Option<Scalar>;
}

impl<T: Into<Scalar>> OptionalScalar for T {
    fn scalar(self) -> Option<Scalar> {
        Some(self.into())
    }
}

impl<T: Into<Scalar>> OptionalScalar for Option<T> {
    fn scalar(self) -> Option<Scalar> {
        self.map(T::into)
    }
}
