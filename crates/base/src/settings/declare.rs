//! The traits and macros with which a type declares its keys and their values.

use serde_json::{Value as Json, json};

use super::{ConfigTable, Node};
use crate::error::{Result, SourceSpan};

/// A type that can be read from the value of a key.
pub trait Setting: Sized {
    /// Reads the value. An error points into `node`.
    fn read(node: &Node) -> Result<Self>;

    /// The JSON Schema of what [`Setting::read`] accepts.
    fn schema() -> Json;

    /// The value when its key is left out. `None` makes the key required.
    fn absent() -> Option<Self> {
        None
    }
}

/// A group of keys, declared with `settings!`.
pub trait Settings: Sized {
    const KEYS: &'static [Key];

    /// Reads the group's keys and ignores all others, since several groups may share a table.
    fn pick(table: &ConfigTable) -> Result<Self>;

    /// The group as it was `written`. If it was left out, every key has its default.
    fn or_defaults(written: Option<Self>) -> Result<Self> {
        written.map_or_else(|| Self::pick(&ConfigTable::empty(SourceSpan::unwritten())), Ok)
    }
}

impl ConfigTable {
    pub fn read<T: Setting>(&self, key: &str) -> Result<T> {
        self.read_or(key, None)
    }

    /// Reads `key`, or gives `default` if it is left out.
    pub fn read_or<T: Setting>(&self, key: &str, default: Option<T>) -> Result<T> {
        match self.get(key) {
            Some(node) => T::read(node).map_err(|error| error.at(&node.span)),
            None => (default.or_else(T::absent))
                .ok_or_else(|| self.span.error(format!("the key `{key}` is missing"))),
        }
    }

    /// Reads a group, and refuses any key that is not in it.
    pub fn read_all<T: Settings>(&self) -> Result<T> {
        self.allow_only(T::KEYS.iter().map(Key::name))?;
        T::pick(self)
    }
}

/// One key of a group.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// The key's name, which may be a raw identifier such as `r#match`.
    pub field: &'static str,
    /// The field's doc comment, which editors show to users.
    pub about: &'static str,
    pub schema: fn() -> Json,
}

impl Key {
    /// The key as users write it.
    pub fn name(&self) -> &'static str {
        self.field.trim_start_matches("r#")
    }

    /// The schema of its value, with its description.
    pub fn described(&self) -> Json {
        let mut schema = (self.schema)();
        schema["description"] = self.about.trim().into();
        schema
    }
}

/// The schema of a table that takes `keys` and no others. No key is required, since a setup or a
/// flag may supply it later.
pub fn object_schema<'a>(keys: impl IntoIterator<Item = &'a Key>) -> Json {
    let property = |key: &Key| (key.name().to_owned(), key.described());
    let properties: serde_json::Map<_, _> = keys.into_iter().map(property).collect();
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

/// Declares a struct that is read from a table, with one key for each field.
///
/// `as "key"` gives a key another spelling than its field, and `= value` gives it a default.
/// Editors show each field's doc comment to users as the description of the key.
#[macro_export]
macro_rules! settings {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident {
            $($(#[doc = $doc:literal])+ $field_vis:vis $field:ident $(as $key:literal)?: $type:ty $(= $default:expr)?,)*
        }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug)]
        $vis struct $name {
            $($(#[doc = $doc])+ $field_vis $field: $type,)*
        }

        impl $crate::settings::Settings for $name {
            const KEYS: &'static [$crate::settings::Key] = &[$($crate::settings::Key {
                field: [$($key,)? stringify!($field)][0],
                about: concat!($($doc),+),
                schema: <$type as $crate::settings::Setting>::schema,
            }),*];

            fn pick(_table: &$crate::settings::ConfigTable) -> $crate::error::Result<Self> {
                Ok(Self {$(
                    $field: _table.read_or(
                        [$($key,)? stringify!($field)][0].trim_start_matches("r#"),
                        None$(.or(Some($default)))?,
                    )?,
                )*})
            }
        }

        impl $crate::settings::Setting for $name {
            fn read(node: &$crate::settings::Node) -> $crate::error::Result<Self> {
                node.table()?.read_all()
            }

            fn schema() -> serde_json::Value {
                $crate::settings::object_schema(<Self as $crate::settings::Settings>::KEYS)
            }
        }
    };
}

/// Like `settings!`, for keys that each hold one [`Scalar`](super::Scalar). The struct can also
/// list its values.
#[macro_export]
macro_rules! options {
    (
        $vis:vis struct $name:ident {
            $($(#[doc = $doc:literal])+ $field_vis:vis $field:ident: $type:ty $(= $default:expr)?,)*
        }
    ) => {
        $crate::settings! {
            #[derive(Copy)]
            $vis struct $name { $($(#[doc = $doc])+ $field_vis $field: $type $(= $default)?,)* }
        }

        impl $name {
            /// Each key that is set with its value, in the order declared.
            $vis fn values(self) -> Vec<(&'static str, $crate::settings::Scalar)> {
                let values = [$($crate::settings::OptionalScalar::scalar(self.$field)),*];
                let keys = <Self as $crate::settings::Settings>::KEYS.iter().zip(values);
                keys.filter_map(|(key, value): (_, Option<_>)| Some((key.name(), value?))).collect()
            }
        }
    };
}

/// Declares an enum whose variants are words, read in any letter case and displayed as declared.
#[macro_export]
macro_rules! choice {
    (
        $(#[$meta:meta])*
        $vis:vis enum $name:ident { $($(#[$variant_meta:meta])* $variant:ident = $word:literal,)+ }
    ) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        $vis enum $name { $($(#[$variant_meta])* $variant,)+ }

        impl $crate::settings::Setting for $name {
            fn read(node: &$crate::settings::Node) -> $crate::error::Result<Self> {
                node.choose("value", [$(($word, Self::$variant)),+])
            }

            fn schema() -> serde_json::Value {
                serde_json::json!({ "enum": [$($word),+] })
            }
        }

        impl From<$name> for $crate::settings::Scalar {
            fn from(choice: $name) -> Self {
                Self::Word(choice.to_string())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(match self { $(Self::$variant => $word,)+ })
            }
        }
    };
}
